"""How well a model names examples that it did not learn from. It is kept in the model, as `made["lesson"]`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fishcount.geometry import Array
from fishcount.identify.verdict import species_among

_ENOUGH_EXAMPLES, _GOOD_ACCURACY = 10, 0.8


def lesson_report(species: Array, right: Array, kept_out: str, worth: Array | None = None) -> dict[str, Any]:
    """`right` is whether each best guess is right, or NaN where none was tested. `worth` weighs the examples."""
    worth = np.ones(len(species)) if worth is None else worth
    report = {}
    for name in species_among(species.tolist()):
        is_own = species == name
        accuracy = share_of(right[is_own], worth[is_own])
        needs_more = round(worth[is_own].sum()) < _ENOUGH_EXAMPLES or (accuracy or 0) < _GOOD_ACCURACY
        report[name] = {"examples": int(is_own.sum()), "accuracy": accuracy, "needs_more": needs_more}
    return {"accuracy": share_of(right, worth), "kept_out": kept_out, "species": report}


def share_of(outcomes: Array, worth: Array) -> float | None:
    """The weighted mean of those that are not NaN."""
    is_known = ~np.isnan(outcomes)
    return round(float(np.average(outcomes[is_known], weights=worth[is_known])), 4) if is_known.any() else None


def outcome_text(outcome: Mapping[str, Any]) -> str:
    """Of a taught model's report, or of one species in it."""
    if outcome["too_few_to_tell"]:
        return "too few individuals to tell"
    if outcome["right"] is None:
        return "none named"
    low, high = outcome["interval"]
    return f"{outcome['named']:.0%} named; {outcome['right']:.0%} of names right (95% interval {low:.0%} to {high:.0%})"
