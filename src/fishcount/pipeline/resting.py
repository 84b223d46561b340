"""Keeping a fish that rests for minutes out of the background, where the detector would lose it."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from fishcount.detect import Detector
from fishcount.detect.motion import relit
from fishcount.geometry import Array, Detections, Picture, clip, shared_area, widened
from fishcount.video.decode import Frame
from fishcount.video.scene import median_picture


@dataclass(frozen=True)
class RestSettings:
    longest_s: float = 300.0
    """The background is compared with a picture from this long before, and one from this long after."""
    lowest_score: float = 0.4
    margin: float = 0.25
    """Of a fish's shorter side, added all round for its fins and shadow."""
    least_change: float = 2.5
    """How many times more its place must differ between the pictures than its surroundings do."""


def without_resting_fish(
    scene: list[Picture], other_times: Iterable[Picture], detector: Detector, settings: RestSettings
) -> list[Picture]:
    """Wherever the scene's background shows a fish that was not there at another time, that time's picture covers it.

    The network has learned to tell a fish that has come from the trace of one that has left.
    """
    median = median_picture(scene)
    background = median.copy()
    for other in other_times:
        resting = _fish_in(background, other, detector)
        resting = resting[resting[:, 4] >= settings.lowest_score]
        if len(resting):
            # A fish of the other time must not be taken into the background, where it would leave a trace.
            is_hidden = shared_area(resting[:, None], _fish_in(other, background, detector)).any(axis=1)
            for fish in resting[~is_hidden]:
                _cover(fish, background, other, settings)
    return scene if np.array_equal(background, median) else [background]


def _fish_in(picture: Picture, background: Picture, detector: Detector) -> Detections:
    return next(detector.detect([Frame(0, 0.0, picture)], [background]))[1]


def _cover(fish: Array, background: Picture, other: Picture, settings: RestSettings) -> None:
    margin = 2 + settings.margin * fish[2:4].min()
    body, place, around = (_marked(widened(fish, reach), background) for reach in (0, margin, 3 * margin))
    around &= ~place
    if not around.any():
        return
    other = relit(other, other[around], background[around])
    change = cv2.absdiff(background, other)
    # A rock that looks like a fish changes no more than its surroundings when the light moves or the rig shifts.
    if change[body].mean() > settings.least_change * (change[around].mean() + 1):
        background[place] = other[place]


def _marked(box: Array, picture: Picture) -> Array:
    x, y, w, h = clip(box[None], picture.shape[1], picture.shape[0])[0].round().astype(int)
    mask = np.zeros(picture.shape[:2], bool)
    mask[y : y + h, x : x + w] = True
    return mask
