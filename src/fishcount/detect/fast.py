"""Fast: the squared colour distance from a fixed background, over a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import cv2
import numba
import numpy as np

from fishcount.detect.foreground import ForegroundDetector, Masker, Range
from fishcount.geometry import Array, Picture
from fishcount.video.scene import median_picture


@dataclass(frozen=True)
class Fast(ForegroundDetector):
    threshold: int = 4280
    """On the sum of the squared differences in R, G and B. Higher ignores more flicker, and loses faint fish."""
    restless: float = 3.8
    """Each pixel's threshold rises by this many times its usual distance. 0 is the paper's one threshold for all."""
    background: Literal["median", "mean"] = "median"
    """Of each pixel over the scene's pictures. A mean keeps a ghost of every fish that passed."""

    RANGES: ClassVar[dict[str, Range]] = ForegroundDetector.RANGES | {
        "threshold": Range(0, 3 * 255**2, search=(300, 12000)),
        "restless": Range(0, 1000, search=(2, 60)),
    }

    def masker(self, scene: Sequence[Picture]) -> Masker:
        still = median_picture(scene) if self.background == "median" else np.mean(scene, axis=0).round()
        levels = still.astype(np.uint8).ravel()
        distances = [np.square(picture - still.astype(np.float32)) @ np.ones(3, np.float32) for picture in scene]
        limits = (self.threshold + self.restless * cv2.blur(median_picture(distances), (5, 5))).astype(np.int32).ravel()
        return lambda picture, _: _far_from(levels, picture.ravel(), limits).reshape(picture.shape[:2])


@numba.njit(cache=True, nogil=True)
def _far_from(background: Array, levels: Array, limits: Array) -> Array:
    mask = np.empty(len(levels) // 3, np.uint8)
    for pixel in range(len(mask)):
        distance = np.int32(0)
        for channel in range(3):
            difference = np.int32(levels[3 * pixel + channel]) - np.int32(background[3 * pixel + channel])
            distance = np.int32(distance + difference * difference)
        mask[pixel] = distance > limits[pixel]
    return mask
