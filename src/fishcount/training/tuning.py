"""Searching for the parameters with which a classic detector best finds the labelled fish."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fishcount.detect import Detector, make_detector
from fishcount.detect.foreground import ForegroundDetector
from fishcount.errors import FishcountError
from fishcount.formats.labels import BOX
from fishcount.geometry import Picture
from fishcount.pictures import is_picture
from fishcount.scores import detection_scores, match_boxes
from fishcount.species import NOT_FISH
from fishcount.training.recipe import Source
from fishcount.training.sources import CROWD, Clip, gather
from fishcount.video.decode import Frame, read_frames
from fishcount.video.scene import sample_scene, spread
from fishcount.video.timeline import read_timeline

STRETCH_S = 60.0
SCENE_PICTURES = 11
_MOST_STRETCHES = 60
_MOST_PIXELS = 1500 * 320 * 240
"""The frames that every trial is scored on are held in memory."""


@dataclass(frozen=True)
class Tuned:
    parameters: dict[str, Any]
    """The best found of each parameter that was searched or fixed."""
    f1: float
    """Measured on the frames that chose the parameters, so a little high."""
    default_f1: float


@dataclass(frozen=True)
class _Stretch:
    frames: list[Frame]
    scene: list[Picture]
    labelled: pl.DataFrame
    """The fish in `frames`, in their pixels."""


def tune(
    sources: Sequence[Source], detector: str, *, trials: int = 40, seed: int = 0, fixed: Mapping[str, Any] | None = None
) -> Tuned:
    """Maximise detection F1 on a spread of the sources' labelled frames, keeping the `fixed` parameters as given.

    The first trial is the defaults. Each later one moves a few parameters of the best so far, in ever smaller steps.
    """
    if trials < 1:
        raise FishcountError(f"tuning needs at least 1 trial, not {trials}")
    fixed = dict(fixed or {})
    start = make_detector(detector, fixed)
    if not isinstance(start, ForegroundDetector):
        raise FishcountError(f"the {detector} detector is trained, not tuned; tune fast, backproj or gmm")
    ranges = {name: limits.search for name, limits in start.RANGES.items() if limits.search and name not in fixed}
    stretches = list(_stretches(sources, start.max_pixels))
    if not any(len(stretch.labelled) for stretch in stretches):
        raise FishcountError("tuning needs videos with labelled fish, and the sources hold none")
    rng = np.random.default_rng(seed)
    best = {name: getattr(start, name) for name in (*ranges, *fixed)}
    default_f1 = _f1(start, stretches)
    tried = {tuple(best.values()): default_f1}
    for trial in range(1, trials):
        for _ in range(100):
            moved = best | _move(best, ranges, 0.4 - 0.3 * trial / trials, rng)
            if (key := tuple(moved.values())) not in tried:
                tried[key] = _f1(make_detector(detector, moved), stretches)
                best = moved if tried[key] > tried[tuple(best.values())] else best
                break
    return Tuned(best, max(tried.values()), default_f1)


def _move(
    values: Mapping[str, Any], ranges: Mapping[str, tuple[float, float]], reach: float, rng: np.random.Generator
) -> dict[str, Any]:
    """Move one to three parameters by about `reach` of their range, on a log scale unless the range starts at 0."""
    moved = {}
    for name in rng.permutation(list(ranges))[: rng.integers(1, 4)].tolist():
        low, high = ranges[name]
        step = rng.normal(0, reach)
        value = values[name] * math.pow(high / low, step) if low else values[name] + step * high
        value = min(max(value, low), high)
        moved[name] = round(value) if isinstance(values[name], int) else float(f"{value:.2g}")
    return moved


def _f1(detector: Detector, stretches: Sequence[_Stretch]) -> float:
    rows = [
        (number, frame.index, *box[:4])
        for number, stretch in enumerate(stretches)
        for frame, boxes in detector.detect(stretch.frames, stretch.scene)
        for box in boxes.tolist()
    ]
    schema = dict.fromkeys(("video", "frame"), pl.Int64) | dict.fromkeys(BOX, pl.Float64)
    found = pl.DataFrame(rows, schema=schema, orient="row")
    labelled = pl.concat(s.labelled.with_columns(video=pl.lit(number, pl.Int64)) for number, s in enumerate(stretches))
    return detection_scores(found, labelled, match_boxes(found, labelled))["f1_all_frames"]


def _stretches(sources: Sequence[Source], max_pixels: int) -> Iterator[_Stretch]:
    clips = [clip for source in sources for clip in gather(source).clips if not is_picture(clip.path)]
    chosen = spread(np.arange(len(clips)), _MOST_STRETCHES)
    for number in chosen:
        most_frames = _MOST_PIXELS // max_pixels // len(chosen)
        yield from _stretches_of(clips[number], _MOST_STRETCHES // len(chosen), most_frames, max_pixels)


def _stretches_of(clip: Clip, most_stretches: int, most_frames: int, max_pixels: int) -> Iterator[_Stretch]:
    timeline = read_timeline(clip.path)
    frames = timeline.frames_of(clip.boxes["frame"].to_numpy(), clip.boxes["time_s"].to_numpy())
    boxes = clip.boxes.with_columns(frame=frames).filter(pl.col("species") != NOT_FISH)
    # A frame with no label is known to be empty only where every fish was labelled; a crowd's fish have no boxes.
    scored = np.arange(len(timeline.times))
    scored = np.intersect1d(scored, frames) if clip.only_clear_fish else scored
    scored = np.setdiff1d(scored, boxes.filter(species=CROWD)["frame"])
    minute_of = timeline.times[scored] // STRETCH_S
    minutes = spread(np.unique(minute_of), most_stretches)
    for minute in minutes:
        wanted = spread(scored[minute_of == minute], max(1, most_frames // len(minutes)))
        if decoded := list(read_frames(timeline, wanted, max_pixels=max_pixels)):
            scene = sample_scene(timeline, (minute + 0.5) * STRETCH_S, SCENE_PICTURES, max_pixels)
            shown = boxes.filter(pl.col("frame").is_in([frame.index for frame in decoded]))
            scale = decoded[0].picture.shape[1] / timeline.width
            yield _Stretch(decoded, scene, shown.select("frame", pl.col(BOX) * scale))
