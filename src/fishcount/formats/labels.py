"""The one shape that every label format is read into."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import polars as pl

from fishcount.errors import FormatError
from fishcount.pictures import PICTURE_SUFFIXES
from fishcount.species import spellings
from fishcount.video.files import VIDEO_SUFFIXES

BOX = ("x", "y", "w", "h")
SCHEMA = pl.Schema(
    {"video": pl.String, "frame": pl.Int64, "time_s": pl.Float64, "track": pl.Int64}
    | dict.fromkeys((*BOX, "score"), pl.Float64)
    | {"species": pl.String}
)
UNNAMED = ""
"""The `video` of labels that name none."""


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

    @classmethod
    def of(cls, source: Path, boxes: pl.DataFrame, videos: Iterable[str] = (), **kind: bool) -> "Labels":
        """Check boxes and bring them to SCHEMA; columns that a format lacks become null."""
        boxes = boxes.select(
            (pl.col(name) if name in boxes.columns else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in SCHEMA.items()
        ).with_columns(pl.col("video").fill_null(UNNAMED), pl.col("species").fill_null(""))
        sound = pl.all_horizontal(pl.col(BOX).is_finite()) & (pl.min_horizontal("w", "h") >= 0)
        placed = pl.coalesce("frame", "time_s") >= 0
        for row in boxes.filter(~(sound & placed).fill_null(False)).head(1).iter_rows(named=True):
            values = ", ".join(f"{name} {row[name]}" for name in ("frame", *BOX))
            raise FormatError(f"{source}: a box needs a frame from 0, a position and a size from 0, not {values}")
        named = dict.fromkeys([*videos, *boxes["video"].unique(maintain_order=True)])
        return cls(source, _one_spelling(boxes), tuple(named), **kind)

    @classmethod
    def join(cls, source: Path, parts: Sequence["Labels"]) -> "Labels":
        return cls(
            source,
            _one_spelling(pl.concat(part.boxes for part in parts)),
            tuple(dict.fromkeys(video for part in parts for video in part.videos)),
            whole_set=any(part.whole_set for part in parts),
            only_clear_fish=any(part.only_clear_fish for part in parts),
        )

    def for_videos(self, videos: Sequence[str]) -> "Labels":
        """The labels of these videos, renamed to them. Labels of other videos are dropped."""
        matches = match_names(self.videos, videos, self.source)
        if not matches and (self.videos or not self.whole_set):
            example = f"they name {self.videos[0]!r}" if any(self.videos) else "they name none, and several are given"
            raise FormatError(f"{self.source}: the labels fit none of the videos ({example})")
        boxes = self.boxes.filter(pl.col("video").is_in(list(matches))).with_columns(pl.col("video").replace(matches))
        return replace(self, boxes=boxes, videos=tuple(videos if self.whole_set else dict.fromkeys(matches.values())))


def match_names(names: Iterable[str], videos: Sequence[str], source: Path) -> dict[str, str]:
    """Which video each name means: the one whose path ends most like it, whatever the case, slashes and suffix."""
    by_stem = defaultdict(list)
    for video in videos:
        by_stem[_parts(video)[0]].append(video)
    matches = {}
    for name in names:
        candidates = list(videos) if name == UNNAMED and len(videos) == 1 else by_stem.get(_parts(name)[0], [])
        likeness = [_likeness(name, video) for video in candidates]
        best = [video for video, like in zip(candidates, likeness, strict=True) if like == max(likeness)]
        if len(best) > 1:
            raise FormatError(f"{source}: {name!r} could be {best[0]} or {best[1]}; give its folder too")
        if best:
            matches[name] = best[0]
    return matches


def _parts(name: str) -> list[str]:
    """The stem, then the folders from the innermost outwards."""
    path = PurePosixPath(name.strip().replace("\\", "/").casefold())
    stem = path.stem if path.suffix in VIDEO_SUFFIXES | PICTURE_SUFFIXES else path.name
    return [stem, *reversed(path.parent.parts)]


def _likeness(name: str, video: str) -> tuple[int, bool]:
    same = [mine == theirs for mine, theirs in zip(_parts(name), _parts(video), strict=False)]
    return [*same, False].index(False), Path(name).suffix.casefold() == Path(video).suffix.casefold()


def _one_spelling(boxes: pl.DataFrame) -> pl.DataFrame:
    return boxes.with_columns(pl.col("species").replace(spellings(boxes["species"].unique(maintain_order=True))))
