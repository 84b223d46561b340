"""What the detector network sees: a frame's colour, and how it differs from the background and from its neighbours.

Everything is divided by the scene's contrast and matched in exposure, so that murky and clear water, colour and grey,
and a camera that changes its gain all look alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from fishcount.geometry import Array, Picture
from fishcount.video.scene import median_picture

PLANES = 8
_LEVELS = np.arange(256, dtype=np.float32)


class Moment(NamedTuple):
    """A frame and the three pictures that it is compared with, all of one size."""

    frame: Picture
    background: Picture
    before: Picture
    after: Picture

    def thumbnails(self) -> Moment:
        return Moment(*map(thumbnail, self))


def thumbnail(picture: Picture) -> Picture:
    """Enough pixels to measure the light on."""
    return cv2.resize(picture, (24, 16), interpolation=cv2.INTER_NEAREST_EXACT)


def relit(picture: Picture, own_pixels: Array, wanted_pixels: Array) -> Picture:
    """The picture in another's light, going by some pixels that lie at the same places in both."""
    gains = np.median(((wanted_pixels + 4.0) / (own_pixels + 4.0)).reshape(-1, 3), axis=0)
    return cv2.transform(picture, np.column_stack([np.diag(gains), 4 * gains - 4]))


def moment_of_still(pictures: Sequence[Picture], thumbnails: Sequence[Picture]) -> Moment:
    """The moment of the first picture, given the other stills of its scene, nearest first, and all their thumbnails.

    Minutes lie between stills, so each is first matched to this one's colour, and none shows how its fish move.
    """
    still, pairs = pictures[0], zip(pictures[1:], thumbnails[1:], strict=True)
    others = [relit(picture, small, thumbnails[0]) for picture, small in pairs]
    # A median wants an odd number of pictures.
    return Moment(still, median_picture(others if len(others) % 2 else [still, *others]), still, still)


@dataclass(frozen=True)
class Light:
    """A frame's mean colour and contrast, and the gains that match the other three pictures to its exposure."""

    mean: Array
    contrast: float
    gains: Array

    @classmethod
    def of(cls, thumbnails: Moment) -> Light:
        pixels = np.array(thumbnails, np.float32).reshape(4, -1, 3)
        mean = pixels[0].mean(axis=0)
        brightness = pixels @ np.ones(3, np.float32) + 12
        # The median ratio ignores the fish.
        gains = np.sort(brightness[0] / brightness[1:], axis=1)[:, brightness.shape[1] // 2]
        return cls(mean, float(np.sqrt(np.square(pixels[0] - mean).mean())) + 8, gains)


def motion_planes(moment: Moment, light: Light) -> Array:
    """Height x width x PLANES, 8 bits, with 128 for zero.

    The planes are the colour (3), its difference from the background (3), and the grey differences from the frames
    before and after. Differences go through asinh, which keeps a faint fish visible beside a stark one.
    """
    colour_table = _bytes(40 * (_LEVELS[:, None] - light.mean) / light.contrast).reshape(1, 256, 3)
    change_table = _bytes(32 * np.arcsinh((_LEVELS - 128) / (0.12 * light.contrast)))
    grey, before, after = (cv2.cvtColor(p, cv2.COLOR_RGB2GRAY) for p in (moment.frame, moment.before, moment.after))
    pairs = ((moment.frame, moment.background), (grey, before), (grey, after))
    changes = [
        cv2.LUT(cv2.addWeighted(now, 1, other, -float(gain), 128), change_table)
        for (now, other), gain in zip(pairs, light.gains, strict=True)
    ]
    return cv2.merge([*cv2.split(cv2.LUT(moment.frame, colour_table)), *cv2.split(changes[0]), *changes[1:]])


def _bytes(values: Array) -> Array:
    return np.clip(values + 128.5, 0, 255).astype(np.uint8)
