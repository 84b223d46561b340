"""Pasting real fish, cut out by their outlines, into a patch: alone, or as a school whose fish touch."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from fishcount.detect.motion import Moment
from fishcount.geometry import Array, centres, resize
from fishcount.pictures import overlay
from fishcount.species import NOT_FISH
from fishcount.training.data.augment import log_uniform
from fishcount.training.data.specimens import Specimen


class FishPaster:
    def __init__(self, specimens: Sequence[Specimen]) -> None:
        by_group = defaultdict(list)
        for specimen in specimens:
            if specimen.outline is not None and specimen.species != NOT_FISH:
                by_group[specimen.group, specimen.species].append(specimen)
        self._groups = [group for group in by_group.values() if len(group) > 2]

    def paste(self, moment: Moment, taken: Array, count: int, rng: np.random.Generator) -> Array:
        """Add up to `count` fish of one kind, close together but on none of the boxes `taken`. Returns their boxes."""
        if not self._groups:
            return np.empty((0, 4))
        height, width = moment.frame.shape[:2]
        group = self._groups[rng.integers(len(self._groups))]
        length = log_uniform(rng, 14, 90) if count > 1 or rng.random() < 0.85 else rng.uniform(0.3, 0.9) * width
        middle, heading = rng.uniform(0, (width, height)), rng.normal(0, (1, 0.4))
        boxes = np.empty((0, 4))
        for _ in range(count):
            place = middle + rng.uniform(-0.45, 0.45, 2) * length * np.sqrt(count - 1)
            water = np.mean([cv2.mean(moment.frame)[:3], moment.frame[int(middle[1]), int(middle[0])]], axis=0)
            sprite, box = sprite_of(group[rng.integers(len(group))], length * log_uniform(rng, 0.8, 1.2), water, rng)
            corner = (place - np.array(sprite.shape[1::-1]) / 2).astype(int)
            box, others = box + (*corner, 0, 0), np.vstack([taken, boxes])
            if (np.abs(centres(others) - place) < 0.45 * np.maximum(others[:, 2:], box[2:])).all(axis=1).any():
                continue
            kind = rng.choice(["swims", "hovers", "has left"], p=[0.75, 0.13, 0.12])
            if kind != "swims":
                overlay(moment.background, sprite, *(corner + rng.normal(0, 1, 2)).astype(int))
            if kind != "has left":
                step = heading * (length * log_uniform(rng, 0.03, 0.6) if kind == "swims" else 1)
                overlay(moment.frame, sprite, *corner)
                overlay(moment.before, sprite, *(corner - step).astype(int))
                overlay(moment.after, sprite, *(corner + step * rng.uniform(0.3, 1.3)).astype(int))
                boxes = np.vstack([boxes, box])
        return boxes


def sprite_of(fish: Specimen, length: float, water: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The fish as RGBA in water of this colour, and its box within that picture."""
    assert fish.outline is not None and fish.water is not None
    # The fish keeps its contrast with the water, less whatever distance takes from it.
    contrast, own_colour = rng.uniform(0.55, 1.15), rng.uniform(0, 0.6)
    offset = (1 - own_colour) * water + (own_colour - contrast) * fish.water
    sprite = np.dstack([cv2.transform(fish.picture, np.column_stack([contrast * np.eye(3), offset])), fish.outline])
    stretch = np.array([1, log_uniform(rng, 0.6, 1.2)]) * length / fish.box[2:].max()
    size = np.maximum(np.round(sprite.shape[1::-1] * stretch), 2).astype(int)
    box, sprite = fish.box * np.tile(size / sprite.shape[1::-1], 2), resize(sprite, *size)
    if rng.random() < 0.5:
        return sprite[:, ::-1], np.array([size[0] - box[0] - box[2], *box[1:]])
    return sprite, box
