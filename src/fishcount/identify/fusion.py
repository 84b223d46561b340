"""The SIANI identifier: one SVM for each descriptor, and a second SVM over their scores. No neural network."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from fishcount.geometry import Array, Picture
from fishcount.identify.descriptors import describe_each, grey_squares

FILE = "identifier.npz"
DETAIL = 20
"""Pixels of detail across a crop. With more, descriptors tell sharp close-ups from small far fish, not species."""
_BATCH = 512


def features(greys: Array, descriptors: Sequence[str], detail: int = DETAIL) -> list[Array]:
    """What the first SVMs see. The square root keeps a histogram's few full bins from drowning the others."""
    softened = grey_squares(grey_squares(greys, detail))
    return [np.sqrt(vectors, out=vectors) for vectors in describe_each(softened, descriptors)]


def kernel_matrix(first: Array, second: Array, gamma: float) -> Array:
    """The RBF kernel of every pair of rows, or the linear kernel where `gamma` is 0."""
    matrix = first @ second.T
    if gamma:
        matrix *= 2 * gamma
        matrix -= gamma * np.einsum("ij,ij->i", first, first)[:, None]
        matrix -= gamma * np.einsum("ij,ij->i", second, second)
        np.exp(matrix, out=matrix)
    return matrix


def margins(duels: Array) -> Array:
    """From one-against-one values to each class's value against its strongest rival.

    A class that wins all its duels, and so the usual vote, is the only one above zero.
    """
    classes = int(np.sqrt(2 * duels.shape[1])) + 1
    first, second = np.triu_indices(classes, 1)
    table = np.full((len(duels), classes, classes), np.inf, np.float32)
    table[:, first, second], table[:, second, first] = duels, -duels
    return table.min(axis=2)


@dataclass(frozen=True)
class OneVsOneSvm:
    """A one-against-one SVM in LIBSVM's layout, apart from its kernel."""

    support_counts: Array
    """How many of the support vectors, which are in order of class, each class has."""
    coefficients: Array
    """Shaped (classes - 1, support vectors)."""
    intercepts: Array

    def values(self, kernel: Array) -> Array:
        """From the kernel against the support vectors, a value for each pair of classes; above 0 the first wins."""
        ends = np.cumsum(self.support_counts)
        blocks = [slice(end - count, end) for end, count in zip(ends, self.support_counts, strict=True)]
        pulls = np.stack([kernel[:, block] @ self.coefficients[:, block].T for block in blocks], axis=1)
        first, second = np.triu_indices(len(ends), 1)
        return pulls[:, first, second - 1] + pulls[:, second, first] + self.intercepts


@dataclass(frozen=True)
class Svm(OneVsOneSvm):
    support: Array
    gamma: float
    """0 for a linear kernel."""

    def decide(self, rows: Array) -> Array:
        return self.values(kernel_matrix(rows, self.support, float(self.gamma)))


@dataclass(frozen=True)
class Combiner:
    """The second stage: the first SVMs' joined values are centred, projected and judged."""

    mean: Array
    projection: Array
    """The principal components as columns; empty without PCA."""
    svm: Svm

    def margins(self, scores: Array) -> Array:
        centred = scores - self.mean
        return margins(self.svm.decide(centred @ self.projection if self.projection.size else centred))


@dataclass(frozen=True)
class Fusion:
    """Its embedding has a column for each class of the head: the fused margin over the strongest rival."""

    descriptors: tuple[str, ...]
    svms: tuple[Svm, ...]
    combiner: Combiner
    detail: int = DETAIL
    crop_margin: float = 0.0

    def embed(self, crops: Sequence[Picture]) -> Array:
        return np.vstack([self._embed(crops[start : start + _BATCH]) for start in range(0, max(len(crops), 1), _BATCH)])

    def _embed(self, crops: Sequence[Picture]) -> Array:
        parts = features(grey_squares(crops), self.descriptors, self.detail)
        return self.combiner.margins(np.hstack([svm.decide(rows) for svm, rows in zip(self.svms, parts, strict=True)]))

    def files(self) -> dict[str, bytes]:
        arrays: dict[str, Any] = {"descriptors": self.descriptors, "detail": self.detail}
        arrays |= {"mean": self.combiner.mean, "projection": self.combiner.projection}
        for name, svm in zip((*self.descriptors, "fused"), (*self.svms, self.combiner.svm), strict=True):
            arrays |= {f"{name} {field.name}": getattr(svm, field.name) for field in fields(Svm)}
        # Support vectors are nearly all of the file, and need no more than half precision.
        arrays |= {f"{name} support": arrays[f"{name} support"].astype(np.float16) for name in self.descriptors}
        np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        return {FILE: buffer.getvalue()}

    @classmethod
    def load(cls, model: Path) -> Fusion:
        with np.load(model / FILE) as saved:

            def read(name: str) -> Svm:
                parts = {field.name: saved[f"{name} {field.name}"] for field in fields(Svm)}
                return Svm(**parts | {"support": parts["support"].astype(np.float32)})

            descriptors = tuple(saved["descriptors"].tolist())
            combiner = Combiner(saved["mean"], saved["projection"], read("fused"))
            return cls(descriptors, tuple(map(read, descriptors)), combiner, int(saved["detail"]))
