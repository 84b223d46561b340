"""The start of a file, by which its format is told."""

import zipfile
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fishcount.formats.tabular import grid
from fishcount.formats.tabular.sheet import HEADER_WITHIN, Columns, Rows, find_headers, first_row

_HEAD_BYTES = 1 << 15


@dataclass(frozen=True)
class FileStart:
    path: Path
    is_given: bool
    """The user named this very file, rather than a folder that holds it among others."""

    @cached_property
    def text(self) -> str:
        """Its ASCII characters, which are the same in every encoding that is read."""
        with self.path.open("rb") as file:
            return file.read(_HEAD_BYTES).replace(b"\0", b"").decode("ascii", "ignore")

    @cached_property
    def members(self) -> list[str]:
        """The files in it, if it is a sound zip archive."""
        if grid.is_zip(self.path):
            with suppress(zipfile.BadZipFile), zipfile.ZipFile(self.path) as archive:
                return archive.namelist()
        return []

    @property
    def is_workbook(self) -> bool:
        return "xl/workbook.xml" in self.members

    @cached_property
    def tables(self) -> list[Rows]:
        """The first rows of each worksheet, or of the text as each separator splits it."""
        if self.is_workbook:
            return [cells.head(HEADER_WITHIN).rows() for cells in grid.worksheet_grids(self.path)]
        if grid.is_parquet(self.path):
            return [grid.parquet_grid(self.path, rows=0).rows()]
        if self.text.lstrip().startswith("<?xml"):
            return []
        lines = grid.first_lines(self.text, HEADER_WITHIN)
        return [grid.split_lines(lines, separator) for separator in grid.SEPARATORS + " " if separator in self.text]

    def header(self, columns: Columns, required: Collection[str]) -> list[str]:
        """The first row that names every `required` column, if any does."""
        headers = (header for rows in self.tables for _, header in find_headers(rows, columns))
        return next((header for header in headers if set(required) <= set(header)), [])

    def above(self, is_row: Callable[[Sequence[str]], bool]) -> Rows | None:
        """What stands above the first such row, if there is one."""
        return next((rows[:row] for rows in self.tables if (row := first_row(rows, is_row)) is not None), None)
