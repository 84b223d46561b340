"""VIAME CSV, as VIAME and DIVE have it. Its frames count at a stated rate, which need not be the video's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.boxes.labels import Labels, video_of
from fishcount.formats.file_start import FileStart
from fishcount.formats.names import UNNAMED, is_footage, is_still
from fishcount.formats.results import CountedVideo
from fishcount.formats.tabular.sheet import LINE, Sheet, is_number, read_rows, write_csv
from fishcount.geometry import Array

_COLUMNS = ("track", "source", "frame", "left", "top", "right", "bottom", "confidence", "length")
_PAIRS = [(f"species {number}", f"score {number}") for number in range(1, 996)]
_HEADER = (
    "# 1: Detection or Track-id,2: Video or Image Identifier,3: Unique Frame Identifier,"
    "4-7: Img-bbox(TL_x,TL_y,BR_x,BR_y),8: Detection or Length Confidence,9: Target Length (0 or -1 if invalid),"
    "10-11+: Repeated Species,Confidence Pairs or Attributes\n"
)
_RATE = re.compile(r"(?im)^\W*#.*\bfps\s*[:=][\s\"]*(-?\d+(?:[.,]\d+)?)")
_RATES = (1e-4, 1e6)


def recognises(start: FileStart) -> bool:
    if re.search(r"(?i)#\s*1: Detection or Track-id", start.text):
        return True
    above = start.above(_is_row)
    return above is not None and not any(len(list(filter(None, row))) > 6 and "#" not in str(row[0]) for row in above)


def _is_row(cells: Sequence[str]) -> bool:
    if len(cells) < 9 or not all(map(is_number, (cells[0], *cells[2:7]))):
        return False
    return not is_number(cells[1]) or any(cell and not is_number(cell) for cell in cells[9:10])


def read(path: Path) -> Labels:
    sheet = read_rows(path, [*_COLUMNS, *chain(*_PAIRS)], _is_row)
    left, top, right, bottom = (sheet.numbers(name, required=True) for name in _COLUMNS[3:7])
    boxes = pl.DataFrame(
        {LINE: sheet.text(LINE), "x": left, "y": top, "w": right - left, "h": bottom - top}
        | {name: sheet.numbers(name, whole=True, required=True) for name in ("track", "frame")}
        | {"score": sheet.numbers("confidence"), "video": sheet.text("source").fill_null(UNNAMED)}
        | {"species": _best_species(sheet)}
    )
    sheet.refuse(boxes["frame"] < 0, "frame", "is below zero")
    sources = boxes["video"].filter(boxes["video"].str.contains(r"\.[A-Za-z]\w+$")).unique().to_list()
    are_named = len(boxes) > 0 and boxes["video"].is_in(list(filter(is_footage, sources))).all()
    are_videos = are_named and not any(map(is_still, sources))
    track = ["track", pl.when(pl.col("track") < 0).then(LINE), *["video"] * are_videos]
    boxes = boxes.with_columns(pl.col("species").get(pl.col("frame").arg_max()).over(track))
    frames, times = boxes["frame"].to_numpy(), _times(sheet)
    rate, timed = _rate_of(sheet, frames, times), boxes
    if rate:
        # Where frames come unevenly, a row's own time says which of those near its tick it means.
        is_near = np.abs(times * rate - frames) < 0.51
        timed = boxes.with_columns(frame=None, time_s=np.where(is_near, times, frames / rate))
    step_s = 1 / rate if rate else None
    if are_videos:
        return Labels.of(path, timed, coverage=dict.fromkeys(sources, step_s) if step_s else {})
    if are_named:
        stills = Labels.of(path, boxes.with_columns(frame=0))
        if not _are_a_videos_frames(boxes):
            return stills
        return replace(stills, otherwise=lambda: Labels.of_one_video(path, timed, UNNAMED, step_s))
    return Labels.of_one_video(path, timed, video_of(path), step_s).or_named()


def _best_species(sheet: Sheet) -> pl.Series:
    """That of the pair with the highest score, wherever it stands; the first of equals."""
    best, highest = sheet.text(""), pl.repeat(-np.inf, len(sheet.cells), eager=True)
    is_pair = pl.repeat(True, len(sheet.cells), eager=True)
    for name, score in (pair for pair in _PAIRS if pair[0] in sheet):
        # Attributes, such as `(kp) head 1 2`, follow the pairs.
        is_pair &= ~sheet.text(name).str.contains(r"^\([a-z-]+\) ").fill_null(True)
        scores = sheet.text(score).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
        is_better = is_pair & (scores > highest)
        best, highest = sheet.text(name).zip_with(is_better, best), scores.zip_with(is_better, highest)
    return best


def _are_a_videos_frames(boxes: pl.DataFrame) -> bool:
    """Stills that were cut from one video are numbered as its frames. SharkTrack numbers its own by their tracks."""
    stems = boxes["video"].str.replace(r"\.\w+$", "")
    number = stems.str.extract(r"(\d{1,9})\D*$").cast(int)
    is_by_track = ((stems == boxes["track"].cast(str)).mean() or 0) > 0.5  # type: ignore[operator]
    return not (number.has_nulls() or is_by_track) and (number - boxes["frame"]).n_unique() == 1


def _times(sheet: Sheet) -> Array:
    """NaN in rows that give none."""
    parts = sheet.text("source").str.extract_groups(r"^(\d+):(\d\d):(\d\d(?:\.\d+)?)$").struct.unnest()
    return parts.cast(pl.Float64).to_numpy() @ (3600, 60, 1)


def _rate_of(sheet: Sheet, frames: Array, times: Array) -> float | None:
    """The stated rate, or the one that the times show. Without either, frames are taken to be the video's own."""
    if stated := _RATE.search(sheet.above):
        if not _RATES[0] <= (rate := float(stated[1].replace(",", "."))) <= _RATES[1]:
            raise FormatError(f"{sheet.path}: fps {stated[1]} is not a number of frames a second")
        return rate
    if not (np.isfinite(times).all() and times.any()):
        return None
    rate = frames.max() / times.max()
    return float(rate) if rate > _RATES[0] and np.abs(times * rate - frames).max() < 0.5 else None


