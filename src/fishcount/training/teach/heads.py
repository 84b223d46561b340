"""Fitting a head to a few embeddings of each species, and measuring it on those it did not see."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from fishcount.geometry import Array, Embeddings
from fishcount.identify.head import Head
from fishcount.species import NOT_FISH, UNIDENTIFIED

_SCALE = 16.0
_MOST_LOOKS, _EXAMPLES_A_LOOK = 4, 6
"""A species gets a row for each of its looks: side on, head on, young, far away."""
_LOOSEST, _ALONE, _STRICTEST = 0.35, 0.5, 0.85
"""The cosine to a species' nearest look at which a fish is as likely a stranger: its bounds, and with no rivals."""
_RIVALS_REFUSED = 0.85
_PULL = 0.03
"""How firmly rows are held at the looks that they start from."""
_HANDICAP = 4.0
"""Taken from the logit of a species that the network knew, or it would win the fish of new ones that resemble it."""
_NAMING_SCORE = 0.6
_FOLDS = 4
_ENOUGH_EXAMPLES, _GOOD_ACCURACY = 10, 0.8


@dataclass(frozen=True)
class LabelledEmbeddings:
    """Labelled embeddings. Those labelled UNIDENTIFIED are of species that are not to be named."""

    embeddings: Embeddings
    species: Array
    groups: Array
    """The deployment or video of each; empty where unknown."""

    def __getitem__(self, rows: Array) -> "LabelledEmbeddings":
        return LabelledEmbeddings(self.embeddings[rows], self.species[rows], self.groups[rows])


def fit_head(examples: LabelledEmbeddings, base: Head) -> Head:
    """A head with rows for the taught classes, set against the rows of the head that the network was trained with.

    Those still tell fish from weed, and speak for strangers, or for a taught species that they knew by name.
    """
    taught = sorted(set(examples.species.tolist()))
    looks = [_looks(examples.embeddings[examples.species == name]) for name in taught]
    owners, start = np.repeat(taught, list(map(len, looks))), _SCALE * np.vstack(looks)
    inherited = [name if name in (*taught, NOT_FISH) else UNIDENTIFIED for name in base.classes]
    classes = np.array([*owners, *inherited])
    base_logits = examples.embeddings @ base.weights.T + base.bias
    # Every fish is about as near to some inherited row, so together they make a bar of nearly even height.
    lift = _SCALE * _bar(examples, owners, np.vstack(looks)) - np.median(logsumexp(base_logits, axis=1))
    lift = lift - _HANDICAP * np.isin(inherited, [name for name in taught if name not in (UNIDENTIFIED, NOT_FISH)])
    rows = _refined(examples, start, base_logits + lift, classes)
    weights, bias = np.vstack([rows, base.weights]), np.r_[np.zeros(len(rows)), base.bias + lift]
    return Head(tuple(classes.tolist()), weights.astype(np.float32), bias.astype(np.float32), _NAMING_SCORE)


def _looks(embeddings: Embeddings) -> Array:
    count = int(np.clip(len(np.unique(embeddings, axis=0)) // _EXAMPLES_A_LOOK, 1, _MOST_LOOKS))
    means, nearest = kmeans2(embeddings, count, minit="++", seed=0)
    # A look of one example is more likely a wrong label than a look.
    means = means[np.bincount(nearest, minlength=count) >= min(2, len(embeddings))]
    return means / np.linalg.norm(means, axis=1, keepdims=True)


def _bar(examples: LabelledEmbeddings, owners: Array, looks: Array) -> float:
    """Each species stands in for a stranger to the others; the bar turns most of those away."""
    is_rival = (examples.species[:, None] != owners) & (owners != NOT_FISH)
    nearest = np.where(is_rival, examples.embeddings @ looks.T, 0).max(axis=1)
    floor = _LOOSEST if len(set(owners.tolist()) - {NOT_FISH}) > 2 else _ALONE
    return float(np.clip(np.quantile(nearest, _RIVALS_REFUSED), floor, _STRICTEST))


def _refined(examples: LabelledEmbeddings, start: Array, fixed_logits: Array, classes: Array) -> Array:
    """Move the rows so as to tell the examples apart, with rare species counting nearly as much as common ones."""
    allowed, embeddings = examples.species[:, None] == classes, examples.embeddings
    _, kind, sizes = np.unique(examples.species, return_inverse=True, return_counts=True)
    worth = sizes[kind] ** -0.75

    def loss(flat: Array) -> tuple[float, Array]:
        rows = flat.reshape(start.shape)
        shares = log_softmax(np.hstack([embeddings @ rows.T, fixed_logits]), axis=1)
        own = np.where(allowed, shares, -np.inf)
        right = logsumexp(own, axis=1, keepdims=True)
        slope = (np.exp(shares) - np.exp(own - right))[:, : len(rows)] * worth[:, None]
        strain = rows - start
        return _PULL * np.square(strain).sum() - worth @ right[:, 0], (
            slope.T @ embeddings + 2 * _PULL * strain
        ).ravel()

    return minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 25}).x.reshape(start.shape)


def cross_validate(examples: LabelledEmbeddings, base: Head) -> dict[str, Any]:
    """Accuracy on whole deployments kept out where each species is in several, or else on tracks kept out."""
    names = sorted(set(examples.species.tolist()) - {UNIDENTIFIED, NOT_FISH})
    by_group = all(len(set(examples.groups[examples.species == name]) - {""}) > 1 for name in names)
    fold = np.unique(examples.groups, return_inverse=True)[1] % _FOLDS
    for name in set(examples.species.tolist()):
        # Neighbouring crops are often one fish, so each fold is a run of them.
        rows = np.flatnonzero((examples.species == name) & ((examples.groups == "") | (not by_group)))
        fold[rows] = np.arange(len(rows)) * _FOLDS // max(len(rows), 1)
    right = np.full(len(fold), np.nan)
    for number in np.unique(fold):
        rest = examples[fold != number]
        rows = np.flatnonzero((fold == number) & np.isin(examples.species, np.intersect1d(rest.species, names)))
        if len(rows):
            head = fit_head(rest, base)
            verdict = head.judge(examples.embeddings[rows])
            # With one species every best guess is right, so there it must also be sure enough to be given.
            is_given = (verdict.species_score >= head.naming_score) | (len(head.species) > 1)
            right[rows] = (verdict.likely_species == examples.species[rows]) & is_given
    return lesson_report(examples.species, right, "deployments" if by_group else "tracks")


def lesson_report(species: Array, right: Array, kept_out: str) -> dict[str, Any]:
    """`right` is NaN for an example that could not be kept out."""
    report = {}
    for name in sorted(set(species.tolist()) - {UNIDENTIFIED, NOT_FISH}):
        examples, accuracy = int((species == name).sum()), _mean(right[species == name])
        needs_more = examples < _ENOUGH_EXAMPLES or (accuracy or 0) < _GOOD_ACCURACY
        report[name] = {"examples": examples, "accuracy": accuracy, "needs_more": needs_more}
    return {"accuracy": _mean(right), "kept_out": kept_out, "species": report}


def _mean(right: Array) -> float | None:
    return None if np.isnan(right).all() else round(float(np.nanmean(right)), 4)
