"""MaxN with a row for each deployment and a column for each species, as R's vegan takes it."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fishcount.formats.counts.manual import MAX_N, ManualCounts
from fishcount.formats.deployment_headers import COLUMNS as DEPLOYMENT_COLUMNS
from fishcount.formats.file_start import FileStart
from fishcount.formats.results import Results, Tables, stacked, warn
from fishcount.formats.tabular.sheet import LINE, TOTAL, read_sheet, write_csv
from fishcount.species import UNIDENTIFIED

_STATUS = "analysis_status"


def recognises(start: FileStart) -> bool:
    header = start.header(DEPLOYMENT_COLUMNS, ["deployment"]) if start.is_given else []
    return len(header) > 1 and DEPLOYMENT_COLUMNS.keys() & header == {"deployment"}


def read(path: Path) -> ManualCounts:
    """An empty cell is no fish, as people leave it."""
    sheet = read_sheet(path, {"deployment": DEPLOYMENT_COLUMNS["deployment"]}, ["deployment"])
    names = sheet.filled("deployment")
    sheet.refuse(~names.is_first_distinct(), "deployment", "has a second row")
    columns = (
        pl.DataFrame({"deployment": names, "species": species, "max_n": sheet.tallies(species)}, MAX_N)
        for species in sheet.cells.drop(LINE, "deployment").columns
        if not re.match(TOTAL, species) and species not in (_STATUS, "survey")
    )
    return ManualCounts(path, pl.concat([MAX_N.to_frame(), *columns]).filter(pl.col("max_n") > 0), names.to_list())


def matrix_of(surveys: Sequence[Tables]) -> pl.DataFrame:
    """Without the deployments that cannot show an absence, as vegan takes no blanks.

    If any is partial, a last column says which.
    """
    named = (name for one in surveys for name in one.counts["species"].unique(maintain_order=True))
    species = [*dict.fromkeys(name for name in named if name != UNIDENTIFIED), UNIDENTIFIED]

    def rows_of(tables: Tables) -> pl.DataFrame:
        shown = tables.deployments.filter(pl.col("deployment").is_in(list(tables.nameable)))
        max_n = {(name, one): count for name, one, count in tables.counts.select(MAX_N.names()).iter_rows()}
        columns = (
            pl.Series(one, [max_n.get((name, one), 0) for name in shown["deployment"]], pl.Int64) for one in species
        )
        return pl.DataFrame([shown["deployment"], *columns, shown[_STATUS]])

    matrix = stacked(surveys, rows_of)
    return matrix.drop(_STATUS) if (matrix[_STATUS] == "ok").all() else matrix


def write(results: Results, path: Path) -> None:
    for tables in (surveys := results.tables()):
        unsure = tables.deployments.filter(pl.col("analysis_status") != "failed")["deployment"]
        warn("Left out, as a zero there would mean nothing", [name for name in unsure if name not in tables.nameable])
    write_csv(matrix_of(surveys), path)
