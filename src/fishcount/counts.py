"""Counts from boxes: MaxN, MeanCount, first arrival, and passage over a line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array, centres, lengths

_SNAPSHOT_SLACK_S = 1.0
_CLEAR_OF_LINE = 0.25
"""How far past the line, in body lengths, a fish must be to have crossed."""


class Abundance(NamedTuple):
    max_n: int = 0
    max_n_at: int | None = None
    """The earliest frame that holds MaxN fish."""
    first_at: int | None = None
    mean_count: float | None = None


def abundance(at: Array, averaged: Array) -> Abundance:
    """Count one species from the frame of each of its boxes. `averaged` marks the frames that MeanCount covers."""
    mean = float(averaged[at].sum() / averaged.sum()) if averaged.any() else None
    if not len(at):
        return Abundance(mean_count=mean)
    fish = np.bincount(at)
    return Abundance(int(fish.max()), int(fish.argmax()), int(at.min()), mean)


def snapshots(times: Array, within: Array, start_s: float, every_s: float) -> Array:
    """Mark the first frame `within` the window at or after each tick; a tick that was not decoded has none."""
    rows = np.flatnonzero(within)
    tick, late = np.divmod(times[rows] - start_s + 0.0015, every_s)
    firsts = np.unique(tick, return_index=True)[1]
    slack = max(_SNAPSHOT_SLACK_S, float(np.median(np.diff(times))) if len(times) > 1 else 0)
    chosen = np.zeros(len(times), bool)
    chosen[rows[firsts[late[firsts] <= slack]]] = True
    return chosen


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
