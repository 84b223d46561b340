"""Testing a lesson on encounters that it did not learn from, and setting from that how sure a name must be."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fishcount.geometry import Array, Mask
from fishcount.identify.head import Head
from fishcount.identify.lesson import Examples, Lesson
from fishcount.identify.verdict import species_among
from fishcount.intervals import wilson_interval
from fishcount.pipeline.naming import LEAST_FISH_SCORE
from fishcount.training.lesson_report import lesson_report, share_of
from fishcount.training.teach.fitting import USUAL_NAMING_SCORE, fit_lesson

_FOLDS = 4
_WANTED_RIGHT = 0.9
_NAMING_SCORES = np.arange(0.4, 0.96, 0.05)
_PRIOR_FISH = 8
"""So many of her fish weigh as much as what is assumed without them."""
_FEWEST_TO_TELL, _FEWEST_OF_SPECIES = 10, 5
"""Individuals."""


class _Guesses(NamedTuple):
    """For each example, by a lesson that never saw its encounter."""

    species: Array
    score: Array
    is_right: Mask
    fish: Array
    """What it is worth in individuals; 0 where it could not be tested."""


def tested_lesson(examples: Examples, base: Head) -> tuple[Head, dict[str, Any]]:
    """`base` with a lesson of all the examples, and the report of its test."""
    fold = _folds(examples)
    parts = {number: examples[fold != number] for number in np.unique(fold).tolist()}
    lessons = {number: fit_lesson(part, base) for number, part in parts.items() if species_among(part.species.tolist())}
    guesses = _guesses(examples, fold, lessons)

    likely, is_named = np.full(len(fold), "", object), np.zeros(len(fold), bool)
    is_learned = np.zeros(len(fold), bool)
    for number, lesson in lessons.items():
        # The examples that are judged have no say in how sure their names must be.
        rows, others = fold == number, guesses._replace(fish=guesses.fish * (fold != number))
        head = replace(base, lesson=_with_naming_scores(lesson, others))
        verdict = head.judge(examples.embeddings[rows])
        likely[rows] = verdict.likely_species
        is_named[rows] = verdict.is_sure & (verdict.fish_score >= LEAST_FISH_SCORE) & examples.is_nameable[rows]
        is_learned[rows] = np.isin(examples.species[rows], head.species)
    head = replace(base, lesson=_with_naming_scores(fit_lesson(examples, base), guesses))
    return head, _report(examples, likely, is_named, is_learned)


def _folds(examples: Examples) -> Array:
    """Whole encounters go to the fold that has the least of their species, those of rare species first."""
    encounter = np.unique(examples.encounters, return_inverse=True)[1]
    kind = np.unique(examples.species, return_inverse=True)[1]
    shares = np.zeros((encounter.max() + 1, kind.max() + 1))
    np.add.at(shares, (encounter, kind), 1 / np.bincount(kind)[kind])
    held, fold = np.zeros((_FOLDS, shares.shape[1])), np.zeros(len(shares), int)
    for one in np.argsort(-shares.max(axis=1), kind="stable"):
        fold[one] = np.argmin(held @ shares[one] + 1e-6 * held.sum(axis=1))
        held[fold[one]] += shares[one]
    return fold[encounter]


def _guesses(examples: Examples, fold: Array, lessons: dict[int, Lesson]) -> _Guesses:
    best, score = np.full(len(fold), "", object), np.zeros(len(fold))
    for number, lesson in lessons.items():
        species, chances, fish = lesson.guesses(examples.embeddings[fold == number])
        best[fold == number] = species[chances.argmax(axis=1)]
        score[fold == number] = chances.max(axis=1) * (fish >= LEAST_FISH_SCORE)
    return _Guesses(best, score, best == examples.species, examples.individuals() * examples.is_nameable)


def _with_naming_scores(lesson: Lesson, guesses: _Guesses) -> Lesson:
    """For each species, the lowest score from which enough names are right, if any. A rare one leans on the rest."""
    named = (guesses.score >= _NAMING_SCORES[:, None]) * guesses.fish
    assumed = _WANTED_RIGHT + (_NAMING_SCORES - USUAL_NAMING_SCORE) / 4
    overall = (named @ guesses.is_right + _PRIOR_FISH * assumed) / (named.sum(axis=1) + _PRIOR_FISH)
    scores = lesson.naming_scores.copy()
    for name in species_among(lesson.classes.tolist()):
        own = named * (guesses.species == name)
        hits, fish = own @ guesses.is_right, own.sum(axis=1) + _PRIOR_FISH
        # A species that does worse than the others over all its guesses is expected to among its sure ones too.
        worse_by = max(overall[0] - (hits[0] + _PRIOR_FISH * overall[0]) / fish[0], 0)
        right = (hits + _PRIOR_FISH * (overall - worse_by)) / fish
        scores[lesson.classes == name] = _NAMING_SCORES[right >= _WANTED_RIGHT - 1e-9].min(initial=1)
    return replace(lesson, naming_scores=scores)


def _report(examples: Examples, likely: Array, is_named: Mask, is_learned: Mask) -> dict[str, Any]:
    """A fish whose species its lesson never saw cannot be missed, but a name that it is given is a wrong one."""
    fish, is_right = examples.individuals(), likely == examples.species

    def outcome(is_of_it: Mask, is_given: Mask, fewest: int) -> dict[str, Any]:
        right = share_of(np.where(is_given, is_right, np.nan), fish)
        return {
            "individuals": round(fish[is_of_it].sum()),
            "named": share_of(np.where(is_learned & is_of_it, is_named, np.nan), fish),
            "right": right,
            "interval": None if right is None else wilson_interval(right, round(fish[is_given].sum(), 6)),
            "too_few_to_tell": round(fish[is_learned & is_of_it].sum()) < fewest,
        }

    report = lesson_report(examples.species, np.where(is_learned, is_right, np.nan), "encounters", fish)
    for name, row in report["species"].items():
        row |= outcome(examples.species == name, is_named & (likely == name), _FEWEST_OF_SPECIES)
    return report | outcome(np.isin(examples.species, list(report["species"])), is_named, _FEWEST_TO_TELL)
