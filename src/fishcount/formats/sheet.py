"""Tables as people save them: CSV with any separator or xlsx, with titles, empty rows and any letter case."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn

import fastexcel
import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.text import MAX_FILE_BYTES, check_size, read_text

LINE = "\0line"
_HEADER_WITHIN = 50
_MAX_COLUMNS = 2000
_BLANKS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "-"]
_FORMULA = r"[=+\-@\t\r]"

Columns = Mapping[str, Sequence[str]]
"""Each column's own name, and the other names that people give it."""


@dataclass(frozen=True)
class Sheet:
    """Cells as text, null where blank. Known columns have their own names; the rest keep the user's."""

    path: Path
    cells: pl.DataFrame
    separator: str = ","

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def text(self, column: str) -> pl.Series:
        return self.cells[column] if column in self else pl.repeat(None, len(self.cells), dtype=pl.String, eager=True)

    def where(self, rows: pl.Series) -> "Sheet":
        return replace(self, cells=self.cells.filter(rows))

    def without(self, column: str, pattern: str) -> "Sheet":
        return replace(self, cells=self.cells.with_columns(pl.col(column).str.replace(pattern, "")))

    @staticmethod
    def is_blank(text: str | None) -> bool:
        return text is None or text in _BLANKS

    def numbers(self, column: str, *, whole: bool = False, required: bool = False) -> pl.Series:
        """A column as numbers, with a decimal point or comma, and null where blank."""
        text = self.text(column).alias(column)
        values = text.cast(pl.Float64, strict=False)
        if values.null_count() > text.null_count():
            text = text.replace(_BLANKS, None).str.replace("\u2212", "-")
            values = self._without_grouping(text, whole).cast(pl.Float64, strict=False)
        elif whole and self.separator == ";":
            values = self._without_grouping(text, whole).cast(pl.Float64, strict=False)
        values = values.fill_nan(None)
        wrong = ~values.is_finite() | ((values != values.round()) | (values.abs() > 2**53) if whole else False)
        wrong = wrong.fill_null(text.is_not_null() & ~text.is_in(_BLANKS) | required)
        self.refuse(wrong, column, "is not a whole number" if whole else "is not a number")
        return values.cast(pl.Int64) if whole else values

    def _without_grouping(self, text: pl.Series, whole: bool) -> pl.Series:
        text = text.str.replace_all(r"(\d)[\s'\u2019](\d{3})", "${1}${2}")
        grouped = text.str.contains(r"^[+-]?[1-9]\d{0,2}([.,]\d{3})+$")
        if whole:
            return text.str.replace_all("[.,]", "").zip_with(grouped, text.str.replace(",", "."))
        sure = text.filter(~grouped)
        comma_is_decimal, point_is_decimal = (sure.str.contains(rf"{mark}\d*$").any() for mark in (",", r"\."))
        if not (comma_is_decimal or point_is_decimal) and self.separator != ";":
            self.refuse(grouped & text.str.contains(","), text.name, "could hold a decimal or a thousands mark")
        if point_is_decimal and not comma_is_decimal:
            return text.str.replace_all(",", "")
        with_comma = text.str.replace_all(".", "", literal=True).str.replace(",", ".")
        return with_comma.zip_with(text.str.contains(r",\d*$"), text.str.replace_all(",", ""))

    def refuse(self, wrong: pl.Series, column: str, cause: str) -> None:
        """Stop at the first row that is wrong, if any."""
        if wrong.any():
            self.fail(wrong.arg_true()[0], column, cause)

    def fail(self, row: int, column: str, cause: str) -> NoReturn:
        value = self.text(column)[row]
        shown = "(blank)" if value is None else repr(value[:60])
        raise FormatError(f"{self.path}: line {self.cells[LINE][row]}: {column} {shown} {cause}")


def read_sheet(path: Path, columns: Columns, required: Sequence[str]) -> Sheet:
    """Read the table under the first row that names every `required` column."""
    if not path.is_file():
        raise FormatError(f"{path}: no such file")
    if zipfile.is_zipfile(path):
        for grid in _worksheets(path):
            if found := find_header(grid.head(_HEADER_WITHIN).rows(), columns, required):
                return _sheet(path, grid, *found, first_line=1, separator=",")
    else:
        text = read_text(path)
        lines = text[:200_000].splitlines(keepends=True)[:_HEADER_WITHIN]
        for separator in ",;\t|":
            if found := find_header(split_lines(lines, separator), columns, required):
                row, header = found
                grid = read_grid(path, text[len("".join(lines[:row])) :], separator, len(header) + 1)
                return _sheet(path, grid, 0, header, first_line=row + 1, separator=separator)
    raise FormatError(f"{path}: no header row with the columns {', '.join(required)}")


