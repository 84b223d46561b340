"""What the model alone says of each track."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array
from fishcount.identify.head import Head
from fishcount.pipeline.analysis import Analysis
from fishcount.species import NOT_FISH, UNIDENTIFIED, spellings

SMALLEST_NAMED = 18.0
"""The side, in pixels, of a square of the same area as the smallest box that can be named."""
LEAST_FISH_SCORE = 0.5


class Names(NamedTuple):
    """Each has a row for each track."""

    species: Array
    """A name, UNIDENTIFIED, or NOT_FISH for a track that is rejected."""
    likely_species: Array
    species_score: Array


def name_tracks(analysis: Analysis, head: Head, listed: Sequence[str], may_reject: bool) -> Names:
    """`listed` are the species that can occur, if known."""
    possible = set(spellings(listed, head.species).values()) or None
    # A block at a time, as every box of a season's stills is a track.
    blocks = np.array_split(analysis.embeddings, 1 + len(analysis.embeddings) // 10_000)
    likely, score, fish_score, is_sure, is_taught = map(
        np.concatenate, zip(*(head.judge(block, possible) for block in blocks), strict=True)
    )
    likely, seen = likely.astype(object), analysis.tracks["crops"] > 0
    likely[~seen], score[~seen] = UNIDENTIFIED, 0
    species = likely.copy()
    species[~is_sure | (analysis.tracks["size"] < SMALLEST_NAMED)] = UNIDENTIFIED
    if may_reject:
        is_clear = np.zeros(len(species), bool)
        is_clear[analysis.boxes["track"][analysis.boxes["score"] >= head.clear_score]] = True
        species[~is_clear & ~is_taught] = UNIDENTIFIED
        species[seen & (fish_score < LEAST_FISH_SCORE)] = NOT_FISH
    return Names(species, likely, score)
