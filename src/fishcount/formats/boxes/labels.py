"""The one shape that every format of labelled boxes is read into."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.names import UNNAMED, frame_of, is_part_of, match_names
from fishcount.formats.tabular.sheet import LINE
from fishcount.species import spellings

BOX_COLUMNS = ("x", "y", "w", "h")
SCHEMA = pl.Schema(
    {"video": pl.String, "frame": pl.Int64, "time_s": pl.Float64, "track": pl.Int64}
    | dict.fromkeys((*BOX_COLUMNS, "score"), pl.Float64)
    | {"species": pl.String}
)
MAX_NUMBER = 1_000_000_000

Coverage = Sequence[int] | float
"""The frames that were looked at, or the seconds between them."""


@dataclass(frozen=True)
class Labels:
    """Labelled boxes. Frames count from 0; x and y are the top-left corner in pixels.

    `frame` is null where a format counts in time, and `time_s` then holds the seconds from the video's first frame.
    A still is a video of one frame.
    """

    source: Path
    boxes: pl.DataFrame
    videos: tuple[str, ...]
    """Every video that the labels speak of, those without a box too."""
    whole_set: bool = False
    """One table for many videos, in which a video without fish has no row."""
    only_clear_fish: bool = False
    """The labellers skipped fish that they could not name, so an unlabelled patch may hold one."""
    coverage: Mapping[str, Coverage] = field(default_factory=dict)
    """Of the videos of which only some frames were looked at."""
    otherwise: Callable[[], Labels | None] = lambda: None
    """Another reading of the same file, for when this one fits no video."""
    origins: Sequence[tuple[str, Path]] = ()
    """In labels joined from many files, each video with a file that has boxes for it."""

    @classmethod
    def of(
        cls, source: Path, boxes: pl.DataFrame, videos: Iterable[str] = (), place: str = "line {}", **kind: Any
    ) -> Labels:
        """Check boxes and bring them to SCHEMA; columns that a format lacks become null.

        A LINE column numbers each box's `place` in the file, for messages.
        """
        places = boxes.get_column(LINE, default=None)
        boxes = boxes.with_columns(pl.lit(None).alias(name) for name in SCHEMA if name not in boxes.columns)
        boxes = boxes.select(SCHEMA.names()).cast(SCHEMA)
        boxes = boxes.with_columns(pl.col("video").fill_null(UNNAMED), pl.col("species").fill_null(""))
        when = pl.coalesce("frame", "time_s")
        sound = pl.all_horizontal(
            pl.col(BOX_COLUMNS).abs() < MAX_NUMBER, pl.col("w", "h") >= 0, when.is_between(0, MAX_NUMBER)
        )
        for row in boxes.select(~sound.fill_null(False)).to_series().arg_true().head(1):
            values = ", ".join(f"{name} {boxes[name][row]}" for name in ("frame", *BOX_COLUMNS))
            where = "" if places is None else place.format(places[row]) + ": "
            raise FormatError(
                f"{source}: {where}a box needs a frame from 0, a position and a size from 0, not {values}"
            )
        boxes = boxes.with_columns(pl.when(pl.col("track") >= 0).then("track"))
        named = dict.fromkeys([*videos, *boxes["video"].unique(maintain_order=True)])
        return cls(source, _one_spelling(boxes), tuple(named), **kind)

    @classmethod
    def of_one_video(
        cls, source: Path, boxes: pl.DataFrame, name: str, coverage: Coverage | None = None, **kind: Any
    ) -> Labels:
        covered = {} if coverage is None else {name: coverage}
        return cls.of(source, boxes.with_columns(video=pl.lit(name)), [name], coverage=covered, **kind)

    @classmethod
    def join(cls, source: Path, parts: Sequence[Labels]) -> Labels:
        if len(parts) == 1:
            return replace(parts[0], source=source)
        return cls(
            source,
            _one_spelling(pl.concat(part.boxes for part in parts)),
            tuple(dict.fromkeys(video for part in parts for video in part.videos)),
            whole_set=any(part.whole_set for part in parts),
            only_clear_fish=any(part.only_clear_fish for part in parts),
            coverage={video: frames for part in parts for video, frames in part.coverage.items()},
            origins=[(video, part.source) for part in parts for video in part.boxes["video"].unique()],
        )

    def or_named(self, name: str = UNNAMED) -> Labels:
        """For labels of one video that go by their file's name: the name to try if that fits none."""
        return replace(self, otherwise=lambda: self._renamed({self.videos[0]: name}))

    def or_frames(self) -> Labels:
        """For labels of stills: those that are named after frames also serve the videos that they were cut from."""

        def of_videos() -> Labels | None:
            cut = {still: place for still in self.videos if (place := frame_of(still))}
            coverage: dict[str, list[int]] = {video: [] for video, _ in cut.values()}
            for video, frame in cut.values():
                coverage[video].append(frame)
            boxes = self.boxes.filter(pl.col("video").is_in(list(cut))).with_columns(
                video=pl.col("video").replace({still: video for still, (video, _) in cut.items()}),
                frame=pl.col("video").replace_strict({still: frame for still, (_, frame) in cut.items()}),
            )
            return Labels.of(self.source, boxes, coverage, coverage=coverage) if cut else None

        return replace(self, otherwise=of_videos)

    def for_videos(self, videos: Sequence[str]) -> Labels:
        """The labels of these videos, renamed to them. Labels of other videos are dropped."""
        labels, matches = self, match_names(self.videos, videos, self.source)
        if not matches and (other := self.otherwise()):
            labels, matches = other, match_names(other.videos, videos, self.source)
            if len(other.videos) == len(videos) == 1 and is_part_of(other.videos[0], videos[0]):
                matches = {other.videos[0]: videos[0]}
        if not matches and (self.videos or not self.whole_set):
            example = f"they are for {self.videos[0]!r}" if any(self.videos) else "they name none"
            raise FormatError(f"{self.source}: the labels fit none of the videos ({example})")
        files: dict[str, Path] = {}
        for name, file in self.origins:
            if name in matches and (first := files.setdefault(matches[name], file)) != file:
                raise FormatError(f"{first} and {file} both label {matches[name]}; give one of them")
        labels = labels._renamed(matches)
        return replace(labels, videos=tuple(videos)) if labels.whole_set else labels

    def _renamed(self, names: Mapping[str, str]) -> Labels:
        return Labels(
            self.source,
            self.boxes.filter(pl.col("video").is_in(list(names))).with_columns(pl.col("video").replace(names)),
            tuple(dict.fromkeys(names.values())),
            self.whole_set,
            self.only_clear_fish,
            {names[video]: frames for video, frames in self.coverage.items() if video in names},
        )


def video_of(path: Path) -> str:
    """The video that a label file is named after. Its folders tell apart videos of one name."""
    stem = path.absolute().with_suffix("")
    stem = stem.with_name(re.sub(r"(?i)(?<=.)\.viame$", "", stem.name))
    # DIVE and CVAT call every file the same, and put it in a folder of its video's name.
    return str(stem.parent if stem.name.lower() == "annotations" else stem)


def _one_spelling(boxes: pl.DataFrame) -> pl.DataFrame:
    return boxes.with_columns(pl.col("species").replace(spellings(boxes["species"].unique(maintain_order=True))))
