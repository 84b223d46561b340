"""Fitting the two stages of the SIANI fusion. Kernels come from BLAS, which is many times quicker than LIBSVM's."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from fishcount.geometry import Array
from fishcount.identify.fusion import Combiner, OneVsOneSvm, Svm, kernel_matrix, margins

Kernel = Literal["linear", "rbf"]
FIRST_COST = 10.0
SECOND_COST = 1.0


class Fitted(NamedTuple):
    svm: Svm
    held_out: Array
    """Each row's one-against-one values from an SVM that did not see its fold."""


def fit_svm(
    rows: Array, labels: Array, folds: Array | None, kernel: Kernel = "rbf", cost: float = FIRST_COST
) -> Fitted:
    """`labels` count from 0, and each must occur in at least two folds. Without folds `held_out` is zero."""
    # Both kernels are scaled by the rows' spread, so that one cost suits every descriptor.
    spread = max(float(rows.var(axis=0).sum()), 1e-12)
    gamma = 0.5 / spread if kernel == "rbf" else 0.0
    matrix = kernel_matrix(rows, rows, gamma)
    cost = cost if gamma else cost / spread
    duels, support = _fit_duels(matrix, labels, cost)
    held_out = np.zeros((len(rows), len(duels.intercepts)), np.float32)
    for fold in () if folds is None else np.unique(folds):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        partial, used = _fit_duels(matrix[seen].take(seen, axis=1), labels[seen], cost)
        held_out[unseen] = partial.values(matrix[unseen].take(seen[used], axis=1))
    return Fitted(Svm(duels.support_counts, duels.coefficients, duels.intercepts, rows[support], gamma), held_out)


def fit_combiner(
    scores: Sequence[Array], labels: Array, folds: Array | None, kernel: Kernel, components: int | None
) -> tuple[Combiner, Array]:
    """The second stage over the first SVMs' held-out values, and its own held-out margins."""
    rows = np.hstack(scores)
    mean, projection = rows.mean(axis=0), np.empty((0, 0), np.float32)
    rows -= mean
    if components:
        projection = PCA(min(components, *rows.shape), random_state=0).fit(rows).components_.T
        rows = rows @ projection
    svm, held_out = fit_svm(rows, labels, folds, kernel, SECOND_COST)
    return Combiner(mean, projection, svm), margins(held_out)


def _fit_duels(matrix: Array, labels: Array, cost: float) -> tuple[OneVsOneSvm, Array]:
    fitted = SVC(C=cost, kernel="precomputed").fit(matrix, labels)
    # scikit-learn turns LIBSVM's signs round when there are just two classes.
    sign = -1 if len(fitted.classes_) == 2 else 1
    coefficients, intercepts = (sign * part.astype(np.float32) for part in (fitted.dual_coef_, fitted.intercept_))
    return OneVsOneSvm(fitted.n_support_, coefficients, intercepts), fitted.support_
