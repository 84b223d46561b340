"""Pooling the pixels' votes over a grid of cells."""

from typing import NamedTuple

import numba
import numpy as np

from fishcount.geometry import Array


class Votes(NamedTuple):
    """What each pixel adds to its cell. Both broadcast to (votes per pixel, images, height - 2, width - 2)."""

    bins: Array
    weights: Array = np.ones(1, np.float32)


def pool(votes: Votes, bins: int, columns: int, rows: int) -> Array:
    """The mean vote of each cell's pixels, shaped (images, cells, bins), with cells in reading order."""
    chosen, weights = np.array(votes.bins, np.uint16, ndmin=4), votes.weights.astype(np.float32, copy=False)
    shape = np.broadcast_shapes(chosen.shape, weights.shape)
    _, images, height, width = shape
    row_edges, column_edges = _edges(height, rows), _edges(width, columns)
    sums = np.zeros((images, rows, columns, bins), np.float32)
    _add_votes(np.broadcast_to(chosen, shape), np.broadcast_to(weights, shape), row_edges, column_edges, sums)
    sums /= np.outer(np.diff(row_edges), np.diff(column_edges)).astype(np.float32)[..., None]
    return sums.reshape(images, rows * columns, bins)


def _edges(inner_pixels: int, cells: int) -> Array:
    """Cells divide the whole image evenly, though its outermost pixels cast no vote."""
    return np.clip(np.arange(cells + 1) * (inner_pixels + 2) // cells - 1, 0, inner_pixels)


def _planes(kind: numba.types.Type) -> numba.types.Array:
    return numba.types.Array(kind, 4, "A", readonly=True)


# One signature for every memory layout, so that it is compiled once.
@numba.njit(
    (_planes(numba.uint16), _planes(numba.float32), numba.intp[::1], numba.intp[::1], numba.float32[:, :, :, ::1]),
    cache=True,
    nogil=True,
)
def _add_votes(bins: Array, weights: Array, row_edges: Array, column_edges: Array, sums: Array) -> None:
    for image, row, column in np.ndindex(sums.shape[:3]):
        cell = sums[image, row, column]
        # Unsigned indices spare the check for negative ones.
        for y in range(np.uintp(row_edges[row]), np.uintp(row_edges[row + 1])):
            for vote in range(len(bins)):
                for x in range(np.uintp(column_edges[column]), np.uintp(column_edges[column + 1])):
                    cell[bins[vote, image, y, x]] += weights[vote, image, y, x]