def split_lines(lines: Iterable[str], separator: str) -> list[list[str]]:
    return [next(csv.reader([line.rstrip()[:100_000]], delimiter=separator, skipinitialspace=True)) for line in lines]


def find_header(
    rows: Iterable[Sequence[str | None]], columns: Columns, required: Sequence[str]
) -> tuple[int, list[str]] | None:
    """The header's row number and its names, with known columns under their own."""
    for number, row in enumerate(rows):
        header = [(cell or "").strip() for cell in row]
        keys = [column_key(cell) for cell in header]
        for name, others in columns.items():
            if key := next((key for key in map(column_key, (name, *others)) if key in keys), None):
                header = [name if mine == key else cell for cell, mine in zip(header, keys, strict=True)]
        if set(required) <= set(header):
            return number, header
    return None


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def read_grid(path: Path, text: str, separator: str, width: int) -> pl.DataFrame:
    """The first `width` cells of every line, as text."""
    if width > _MAX_COLUMNS:
        raise FormatError(f"{path}: over the limit of {_MAX_COLUMNS} columns")
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    if '"' not in text:
        # The made-up first line sets the width, whatever the real one's is.
        lines = separator.join(schema) + "\n" + text.replace("\r\n", "\n").replace("\r", "\n")
        return pl.read_csv(lines.encode(), separator=separator, schema=schema, truncate_ragged_lines=True)
    # Polars is quick but refuses the loose quoting that people type.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = pl.Series(list(reader), dtype=pl.List(pl.String))
    except csv.Error as error:
        raise FormatError(f"{path}: line {reader.line_num}: a quotation mark is out of place ({error})") from error
    return pl.DataFrame({name: rows.list.get(int(name), null_on_oob=True) for name in schema})


def tidy_cells(grid: pl.DataFrame, first_line: int) -> pl.DataFrame:
    """Trim cells, make blanks null, number the lines and drop the empty ones."""
    cells = grid.select(pl.all().str.strip_chars().str.replace(f"^'({_FORMULA})", "$1").replace("", None))
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return cells.with_row_index(LINE, first_line).filter(filled)


def _sheet(path: Path, grid: pl.DataFrame, row: int, header: list[str], first_line: int, separator: str) -> Sheet:
    cells = tidy_cells(grid.slice(row), first_line + row)
    top, cells = cells.row(0)[1:], cells.slice(1)
    named = {column: name for column, name in zip(grid.columns, header, strict=False) if name}
    if twice := [name for name in named.values() if header.count(name) > 1]:
        raise FormatError(f"{path}: two columns are called {twice[0]!r}")
    for beyond in grid.columns[len(header) :]:
        for line in cells.filter(pl.col(beyond).is_not_null())[LINE].head(1):
            raise FormatError(f"{path}: line {line} has more cells than the header; quote any that holds {separator!r}")
    is_header_again = pl.all_horizontal(pl.col(c).eq_missing(cell) for c, cell in zip(grid.columns, top, strict=True))
    is_comment = pl.nth(1).str.starts_with("# ").fill_null(False)
    cells = cells.filter(~is_header_again & ~is_comment)
    return Sheet(path, cells.select(LINE, *named).rename(named), separator)


def _worksheets(path: Path) -> list[pl.DataFrame]:
    check_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise FormatError(f"{path}: unpacks to over the limit of 1 GiB")
        book = fastexcel.read_excel(path.read_bytes())
        sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names)
        return [sheet.to_polars() for sheet in sheets]
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise FormatError(f"{path}: not a readable xlsx workbook ({str(error).splitlines()[0]})") from error


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Write a table in which no text can run as a formula; `read_sheet` takes the guarding apostrophe off again."""

    def guarded(text: pl.Expr) -> pl.Expr:
        is_number = text.cast(pl.Float64, strict=False).is_not_null()
        return pl.when(is_number).then(text).otherwise(text.str.replace(f"^({_FORMULA})", "'$1"))

    texts = [name for name, dtype in table.schema.items() if dtype in (pl.String, pl.Categorical, pl.Enum)]
    table = table.with_columns(guarded(pl.nth(table.get_column_index(name)).cast(pl.String)) for name in texts)
    table.rename(lambda name: re.sub(f"^({_FORMULA})", r"'\1", name)).write_csv(path)
