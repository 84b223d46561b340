"""EventMeasure's exported Points and Period tables."""

from pathlib import Path

import polars as pl

from fishcount.formats.counts.manual import DEPLOYMENT, TAXON, ManualCounts, Period, taxon_names
from fishcount.formats.file_start import FileStart
from fishcount.formats.tabular.sheet import read_sheet
from fishcount.species import UNIDENTIFIED

_POINTS = {"deployment": DEPLOYMENT, "filename": (), "frame": (), "number": (), "period": (), **TAXON}
_POINTS_NEED = ("deployment", "filename", "frame", "species", "number")
_PERIODS = {"deployment": DEPLOYMENT} | dict.fromkeys(
    ("filename_start", "frame_start", "filename_end", "frame_end", "has_end"), ()
)
_PERIODS_NEED = ("deployment", "filename_start", "frame_start")


def recognises_points(start: FileStart) -> bool:
    return bool(start.header(_POINTS, ("deployment", "frame", "species")))


def recognises_periods(start: FileStart) -> bool:
    return bool(start.header(_PERIODS, _PERIODS_NEED))


def read_points(path: Path) -> ManualCounts:
    """MaxN is the most fish that the points of one frame of one file stand for."""
    sheet = read_sheet(path, _POINTS, _POINTS_NEED)
    points = pl.DataFrame(
        {"deployment": sheet.filled("deployment"), "file": sheet.filled("filename"), "species": taxon_names(sheet)}
        | {"frame": sheet.numbers("frame", whole=True, required=True), "number": sheet.tallies("number")}
        | {"in_period": sheet.without_blanks(["period"]).text("period").is_not_null()}
    )
    files = points.group_by("deployment", maintain_order=True).agg(pl.col("file").unique(maintain_order=True))
    max_n = (
        points.filter(pl.col("in_period") | ~pl.col("in_period").any().over("deployment"))
        # A point with neither a name nor a number marks something else, such as the cameras' flash.
        .with_columns(pl.col("number").fill_null((pl.col("species") != UNIDENTIFIED).cast(int)))
        .group_by("deployment", "species", "file", "frame")
        .agg(pl.sum("number"))
        .group_by("deployment", "species")
        .agg(max_n=pl.max("number"))
        .filter(pl.col("max_n") > 0)
        .sort("deployment", "species")
    )
    return ManualCounts(path, max_n, files["deployment"].to_list(), files=dict(files.iter_rows()))


def read_periods(path: Path) -> ManualCounts:
    sheet = read_sheet(path, _PERIODS, _PERIODS_NEED)
    is_open = sheet.text("has_end").str.to_lowercase().is_in(["0", "false", "no"]).fill_null(False)
    last_frames = (
        None if lasts else frame for frame, lasts in zip(sheet.numbers("frame_end", whole=True), is_open, strict=True)
    )
    names, first_frames = sheet.filled("deployment"), sheet.numbers("frame_start", whole=True, required=True)
    periods = map(Period, names, sheet.filled("filename_start"), first_frames, sheet.text("filename_end"), last_frames)
    return ManualCounts(path, None, names.unique(maintain_order=True).to_list(), periods=list(periods))
