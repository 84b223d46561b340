"""A table's cells as text, from CSV, xlsx or Parquet, before any meaning is given to them."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import fastexcel
import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.text import check_size, check_unpacked_size

SEPARATORS = ",;\t|"
_MAX_COLUMNS = 2000
_MAX_CELLS = 50_000_000
_MAX_PARQUET_ROWS = 50_000_000


def is_zip(path: Path) -> bool:
    return _starts_with(path, b"PK\3\4")


def is_parquet(path: Path) -> bool:
    return _starts_with(path, b"PAR1")


def _starts_with(path: Path, mark: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(mark)) == mark


def first_lines(text: str, count: int) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text[:200_000])[:count]


def split_lines(lines: Iterable[str], separator: str) -> list[list[str]]:
    return [
        next(csv.reader([line.rstrip("\r\n")[:100_000]], delimiter=separator, skipinitialspace=True)) for line in lines
    ]


def text_grid(path: Path, text: str, separator: str, width: int, first_line: int = 1) -> pl.DataFrame:
    """The first `width` cells of every line."""
    if width > _MAX_COLUMNS:
        raise FormatError(f"{path}: over the limit of {_MAX_COLUMNS} columns")
    if text.count("\n") * width > 20 * _MAX_CELLS:
        raise FormatError(f"{path}: over the limit of {20 * _MAX_CELLS:,} cells")
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)

    def rows() -> Iterator[list[str]]:
        padding, line = [""] * width, first_line
        try:
            for row in reader:
                yield row if len(row) == width else (row + padding)[:width]
                line = first_line + reader.line_num
        except csv.Error as error:
            raise FormatError(f"{path}: line {line}: a quotation mark is out of place ({error})") from error

    return table_of(pl.Schema(dict.fromkeys(map(str, range(width)), pl.String)), rows())


def table_of(schema: pl.Schema, rows: Iterator[Sequence]) -> pl.DataFrame:
    """A few thousand rows at a time, as Python's own strings take many times the memory."""
    batches = iter(lambda: list(islice(rows, 5000)), [])
    return pl.concat(
        [schema.to_frame(), *(pl.DataFrame(batch, schema, orient="row") for batch in batches)], rechunk=True
    )


def worksheet_grids(path: Path) -> list[pl.DataFrame]:
    check_size(path)
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(path, archive.infolist())
            for name in filter(re.compile(r"xl/worksheets/[^/]+").fullmatch, archive.namelist()):
                _check_extent(path, name, archive.read(name))
        book = fastexcel.read_excel(path.read_bytes())
        sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names)
        return [sheet.to_polars() for sheet in sheets]
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise FormatError(f"{path}: not a readable xlsx workbook ({str(error).splitlines()[0]})") from error


def _check_extent(path: Path, name: str, sheet: bytes) -> None:
    """The reader sets memory aside for every cell up to the furthest filled one, even if that is a stray."""
    last = re.search(rb' r="[A-Z]+(\d+)"', sheet[sheet.rfind(b"<c ", 0, max(sheet.rfind(b"</c>"), 0)) :][:200])
    columns = set(re.findall(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>', sheet)) | {b"Z"}
    width = max(sum((letter - 64) * 26**place for place, letter in enumerate(column[::-1])) for column in columns)
    if last and int(last[1]) * width > _MAX_CELLS:
        extent = f"{name} reaches row {int(last[1])} and column {width}"
        raise FormatError(f"{path}: {extent}, over the limit of {_MAX_CELLS:,} cells; delete any stray cell")


def parquet_grid(path: Path, rows: int | None = None) -> pl.DataFrame:
    """With the columns' names as its first row, as in the other grids."""
    check_size(path)
    try:
        table = pl.scan_parquet(path, glob=False)
        if rows is None and table.select(pl.len()).collect().item() > _MAX_PARQUET_ROWS:
            raise FormatError(f"{path}: over the limit of {_MAX_PARQUET_ROWS:,} rows; split it by video")
        plain = ~pl.selectors.nested() & ~pl.selectors.binary()
        cells = table.slice(0, rows).select(plain.cast(pl.String)).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise FormatError(f"{path}: not a readable Parquet file ({str(error).splitlines()[0]})") from error
    grid = pl.concat([pl.DataFrame({name: [name] for name in cells.columns}), cells])
    return grid.rename({name: str(place) for place, name in enumerate(grid.columns)})
