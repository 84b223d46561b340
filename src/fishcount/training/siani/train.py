"""Training a SIANI model: descriptors, SVMs and their fusion. It needs no torch."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from scipy.optimize import minimize

from fishcount.errors import FishcountError
from fishcount.geometry import Array
from fishcount.identify.descriptors import Layout
from fishcount.identify.fusion import DETAIL, Fusion, features
from fishcount.identify.head import Head
from fishcount.model import Model, check_model_folder
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.training.data.crops import NO_CLIP, capped
from fishcount.training.data.sources import gather
from fishcount.training.lesson_report import lesson_report
from fishcount.training.recipe import Source
from fishcount.training.siani.examples import Examples, collect
from fishcount.training.siani.svms import Fitted, Kernel, fit_combiner, fit_svm

SUBMITTED = ("ltp:1x1", "lpq:1x1", "hog:3x3", "lbpu2:3x3", "lgp:3x3", "losib:3x3")
MAX_PER_SPECIES = 600
FOLDS = 5
NAMING_SCORE = 0.8
CAUTIOUS = (1.7, -0.1)
"""The head's slope and bar where no video can measure them: what a model of crops alone earned on reef video."""
_MOST_EXAMPLES, _MOST_SPECIES, _MOST_NUMBERS = 10_000, 100, 500_000_000
"""Each allows about 2 GB: of kernel for pairs of examples, of scores for pairs of species, and of descriptors."""


class Lesson(NamedTuple):
    """Examples made ready for the SVMs."""

    classes: tuple[str, ...]
    greys: Array
    labels: Array
    folds: Array
    unseen_clip: Array
    """Whether the example's video is wholly outside the other folds, so that it stands for new footage."""

    @classmethod
    def of(cls, examples: Examples) -> Lesson:
        classes, labels = np.unique(examples.species, return_inverse=True)
        greys = examples.greys.copy()
        # Fish face either way, whichever way the examples happen to.
        greys[1::2] = greys[1::2, :, ::-1]
        return cls(tuple(classes.tolist()), greys, labels, *_folds(labels, examples.clips))

    def fit(self, descriptor: str, detail: int = DETAIL) -> Fitted:
        return fit_svm(features(self.greys, [descriptor], detail)[0], self.labels, self.folds)


def train_siani(
    sources: Sequence[Source],
    output: Path,
    *,
    descriptors: Sequence[str] = SUBMITTED,
    kernel: Kernel = "rbf",
    components: int | None = 90,
    max_per_species: int = MAX_PER_SPECIES,
) -> Model:
    """Train and save a model. `kernel` and `components` (None or 0 for no PCA) are those of the second stage."""
    names = tuple(dict.fromkeys(str(Layout.parse(text)) for text in descriptors))
    _check_settings(names, kernel, components, max_per_species)
    check_model_folder(output)
    examples, too_few = _without_rare_species(collect([gather(source) for source in sources], max_per_species))
    examples = thinned(examples, _MOST_EXAMPLES)
    if len(examples) * sum(Layout.parse(name).length for name in names) > _MOST_NUMBERS:
        raise FishcountError(f"{', '.join(names)} need too much memory for {len(examples)} examples; use coarser grids")
    lesson = Lesson.of(examples)
    first = [lesson.fit(name) for name in names]
    combiner, held_out = fit_combiner([fit.held_out for fit in first], lesson.labels, lesson.folds, kernel, components)
    head = calibrated_head(lesson.classes, held_out[lesson.unseen_clip], lesson.labels[lesson.unseen_clip])
    made: dict[str, Any] = {
        "sources": [source.path.name for source in sources],
        "descriptors": names,
        "kernel": kernel,
        "components": combiner.projection.shape[1] or None,
        "max_per_species": max_per_species,
        "examples": dict(sorted(Counter(examples.species.tolist()).items())),
        "too_few_examples": too_few,
    }
    # Neighbouring crops are often one fish, so only whole videos kept out give a figure worth showing.
    if (measured := lesson.unseen_clip & ~np.isin(examples.species, [UNIDENTIFIED, NOT_FISH])).any():
        right = np.where(measured, held_out.argmax(axis=1) == lesson.labels, np.nan)
        made["lesson"] = lesson_report(examples.species, right, "videos")
    return Model.save(output, "siani", head, Fusion(names, tuple(fit.svm for fit in first), combiner).files(), made)


