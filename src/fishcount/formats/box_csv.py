"""A plain table of boxes: `video, frame, x, y, w, h, species`. fishcount's own box table is one."""

from pathlib import Path

import polars as pl

from fishcount.formats.labels import BOX, Labels
from fishcount.formats.sheet import read_sheet

COLUMNS = {
    "video": ("file", "filename"),
    "frame": (),
    "track": ("track_id",),
    "x": ("left",),
    "y": ("top",),
    "w": ("width",),
    "h": ("height",),
    "score": ("confidence",),
    "species": ("label", "class"),
}
REQUIRED = ("frame", *BOX)


def read(path: Path) -> Labels:
    sheet = read_sheet(path, COLUMNS, REQUIRED)
    if "video" in sheet:
        sheet.refuse(sheet.text("video").is_null(), "video", "must name a video")
    boxes = pl.DataFrame(
        {"video": sheet.text("video"), "species": sheet.text("species"), "score": sheet.numbers("score")}
        | {"frame": sheet.numbers("frame", whole=True, required=True), "track": sheet.numbers("track", whole=True)}
        | {name: sheet.numbers(name, required=True) for name in BOX}
    )
    for name in ("frame", "w", "h"):
        sheet.refuse(boxes[name] < 0, name, "is below zero")
    return Labels.of(path, boxes, whole_set=True)
