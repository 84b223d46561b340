"""BackProj: colours that the background's histograms seldom hold are foreground."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numba
import numpy as np

from fishcount.detect.foreground import ForegroundDetector, Masker, Range
from fishcount.geometry import Array, Picture


@dataclass(frozen=True)
class BackProj(ForegroundDetector):
    threshold: float = 0.31
    """Foreground is where the squared commonness, summed over R, G and B, is under this. Higher finds more."""
    bins: int = 8
    """In each channel's histogram. Higher sees fainter fish, and more noise."""
    histogram: Literal["pixel", "scene"] = "pixel"
    """One for each pixel over time, or one for the whole scene."""
    speck: int = 1
    gap: int = 3
    min_area: int = 286
    padding: float = 1.8

    RANGES: ClassVar[dict[str, Range]] = ForegroundDetector.RANGES | {
        "threshold": Range(0, 3, search=(0.02, 2.0)),
        "bins": Range(2, 64, search=(4, 16)),
    }

    def masker(self, scene: Sequence[Picture]) -> Masker:
        samples = np.array(scene).reshape(len(scene), -1, 3)
        table = commonness(samples if self.histogram == "pixel" else samples.reshape(-1, 1, 3), self.bins)
        limit = self.threshold * 255**2
        return lambda picture, _: _rare(table, picture.reshape(-1, 3), limit).reshape(picture.shape[:2])


@numba.njit(cache=True, nogil=True)
def commonness(samples: Array, bins: int) -> Array:
    """For each bin, the share of the samples (0 to 255) that fall in bins no fuller than it.

    `samples` is shaped (samples, places, 3), and the result (places, 3, bins).
    """
    count, places, _ = samples.shape
    table = np.zeros((places, 3, bins), np.uint8)
    counts = np.empty(bins, np.int64)
    for place, channel in np.ndindex(places, 3):
        counts[:] = 0
        for sample in range(count):
            counts[samples[sample, place, channel] * bins >> 8] += 1
        for mine in range(bins):
            if counts[mine]:
                mass = 0
                for other in range(bins):
                    mass += counts[other] * (counts[other] <= counts[mine])
                table[place, channel, mine] = round(255 * mass / count)
    return table


@numba.njit(cache=True, nogil=True)
def _rare(table: Array, pixels: Array, limit: float) -> Array:
    places, _, bins = table.shape
    mask = np.empty(len(pixels), np.uint8)
    for pixel in range(len(pixels)):
        total = 0
        for channel in range(3):
            total += int(table[min(pixel, places - 1), channel, pixels[pixel, channel] * bins >> 8]) ** 2
        mask[pixel] = total < limit
    return mask
