"""What the writers are given: a survey's results, with the reviewer's corrections applied."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

import polars as pl

from fishcount.formats.names import frame_name, is_still
from fishcount.formats.taxa import Taxa
from fishcount.geometry import Array
from fishcount.video.timeline import Timeline

_MOST_NAMED = 8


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

    @property
    def file_name(self) -> str:
        suffix = PureWindowsPath(self.path).suffix
        return self.name.removesuffix(suffix) + suffix

    def picture_name(self, frame: int) -> str:
        return self.name if is_still(self.path) else frame_name(self.name, frame)


@dataclass(frozen=True)
class Tables:
    counts: pl.DataFrame
    deployments: pl.DataFrame
    videos: pl.DataFrame
    passage: pl.DataFrame
    crossings: pl.DataFrame
    nameable: Mapping[str, Collection[str]]
    """For each deployment in which a zero means something, the species that the model could have named."""
    vouched_for: Collection[str]
    """The deployments that a person watched, or in which she checked every fish."""


@dataclass(frozen=True)
class Results:
    name: str
    species: Sequence[str]
    """The model's."""
    about: Mapping[str, str]
    """How the counts were made."""
    taxa: Taxa
    counted_videos: Callable[[], Iterator[CountedVideo]]
    tables: Callable[[], Tables]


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
