"""Tables as people save them: CSV with any separator or xlsx, with titles, empty rows and any letter case."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, NamedTuple, NoReturn

import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.tabular import grid
from fishcount.formats.text import read_text

LINE = "\0line"
HEADER_WITHIN = 50
_BLANKS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "-"]
_DOUBTFUL = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
TOTAL = r"(?i)^((grand )?totals?|sum):?$"
_FORMULA = r"[=+\-@\t\r]"

Rows = Sequence[Sequence[str | None]]
Columns = Mapping[str, Sequence[str]]
"""Each column's own name, and the other names that people give it."""


@dataclass(frozen=True)
class Sheet:
    """Cells as text, null where blank. Known columns have their own names; the rest keep the user's."""

    path: Path
    cells: pl.DataFrame
    separator: str = ""
    """Empty for all but text."""
    above: str = ""
    """The titles and comments above a table without a header."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Each column's header as it was typed."""

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def text(self, column: str) -> pl.Series:
        return self.cells[column] if column in self else pl.repeat(None, len(self.cells), dtype=pl.String, eager=True)

    def filled(self, column: str) -> pl.Series:
        self.refuse(self.text(column).fill_null("-") == "-", column, "must be filled in")
        return self.text(column)

    def where(self, rows: pl.Series) -> Sheet:
        return replace(self, cells=self.cells.filter(rows))

    def without(self, column: str, pattern: str) -> Sheet:
        return replace(self, cells=self.cells.with_columns(self.text(column).str.replace(pattern, "").alias(column)))

    def without_blanks(self, columns: Iterable[str]) -> Sheet:
        """With cells such as NA and - made null."""
        present = [column for column in columns if column in self]
        return replace(self, cells=self.cells.with_columns(pl.col(present).replace(_BLANKS, None)))

    def numbers(self, column: str, *, whole: bool = False, required: bool = False) -> pl.Series:
        """A column as numbers, with a decimal point or comma, and null where blank."""
        text = self.text(column).alias(column)
        values = text.cast(pl.Float64, strict=False)
        if values.null_count() > text.null_count() or (self._may_group and text.str.contains(_DOUBTFUL).any()):
            text = text.replace(_BLANKS, None).str.replace("\u2212", "-").str.normalize("NFKC")
            values = self._plain(text, whole).cast(pl.Float64, strict=False)
        values = values.fill_nan(None)
        wrong = ~values.is_finite() | ((values != values.round()) | (values.abs() > 2**53) if whole else False)
        wrong = wrong.fill_null(text.is_not_null() & ~text.is_in(_BLANKS) | required)
        self.refuse(wrong, column, "is not a whole number" if whole else "is not a number")
        return values.cast(pl.Int64) if whole else values

    def tallies(self, column: str) -> pl.Series:
        """A column of whole numbers from 0."""
        values = self.numbers(column, whole=True)
        self.refuse(values < 0, column, "is below zero")
        return values

    @property
    def _may_group(self) -> bool:
        """Whether a point may stand between thousands: not in a workbook, nor where commas separate cells."""
        return self.separator not in ("", ",")

    def _plain(self, text: pl.Series, whole: bool) -> pl.Series:
        """With a decimal point and no mark between thousands. What 1,234 means must show from the other numbers."""
        text = text.str.replace_all(r"\b[\s'\u2019](\d{3})", "${1}")
        own = _decimal_marks(text)
        marks = own or _decimal_marks(pl.concat(self.cells.drop(LINE).head(2000).get_columns()))
        usual = "," if self.separator == ";" else "."
        for mark in ".,":
            doubtful = (text.str.contains(_DOUBTFUL) & text.str.contains(mark, literal=True)).fill_null(False)
            is_clear = len(marks) == 1 and (mark == "," or self._may_group)
            if not (is_clear or whole or (mark == usual and own <= {mark})):
                self.refuse(doubtful, text.name, "could hold a decimal or a thousands mark")
            if mark not in (marks if is_clear else usual):
                text = text.str.replace(mark, "", literal=True).zip_with(doubtful, text)
        has_comma = text.str.contains(r"^[+-]?(\d*|\d{1,3}(\.\d{3})+),\d+([eE].*)?$")
        is_grouped = text.str.contains(r"^[+-]?\d{1,3}(,\d{3})+(\.\d*)?$")
        text = text.str.replace_all(",", "").zip_with(is_grouped & ~has_comma, text)
        text = text.str.replace_all(".", "", literal=True).zip_with(
            has_comma | text.str.contains(r"(\.\d{3}){2}$"), text
        )
        return text.str.replace(",", ".").zip_with(has_comma, text)

    def refuse(self, wrong: pl.Series, column: str, cause: str) -> None:
        """Stop at the first row that is wrong, if any."""
        if wrong.any():
            self.fail(wrong.arg_true()[0], column, cause)

    def fail(self, row: int, column: str, cause: str) -> NoReturn:
        value = self.text(column)[row]
        shown = "(blank)" if value is None else repr(value[:60])
        raise FormatError(f"{self.path}: line {self.cells[LINE][row]}: {column} {shown} {cause}")


