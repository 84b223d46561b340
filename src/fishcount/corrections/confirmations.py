"""What a person confirmed in one frame: all the fish of a species, or one fish crossing the line."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fishcount.corrections.marks import Mark, PlacedMark
from fishcount.corrections.paths import boxes_on
from fishcount.geometry import Boxes, iou
from fishcount.pipeline.analysis import Analysis

_SAME_BOX = 0.4
"""The overlap from which a box of a later analysis is one that she confirmed."""


class Confirmation(NamedTuple):
    frame_row: int
    species: str
    boxes: Boxes
    is_crossing: bool

    def shows(self, boxes: Boxes) -> bool:
        """Whether these are the boxes that she saw, no more and no fewer."""
        if len(boxes) != len(self.boxes):
            return False
        is_same = iou(self.boxes, boxes) >= _SAME_BOX
        return bool(is_same.any(axis=0).all() and is_same.any(axis=1).all())


def confirmations_of(marks: Iterable[PlacedMark], analysis: Analysis) -> Iterator[Confirmation]:
    """Oldest first. One whose frame is no longer analysed vouches for nothing."""
    for (_, video), placed in groupby(_sorted_by_video(marks), lambda one: (one.action, one.video)):
        own, rows = [one.mark for one in placed], analysis.frame_rows_of(video)
        for frame, confirmed in _confirmed_frames(own):
            frame_row = rows.start + int(analysis.frames["frame"][rows].searchsorted(np.int32(frame)))
            if frame_row < rows.stop and analysis.frames["frame"][frame_row] == frame:
                boxes = np.vstack([boxes_on(mark.boxes, np.array([frame])) for mark in confirmed])
                yield Confirmation(frame_row, confirmed[0].species, boxes, confirmed[0].basis == "crossing")


def _sorted_by_video(marks: Iterable[PlacedMark]) -> Iterator[PlacedMark]:
    """Within each action."""
    for _, own in groupby(marks, lambda one: one.action):
        yield from sorted(own, key=lambda one: one.video)


def _confirmed_frames(marks: Sequence[Mark]) -> list[tuple[int, list[Mark]]]:
    """Each frame that one action confirmed in one video, with the marks that it confirmed there."""
    confirmed = defaultdict(list)
    for mark in marks:
        if mark.confirmed_in is not None:
            confirmed[mark.confirmed_in, mark.species].append(mark)
    if confirmed:
        return [(frame, own) for (frame, _), own in confirmed.items()]
    # Release 0.1.0 did not write the frame down, but made it an anchor of every fish that she confirmed there.
    earlier = [mark for mark in marks if mark.others is None and mark.basis == "frame" and not mark.is_rejection]
    frames = []
    for species in {mark.species for mark in earlier}:
        own = [mark for mark in earlier if mark.species == species]
        shared = set.intersection(*({int(anchor[0]) for anchor in mark.boxes} for mark in own))
        frames += [(frame, own) for frame in sorted(shared, reverse=True)]
    return frames
