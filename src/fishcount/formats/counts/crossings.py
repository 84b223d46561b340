"""A person's own table of crossings: a row for each, as fishcount's `crossings.csv` has."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fishcount.formats.counts.manual import DEPLOYMENT, TAXON, taxon_names
from fishcount.formats.file_start import FileStart
from fishcount.formats.results import warn
from fishcount.formats.tabular.sheet import read_sheet
from fishcount.formats.tabular.typed import holds_dates, moments, seconds

_COLUMNS = {"deployment": DEPLOYMENT, "video": ("file", "filename", "clip"), "direction": ("way",), **TAXON}
_COLUMNS |= {"frame": (), "time_s": ("seconds",), "time": (), "clock_time": ("date_time",), "date": ()}
_COLUMNS |= {"number": ("count", "n")}
_WAYS = dict.fromkeys(("forward", "forwards", "1", "+1"), 1) | dict.fromkeys(("backward", "backwards", "-1"), -1)
_RIVER_WAYS = {"up": 1, "upstream": 1, "down": -1, "downstream": -1}
_MOST_FISH = 5_000_000


@dataclass(frozen=True)
class ManualCrossings:
    source: Path
    rows: pl.DataFrame
    """A row for each fish: direction and species, and if known deployment, video, frame, time_s and clock_time."""


def recognises(start: FileStart) -> bool:
    """Tables of points, of MaxN and of deployments may have a direction too, such as the current's."""
    places = ("deployment", "video", "clock_time", "date")
    is_another = start.header({"max_n": ("image_col", "successful_count")}, ["max_n"])
    return any(start.header(_COLUMNS, ("direction", place)) for place in places) and not is_another


def read(path: Path) -> ManualCrossings:
    sheet = read_sheet(path, _COLUMNS, ["direction"])
    words = sheet.filled("direction").str.to_lowercase()
    directions = words.replace_strict(_WAYS | _RIVER_WAYS, default=None, return_dtype=pl.Int64)
    sheet.refuse(directions.is_null(), "direction", "is neither forward nor backward, nor up or down")
    warn(f"{path}: upstream is taken to be forward, for", sorted(set(words) & _RIVER_WAYS.keys()))
    if "date" in sheet:
        clock, offsets = moments(sheet, "date", "time"), seconds(sheet, "time_s", 1)
    elif holds_dates(sheet, "time"):
        clock, offsets = moments(sheet, "time"), seconds(sheet, "time_s", 1)
    else:
        clock = moments(sheet, "clock_time")
        offsets = seconds(sheet, "time_s", 1) if "time_s" in sheet else seconds(sheet, "time", None)
    rows = pl.DataFrame(
        {name: sheet.text(name) for name in ("deployment", "video")}
        | {"direction": directions, "species": taxon_names(sheet), "frame": sheet.tallies("frame")}
        | {"time_s": pl.Series(offsets, dtype=pl.Float64), "clock_time": pl.Series(clock, dtype=pl.String)}
    )
    numbers = sheet.tallies("number").fill_null(1)
    sheet.refuse(numbers.cum_sum() > _MOST_FISH, "number", f"takes the table over the limit of {_MOST_FISH:,} fish")
    return ManualCrossings(path, rows[pl.int_range(len(rows), eager=True).to_numpy().repeat(numbers.to_numpy())])
