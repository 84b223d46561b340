"""Which frames of a video the network looks at.

Most of a video is water, and a fish that counts stays in view for several frames. So the network first sees one frame
in every few, and sees those around it only if it suspects a fish there. It always sees a frame whole: in a part of
one, weed scores higher.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fishcount.detect.settings import LookSettings
from fishcount.geometry import Picture
from fishcount.video.decode import Frame

Sized = tuple[Frame, Picture]
"""A frame, and its picture at the size that the network sees."""


class Shot(NamedTuple):
    """A frame's picture between those of its neighbours."""

    frame: Frame
    before: Picture
    now: Picture
    after: Picture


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
    """The shots in groups that are no longer than the shortest track, so that every track is looked at."""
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
