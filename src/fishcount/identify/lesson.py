"""What a user taught: her species, judged before those that the network was trained with, and the examples of them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from fishcount.geometry import Array, Embeddings, Mask
from fishcount.identify.verdict import Verdict, species_chances

_SURELY_NO_FISH = 0.1
"""The chance of being a fish under which her examples reject a track. A fish that is lost costs more than weed."""


@dataclass(frozen=True)
class Examples:
    """Labelled embeddings. Those labelled UNIDENTIFIED are of species that are not to be named."""

    embeddings: Embeddings
    species: Array
    encounters: Array
    """The same for examples that may show the same fish, such as those of one hour of one deployment."""
    at_once: Array
    """How many different fish of its species its encounter surely shows."""
    is_nameable: Mask
    """It is large enough to be given a name."""
    origins: Array
    """The digest of its video, if it comes from a survey."""

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, rows: Array) -> Examples:
        return Examples(*(getattr(self, field.name)[rows] for field in fields(self)))

    def individuals(self) -> Array:
        """How much of one fish each example is worth. Sixty tracks of a fish that keeps returning add up to one."""
        pairs = np.char.add(np.char.add(self.species, "/"), self.encounters)
        _, pair, examples = np.unique(pairs, return_inverse=True, return_counts=True)
        return np.minimum(self.at_once / examples[pair], 1)


def whitened(embeddings: Embeddings, whitening: Array) -> Embeddings:
    """Of length one, or zero for a track that has no crops."""
    rows = embeddings @ whitening
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


@dataclass(frozen=True)
class Lesson:
    """A linear softmax, as in `Head`. Its UNIDENTIFIED rows stand for every fish that she did not teach."""

    whitening: Array
    """Embeddings are multiplied by it first, which plays down the ways in which the fish of one species differ."""
    classes: Array
    weights: Array
    bias: Array
    naming_scores: Array
    """For each row: the lowest chance at which a track gets its species' name."""
    examples: Examples
    """The next lesson learns from them again, so that it only adds."""

    def guesses(self, embeddings: Array, possible: Collection[str] | None = None) -> tuple[Array, Array, Array]:
        """As `species_chances`."""
        return species_chances(self.classes.tolist(), self._logits(embeddings), possible)

    def _logits(self, embeddings: Array) -> Array:
        return whitened(embeddings, self.whitening) @ self.weights.T + self.bias

    def over(self, earlier: Verdict, embeddings: Array, possible: Collection[str] | None) -> Verdict:
        """An `earlier` name stands unless the fish is more likely one of her other species."""
        logits = self._logits(embeddings)
        species, chances, fish = species_chances(self.classes.tolist(), logits, possible)
        best, score = species[chances.argmax(axis=1)], chances.max(axis=1)
        bars = np.array([self.naming_scores[self.classes == name].max(initial=1e-9) for name in species])
        is_claimed = (score >= bars[chances.argmax(axis=1)]) & (fish >= 0.5)

        agreeing = (chances * (earlier.likely_species[:, None] == species)).sum(axis=1)
        untaught = 1 - chances.sum(axis=1)
        # The bar stands for fish like none that is known, so its share speaks for no earlier name.
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        unlike_any = odds[:, ~self.weights.any(axis=1)].sum(axis=1) / odds.sum(axis=1) / fish
        earlier_score = agreeing + (untaught - unlike_any).clip(0) * earlier.species_score
        is_overruled = (is_claimed & (best != earlier.likely_species)) | (agreeing + untaught < 0.5)
        stands = earlier.is_sure & ~is_overruled
        is_earlier = stands | (~is_claimed & (earlier_score > score))
        earlier_score = np.maximum(earlier_score, earlier.species_score * stands)

        fish_score = np.where(is_claimed, np.maximum(fish, earlier.fish_score), earlier.fish_score)
        return Verdict(
            np.where(is_earlier, earlier.likely_species, best),
            np.where(is_earlier, earlier_score, score),
            np.where(fish < _SURELY_NO_FISH, fish, fish_score),
            stands | is_claimed,
            is_claimed,
        )

    def renamed(self, rename: Callable[[str], str]) -> Lesson:
        examples = replace(self.examples, species=np.array(list(map(rename, self.examples.species.tolist()))))
        return replace(self, classes=np.array(list(map(rename, self.classes.tolist()))), examples=examples)

    def arrays(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "examples"}
        return own | vars(self.examples) | {"embeddings": self.examples.embeddings.astype(np.float16)}

    @classmethod
    def of_arrays(cls, arrays: dict[str, Any]) -> Lesson:
        examples = Examples(*(arrays.pop(field.name) for field in fields(Examples)))
        return cls(**arrays, examples=examples)
