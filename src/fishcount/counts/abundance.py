"""How many fish there are: MaxN, MeanCount and first arrival."""

from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array, Rows

_SNAPSHOT_SLACK_S = 1.0


class Abundance(NamedTuple):
    max_n: int = 0
    max_n_frame_row: int | None = None
    """The earliest frame that holds MaxN fish."""
    first_frame_row: int | None = None
    mean_count: float | None = None


def fish_per_frame(frame_row: Rows, frames: int, weights: Array | None = None) -> Array:
    """How many of these boxes each analysed frame has, or the sum of their `weights`."""
    return np.bincount(frame_row, weights, frames)


def abundance(frame_row: Array, averaged: Array) -> Abundance:
    """Count one species from the frame of each of its boxes. `averaged` marks the frames that MeanCount covers."""
    mean = float(averaged[frame_row].sum() / averaged.sum()) if averaged.any() else None
    if not len(frame_row):
        return Abundance(mean_count=mean)
    fish = fish_per_frame(frame_row, len(averaged))
    return Abundance(int(fish.max()), int(fish.argmax()), int(frame_row.min()), mean)


def snapshots(times: Array, within: Array, start_s: float, every_s: float) -> Array:
    """Mark the first frame `within` the window at or after each tick; a tick that was not decoded has none."""
    rows = np.flatnonzero(within)
    tick, late = np.divmod(times[rows] - start_s + 0.0015, every_s)
    firsts = np.unique(tick, return_index=True)[1]
    slack = max(_SNAPSHOT_SLACK_S, float(np.median(np.diff(times))) if len(times) > 1 else 0)
    chosen = np.zeros(len(times), bool)
    chosen[rows[firsts[late[firsts] <= slack]]] = True
    return chosen