def write(video: CountedVideo, path: Path) -> None:
    """At the video's own rate, whichever frames were analysed. Each row has its frame's exact time too."""
    rate, times = video.rate, video.times_of(video.boxes["frame"].to_numpy())
    ticks, microseconds = (np.rint(times * each_second).astype(np.int64) for each_second in (rate, 1e6))
    clock = (
        microseconds // unit % most for unit, most in ((3600 * 10**6, 10**6), (60 * 10**6, 60), (10**6, 60), (1, 10**6))
    )
    digits = (pl.Series(part).cast(str).str.zfill(width) for part, width in zip(clock, (2, 2, 2, 6), strict=True))
    rows = video.boxes.with_columns(tick=ticks, time=pl.format("{}:{}:{}.{}", *digits)).select(
        "track",
        pl.lit(video.file_name) if is_still(video.path) else "time",
        "tick",
        "x",
        "y",
        right=(pl.col("x") + pl.col("w")).round(2),
        bottom=(pl.col("y") + pl.col("h")).round(2),
        confidence=pl.col("score").fill_null(1),
        length=-1,
        name="species",
        # DIVE hides tracks whose species scores low, and `unidentified` is not in doubt.
        sure=pl.when(pl.col("species") == pl.col("likely_species"), pl.col("species_score") > 0)
        .then("species_score")
        .otherwise(1),
        checked=pl.format("(trk-atr) checked {}", "checked"),
    )
    with path.open("wb") as file:
        file.write(f"{_HEADER}# metadata,fps: {rate:.12g},exported_by: fishcount\n".encode())
        write_csv(rows, file, for_excel=False, include_header=False)