def _decimal_marks(texts: pl.Series) -> set[str]:
    sure = texts.filter(~texts.str.contains(_DOUBTFUL))
    return {mark for mark, other in (".,", ",.") if sure.str.contains(rf"^[+-]?[\d{other}]*[{mark}]\d+$").any()}


class _Top(NamedTuple):
    """The first rows of a worksheet, or of a text as one separator splits it."""

    rows: Rows
    separator: str
    cells_from: Callable[[int, int], pl.DataFrame]
    """Given a row, and the most cells that are wanted of each."""


def read_sheet(path: Path, columns: Columns, required: Sequence[str]) -> Sheet:
    """Read the table under the row that names every `required` column, and the most of the others."""
    headers = [(top, *found) for top in _tops(path, grid.SEPARATORS) for found in find_headers(top.rows, columns)]
    fitting = [found for found in headers if set(required) <= set(found[2])]
    top, row, header = max(fitting or headers, key=lambda f: len(columns.keys() & f[2]), default=(None, 0, [""]))
    if top is None or not fitting:
        missing = ", ".join(name for name in required if name not in header)
        raise FormatError(
            f"{path}: " + (f"line {row + 1}: the header lacks" if top else "no header row has") + f" {missing}"
        )
    return _under_header(path, _tidied(top.cells_from(row, len(header) + 1), row + 1), header, top.separator)


def read_rows(path: Path, names: Sequence[str], is_row: Callable[[Sequence[str]], bool]) -> Sheet:
    """Read a table that has no header, from the first row that `is_row`.

    It has as many of the `names` as its longest row has cells. Cells beyond them are passed over.
    """
    tops = _tops(path, grid.SEPARATORS + " ")
    found = [(row, top) for top in tops if (row := first_row(top.rows, is_row)) is not None]
    row, top = min(found, key=lambda pair: pair[0], default=(0, tops[0]))
    cells = _tidied(top.cells_from(row, len(names)), row + 1).filter(~pl.nth(1).str.starts_with("#").fill_null(False))
    named = dict(zip(cells.columns[1:], names, strict=False))
    above = "\n".join(" ".join(filter(None, cells)) for cells in top.rows[: row if found else None])
    return Sheet(path, cells.select(LINE, *named).rename(named), top.separator, above)


def has_header(path: Path, columns: Columns, name: str) -> bool:
    """Whether a row near the top names this column."""
    return any(name in header for top in _tops(path, grid.SEPARATORS) for _, header in find_headers(top.rows, columns))


def read_list(path: Path) -> list[str]:
    """The first cell of each row of a table that has no header."""
    top = max(_tops(path, grid.SEPARATORS), key=lambda top: sum(map(len, top.rows)))
    return _tidied(top.cells_from(0, 1), 1).to_series(1).drop_nulls().to_list()


def sheet_of(path: Path, columns: Sequence[str], rows: Iterator[tuple]) -> Sheet:
    """Rows of a line number and texts from any other kind of file, as a sheet that can check them and name the line."""
    cells = grid.table_of(pl.Schema({LINE: pl.Int64} | dict.fromkeys(columns, pl.String)), rows)
    return Sheet(path, cells.with_columns(pl.col(columns).str.strip_chars().replace("", None)))


