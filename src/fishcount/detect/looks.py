"""Where the network looks in a video.

Most of a video is water, and a fish that counts stays in view for several frames. So the network sees the whole of
one frame in every few, and of the frames around that one only the parts where it suspected a fish.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from fishcount.detect.settings import LookSettings
from fishcount.geometry import Boxes, Picture, clip, lengths, widened
from fishcount.video.decode import Frame

COARSEST_STRIDE = 32
"""The network takes pictures whose sides are multiples of this."""

Sized = tuple[Frame, Picture]
"""A frame, and its picture at the size that the network sees."""


class Shot(NamedTuple):
    """A frame's picture between those of its neighbours."""

    frame: Frame
    before: Picture
    now: Picture
    after: Picture


class Area(NamedTuple):
    rows: slice
    columns: slice


def shots(frames: Iterable[Sized], apart_s: float) -> Iterator[Shot]:
    """At either end, the one neighbour stands in for both."""
    past: deque[Sized] = deque()
    ahead: deque[Sized] = deque()

    def advance() -> Shot:
        now = ahead.popleft()
        while len(past) > 1 and now[0].time_s - past[1][0].time_s >= apart_s:
            past.popleft()
        after = next((other for other in ahead if other[0].time_s - now[0].time_s >= apart_s), None)
        after = after or (ahead[-1] if ahead else past[0] if past else now)
        before = past[0] if past else after
        past.append(now)
        return Shot(now[0], before[1], now[1], after[1])

    for frame in frames:
        ahead.append(frame)
        while frame[0].time_s - ahead[0][0].time_s >= apart_s:
            yield advance()
    while ahead:
        yield advance()


def bursts(shots: Iterable[Shot], settings: LookSettings) -> Iterator[list[Shot]]:
    """The shots in groups that are no longer than the shortest track, so that every track is in a whole look."""
    burst: list[Shot] = []
    for shot in shots:
        span_s = shot.frame.time_s - burst[0].frame.time_s if burst else 0
        is_full = len(burst) >= (settings.fewest_frames if span_s > settings.burst_s else settings.most_frames)
        if is_full or span_s > settings.longest_s:
            yield burst
            burst = []
        burst.append(shot)
    if burst:
        yield burst


def areas_around(suspects: Boxes, apart_s: float, width: int, height: int, settings: LookSettings) -> list[Area]:
    """The parts of a frame that may show the fish of a frame `apart_s` away. They are whole cells of the network."""
    reach = settings.context + lengths(suspects).clip(max=settings.longest_fish) * settings.lengths_a_second * apart_s
    near = clip(widened(suspects, reach), width, height) / COARSEST_STRIDE
    wanted = np.zeros((height // COARSEST_STRIDE, width // COARSEST_STRIDE), np.uint8)
    for x, y, w, h in near.tolist():
        wanted[int(y) : int(np.ceil(y + h)), int(x) : int(np.ceil(x + w))] = 1
    while True:
        bounds = cv2.connectedComponentsWithStats(wanted, connectivity=4)[2][1:].tolist()
        if all(cells == w * h for _, _, w, h, cells in bounds):
            break
        for x, y, w, h, _ in bounds:
            wanted[y : y + h, x : x + w] = 1
    return [Area(_pixels(y, h), _pixels(x, w)) for x, y, w, h, _ in bounds]


def _pixels(first_cell: int, cells: int) -> slice:
    return slice(first_cell * COARSEST_STRIDE, (first_cell + cells) * COARSEST_STRIDE)
