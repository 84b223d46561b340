"""How many fish the model misses, judged from random frames in which a person boxed every fish."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fishcount.survey.corrections import Action
from fishcount.survey.records import Record

_Z = 1.96


class Audit(NamedTuple):
    frames: int
    fish: int
    missed: int
    low: float
    """With `high`, a 95% interval for the share of fish that are missed."""
    high: float


def audited_frames(actions: Iterable[Action], records: Iterable[Record]) -> dict[tuple[str, int], dict[str, Any]]:
    """The last word on each audited frame, by analysis and frame. An audit says nothing of a later analysis."""
    analyses = {record.analysis for record in records}
    notes = (action.notes["audit"] for action in actions if "audit" in action.notes)
    return {(note["analysis"], note["at"]): note for note in notes if note["analysis"] in analyses}


def estimate(notes: Iterable[dict[str, Any]]) -> Audit:
    """Wilson's interval. Fish in one frame tend to be missed together, so a school counts as one observation."""
    fish, missed = np.array([(note["fish"], note["missed"]) for note in notes], int).reshape(-1, 2).T
    if not fish.any():
        return Audit(len(fish), 0, 0, 0.0, 1.0)
    share, size = missed.sum() / fish.sum(), fish.sum() ** 2 / np.square(fish).sum()
    middle, reach = share + _Z**2 / (2 * size), _Z * np.sqrt(share * (1 - share) / size + (_Z / (2 * size)) ** 2)
    low, high = np.clip(np.array([middle - reach, middle + reach]) / (1 + _Z**2 / size), 0, 1).tolist()
    return Audit(len(fish), int(fish.sum()), int(missed.sum()), low, high)
