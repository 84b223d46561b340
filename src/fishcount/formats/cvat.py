"""CVAT's XML 1.1. That for video is read and written, and that for images is read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.head import Head
from fishcount.formats.labels import BOX, Coverage, Labels, video_of
from fishcount.formats.markup import TEXT, escape, escaped, root_of, sheet_of, write_xml, xml_tags
from fishcount.formats.names import is_footage
from fishcount.formats.results import Film
from fishcount.formats.sheet import LINE

_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_META = frozenset({"source", "start_frame", "stop_frame", "frame_filter"})
_MAX_INTERPOLATED = 20_000_000


@dataclass
class _Document:
    path: Path
    meta: dict[str, dict[str, str]] = field(default_factory=dict)
    images: list[str] = field(default_factory=list)

    def shapes(self) -> Iterator[tuple]:
        """Boxes, and polygons as the boxes around them. Points and lines mark no area."""
        owner: dict[str, str] = {}
        track, tasks = 0, 0
        for tag, cells, line in xml_tags(self.path):
            if tag in ("box", "polygon"):
                corners = map(cells.get, _CORNERS) if tag == "box" else self._around(cells.get("points", ""), line)
                frame, label = (
                    cells.get("frame", "0" if self.images else None),
                    cells.get("label") or owner.get("label"),
                )
                number = None if self.images else str(track)
                yield line, owner.get("name"), number, frame, *corners, cells.get("outside"), label
            elif tag == "track":
                owner, track = cells, track + 1
            elif tag == "image":
                owner = cells
                self.images.append(cells.get("name", ""))
            elif tag in _META:
                self.meta.setdefault(tag, cells)
            if (tasks := tasks + (tag == "task")) > 1 and track:
                raise FormatError(f"{self.path}: line {line}: a project's tracks share one clock; export each task")

    def _around(self, points: str, line: int) -> Iterator[str]:
        try:
            xs, ys = zip(*(map(float, point.split(",")) for point in points.split(";")), strict=True)
        except ValueError:
            raise FormatError(f"{self.path}: line {line}: points {points[:60]!r} are not pairs of numbers") from None
        return map(str, (min(xs), min(ys), max(xs), max(ys)))

    def text(self, tag: str) -> str:
        return self.meta.get(tag, {}).get(TEXT, "").strip()

    def number(self, tag: str) -> int | None:
        digits = re.search(r"\d{1,9}", self.text(tag))
        return int(digits[0]) if digits else None


def recognises(head: Head) -> bool:
    return root_of(head.text) == "annotations"


def read(path: Path) -> Labels:
    document = _Document(path)
    sheet = sheet_of(path, ("video", "track", "frame", *_CORNERS, "outside", "species"), document.shapes())
    left, top, right, bottom = (sheet.numbers(name, required=True) for name in _CORNERS)
    boxes = sheet.cells.select(LINE, "video", "species", pl.col("track").cast(int)).with_columns(
        frame=sheet.numbers("frame", whole=True, required=True),
        outside=pl.lit(sheet.numbers("outside", whole=True)).fill_null(0) != 0,
        **dict(zip(BOX, (left, top, right - left, bottom - top), strict=True)),
    )
    if document.images:
        return Labels.of(path, boxes, document.images).or_frames()
    step, stop = document.number("frame_filter") or 1, document.number("stop_frame")
    coverage: Coverage | None = None if stop is None else range(document.number("start_frame") or 0, stop + 1, step)
    boxes, source = _interpolated(path, boxes, step), document.text("source")
    if is_footage(source):
        return Labels.of_one_video(path, boxes, source, coverage).or_named(video_of(path))
    return Labels.of_one_video(path, boxes, video_of(path), coverage).or_named()


def _interpolated(path: Path, boxes: pl.DataFrame, step: int) -> pl.DataFrame:
    """As CVAT shows a track: in view from each box up to the next, unless that box is `outside`."""
    gap = pl.when(pl.col("track") == pl.col("track").shift(-1)).then(pl.col("frame").shift(-1) - pl.col("frame"))
    boxes = boxes.sort("track", "frame", maintain_order=True).with_columns(
        (pl.col(BOX).shift(-1).fill_null(0) - pl.col(BOX)).name.prefix("to_"), gap=gap.fill_null(1).clip(1)
    )
    boxes = boxes.filter(~pl.col("outside"))
    for line in boxes.filter((pl.col("gap") // step).cum_sum() > _MAX_INTERPOLATED)[LINE].head(1):
        raise FormatError(f"{path}: line {line}: its tracks span over the limit of {_MAX_INTERPOLATED:,} boxes")
    boxes = boxes.with_columns(since=pl.int_ranges(0, "gap", step)).explode("since")
    moved = (pl.col(name) + pl.col(f"to_{name}") * pl.col("since") / pl.col("gap") for name in BOX)
    return boxes.with_columns(pl.col("frame") + pl.col("since"), *moved)


def write(film: Film, path: Path) -> None:
    """A track is `outside` on each frame that it has no box in, or CVAT would make boxes up for those."""
    boxes = film.boxes.with_columns(escaped(film.boxes["species"])).sort("track", "frame")
    frames = max(len(film.times), int(film.boxes["frame"].to_numpy().max(initial=0)) + 1)
    track, frame = pl.col("track"), pl.col("frame")
    starts, ends = track.ne_missing(track.shift()), track.ne_missing(track.shift(-1))
    corners = (pl.col("x"), pl.col("y"), (pl.col("x") + pl.col("w")).round(2), (pl.col("y") + pl.col("h")).round(2))

    def box(at: pl.Expr, outside: int) -> pl.Expr:
        flags = f'keyframe="1" outside="{outside}" occluded="0"'
        return pl.format(
            f'    <box frame="{{}}" {flags} xtl="{{}}" ytl="{{}}" xbr="{{}}" ybr="{{}}" z_order="0"/>', at, *corners
        )

    source = pl.when("checked").then(pl.lit("manual")).otherwise(pl.lit("auto"))
    parts = (
        pl.when(starts).then(pl.format('  <track id="{}" label="{}" source="{}">', track, "species", source)),
        box(frame, 0),
        pl.when(ends | (frame.shift(-1) > frame + 1), frame + 1 < frames).then(box(frame + 1, 1)),
        pl.when(ends).then(pl.lit("  </track>")),
    )
    labels = "".join(f"\n        <label><name>{name}</name></label>" for name in boxes["species"].unique().sort())
    opening = f"""<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <name>{escape(film.name)}</name>
      <size>{frames}</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>{frames - 1}</stop_frame>
      <labels>{labels}
      </labels>
      <original_size><width>{film.width}</width><height>{film.height}</height></original_size>
    </task>
    <source>{escape(film.file_name)}</source>
  </meta>"""
    lines = boxes.select(pl.concat_str(parts, separator="\n", ignore_nulls=True)).to_series()
    write_xml(path, opening, lines, "</annotations>")
