"""VIAME CSV, as VIAME and DIVE have it. Its frames count at a stated rate, which need not be the video's."""

import re
from collections.abc import Sequence
from dataclasses import replace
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

_COLUMNS = ("track", "source", "frame", "left", "top", "right", "bottom", "confidence", "length", "species")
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
    sheet = read_rows(path, _COLUMNS, _is_row)
    left, top, right, bottom = (sheet.numbers(name, required=True) for name in _COLUMNS[3:7])
    boxes = pl.DataFrame(
        {LINE: sheet.text(LINE), "x": left, "y": top, "w": right - left, "h": bottom - top}
        | {name: sheet.numbers(name, whole=True, required=True) for name in ("track", "frame")}
        | {"score": sheet.numbers("confidence"), "video": sheet.text("source").fill_null(UNNAMED)}
        # Attributes, such as `(kp) head 1 2`, may stand where a row has no species.
        | {"species": sheet.text("species").str.replace(r"^\([a-z-]+\) .*", "")}
    )
    sheet.refuse(boxes["frame"] < 0, "frame", "is below zero")
    sources = boxes["video"].filter(boxes["video"].str.contains(r"\.[A-Za-z]\w+$")).unique().to_list()
    are_named = len(boxes) > 0 and boxes["video"].is_in(list(filter(is_footage, sources))).all()
    are_videos = are_named and not any(map(is_still, sources))
    track = ["track", pl.when(pl.col("track") < 0).then(LINE), *["video"] * are_videos]
    boxes = boxes.with_columns(pl.col("species").get(pl.col("frame").arg_max()).over(track))
    rate, timed = _rate_of(sheet, boxes["frame"]), boxes
    if rate:
        timed = boxes.with_columns(frame=None, time_s=pl.col("frame") / rate)
    step_s = 1 / rate if rate else None
    if are_videos:
        return Labels.of(path, timed, coverage=dict.fromkeys(sources, step_s) if step_s else {})
    if are_named:
        stills = Labels.of(path, boxes.with_columns(frame=0))
        return replace(stills, otherwise=lambda: Labels.of_one_video(path, timed, UNNAMED, step_s))
    return Labels.of_one_video(path, timed, video_of(path), step_s).or_named()


def _rate_of(sheet: Sheet, frames: pl.Series) -> float | None:
    """The stated rate, or the one that the times show. Without either, frames are taken to be the video's own."""
    if stated := _RATE.search(sheet.above):
        if not _RATES[0] <= (rate := float(stated[1].replace(",", "."))) <= _RATES[1]:
            raise FormatError(f"{sheet.path}: fps {stated[1]} is not a number of frames a second")
        return rate
    parts = sheet.text("source").str.extract_groups(r"^(\d+):(\d\d):(\d\d(?:\.\d+)?)$").struct.unnest()
    times = parts.cast(pl.Float64).to_numpy() @ (3600, 60, 1)
    if not (np.isfinite(times).all() and times.any()):
        return None
    rate = frames.to_numpy().max() / times.max()
    return float(rate) if rate > _RATES[0] and np.abs(times * rate - frames.to_numpy()).max() < 0.5 else None


def write(video: CountedVideo, path: Path) -> None:
    """At the video's own rate, whichever frames were analysed, so that every box has a frame of its own."""
    rate, ticks = _ticks(video.times, video.boxes["frame"].to_numpy())
    microseconds = np.rint(ticks / rate * 1e6).astype(np.int64)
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
        write_csv(rows, file, include_header=False)


def _ticks(times: Array, frames: Array) -> tuple[float, Array]:
    """A rate, and each frame's count at that rate. Uneven video needs a multiple of its usual rate."""
    step_s = times[-1] / (len(times) - 1) if len(times) > 1 else 0.04
    times = np.append(times, times[-1] + step_s)
    known = np.minimum(frames, len(times) - 2)
    own = times[known] + (frames - known) * step_s
    gaps = np.diff(times, prepend=-step_s)
    slack = 0.45 * np.minimum(gaps[known], gaps[known + 1])
    whole = max(round(1 / step_s), 1)
    usual = min(whole, whole / 1.001, key=lambda rate: abs(rate - 1 / step_s))
    rates = [usual] * bool(abs(usual * step_s - 1) < 0.002) + [2**power / step_s for power in range(12)]
    rate = next((rate for rate in rates if (np.abs(np.rint(own * rate) / rate - own) < slack).all()), rates[-1])
    return float(rate), np.rint(own * rate).astype(np.int64)
