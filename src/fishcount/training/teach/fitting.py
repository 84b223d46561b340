"""Fitting a lesson to a few embeddings of each species."""

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from fishcount.geometry import Array, Embeddings
from fishcount.identify.head import Head
from fishcount.identify.lesson import Examples, Lesson, whitened
from fishcount.species import NOT_FISH, UNIDENTIFIED

USUAL_NAMING_SCORE = 0.6
_SCALE = 16.0
_MOST_LOOKS, _EXAMPLES_A_LOOK = 4, 6
"""A species gets a row for each of its looks: side on, head on, young, far away."""
_LOOSEST, _ALONE, _STRICTEST = 0.35, 0.5, 0.85
"""The cosine to a species' nearest look at which a fish is as likely a stranger: its bounds, and with no rivals."""
_RIVALS_REFUSED = 0.85
_SHRINKAGE = 2.0
"""Times the mean variance, added to each. More trusts the spread of her examples less."""
_PULL = 0.03
"""How firmly rows are held at the looks that they start from."""


def fit_lesson(examples: Examples, base: Head) -> Lesson:
    """Rows for the taught classes, set against a bar and against the looks that the network was trained on."""
    whitening = _whitening(examples)
    embeddings = whitened(examples.embeddings.astype(np.float64), whitening)
    taught = sorted(set(examples.species.tolist()))
    looks = [_looks(embeddings[examples.species == name]) for name in taught]
    owners, own = np.repeat(taught, list(map(len, looks))), np.vstack(looks)

    is_known = np.not_equal(base.classes, UNIDENTIFIED) & base.weights.any(axis=1)
    known = whitened(base.weights[is_known], whitening)
    known_as = [
        name if name in taught and name != NOT_FISH else UNIDENTIFIED for name in np.array(base.classes)[is_known]
    ]
    classes = np.array([*owners, *known_as, UNIDENTIFIED])
    weights = _SCALE * np.vstack([own, known, np.zeros_like(own[:1])])
    bias = np.append(np.zeros(len(weights) - 1), _SCALE * _bar(embeddings, examples.species, owners, own))

    # The known looks are examples too, or a new species would take over the fish of one that it resembles.
    labels = np.array([*examples.species, *known_as])
    worth = np.r_[_worth(examples), np.ones(len(known))]
    weights[: len(own)] = _refined(
        np.vstack([embeddings, known]), labels[:, None] == classes, worth, weights, bias, len(own)
    )
    naming_scores = np.full(len(classes), USUAL_NAMING_SCORE)
    return Lesson(whitening, classes, weights.astype(np.float32), bias, naming_scores, examples)


def _whitening(examples: Examples) -> Array:
    """The network spreads a new species widely towards those that it knows, which hides what sets that one apart."""
    rows = examples.embeddings.astype(np.float64)
    for name in np.unique(examples.species):
        rows[examples.species == name] -= rows[examples.species == name].mean(axis=0)
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return (axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-6)).astype(np.float32)


def _looks(embeddings: Embeddings) -> Array:
    count = int(np.clip(len(np.unique(embeddings, axis=0)) // _EXAMPLES_A_LOOK, 1, _MOST_LOOKS))
    means, nearest = kmeans2(embeddings, count, minit="++", seed=0)
    # A look of one example is more likely a wrong label than a look.
    return _units(means[np.bincount(nearest, minlength=count) >= min(2, len(embeddings))])


def _units(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _bar(embeddings: Embeddings, species: Array, owners: Array, looks: Array) -> float:
    """Each species stands in for a stranger to the others; the bar turns most of those away."""
    is_rival = (species[:, None] != owners) & (owners != NOT_FISH)
    nearest = np.where(is_rival, embeddings @ looks.T, 0).max(axis=1)
    floor = _LOOSEST if len(set(owners.tolist()) - {NOT_FISH}) > 2 else _ALONE
    return float(np.clip(np.quantile(nearest, _RIVALS_REFUSED), floor, _STRICTEST))


def _worth(examples: Examples) -> Array:
    """Rare species count nearly as much as common ones."""
    _, kind, sizes = np.unique(examples.species, return_inverse=True, return_counts=True)
    return sizes[kind] ** -0.75


def _refined(embeddings: Embeddings, allowed: Array, worth: Array, weights: Array, bias: Array, free: int) -> Array:
    """Move the first `free` rows so as to tell the examples apart. `allowed` marks the rows that are right for each."""
    start, fixed_logits = weights[:free], embeddings @ weights[free:].T + bias[free:]

    def loss(flat: Array) -> tuple[float, Array]:
        rows = flat.reshape(start.shape)
        shares = log_softmax(np.hstack([embeddings @ rows.T, fixed_logits]), axis=1)
        own = np.where(allowed, shares, -np.inf)
        right = logsumexp(own, axis=1, keepdims=True)
        slope = (np.exp(shares) - np.exp(own - right))[:, :free] * worth[:, None]
        strain = rows - start
        gradient = slope.T @ embeddings + 2 * _PULL * strain
        return _PULL * np.square(strain).sum() - worth @ right[:, 0], gradient.ravel()

    return minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 25}).x.reshape(start.shape)
