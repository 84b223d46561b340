"""Each pixel against its eight neighbours. Every descriptor is a function of these differences."""

from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array

RING = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
"""Steps down and right to each neighbour: the square ring of radius 1, from east, anticlockwise."""
EAST, NORTH, WEST, SOUTH = 0, 2, 4, 6


class Neighbourhood(NamedTuple):
    centre: Array
    """The pixels that have all eight neighbours, shaped (..., height - 2, width - 2)."""
    differences: Array
    """Neighbour minus centre, with a first axis in the order of RING."""

    @classmethod
    def of(cls, grey: Array) -> Neighbourhood:
        """From 8-bit grey levels shaped (..., height, width)."""
        levels = np.asarray(grey, np.int16)
        height, width = levels.shape[-2:]
        centre = levels[..., 1:-1, 1:-1].copy()
        ring = [levels[..., 1 + down : height - 1 + down, 1 + right : width - 1 + right] for down, right in RING]
        differences = np.array(ring)
        differences -= centre
        return cls(centre, differences)

    def gradient(self) -> tuple[Array, Array]:
        """The central differences downwards and rightwards."""
        return self.differences[SOUTH] - self.differences[NORTH], self.differences[EAST] - self.differences[WEST]


def pack(bits: Array) -> Array:
    """One byte from eight planes of booleans; the first plane is the lowest bit."""
    # np.packbits is many times slower along a first axis.
    return np.einsum("p,p...->...", np.uint8(1) << np.arange(8, dtype=np.uint8), bits.view(np.uint8))
