"""What a head says of each embedding."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array, Mask
from fishcount.species import NOT_FISH, UNIDENTIFIED


class Verdict(NamedTuple):
    likely_species: Array
    species_score: Array
    """The chance that `likely_species` is right, if it is a fish."""
    fish_score: Array
    """The chance that it is a fish at all."""
    is_sure: Mask
    """That chance is high enough to give the name."""
    is_taught: Mask
    """The name comes from a user's examples."""


def species_chances(
    classes: Sequence[str], logits: Array, possible: Collection[str] | None
) -> tuple[Array, Array, Array]:
    """The species, each row's chance of each if it is a fish, and its chance of being a fish.

    The logits of one class add up. The chance of a species that is not `possible` goes to strangers, never to its
    rivals. Where none is possible, the one "species" is UNIDENTIFIED, with no chance.
    """
    odds = np.exp(logits - logits.max(axis=1, keepdims=True, initial=-np.inf))
    fish = odds @ np.not_equal(classes, NOT_FISH) + 1e-300
    species = np.array([name for name in species_among(classes) if possible is None or name in possible])
    if not len(species):
        return np.array([UNIDENTIFIED]), np.zeros((len(odds), 1)), fish / odds.sum(axis=1)
    return species, odds @ np.equal(np.array(classes)[:, None], species) / fish[:, None], fish / odds.sum(axis=1)


def species_among(classes: Collection[str]) -> list[str]:
    return sorted(set(classes) - {UNIDENTIFIED, NOT_FISH})
