"""What the writers are given: the results of one survey or several, with the reviewer's corrections applied."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import PureWindowsPath

import numpy as np
import polars as pl

from fishcount.counts.passage import Crossing
from fishcount.formats.names import frame_name, is_still
from fishcount.formats.taxa import Taxa
from fishcount.geometry import Array
from fishcount.video.timeline import Timeline

_MOST_NAMED = 8


@dataclass(frozen=True)
class InDeployment:
    """A video's place in its deployment, and what was counted in all of that."""

    name: str
    times: Array
    """Of each of the video's frames, on the deployment's clock."""
    started: datetime | None
    boxes: pl.DataFrame
    line: Sequence[float]
    """In pixels; empty if no passage is counted."""
    crossings: Sequence[Crossing]
    moments: Mapping[str, Sequence[tuple[int, str]]]
    """For "max-n" and "crossings": the frame of each that lies in this video, and a title."""


@dataclass(frozen=True)
class CountedVideo:
    """One video that did not fail, with the boxes that count in it."""

    name: str
    """A relative path with no suffix, unique in the survey."""
    path: str
    width: int
    height: int
    times: Array
    """Of each frame, in seconds from the first."""
    counted: Array
    """The frames that were analysed and lie in the sampling window."""
    boxes: pl.DataFrame
    """As in the box table, in order of frames."""
    timeline: Callable[[], Timeline]
    """For decoding. It alone needs the footage."""
    in_deployment: Callable[[], InDeployment]

    @cached_property
    def _frame_s(self) -> float:
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.04

    @cached_property
    def rate(self) -> float:
        """Frames over seconds. Dropped frames lower it, and DIVE takes no rate above it."""
        seconds = float(self.times[-1]) + self._frame_s
        whole = max(round(len(self.times) / seconds), 1)
        # Timestamps are often rounded to milliseconds, which must not hide a usual rate.
        usual = min(whole, whole / 1.001, key=lambda rate: abs(len(self.times) / rate - seconds))
        return usual if abs(len(self.times) / usual - seconds) < 0.002 else len(self.times) / seconds

    def times_of(self, frames: Array) -> Array:
        """The clock runs on for any past the last."""
        known = np.minimum(frames, len(self.times) - 1)
        return self.times[known] + (frames - known) * self._frame_s

    @property
    def file_name(self) -> str:
        suffix = PureWindowsPath(self.path).suffix
        return self.name.removesuffix(suffix) + suffix

    def picture_name(self, frame: int) -> str:
        return self.name if is_still(self.path) else frame_name(self.name, frame)


@dataclass(frozen=True)
class Tables:
    """One survey's. All that are exported together list the same species, spelt one way."""

    survey: str
    about: Mapping[str, str]
    """How the counts were made."""
    methods: str
    counts: pl.DataFrame
    deployments: pl.DataFrame
    videos: pl.DataFrame
    passage: pl.DataFrame
    crossings: pl.DataFrame
    max_n_fish: pl.DataFrame
    """The boxes in the frame of each MaxN."""
    nameable: Mapping[str, Collection[str]]
    """For each deployment in which a zero means something, the species that the model could have named."""
    vouched_for: Collection[str]
    """The deployments that a person watched, or in which she checked every fish."""


@dataclass(frozen=True)
class Results:
    name: str
    species: Sequence[str]
    """The models'."""
    about: Mapping[str, str]
    taxa: Taxa
    counted_videos: Callable[[], Iterator[CountedVideo]]
    tables: Callable[[], Sequence[Tables]]


def stacked(surveys: Sequence[Tables], table_of: Callable[[Tables], pl.DataFrame]) -> pl.DataFrame:
    """One survey's table as it is, or those of several under each other with a `survey` column."""
    if len(surveys) == 1:
        return table_of(surveys[0])
    parts = ((one.survey, table_of(one).rename({"survey": "survey_given"}, strict=False)) for one in surveys)
    return pl.concat((with_survey(table, name) for name, table in parts), how="diagonal_relaxed")


def with_survey(table: pl.DataFrame, name: str) -> pl.DataFrame:
    return table.select(pl.repeat(name, len(table), dtype=pl.String).alias("survey"), pl.all())


def file_safe(text: str) -> str:
    """Users' text as part of a file's name, on any system."""
    return re.sub(r"[\W_]+", "-", text).strip("-")[:60]


def warn(what: str, names: Collection[str]) -> None:
    """Tell the user what an export lacks or leaves out, if anything."""
    if names:
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        logging.getLogger("fishcount").warning("%s: %s%s.", what, ", ".join(list(names)[:_MOST_NAMED]), more)


def metadata(deployments: pl.DataFrame, sources: Mapping[str, str], needed: Collection[str]) -> pl.DataFrame:
    """Columns of the deployments table under a template's names, as text. Gaps in `needed` ones are pointed out."""
    own = {name.casefold().replace(" ", "_"): name for name in deployments.columns}
    table = deployments.with_columns(
        (pl.nth(deployments.get_column_index(own[source])) if source in own else pl.lit(None)).cast(str).alias(name)
        for name, source in sources.items()
    )
    for name in needed:
        lacking = deployments["deployment"].filter(table[name].is_null())
        warn(f"{name} is blank where the deployments table gives no {sources[name]}", lacking.to_list())
    return table.select(list(sources))
