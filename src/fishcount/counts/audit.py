"""How many fish the model misses, judged from random frames in which a person boxed every fish."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fishcount.arrays import best_pairs
from fishcount.corrections.marks import Action
from fishcount.counts.sampled import SampledTracks
from fishcount.geometry import iou
from fishcount.intervals import wilson_interval
from fishcount.pipeline.records import Record

_SAME_FISH = 0.5
"""The overlap from which a box of hers is one that the model had found."""


class Audit(NamedTuple):
    frames: int
    fish: int
    missed: int
    low: float
    """With `high`, a 95% interval for the share of fish that are missed."""
    high: float


def audit_note(record: Record, frame_row: int) -> dict[str, Any]:
    return {"audit": {"analysis": record.analysis, "at": frame_row}}


def audited_frames(actions: Iterable[Action], records: Iterable[Record]) -> dict[str, set[int]]:
    """The frame rows of each deployment that has any. An audit says nothing of a later analysis."""
    deployments = {record.analysis: record.name for record in records}
    frames = defaultdict(set)
    for action in actions:
        if (note := action.notes.get("audit")) and note["analysis"] in deployments:
            frames[deployments[note["analysis"]]].add(note["at"])
    return dict(frames)


def fish_and_missed(corrected: SampledTracks, uncorrected: SampledTracks, frame_row: int) -> tuple[int, int]:
    """How many fish a frame has now, and how many of them count only because of a person's marks."""
    fish, found = (
        tracks.analysis.boxes["box"][rows[tracks.counted[rows]]]
        for tracks in (corrected, uncorrected)
        for rows in [tracks.rows_in(frame_row)]
    )
    return len(fish), len(fish) - len(best_pairs(iou(fish, found) >= _SAME_FISH)[0])


def estimate(audited: Iterable[tuple[SampledTracks, SampledTracks, Iterable[int]]]) -> Audit:
    """From each audited deployment as it is now corrected, the same uncorrected, and its audited frame rows."""
    return estimate_from([fish_and_missed(now, plain, row) for now, plain, frame_rows in audited for row in frame_rows])


def estimate_from(frames: Sequence[tuple[int, int]]) -> Audit:
    """Wilson's interval. Fish in one frame tend to be missed together, so a school counts as one observation."""
    fish, missed = np.array(frames, int).reshape(-1, 2).T
    if not fish.any():
        return Audit(len(fish), 0, 0, 0.0, 1.0)
    observations = fish.sum() ** 2 / np.square(fish).sum()
    low, high = wilson_interval(missed.sum() / fish.sum(), observations)
    return Audit(len(fish), int(fish.sum()), int(missed.sum()), low, high)
