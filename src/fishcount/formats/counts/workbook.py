"""A survey's tables as the sheets of one xlsx workbook."""

from operator import attrgetter
from pathlib import Path

import polars as pl
import xlsxwriter

from fishcount.errors import FishcountError
from fishcount.formats.counts.matrix import matrix_of
from fishcount.formats.results import Results, stacked

_MAX_ROWS = 1_048_575
_TEXT_STAYS_TEXT = {"strings_to_formulas": False, "strings_to_urls": False}


def write(results: Results, path: Path) -> None:
    surveys = results.tables()
    has_passage = any(len(one.passage) for one in surveys)
    sheets = {"counts": stacked(surveys, attrgetter("counts")), "matrix": matrix_of(surveys)}
    for name in ("deployments", "videos", *["passage", "crossings"] * has_passage):
        sheets[name] = stacked(surveys, attrgetter(name))
    sheets["about"] = stacked(surveys, lambda one: pl.DataFrame({"item": [*one.about], "value": [*one.about.values()]}))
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
