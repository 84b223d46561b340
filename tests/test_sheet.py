"""Tables as people save them."""

import zipfile

import openpyxl
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fishcount.errors import FormatError
from fishcount.formats.tabular.sheet import LINE, read_sheet, write_csv

COLUMNS = {"site": ("station",), "depth_m": ("depth",), "fish": ()}
CLEAN = "site,depth_m,fish\nRécif Müller,12.5,1200\nB,8,3\n"


def sheet_of(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sheet(path, COLUMNS, ["site"])


def values_of(sheet):
    return list(zip(sheet.text("site"), sheet.numbers("depth_m"), sheet.numbers("fish", whole=True), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN + "Total,20.5,1203\n",
        CLEAN.replace(",", "\t").replace("12.5", "12,5").replace("1200", "1.200"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        "sep=;\nsite;depth_m;fish\nRécif Müller;12,5;1.200\nB;8;3\n",
        'Site\nMarch,,\n\n"Station", "Depth (m)", "FISH"\n,,\n"Récif Müller","12.5","1,200"\n# calm\nB,8,3.0\n\n',
        '"","fish","site","depth"\n"1",1200,"Récif Müller",12.5\n"","fish","site","depth"\n"2",3,"B",8\n',
    ],
)
def test_every_way_of_saving_gives_the_same_values(tmp_path, content):
    assert values_of(sheet_of(tmp_path, content)) == [("Récif Müller", 12.5, 1200), ("B", 8, 3)]


@given(
    st.lists(st.integers(-(10**10), 10**10), max_size=4),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(";\t"),
)
def test_another_column_shows_which_mark_is_the_decimal_one(tmp_path, thousandths, marks, separator):
    depths = [number / 1000 for number in (*thousandths, 1_500_000, 1_234)]
    cells = [f"{depth:,.3f}".removesuffix(".000").translate(str.maketrans(",.", marks)) for depth in depths]
    rows = [("site", "depth", "wind"), *(("A", cell, f"2{marks[1]}5") for cell in cells)]
    assert sheet_of(tmp_path, "\n".join(map(separator.join, rows))).numbers("depth_m").to_list() == depths


@given(st.text(st.characters(min_codepoint=0xA1, categories=["L", "S", "P"]), min_size=1, max_size=3))
@example("\u2212")
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, name):
    assert set(sheet_of(tmp_path, "site,depth\n" + f"{name}34.1,2\n" * 5).text("site")) == {f"{name}34.1"}


def test_the_table_is_found_on_any_worksheet_and_rows_keep_their_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the survey"])
    rows = book.create_sheet("drops")
    for row in ([], [None, "March"], [None, "Site", "Depth", "Fish"], [None, "A", 12.5, 1200], [], [None, 7, 8, "3"]):
        rows.append(row)
    book.save(tmp_path / "table.xlsx")
    sheet = read_sheet(tmp_path / "table.xlsx", COLUMNS, ["site"])
    assert values_of(sheet) == [("A", 12.5, 1200), ("7", 8, 3)]
    assert sheet.text(LINE).to_list() == [4, 6]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('site,depth\nA,"1,234"\n', "line 2: depth_m '1,234' could hold a decimal or a thousands mark"),
        ("site;depth\nA;1.234\n", "line 2: depth_m '1.234' could hold a decimal or a thousands mark"),
        ('site,depth\nA,"9,5"\nB,1.500\n', "line 3: depth_m '1.500' could hold a decimal or a thousands mark"),
        ("site;depth\nA;1,2,3\n", "line 2: depth_m '1,2,3' is not a number"),
        ("site,depth\n\nA,deep\n", "line 3: depth_m 'deep' is not a number"),
        ("site,depth\nA,inf\n", "line 2: depth_m 'inf' is not a number"),
        ("site,fish\nA,1.5\n", "line 2: fish '1.5' is not a whole number"),
        ("site,depth\nA,12,5\n", "line 2 has more cells than the header"),
        ('Title\nsite,depth\nA,1\n"B,2\nC,3\n', "line 4: a quotation mark"),
        ("site,depth,Depth\nA,1,2\n", "two columns are called 'depth_m'"),
        ("place,depth\nA,1\n", "line 1: the header lacks site"),
        ("", "no header row has site"),
        ("site" + ",x" * 3000, "over the limit of 2000 columns"),
        (b"PK\3\4 and no more", "not a readable xlsx"),
        (b"PAR1 and no more", "not a readable Parquet"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(FormatError, match=f"table.csv: .*{message}"):
        values_of(sheet_of(tmp_path, content))


def test_a_stray_cell_far_out_is_refused_before_memory_is_taken(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "site", "stray"
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(FormatError, match="reaches row 1000000 and column 16384"):
        read_sheet(tmp_path / "table.xlsx", COLUMNS, ["site"])


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "table.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.infolist()[0].file_size = 2**31
    with pytest.raises(FormatError, match=r"sharedStrings\.xml it unpacks to over the limit"):
        read_sheet(tmp_path / "table.xlsx", COLUMNS, ["site"])


@given(st.lists(st.text('=+-@",;\n 1aé漁', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_written_text_comes_back_and_never_starts_a_formula(tmp_path, names):
    path = tmp_path / "table.csv"
    write_csv(pl.DataFrame({"site": names, "=x": -1}), path)
    assert read_sheet(path, COLUMNS, ["site"]).cells.drop(LINE).to_dict(as_series=False) == {
        "site": names,
        "=x": ["-1"] * len(names),
    }
    written = pl.read_csv(path, infer_schema=False)["site"]
    assert not written.filter(written.cast(float, strict=False).is_null()).str.contains("^[=+@-]").any()
