"""Passage: fish that cross a counting line."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from fishcount.counts.sampled import SampledTracks
from fishcount.geometry import Array, centres, lengths
from fishcount.pipeline.records import Record

_CLEAR_OF_LINE = 0.25
"""How far past the line, in body lengths, a fish must be to have crossed."""
_MOST_MARGIN = 0.04
"""Of the picture's width: however large a fish is, it need go no further past a counting line."""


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


def passage_by_hour(corrected: SampledTracks) -> tuple[dict[int, float], Counter[tuple[str, int, int]]]:
    """The seconds analysed in each hour, and the crossings by species, hour and direction."""
    if not corrected.record.sampling.line:
        return {}, Counter()
    frames, boxes = corrected.analysis.frames, corrected.analysis.boxes[corrected.counted]
    hour = ((frames["time_s"] + first_hour(corrected.record)[1]) // 3600).astype(int)
    seconds = np.bincount(hour[corrected.in_window], frames["span_s"][corrected.in_window])
    line = corrected.in_pixels(corrected.record.sampling.line).tolist()
    rows, directions = crossings(boxes["track"], boxes["box"], line, _MOST_MARGIN * corrected.size[0])
    names, hours = corrected.species[boxes["track"][rows]], hour[boxes["frame_row"][rows]]
    passes = Counter(zip(names.tolist(), hours.tolist(), directions.tolist(), strict=True))
    return {number: round(float(time), 3) for number, time in enumerate(seconds) if time}, passes


def first_hour(record: Record) -> tuple[datetime | None, float]:
    """The full hour in which the deployment starts, if its clock time is known, and the seconds since."""
    if "T" not in (record.sampling.start_time or ""):
        return None, 0
    start = datetime.fromisoformat(str(record.sampling.start_time))
    return start.replace(minute=0, second=0), 60 * start.minute + start.second
