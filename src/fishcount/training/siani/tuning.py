"""Searching for the parameters with which a classic detector best finds the labelled fish."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from bayes_opt import BayesianOptimization
from bayes_opt.acquisition import UpperConfidenceBound

from fishcount.detect import Detector, make_detector
from fishcount.detect.foreground import ForegroundDetector
from fishcount.errors import FishcountError
from fishcount.evaluation.scores import detection_scores, match_boxes
from fishcount.formats.boxes.labels import BOX_COLUMNS
from fishcount.geometry import Array, Picture
from fishcount.pictures import is_picture
from fishcount.pipeline.method import STAGES
from fishcount.species import NOT_FISH
from fishcount.training.data.sources import CROWD, Clip, gather
from fishcount.training.recipe import Source
from fishcount.video.decode import Frame, read_frames
from fishcount.video.indexing import read_timeline
from fishcount.video.scene import spread
from fishcount.video.timeline import Timeline

STRETCH_S = STAGES.chunks.chunk_s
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

    The search owes nothing to the defaults, which came from it. They are scored last, and kept unless beaten.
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
    defaults = {name: getattr(start, name) for name in (*ranges, *fixed)}

    def parameters_at(point: Array) -> dict[str, Any]:
        values = zip(ranges.items(), point.tolist(), strict=True)
        return defaults | {name: _value_at(share, *limits, defaults[name]) for (name, limits), share in values}

    point, f1 = maximise(
        lambda point: _f1(make_detector(detector, parameters_at(point)), stretches), len(ranges), trials, seed
    )
    default_f1 = _f1(start, stretches)
    return Tuned(parameters_at(point) if f1 > default_f1 else defaults, max(f1, default_f1), default_f1)


def maximise(score: Callable[[Array], float], dimensions: int, trials: int, seed: int) -> tuple[Array, float]:
    """The best point found in the unit cube, and its score.

    A third of the trials are random. Each later one goes where a Gaussian process of the scores hopes most.
    """
    if not dimensions:
        return np.zeros(0), score(np.zeros(0))
    bounds = dict.fromkeys(map("{:02}".format, range(dimensions)), (0.0, 1.0))
    search = BayesianOptimization(
        lambda **point: score(np.array([point[name] for name in bounds])),
        bounds,
        acquisition_function=UpperConfidenceBound(kappa=1.5),
        random_state=seed,
        verbose=0,
        allow_duplicate_points=True,
    )
    search.maximize(init_points=math.ceil(trials / 3), n_iter=trials - math.ceil(trials / 3))
    best = search.space.target.argmax()
    return search.space.params[best], float(search.space.target[best])


def _value_at(share: float, low: float, high: float, like: float) -> float:
    """A round value at this share of a range, which is logarithmic unless it starts at 0."""
    value = low * (high / low) ** share if low else share * high
    return round(value) if isinstance(like, int) else float(f"{value:.2g}")


def _f1(detector: Detector, stretches: Sequence[_Stretch]) -> float:
    rows = [
        (number, frame.index, *box[:4])
        for number, stretch in enumerate(stretches)
        for frame, boxes in detector.detect(stretch.frames, stretch.scene)
        for box in boxes.tolist()
    ]
    schema = dict.fromkeys(("video", "frame"), pl.Int64) | dict.fromkeys(BOX_COLUMNS, pl.Float64)
    found = pl.DataFrame(rows, schema=schema, orient="row")
    labelled = pl.concat(s.labelled.with_columns(video=pl.lit(number, pl.Int64)) for number, s in enumerate(stretches))
    return detection_scores(found, labelled, match_boxes(found, labelled))["f1_all_frames"] or 0.0


def _stretches(sources: Sequence[Source], max_pixels: int) -> Iterator[_Stretch]:
    clips = [clip for source in sources for clip in gather(source).clips if not is_picture(clip.path)]
    chosen = spread(np.arange(len(clips)), _MOST_STRETCHES)
    for number in chosen:
        yield from _stretches_of(clips[number], _MOST_STRETCHES // len(chosen), _MOST_PIXELS // len(chosen), max_pixels)


def scene_of_stretch(timeline: Timeline, stretch: int, max_pixels: int) -> list[Picture]:
    """The pictures from which `count` makes the background of a video's first, second or later stretch."""
    around = timeline.frames_around((stretch + 0.5) * STRETCH_S, STAGES.chunks.scene_s)
    frames = read_frames(timeline, spread(around, STAGES.chunks.scene_pictures), max_pixels=max_pixels)
    return [frame.picture for frame in frames]


def _stretches_of(clip: Clip, most_stretches: int, most_pixels: int, max_pixels: int) -> Iterator[_Stretch]:
    timeline = read_timeline(clip.path)
    most_frames = most_pixels // min(max_pixels, timeline.width * timeline.height)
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
            scene = scene_of_stretch(timeline, minute, max_pixels)
            shown = boxes.filter(pl.col("frame").is_in([frame.index for frame in decoded]))
            scale = decoded[0].picture.shape[1] / timeline.width
            yield _Stretch(decoded, scene, shown.select("frame", pl.col(BOX_COLUMNS) * scale))