def calibrated_head(classes: tuple[str, ...], margins: Array, labels: Array) -> Head:
    """A head that keeps the fused decision, and whose score is how often such a decision was right on these rows.

    It has two free numbers: one slope for all margins, and a bar. Few rows leave them near CAUTIOUS.
    """

    def head_with(values: Array) -> Head:
        weights = np.eye(len(classes) + 1, len(classes)) * values[0]
        return Head((*classes, UNIDENTIFIED), weights, np.append(np.zeros(len(classes)), values[1]), NAMING_SCORE)

    truth = np.array(classes)[labels]
    fish = truth != NOT_FISH

    def surprise(values: Array) -> float:
        verdict = head_with(values).judge(margins[fish])
        chance = np.where(verdict.likely_species == truth[fish], verdict.species_score, 1 - verdict.species_score)
        return float(-np.log(chance + 1e-9).sum() + np.square(values - CAUTIOUS).sum())

    return head_with(minimize(surprise, CAUTIOUS, bounds=[(0.1, 20), (-10, 10)]).x)


def thinned(examples: Examples, most: int) -> Examples:
    """At most `most` examples. The commonest species give way first."""
    names, sizes = np.unique(examples.species, return_counts=True)
    cap = bisect_right(range(1, sizes.max() + 1), most, key=lambda cap: np.minimum(sizes, cap).sum())
    groups = (np.flatnonzero(examples.species == name) for name in names)
    return examples[np.sort(np.concatenate([rows[capped(examples.clips[rows] == NO_CLIP, cap)] for rows in groups]))]


def _folds(labels: Array, clips: Array) -> tuple[Array, Array]:
    """Crops are dealt round the folds. Videos stay whole, beside their neighbours, which may be the same recording."""
    unseen_clip = clips != NO_CLIP
    numbers, order = np.unique(clips[unseen_clip], return_inverse=True)
    folds = np.zeros(len(labels), int)
    folds[unseen_clip] = order * FOLDS // max(len(numbers), 1)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        crops = rows[clips[rows] == NO_CLIP]
        folds[crops] = np.arange(len(crops)) % FOLDS
        if len(np.unique(folds[rows])) < 2:
            # Every SVM must see every species, so one that a single fold holds is split after all.
            folds[rows], unseen_clip[rows] = np.arange(len(rows)) * FOLDS // len(rows), False
    return folds, unseen_clip


def _without_rare_species(examples: Examples) -> tuple[Examples, list[str]]:
    """Species with fewer examples than there are folds count as strangers."""
    counts = Counter(examples.species.tolist())
    rare = sorted(name for name, count in counts.items() if count < FOLDS and name not in (UNIDENTIFIED, NOT_FISH))
    if len(usable := set(counts) - {*rare, UNIDENTIFIED, NOT_FISH}) < 2:
        raise FishcountError(f"training needs two species with {FOLDS} examples each; the sources have {len(usable)}")
    if len(usable) > _MOST_SPECIES:
        raise FishcountError(f"the siani method takes up to {_MOST_SPECIES} species; the sources have {len(usable)}")
    examples = replace(examples, species=np.where(np.isin(examples.species, rare), UNIDENTIFIED, examples.species))
    _, labels, sizes = np.unique(examples.species, return_inverse=True, return_counts=True)
    return examples[sizes[labels] >= FOLDS], rare


def _check_settings(descriptors: Sequence[str], kernel: str, components: int | None, max_per_species: int) -> None:
    if not descriptors:
        raise FishcountError("training needs at least one descriptor")
    if kernel not in get_args(Kernel):
        raise FishcountError(f"the kernel must be linear or rbf, not {kernel!r}")
    if (components or 0) < 0:
        raise FishcountError(f"components must be 0, for no PCA, or more, not {components}")
    if max_per_species < FOLDS:
        raise FishcountError(f"max_per_species must be at least {FOLDS}, not {max_per_species}")
