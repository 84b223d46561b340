"""Reading a lab's own counts."""

import csv
from collections import Counter

import pytest

from fishcount.errors import FormatError
from fishcount.formats.reading import read_reference

POINTS = """OpCode,Filename,Frame,Period,Family,Genus,Species,Number
1,a.MP4,10,1,Labridae,Coris,auricularis,2
1,a.MP4,10,1,Labridae,Coris,Auricularis,
1,b.MP4,10,1,Labridae,Coris,auricularis,2
1,a.MP4,5,,Labridae,Coris,auricularis,9
1,a.MP4,10,1,Labridae,,sp1,4
1,a.MP4,10,1,Carangidae,Unknown,sp1,5
1,a.MP4,10,1,Carangidae,Pseudocaranx,,6
1,a.MP4,10,1,Unknown,Unknown,Unknown,1
1,a.MP4,10,1,,,,
2,a.MP4,10,,Labridae,Coris,auricularis,7
""".replace(",", "\t")
PERIOD = "OpCode,FilenameStart,FrameStart,FilenameEnd,FrameEnd,HasEnd\n1,a.MP4,8,b.MP4,20,1\n3,c.MP4,8,,0,0\n"


def max_n_of(path):
    return {(name, species): max_n for name, species, max_n in read_reference(path).max_n.iter_rows()}


def test_max_n_is_the_largest_sum_in_one_frame_of_one_file(tmp_path):
    (tmp_path / "points").write_text(POINTS)
    assert max_n_of(tmp_path / "points") == {
        ("1", "Coris auricularis"): 3,
        ("1", "Labridae sp1"): 4,
        ("1", "Carangidae sp1"): 5,
        ("1", "Pseudocaranx spp"): 6,
        ("1", "unidentified"): 1,
        ("2", "Coris auricularis"): 7,
    }


@pytest.mark.parametrize("given", ["trip_Points.txt", "trip_Period.txt", "."])
def test_a_campaigns_tables_are_read_together(tmp_path, given):
    (tmp_path / "trip_Points.txt").write_text(POINTS)
    (tmp_path / "trip_Period.txt").write_text(PERIOD)
    (tmp_path / "trip_Metadata.csv").write_text("sample,successful_count\n1,Yes\n2,No\n4,yes\n5,\n")
    counts = read_reference(tmp_path / given)
    assert (sorted(counts.deployments), counts.unsuccessful) == (["1", "3", "4"], ["2"])
    assert set(counts.max_n["deployment"]) == {"1"}
    assert counts.periods == [("1", "a.MP4", 8, "b.MP4", 20), ("3", "c.MP4", 8, None, None)]


@pytest.mark.parametrize(
    "content",
    [
        "opcode,family,genus,species,count\nA,Labridae,Coris,auricularis,3\nB,NA,NA,NA,NA\n",
        "Sample;Genus;Species;MaxN\nA;Coris;Coris auricularis;3\nB;Coris;auricularis;0\n",
        "deployment,Coris auricularis,Salmo salar\nA,3,\nB,0,0\n",
    ],
)
def test_counts_in_rows_or_as_a_matrix(tmp_path, content):
    (tmp_path / "counts.csv").write_text(content)
    assert max_n_of(tmp_path / "counts.csv") == {("A", "Coris auricularis"): 3}
    assert read_reference(tmp_path / "counts.csv").deployments == ["A", "B"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PERIOD, "it holds no counts"),
        (POINTS.replace("\t9", "\tmany"), "line 5: number 'many' is not a whole number"),
        (POINTS.replace("Number", "Amount"), "line 1: the header lacks number"),
        ("opcode,species,count\nA,x,-1\n", "line 2: max_n '-1' is below zero"),
        ("opcode,species,count\nA,x,\n", "line 2: .* must be a number of fish"),
        ("opcode,species,count\nA,x,1\nA,X,2\n", "line 3: deployment 'A' has a second count"),
        ("campaignid,opcode,species,count\nc1,A,x,1\nc2,A,y,2\n", "line 2: deployment 'A' is in several campaigns"),
    ],
)
def test_doubtful_counts_are_refused(tmp_path, content, message):
    (tmp_path / "counts.txt").write_text(content)
    with pytest.raises(FormatError, match=f"counts.txt: {message}"):
        read_reference(tmp_path / "counts.txt")


def test_max_n_from_the_real_points_table_equals_a_plain_calculation(data):
    path = data / "formats/checkem/2023-03_SwC_stereo-BRUVs_Points.txt"
    in_frame, expected = Counter(), Counter()
    for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t"):
        group = (row["Genus"] or row["Family"]).replace("Unknown", "")
        name = f"{group} {row['Species'] or 'spp'}" if group else "unidentified"
        in_frame[row["OpCode"], name, row["Filename"], row["Frame"]] += int(row["Number"] or 0)
    for (opcode, name, _, _), fish in in_frame.items():
        expected[opcode, name] = max(expected[opcode, name], fish)
    assert max_n_of(path) == +expected
    assert max(expected.values()) >= 1000


def test_every_real_table_of_counts_is_read(data):
    sizes = {}
    for path in (data / "formats/checkem").iterdir():
        counts = read_reference(path)
        sizes.setdefault(path.name[:7], set()).add((len(counts.deployments), len(counts.max_n), len(counts.periods)))
    assert sizes == {"2022-05": {(62, 802, 0)}, "2023-03": {(32, 461, 32)}}
    with pytest.raises(FormatError, match="both count"):
        read_reference(data / "formats/checkem")
