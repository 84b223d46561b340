"""Passage: fish that cross a counting line."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from fishcount.counts.sampled import SampledTracks
from fishcount.geometry import Array, Mask, centres, lengths
from fishcount.pipeline.records import Record

_CLEAR_OF_LINE = 0.25
"""How far past the line, in body lengths, a fish must be to have crossed."""
_MOST_MARGIN = 0.04
"""Of the picture's width: however large a fish is, it need go no further past a counting line."""
_SAME_CROSSING_S = 1.0
"""Another analysis may time a crossing this much earlier or later."""


class Crossing(NamedTuple):
    time_s: float
    hour: int
    video: int
    frame: int
    track: int
    species: str
    direction: int
    """+1 for forward, and -1 for backward."""
    checked: bool
    frame_row: int


def crossings(track: Array, boxes: Array, line: Sequence[float], most_margin: float) -> tuple[Array, Array]:
    """The rows at which fish complete a crossing, and +1 or -1 for each. Rows are sorted by track, then by time.

    Forward (+1) is rightwards over a line drawn from top to bottom, and upwards over one drawn from left to right.
    """
    start, along = np.array(line[:2]), np.subtract(line[2:], line[:2])
    offset, length = centres(boxes) - start, np.hypot(*along)
    across, share = offset @ (along[1], -along[0]) / length, offset @ along / length**2
    clear = np.flatnonzero(np.abs(across) > np.minimum(_CLEAR_OF_LINE * lengths(boxes), most_margin))
    before, after = clear[:-1], clear[1:]
    turned = (track[before] == track[after]) & (across[before] * across[after] < 0)
    before, after = before[turned], after[turned]
    met = share[before] + (share[after] - share[before]) * across[before] / (across[before] - across[after])
    after = after[(met >= 0) & (met <= 1)]
    return after, np.sign(across[after]).astype(int)


def crossings_of(corrected: SampledTracks) -> list[Crossing]:
    """In order of time."""
    if not corrected.record.shows_passage:
        return []
    boxes, line = corrected.analysis.boxes[corrected.counted], corrected.in_pixels(corrected.record.sampling.line)
    rows, directions = crossings(boxes["track"], boxes["box"], line.tolist(), _MOST_MARGIN * corrected.size[0])
    frames, tracks = corrected.analysis.frames[boxes["frame_row"][rows]], boxes["track"][rows]
    columns: tuple[Array, ...] = (
        frames["time_s"],
        _hours(frames, corrected.record),
        frames["video"],
        frames["frame"],
        tracks,
    )
    columns += (corrected.species[tracks], directions, _are_confirmed(corrected, boxes[rows]), boxes["frame_row"][rows])
    return sorted(map(Crossing, *(column.tolist() for column in columns), strict=True))


def _are_confirmed(corrected: SampledTracks, crossed: Array) -> Mask:
    """For the BOX row of each crossing. A confirmation stands for the nearest crossing of its fish, and no other."""
    is_confirmed, times = np.zeros(len(crossed), bool), corrected.analysis.frame_times
    for one in (one for one in corrected.confirmations if one.is_crossing):
        apart_s = np.abs(times[crossed["frame_row"]] - times[one.frame_row])
        for place in sorted(np.flatnonzero(apart_s <= _SAME_CROSSING_S), key=apart_s.__getitem__):
            own = corrected.boxes_of(track := crossed["track"][place])
            if corrected.species[track] == one.species and one.shows(own["box"][own["frame_row"] == one.frame_row]):
                is_confirmed[place] = True
                break
    return is_confirmed


def seconds_by_hour(corrected: SampledTracks) -> dict[int, float]:
    """An hour in which nothing was filmed has no entry."""
    if not corrected.record.shows_passage:
        return {}
    frames = corrected.analysis.frames[corrected.in_window]
    seconds = np.bincount(_hours(frames, corrected.record), frames["span_s"])
    return {hour: round(float(time), 3) for hour, time in enumerate(seconds) if time}


def _hours(frames: Array, record: Record) -> Array:
    return ((frames["time_s"] + first_hour(record)[1]) // 3600).astype(int)


def first_hour(record: Record) -> tuple[datetime | None, float]:
    """The full hour in which the deployment starts, if its clock time is known, and the seconds since."""
    if not (start := record.started):
        return None, 0
    return start.replace(minute=0, second=0), 60 * start.minute + start.second
