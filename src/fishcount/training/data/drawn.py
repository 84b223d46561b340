"""The demo's drawn fish as specimens, for a recipe whose model is to find and name them."""

from collections.abc import Iterator

import numpy as np

from fishcount.drawing import LOOKS, draw_fish, draw_reef
from fishcount.pictures import overlay
from fishcount.training.data.specimens import DRAWN_GROUP, Specimen

_EACH_LOOK, _SIDE = 150, 112


def drawn_specimens(rng: np.random.Generator) -> Iterator[Specimen]:
    for species in [*LOOKS] * _EACH_LOOK:
        fish, picture = draw_fish(species, int(rng.integers(36, 80)), rng.uniform(0, 7)), draw_reef(_SIDE, _SIDE, rng)
        height, width = fish.shape[:2]
        left, top, water = (_SIDE - width) // 2, (_SIDE - height) // 2, picture.mean(axis=(0, 1))
        outline = np.zeros((_SIDE, _SIDE), np.uint8)
        outline[top : top + height, left : left + width] = fish[..., 3]
        overlay(picture, fish, left, top)
        yield Specimen(picture, np.array([left, top, width, height], float), species, DRAWN_GROUP, outline, water)
