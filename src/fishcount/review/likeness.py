"""Sorting tracks into groups of look-alikes, in time that grows little faster than their number."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import squareform

from fishcount.geometry import Array

LARGEST_GROUP = 400
ALIKE = 0.8
"""The least mean cosine between two groups that are joined. Higher gives purer groups, and more of them."""
_WAYS, _SAMPLED = 8, 400
_BLOCK = 2000
"""Rows that are widened to 32 bits at a time. All of a large survey's would fill the memory."""


def group_alike(tables: Iterable[Array]) -> tuple[Array, Array]:
    """For each row of these tables of embeddings: its group, and how typical of that group it is."""
    embeddings = _in_8_bits(tables)
    group, typical, groups = np.zeros(len(embeddings), int), np.zeros(len(embeddings), np.float32), 0
    for rows in _piles(embeddings, np.arange(len(embeddings))):
        pile = _units(embeddings[rows])
        cosines, labels = pile @ pile.T, np.ones(len(rows), int)
        if len(rows) > 1:
            distances = squareform(1 - cosines, checks=False).clip(0)
            labels = fcluster(linkage(distances, "average"), 1 - ALIKE, "distance")
        is_fellow = labels[:, None] == labels
        group[rows], typical[rows] = groups + labels - 1, (cosines * is_fellow).sum(axis=1) / is_fellow.sum(axis=1)
        groups += labels.max()
    return group, typical


def _in_8_bits(tables: Iterable[Array]) -> Array:
    """The tables as one, in little memory. Only each row's direction is kept, which is all that likeness needs."""
    joined, width = bytearray(), 1
    for table in tables:
        for block in np.array_split(table, 1 + len(table) // _BLOCK):
            rows, width = block.astype(np.float32), table.shape[1]
            joined += np.rint(127 * rows / (np.abs(rows).max(axis=1, keepdims=True) + 1e-9)).astype(np.int8).tobytes()
    return np.frombuffer(joined, np.int8).reshape(-1, width)


def _units(embeddings: Array) -> Array:
    units = embeddings.astype(np.float32)
    return units / (np.sqrt(np.einsum("ij,ij->i", units, units))[:, None] + 1e-9)


def _piles(embeddings: Array, rows: Array) -> Iterator[Array]:
    """Split by k-means until each pile is small enough to compare every pair in it."""
    if len(rows) <= LARGEST_GROUP:
        yield from [rows] if len(rows) else []
        return
    ways, rng = min(len(rows) // LARGEST_GROUP + 1, _WAYS), np.random.default_rng(len(rows))
    with warnings.catch_warnings(action="ignore"):  # Of a centre that no row is nearest to, which does no harm.
        sample = _units(embeddings[rng.choice(rows, _SAMPLED, replace=False)])
        centres = kmeans2(sample, sample[:ways], iter=4, minit="matrix", check_finite=False)[0]
    blocks = np.array_split(rows, 1 + len(rows) // _BLOCK)
    towards = np.vstack([_units(embeddings[block]) @ centres.T for block in blocks])
    nearest = (towards - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
    if np.bincount(nearest).max() > 0.9 * len(rows):
        along = towards[:, 0] - towards[:, -1]
        nearest[np.argsort(along, kind="stable")] = np.arange(len(rows)) * ways // len(rows)
    for way in range(ways):
        yield from _piles(embeddings, rows[nearest == way])
