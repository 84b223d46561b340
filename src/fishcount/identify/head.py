"""From a track's embedding to its species. Teaching changes this part alone, so it never needs the video."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fishcount.geometry import Array, Mask
from fishcount.identify.lesson import Lesson
from fishcount.identify.verdict import Verdict, species_among, species_chances
from fishcount.storage import load_arrays, save_arrays

_OF_LESSON = "lesson."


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
    typical: Array = field(default_factory=lambda: np.zeros((0, 0)))
    """For each row, if known: its class's mean embedding, scaled so that its examples' likeness to it averages one."""
    least_likeness: float = 0.0
    """What a track needs to be named. The softmax alone is sure of any stranger that is more like one species."""
    lesson: Lesson | None = None

    @property
    def species(self) -> list[str]:
        return species_among([*self.classes, *(self.lesson.classes.tolist() if self.lesson else ())])

    def judge(self, embeddings: Array, possible: Collection[str] | None = None) -> Verdict:
        """Judge each row. `possible` are the species that can occur, if not all."""
        embeddings = embeddings.astype(np.float64)
        logits = self.sharpness * (embeddings @ self.weights.T + self.bias)
        species, chances, fish = species_chances(self.classes, logits, possible)
        likely, score = species[chances.argmax(axis=1)], chances.max(axis=1)
        is_sure = (score >= self.naming_score) & self._is_typical(embeddings, likely)
        verdict = Verdict(likely, score, fish, is_sure, np.zeros(len(score), bool))
        return self.lesson.over(verdict, embeddings, possible) if self.lesson else verdict

    def _is_typical(self, embeddings: Array, species: Array) -> Mask:
        if not len(self.typical):
            return np.ones(len(embeddings), bool)
        is_own = species[:, None] == np.array(self.classes)
        return (is_own & (embeddings @ self.typical.T >= self.least_likeness)).any(axis=1)

    def renamed(self, rename: Callable[[str], str]) -> Head:
        return replace(
            self, classes=tuple(map(rename, self.classes)), lesson=self.lesson and self.lesson.renamed(rename)
        )

    def save(self, path: Path) -> None:
        own = {name: value for name, value in vars(self).items() if name != "lesson"}
        taught = self.lesson.arrays() if self.lesson else {}
        save_arrays(path, **own, **{_OF_LESSON + name: array for name, array in taught.items()})

    @classmethod
    def load(cls, path: Path) -> Head:
        saved = load_arrays(path)
        taught = {name.removeprefix(_OF_LESSON): saved.pop(name) for name in list(saved) if name.startswith(_OF_LESSON)}
        return cls(tuple(saved.pop("classes").tolist()), **saved, lesson=Lesson.of_arrays(taught) if taught else None)
