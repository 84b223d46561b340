"""The grey squares that the SIANI classifiers learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fishcount.geometry import Array
from fishcount.identify.descriptors import SIDE, grey_squares
from fishcount.training.data.crops import chosen_crops
from fishcount.training.data.sources import Material


@dataclass(frozen=True)
class Examples:
    greys: Array
    species: Array
    """UNIDENTIFIED stands for strangers, and NOT_FISH for what is not a fish."""
    clips: Array
    """The number of the video or still that each was cut from, or NO_CLIP for a ready-made crop."""

    def __getitem__(self, rows: Array) -> Examples:
        return Examples(self.greys[rows], self.species[rows], self.clips[rows])

    def __len__(self) -> int:
        return len(self.species)


def collect(materials: Sequence[Material], max_per_species: int | None = None) -> Examples:
    greys, species, clips = [], [], []
    for picture, name, clip in chosen_crops(materials, max_per_species):
        greys.append(grey_squares([picture])[0])
        species.append(name)
        clips.append(clip)
    return Examples(np.array(greys, np.uint8).reshape(-1, SIDE, SIDE), np.array(species, str), np.array(clips, int))
