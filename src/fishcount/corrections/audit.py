"""How many fish the model misses, judged from random frames in which a person boxed every fish."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fishcount.corrections.marks import Action
from fishcount.pipeline.records import Record


class Audit(NamedTuple):
    frames: int
    fish: int
    missed: int
    low: float
    """With `high`, a 95% interval for the share of fish that are missed."""
    high: float


def audit_note(analysis: str, frame_row: int, fish: int, missed: int) -> dict[str, Any]:
    """What an action's notes hold under "audit"."""
    return {"analysis": analysis, "at": frame_row, "fish": fish, "missed": missed}


def audited_frames(actions: Iterable[Action], records: Iterable[Record]) -> dict[tuple[str, int], dict[str, Any]]:
    """The last word on each audited frame, by analysis and frame row. An audit says nothing of a later analysis."""
    analyses = {record.analysis for record in records}
    notes = (action.notes["audit"] for action in actions if "audit" in action.notes)
    return {(note["analysis"], note["at"]): note for note in notes if note["analysis"] in analyses}


def estimate(notes: Iterable[dict[str, Any]]) -> Audit:
    """Wilson's interval. Fish in one frame tend to be missed together, so a school counts as one observation."""
    fish, missed = np.array([(note["fish"], note["missed"]) for note in notes], int).reshape(-1, 2).T
    if not fish.any():
        return Audit(len(fish), 0, 0, 0.0, 1.0)
    from scipy.stats import binomtest  # It is slow to load, and most surveys have no audit.

    # The test takes whole numbers, so each is rounded the way that widens the interval.
    observations = int(fish.sum() ** 2 // np.square(fish).sum())
    misses = observations * int(missed.sum()) / int(fish.sum())
    low = binomtest(math.floor(misses), observations).proportion_ci(method="wilson").low
    high = binomtest(math.ceil(misses), observations).proportion_ci(method="wilson").high
    return Audit(len(fish), int(fish.sum()), int(missed.sum()), float(low), float(high))
