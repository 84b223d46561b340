"""A survey's tables as the sheets of one xlsx workbook."""

from pathlib import Path

import polars as pl
import xlsxwriter

from fishcount.errors import FishcountError
from fishcount.formats.counts.matrix import matrix_of
from fishcount.formats.results import Results

_MAX_ROWS = 1_048_575
_TEXT_STAYS_TEXT = {"strings_to_formulas": False, "strings_to_urls": False}


def write(results: Results, path: Path) -> None:
    tables = results.tables()
    sheets = {"counts": tables.counts, "matrix": matrix_of(tables), "deployments": tables.deployments}
    sheets |= {"videos": tables.videos} | (
        {"passage": tables.passage, "crossings": tables.crossings} if len(tables.passage) else {}
    )
    sheets["about"] = pl.DataFrame({"item": list(results.about), "value": list(results.about.values())})
    if long := [name for name, table in sheets.items() if len(table) > _MAX_ROWS]:
        raise FishcountError(f"{long[0]} has more rows than a worksheet holds; use {long[0]}.csv in the survey")
    with path.open("wb") as file, xlsxwriter.Workbook(file, _TEXT_STAYS_TEXT) as book:
        bold = book.add_format({"bold": True})
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            # Left to itself, the library takes text such as {=1} for a formula, whatever its options.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            sheet.write_row(0, 0, table.columns, bold)
            for number, row in enumerate(table.iter_rows(), 1):
                sheet.write_row(number, 0, row)
            sheet.freeze_panes(1, 1)
            sheet.autofit(300)
