"""A plain table of boxes: `video, frame, x, y, w, h, species`. fishcount's own box table is one."""

from pathlib import Path

import polars as pl

from fishcount.formats.boxes.labels import BOX_COLUMNS, Labels, video_of
from fishcount.formats.file_start import FileStart
from fishcount.formats.results import Results
from fishcount.formats.tabular.sheet import LINE, read_sheet, write_csv

COLUMNS = {
    "video": ("file", "filename", "video_name", "video_file", "clip"),
    "frame": ("frame_number", "frame_id", "frame_index"),
    "track": ("track_id",),
    "x": ("left",),
    "y": ("top",),
    "w": ("width",),
    "h": ("height",),
    "score": ("confidence",),
    "species": ("species_name", "scientific_name", "label", "class"),
}
REQUIRED = ("frame", *BOX_COLUMNS)


def recognises(start: FileStart) -> bool:
    """Also a table that lacks a column, so that it is refused rather than passed over."""
    return len(set(start.header(COLUMNS, ["frame"])) & set(BOX_COLUMNS)) > 1


def read(path: Path) -> Labels:
    sheet = read_sheet(path, COLUMNS, REQUIRED)
    boxes = pl.DataFrame(
        {LINE: sheet.text(LINE), "species": sheet.text("species"), "score": sheet.numbers("score")}
        | {"frame": sheet.numbers("frame", whole=True, required=True), "track": sheet.numbers("track", whole=True)}
        | {name: sheet.numbers(name, required=True) for name in BOX_COLUMNS}
    )
    if "video" not in sheet:
        return Labels.of_one_video(path, boxes, video_of(path)).or_named()
    return Labels.of(path, boxes.with_columns(video=sheet.filled("video")), whole_set=True)


def write(results: Results, path: Path) -> None:
    with path.open("wb") as file:
        for number, video in enumerate(results.counted_videos()):
            write_csv(video.boxes, file, for_excel=number == 0, include_header=number == 0)


def write_parquet(results: Results, path: Path) -> None:
    pl.concat(video.boxes for video in results.counted_videos()).write_parquet(path)
