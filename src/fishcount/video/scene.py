"""The scene behind the fish: a few pictures spread over the minutes around a stretch of video."""

from collections.abc import Sequence

import numpy as np

from fishcount.geometry import Array, Picture
from fishcount.video.decode import read_frames
from fishcount.video.timeline import Timeline

_FEWEST_KEYFRAMES = 7


def sample_scene(timeline: Timeline, around_s: float, count: int, max_pixels: int, span_s: float) -> list[Picture]:
    """Up to `count` pictures from the `span_s` seconds around a time, at keyframes where there are enough."""
    start = np.clip(around_s - span_s / 2, 0, max(timeline.duration_s - span_s, 0))
    first, stop = np.searchsorted(timeline.times, [start, start + span_s])
    choice = timeline.keyframes[(timeline.keyframes >= first) & (timeline.keyframes < stop)]
    if len(choice) < _FEWEST_KEYFRAMES:
        choice = np.arange(first, stop)
    frames = read_frames(timeline, spread(choice, count), max_pixels=max_pixels)
    return [frame.picture for frame in frames]


def spread(values: Array, count: int) -> Array:
    """At most `count` of the values, evenly spaced."""
    return values[np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)]


def median_picture(pictures: Sequence[Picture]) -> Picture:
    """The per-pixel median (the upper one of an even number)."""
    # Bubbling whole pictures past each other is many times quicker than np.median's pixel-by-pixel sort.
    rest = [picture.copy() for picture in pictures]
    for _ in range((len(pictures) + 1) // 2):
        largest = rest.pop()
        for number, other in enumerate(rest):
            rest[number] = np.minimum(largest, other)
            np.maximum(largest, other, out=largest)
    return largest
