"""The Points and Period tables that EventMeasure exports."""

from pathlib import Path, PureWindowsPath

import polars as pl

from fishcount.formats.counts.manual import DEPLOYMENT, TAXON, ManualCounts, Period, taxon_columns, taxon_names
from fishcount.formats.file_start import FileStart
from fishcount.formats.results import Results, Tables, stacked
from fishcount.formats.tabular.sheet import Sheet, read_sheet, write_csv
from fishcount.formats.taxa import Taxa
from fishcount.species import UNIDENTIFIED

_POINTS = {"deployment": DEPLOYMENT, "filename": (), "frame": (), "number": (), "period": (), **TAXON}
_POINTS |= dict.fromkeys(("image_col", "image_row", "rect_width", "rect_height"), ())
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
        | {"x": _middle(sheet, "image_col", "rect_width"), "y": _middle(sheet, "image_row", "rect_height")}
        | {"in_period": sheet.without_blanks(["period"]).text("period").is_not_null()}
    )
    files = points.group_by("deployment", maintain_order=True).agg(pl.col("file").unique(maintain_order=True))
    points = (
        points.filter(pl.col("in_period") | ~pl.col("in_period").any().over("deployment"))
        # A point with neither a name nor a number marks something else, such as the cameras' flash.
        .with_columns(pl.col("number").fill_null((pl.col("species") != UNIDENTIFIED).cast(int)))
        .filter(pl.col("number") > 0)
        .drop("in_period")
    )
    max_n = (
        points.group_by("deployment", "species", "file", "frame")
        .agg(pl.sum("number"))
        .group_by("deployment", "species")
        .agg(max_n=pl.max("number"))
        .sort("deployment", "species")
    )
    return ManualCounts(path, max_n, files["deployment"].to_list(), files=dict(files.iter_rows()), points=points)


def _middle(sheet: Sheet, place: str, size: str) -> pl.Series:
    """A point may be a rectangle, which is taken to start there."""
    return sheet.numbers(place) + sheet.numbers(size).fill_null(0) / 2


def read_periods(path: Path) -> ManualCounts:
    sheet = read_sheet(path, _PERIODS, _PERIODS_NEED)
    is_open = sheet.text("has_end").str.to_lowercase().is_in(["0", "false", "no"]).fill_null(False)
    last_frames = (
        None if lasts else frame for frame, lasts in zip(sheet.numbers("frame_end", whole=True), is_open, strict=True)
    )
    names, first_frames = sheet.filled("deployment"), sheet.numbers("frame_start", whole=True, required=True)
    periods = map(
        Period,
        names,
        sheet.filled("filename_start"),
        first_frames,
        sheet.text("filename_end"),
        last_frames,
        strict=True,
    )
    return ManualCounts(path, None, names.unique(maintain_order=True).to_list(), periods=list(periods))


def write_points(results: Results, path: Path) -> None:
    """A point in the middle of each fish of each MaxN, in the columns that EventMeasure exports."""
    table = stacked(results.tables(), lambda one: _points(one, results.taxa))
    write_csv(table, path, for_excel=False, separator="\t")


def _points(tables: Tables, taxa: Taxa) -> pl.DataFrame:
    windows = tables.deployments.select("deployment", "start_s")
    fish = tables.max_n_fish.join(windows, on="deployment", maintain_order="left")
    family, genus, epithet = taxon_columns(fish["species"], taxa)
    blank = pl.lit(None, pl.String)
    return fish.with_columns(Period=1, Rect=0, Number=1).select(
        OpCode="deployment",
        PointIndex=pl.int_range(pl.len()).over("deployment"),
        Filename=pl.Series([PureWindowsPath(path).name for path in fish["video"]], dtype=pl.String),
        Frame="frame",
        Time=(pl.col("time_s") / 60).round(5),
        Period="Period",
        PeriodTime=((pl.col("time_s") - pl.col("start_s")) / 60).round(5),
        ImageCol=(pl.col("x") + pl.col("w") / 2).round(1),
        ImageRow=(pl.col("y") + pl.col("h") / 2).round(1),
        RectWidth="Rect",
        RectHeight="Rect",
        Family=family,
        Genus=genus,
        Species=epithet,
        Code=blank,
        Number="Number",
        Stage=blank,
        Activity=blank,
        Comment=pl.col("checked").replace_strict({True: "MaxN, checked", False: "MaxN, not checked"}),
    )