def first_row(rows: Rows, is_row: Callable[[Sequence[str]], bool]) -> int | None:
    """Where a table without a header starts. Only comments, titles and rows without a number may stand above it."""
    trimmed = [[(cell or "").strip() for cell in row] for row in rows]
    if not any(map(is_row, trimmed)):
        return None
    # A damaged first row is the table's too, so that it is refused rather than passed over.
    has_numbers = (sum(map(is_number, cells)) > 2 and not cells[0].startswith("#") for cells in trimmed)
    return next((number for number, is_first in enumerate(has_numbers) if is_first), None)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+\-\u2212]?(\d[\d.,'\s]*|[.,]\d+)([eE][+-]?\d+)?", cell))


def _tops(path: Path, separators: str) -> list[_Top]:
    if not path.is_file():
        raise FormatError(f"{path}: " + ("a folder, not a table" if path.is_dir() else "no such file"))

    def of_grid(cells: pl.DataFrame) -> _Top:
        return _Top(cells.head(HEADER_WITHIN).rows(), "", lambda row, _: cells.slice(row))

    def of_text(separator: str) -> _Top:
        def cells_from(row: int, width: int) -> pl.DataFrame:
            rest = text[len("".join(lines[:row])) :]
            longest = 1 + max((line.count(separator) for line in rest.replace("\r", "\n").split("\n")), default=0)
            return grid.text_grid(path, rest, separator, min(width, longest), row + 1)

        return _Top(grid.split_lines(lines, separator), separator, cells_from)

    if grid.is_zip(path):
        return list(map(of_grid, grid.worksheet_grids(path)))
    if grid.is_parquet(path):
        return [of_grid(grid.parquet_grid(path))]
    text = read_text(path)
    lines = grid.first_lines(text, HEADER_WITHIN)
    return list(map(of_text, separators))


def find_headers(rows: Rows, columns: Columns) -> Iterable[tuple[int, list[str]]]:
    """The number and the names of each row that names a known column, with known columns under their own."""
    spellings = {name: list(map(column_key, (name, *others))) for name, others in columns.items()}
    for number, row in enumerate(rows):
        header = [(cell or "").strip() for cell in row]
        keys = list(map(column_key, header))
        known = {next((key for key in own if key in keys), None): name for name, own in spellings.items()}
        if known.keys() - {None}:
            yield number, [known.get(key, cell) for cell, key in zip(header, keys, strict=True)]


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _tidied(cells: pl.DataFrame, first_line: int) -> pl.DataFrame:
    """Trim cells, make blanks null, number the lines and drop the empty ones."""
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    guarded = [column.name for column in cells if column.str.starts_with("'").any()]
    cells = cells.with_columns(pl.col(guarded).str.replace(f"^'({_FORMULA})", "$1"))
    filled = cells.select(pl.any_horizontal(False, pl.all().is_not_null())).to_series()
    return cells.with_row_index(LINE, first_line).filter(filled)


def _under_header(path: Path, cells: pl.DataFrame, header: list[str], separator: str) -> Sheet:
    places, top, cells = cells.columns[1:], cells.row(0)[1:], cells.slice(1)
    header = [re.sub(f"^'({_FORMULA})", r"\1", name) for name in header]
    named = {column: name for column, name in zip(places, header, strict=False) if name}
    if twice := [name for name in named.values() if header.count(name) > 1]:
        raise FormatError(f"{path}: two columns are called {twice[0]!r}")
    is_header_again = pl.all_horizontal(pl.col(c).eq_missing(cell) for c, cell in zip(places, top, strict=True))
    is_comment = pl.nth(1).str.starts_with("# ").fill_null(False)
    is_total = (pl.col(LINE) == pl.max(LINE)) & pl.coalesce(places).str.contains(TOTAL)
    cells = cells.filter(~is_header_again & ~is_comment & ~is_total)
    for beyond in places[len(header) :]:
        for line in cells.filter(pl.col(beyond).is_not_null())[LINE].head(1):
            raise FormatError(f"{path}: line {line} has more cells than the header; quote any that holds {separator!r}")
    typed = {name: cell or name for name, cell in zip(header, top, strict=False) if name}
    return Sheet(path, cells.select(LINE, *named).rename(named), separator, headers=typed)


def write_csv(table: pl.DataFrame, path: Path | IO[bytes], *, for_excel: bool = True, **how: Any) -> None:
    """Write a table in which no text can run as a formula; reading takes the guarding apostrophe off again.

    Excel reads UTF-8 only after a byte order mark, which other tools' own formats do not allow for.
    """

    def guarded(text: pl.Series) -> pl.Series:
        risky = text.filter(text.str.contains(f"^{_FORMULA}")).unique()
        return text.replace({cell: f"'{cell}" for cell in risky.filter(risky.cast(pl.Float64, strict=False).is_null())})

    texts = (column for column in table if column.dtype in (pl.String, pl.Categorical, pl.Enum))
    table = table.with_columns(guarded(column.cast(pl.String)) for column in texts)
    table.rename(lambda name: re.sub(f"^({_FORMULA})", r"'\1", name)).write_csv(path, include_bom=for_excel, **how)
