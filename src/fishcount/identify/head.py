"""From a track's embedding to its species. Teaching replaces this part alone, so it never needs the video."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.storage import load_arrays, save_arrays


class Verdict(NamedTuple):
    likely_species: Array
    species_score: Array
    """The chance that `likely_species` is right, if it is a fish."""
    fish_score: Array
    """The chance that it is a fish at all."""


@dataclass(frozen=True)
class Head:
    """A linear softmax over embeddings.

    `classes` says what each row of `weights` stands for: a species, UNIDENTIFIED for strangers, or NOT_FISH. A class
    may have several rows, whose chances add up. A row of zero weights is a bar that every species must clear.
    """

    classes: tuple[str, ...]
    weights: Array
    bias: Array
    naming_score: float = 0.5
    """The lowest `species_score` at which a track gets its name. Higher gives fewer wrong names, and fewer names."""
    sharpness: float = 1.0
    """Scales the logits. Training leaves them too timid for `species_score` to be the chance of being right."""
    clear_score: float = 0.0
    """The detector's score that a track must once reach to be named. Fainter fish are unlike any that were labelled."""

    @property
    def species(self) -> list[str]:
        return sorted(set(self.classes) - {UNIDENTIFIED, NOT_FISH})

    def judge(self, embeddings: Array, possible: Collection[str] | None = None) -> Verdict:
        """Judge each row. The chance of a species that is not `possible` goes to strangers, never to its rivals."""
        logits = self.sharpness * (embeddings.astype(np.float64) @ self.weights.T + self.bias)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True, initial=-np.inf))
        fish = odds @ np.not_equal(self.classes, NOT_FISH) + 1e-300
        species = np.array([name for name in self.species if possible is None or name in possible])
        if not len(species):
            return Verdict(np.full(len(odds), UNIDENTIFIED), np.zeros(len(odds)), fish / odds.sum(axis=1))
        chances = odds @ np.equal(np.array(self.classes)[:, None], species) / fish[:, None]
        return Verdict(species[chances.argmax(axis=1)], chances.max(axis=1), fish / odds.sum(axis=1))

    def save(self, path: Path) -> None:
        save_arrays(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Head":
        saved = load_arrays(path)
        return cls(tuple(saved.pop("classes").tolist()), **saved)
