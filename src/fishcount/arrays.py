"""Small helpers for NumPy tables."""

from collections.abc import Sequence

import numpy as np

from fishcount.geometry import Array


def ranges(starts: Array, stops: Array) -> Array:
    """The whole numbers from each start up to its stop, end to end."""
    sizes = stops - starts
    return np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum())


def joined(tables: Sequence[Array]) -> Array:
    """NumPy joins structured arrays field by field, which is several times slower than this."""
    return np.concatenate([np.ascontiguousarray(table).view(np.uint8) for table in tables]).view(tables[0].dtype)


def runs(is_set: Array) -> list[Array]:
    """The positions of each run of set values."""
    positions = np.flatnonzero(is_set)
    starts = np.flatnonzero(np.diff(positions) > 1) + 1
    return np.split(positions, starts) if len(positions) else []


def best_pairs(worth: Array) -> tuple[Array, Array]:
    """The rows and columns that pair one to one for the most worth in all. A pair of no worth is none."""
    from scipy.optimize import linear_sum_assignment  # It is slow to load, and the command seldom needs it.

    rows, columns = linear_sum_assignment(worth, maximize=True)
    is_pair = worth[rows, columns] > 0
    return rows[is_pair], columns[is_pair]
