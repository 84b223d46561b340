"""GMM: Zivkovic and van der Heijden's adaptive mixture of Gaussians for each pixel, which is OpenCV's MOG2."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import ClassVar

import cv2

from fishcount.detect.foreground import ForegroundDetector, Masker, Range
from fishcount.geometry import Array, Picture

_LONGEST_STEP_S = 0.5
"""One frame after a gap must not replace the whole background."""


@dataclass(frozen=True)
class Gmm(ForegroundDetector):
    threshold: float = 59.0
    """On the squared distance from a Gaussian, in variances. Higher ignores more flicker, and loses faint fish."""
    components: int = 6
    """Gaussians for each pixel. Higher absorbs more swaying weed, and is slower."""
    background_ratio: float = 0.48
    """The share of a pixel's history that counts as background. Higher absorbs weed, and fish that return."""
    training_frames: int = 22
    """Pictures of the scene, repeated if need be, that are learnt before a stretch. Higher starts more settled."""
    learning_rate: float = 0.068
    """For each second. Higher follows changing light, and loses a hovering fish sooner."""
    speck: int = 3
    gap: int = 4
    min_area: int = 221
    padding: float = 4.0

    RANGES: ClassVar[dict[str, Range]] = ForegroundDetector.RANGES | {
        "threshold": Range(0, 10000, search=(8, 200)),
        "components": Range(1, 16, search=(1, 6)),
        "background_ratio": Range(0, 1, search=(0.3, 0.98)),
        "training_frames": Range(1, 1000, search=(4, 36)),
        "learning_rate": Range(0, 100, search=(0.005, 2.0)),
    }

    def masker(self, scene: Sequence[Picture]) -> Masker:
        mixture = cv2.createBackgroundSubtractorMOG2(varThreshold=self.threshold, detectShadows=False)
        mixture.setNMixtures(self.components)
        mixture.setBackgroundRatio(self.background_ratio)
        for seen, picture in enumerate(islice(cycle(scene), self.training_frames), 1):
            mixture.apply(picture, learningRate=1 / seen)
        last_s = math.inf

        def mask_of(picture: Picture, time_s: float) -> Array:
            nonlocal last_s
            step_s, last_s = min(max(time_s - last_s, 0), _LONGEST_STEP_S), time_s
            # OpenCV starts afresh at a rate of 1.
            return mixture.apply(picture, learningRate=min(-math.expm1(-self.learning_rate * step_s), 0.99))

        return mask_of
