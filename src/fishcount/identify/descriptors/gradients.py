"""Descriptors of the size and direction of change: HOG, WLD and LOSIB."""

from functools import cache

import numpy as np

from fishcount.geometry import Array
from fishcount.identify.descriptors.grid import Votes
from fishcount.identify.descriptors.neighbourhood import Neighbourhood

HOG_DIRECTIONS = 9
WLD_DIRECTIONS, WLD_LEVELS = 8, 6 * 20


def hog(around: Neighbourhood) -> Votes:
    """Histogram of oriented gradients: the gradient's direction over half a turn, weighted by its magnitude."""
    down, right = around.gradient()
    magnitude = np.sqrt(np.square(down, dtype=np.float32) + np.square(right, dtype=np.float32))
    return Votes(_direction_bins(down, right, HOG_DIRECTIONS, 180), magnitude)


def wld(around: Neighbourhood) -> Votes:
    """Weber local descriptor: the gradient's direction over a whole turn, against the level of excitation."""
    level = np.minimum((excitation(around) / np.pi + 0.5) * WLD_LEVELS, WLD_LEVELS - 1).astype(np.uint16)
    return Votes(_direction_bins(*around.gradient(), WLD_DIRECTIONS, 360) * np.uint16(WLD_LEVELS) + level)


def losib(around: Neighbourhood) -> Votes:
    """Local oriented statistics information booster: the absolute difference towards each neighbour."""
    return Votes(np.arange(8).reshape(8, 1, 1, 1), np.abs(around.differences))


def excitation(around: Neighbourhood) -> Array:
    """Weber's differential excitation in radians. A black centre counts as level 1."""
    return np.arctan(around.differences.sum(axis=0, dtype=np.int16) / np.maximum(around.centre, 1))


def _direction_bins(down: Array, right: Array, bins: int, degrees: int) -> Array:
    return _direction_table(bins, degrees).take((down + np.int32(255)) * 511 + right + 255)


@cache
def _direction_table(bins: int, degrees: int) -> Array:
    """The bin of every gradient that 8-bit pixels can have, clockwise from east."""
    down, right = np.mgrid[-255:256, -255:256]
    # Rounding keeps a diagonal, which lies on the edge of a bin, on the same side on every machine.
    angles = np.degrees(np.arctan2(down, right)).round(9) % degrees
    return (angles // (degrees / bins)).astype(np.uint8).ravel()
