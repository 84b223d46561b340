"""CVAT's XML 1.1. That for video is read and written, and that for images is read."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby
from pathlib import Path
from typing import cast

import polars as pl
from lxml import etree
from lxml.builder import E

from fishcount.errors import FormatError
from fishcount.formats.boxes.labels import BOX_COLUMNS, Coverage, Labels, video_of
from fishcount.formats.file_start import FileStart
from fishcount.formats.markup import Element, name_of, printable, root_of, write_xml, xml_elements
from fishcount.formats.names import frame_of, is_footage
from fishcount.formats.results import CountedVideo, warn
from fishcount.formats.tabular.sheet import LINE, sheet_of

_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_META = frozenset({"source", "mode", "start_frame", "stop_frame", "frame_filter"})
_MAX_INTERPOLATED = 20_000_000


def _around_box(box: Element) -> Iterable[str | None]:
    if not float(box.get("rotation") or 0):
        return map(box.get, _CORNERS)
    left, top, right, bottom = (float(box.attrib[name]) for name in _CORNERS)
    (across, down), (cos, sin) = ((right - left) / 2, (bottom - top) / 2), _turn(box)
    return _corners(left + across, top + down, across * cos + down * sin, across * sin + down * cos)


def _around_ellipse(ellipse: Element) -> Iterable[str]:
    x, y, across, down = (float(ellipse.attrib[name]) for name in ("cx", "cy", "rx", "ry"))
    cos, sin = _turn(ellipse)
    return _corners(x, y, math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos))


def _around_mask(mask: Element) -> Iterable[str]:
    left, top, width, height = (float(mask.attrib[name]) for name in ("left", "top", "width", "height"))
    return map(str, (left, top, left + width, top + height))


def _around_polygon(polygon: Element) -> Iterable[str]:
    xs, ys = zip(*(map(float, point.split(",")) for point in polygon.attrib["points"].split(";")), strict=True)
    return map(str, (min(xs), min(ys), max(xs), max(ys)))


def _turn(shape: Element) -> tuple[float, float]:
    """CVAT turns a shape about its centre, by degrees."""
    angle = math.radians(float(shape.get("rotation") or 0))
    return abs(math.cos(angle)), abs(math.sin(angle))


def _corners(x: float, y: float, across: float, down: float) -> Iterable[str]:
    return (f"{side:.4f}" for side in (x - across, y - down, x + across, y + down))


_AREAS: dict[str, Callable[[Element], Iterable[str | None]]] = {
    "box": _around_box,
    "ellipse": _around_ellipse,
    "mask": _around_mask,
    "polygon": _around_polygon,
}
_NO_AREAS = ("points", "polyline", "cuboid", "skeleton")


@dataclass
class _Document:
    path: Path
    meta: dict[str, str] = field(default_factory=dict)
    images: list[str] = field(default_factory=list)
    is_project: bool = False
    unread: Counter[str] = field(default_factory=Counter)

    def shapes(self) -> Iterator[tuple]:
        """Whatever marks an area, as the upright box around it."""
        tracks = tasks = 0
        for name, element in xml_elements(self.path):
            line, owner = element.sourceline or 0, element.getparent()
            if name in _AREAS and owner is not None:
                try:
                    corners = _AREAS[name](element)
                except KeyError, ValueError:
                    raise FormatError(f"{self.path}: line {line}: the {name} lacks a number that places it") from None
                label = element.get("label") or owner.get("label")
                if name_of(owner) == "image":
                    yield line, owner.get("name"), None, "0", *corners, None, label
                else:
                    yield line, None, str(tracks + 1), element.get("frame"), *corners, element.get("outside"), label
            elif name in _NO_AREAS:
                self.unread[name] += 1
            elif name == "image":
                self.images.append(element.get("name", ""))
            elif name in _META:
                self.meta.setdefault(name, (element.text or "").strip())
            tracks, tasks = tracks + (name == "track"), tasks + (name == "task")
            self.is_project = tasks > 1
            if self.is_project and tracks:
                raise FormatError(f"{self.path}: line {line}: a project's tracks share one clock; export each task")

    def number(self, tag: str) -> int | None:
        digits = re.search(r"\d{1,9}", self.meta.get(tag, ""))
        return int(digits[0]) if digits else None


def recognises(start: FileStart) -> bool:
    return root_of(start.text) == "annotations"


def read(path: Path) -> Labels:
    document = _Document(path)
    sheet = sheet_of(path, ("video", "track", "frame", *_CORNERS, "outside", "species"), document.shapes())
    left, top, right, bottom = (sheet.numbers(name, required=True) for name in _CORNERS)
    boxes = sheet.cells.select(LINE, "video", "species", pl.col("track").cast(int)).with_columns(
        frame=sheet.numbers("frame", whole=True, required=True),
        outside=pl.lit(sheet.numbers("outside", whole=True)).fill_null(0) != 0,
        **dict(zip(BOX_COLUMNS, (left, top, right - left, bottom - top), strict=True)),
    )
    warn(f"{path}: shapes that mark no area were left out", [f"{n} {kind}" for kind, n in document.unread.items()])
    source, coverage = document.meta.get("source", ""), cast(Coverage | None, None)
    if document.images:
        # "CVAT for images" of a video task calls its pictures frame_000012.
        frames = {name: place[1] for name in document.images if (place := frame_of(name)) and not place[0]}
        is_video_task = is_footage(source) or document.meta.get("mode") == "interpolation"
        if len(frames) < len(set(document.images)) or not is_video_task:
            return Labels.of(path, boxes, document.images).or_frames()
        if document.is_project:
            raise FormatError(f"{path}: a project's frames do not say which video they are of; export each task")
        boxes = boxes.with_columns(frame=pl.col("video").replace_strict(frames, return_dtype=pl.Int64))
        coverage = sorted(frames.values())
    else:
        step, stop = document.number("frame_filter") or 1, document.number("stop_frame")
        coverage = None if stop is None else range(document.number("start_frame") or 0, stop + 1, step)
        boxes = _interpolated(path, boxes, step)
    if is_footage(source):
        return Labels.of_one_video(path, boxes, source, coverage).or_named(video_of(path))
    return Labels.of_one_video(path, boxes, video_of(path), coverage).or_named()


def _interpolated(path: Path, boxes: pl.DataFrame, step: int) -> pl.DataFrame:
    """As CVAT shows a track: in view from each box up to the next, unless that box is `outside`."""
    gap = pl.when(pl.col("track") == pl.col("track").shift(-1)).then(pl.col("frame").shift(-1) - pl.col("frame"))
    boxes = boxes.sort("track", "frame", maintain_order=True).with_columns(
        (pl.col(BOX_COLUMNS).shift(-1).fill_null(0) - pl.col(BOX_COLUMNS)).name.prefix("to_"),
        gap=gap.fill_null(1).clip(1),
    )
    boxes = boxes.filter(~pl.col("outside"))
    for line in boxes.filter((pl.col("gap") // step).cum_sum() > _MAX_INTERPOLATED)[LINE].head(1):
        raise FormatError(f"{path}: line {line}: its tracks span over the limit of {_MAX_INTERPOLATED:,} boxes")
    boxes = boxes.with_columns(since=pl.int_ranges(0, "gap", step)).explode("since")
    moved = (pl.col(name) + pl.col(f"to_{name}") * pl.col("since") / pl.col("gap") for name in BOX_COLUMNS)
    return boxes.with_columns(pl.col("frame") + pl.col("since"), *moved)


def write(video: CountedVideo, path: Path) -> None:
    frames = max(len(video.times), int(video.boxes["frame"].to_numpy().max(initial=0)) + 1)
    labels = [E.label(E.name(printable(name))) for name in video.boxes["species"].unique().sort()]
    task = E.task(
        E.name(printable(video.name)),
        E.size(str(frames)),
        E.mode("interpolation"),
        E.start_frame("0"),
        E.stop_frame(str(frames - 1)),
        E.labels(*labels),
        E.original_size(E.width(str(video.width)), E.height(str(video.height))),
    )
    opening = [E.version("1.1"), E.meta(task, E.source(printable(video.file_name)))]
    write_xml(path, "annotations", {}, chain(opening, _tracks(video.boxes, frames)))


def _tracks(boxes: pl.DataFrame, frames: int) -> Iterator[Element]:
    """A track is `outside` on each frame that it has no box in, or CVAT would make boxes up for those."""
    corners = (pl.col("x"), pl.col("y"), (pl.col("x") + pl.col("w")).round(2), (pl.col("y") + pl.col("h")).round(2))
    next_frame = pl.col("frame").shift(-1).over("track").fill_null(frames)
    rows = boxes.sort("track", "frame").select(
        "track",
        "species",
        "checked",
        "frame",
        next_frame.alias("next"),
        *(corner.cast(str).alias(name) for name, corner in zip(_CORNERS, corners, strict=True)),
    )
    for (number, species, is_checked), own in groupby(rows.iter_rows(), lambda row: row[:3]):
        track = E.track(id=str(number), label=printable(species), source="manual" if is_checked else "auto")
        for _, _, _, frame, following, *sides in own:
            place = dict(zip(_CORNERS, sides, strict=True))
            for shown, outside in [(frame, "0"), *[(frame + 1, "1")] * (following > frame + 1)]:
                flags = {"frame": str(shown), "keyframe": "1", "outside": outside, "occluded": "0"}
                etree.SubElement(track, "box", flags | place, z_order="0")
        yield track
