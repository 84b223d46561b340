"""A mark's path: thinning a track to anchors, and drawing it again on the frames of any analysis."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from fishcount.corrections.marks import Anchors, Mark
from fishcount.geometry import Array, Boxes, Mask, Rows
from fishcount.pipeline.analysis import Analysis

LENGTHS_PER_S = 3.0
"""How far a fish may have swum from where it was last seen."""
ROUNDING = 0.51
"""Anchors are in whole pixels."""
_ANCHOR_STEP = 0.4
"""A path keeps a box each time that the fish has moved by this share of its shorter side."""
_FURTHEST_S = 0.5
"""How far from a marked frame that is no longer analysed another may stand in for it."""
_OTHERS_LINGER_S = 0.2


def anchors_of(frames: Array, boxes: Array, also: Container[int] = ()) -> tuple[list[list[float]], list[int]]:
    """The anchors of one video's BOX rows, and the frames after which the fish is hidden a while.

    The boxes in the frame rows `also` are kept whatever they add.
    """
    frame_rows = boxes["frame_row"].tolist()
    steps = zip(frames["frame"][boxes["frame_row"]].tolist(), np.rint(boxes["box"]).astype(int).tolist(), strict=True)
    anchors, hidden_after = [], []
    left = top = width = height = slack = -1.0
    for place, (frame, (x, y, w, h)) in enumerate(steps):
        is_last = place + 1 == len(frame_rows)
        vanishes = not is_last and frame_rows[place + 1] != frame_rows[place] + 1
        moved = max(abs(x - left), abs(y - top), abs(w - width), abs(h - height))
        if is_last or vanishes or frame_rows[place] in also or moved > slack:
            anchors.append([frame, x, y, w, h])
            left, top, width, height, slack = x, y, w, h, -1 if vanishes else _ANCHOR_STEP * min(w, h)
        if vanishes:
            hidden_after.append(frame)
    return anchors, hidden_after


def gives_anchors(boxes: Array, frame_rows: Rows, anchored: Boxes) -> bool:
    """Whether these BOX rows are a track that has these anchors, and strays no further than they allow between them."""
    if boxes["frame_row"][0] != frame_rows[0] or boxes["frame_row"][-1] != frame_rows[-1]:
        return False
    last = frame_rows.searchsorted(boxes["frame_row"], "right") - 1
    is_anchor = frame_rows[last] == boxes["frame_row"]
    slack = np.where(is_anchor, 0, _ANCHOR_STEP * anchored[last, 2:].min(axis=1)) + ROUNDING
    return is_anchor.sum() == len(anchored) and (np.abs(boxes["box"] - anchored[last]).max(axis=1) < slack).all()


@dataclass(frozen=True)
class Path:
    """A mark in the analysed frames from its first to its last."""

    frame_rows: Rows
    boxes: Boxes
    is_shown: Mask
    """False while the fish is hidden."""
    late_s: float
    """How far off the frame is that stands in for the marked ones, if none of those is analysed."""

    @classmethod
    def of(cls, mark: Mark, analysis: Analysis, video: int, frame_s: float) -> Path | None:
        """None if no frame near it is analysed."""
        own = analysis.frame_rows_of(video)
        analysed, marked = analysis.frames["frame"][own], np.array([anchor[0] for anchor in mark.boxes], int)
        places = np.arange(analysed.searchsorted(marked[0]), analysed.searchsorted(marked[-1], "right"))
        before = marked[marked.searchsorted(analysed[places], "right") - 1]
        is_shown, late_s = (before == analysed[places]) | ~np.isin(before, mark.hidden_after), 0.0
        if not is_shown.any():
            beside = np.arange(analysed.searchsorted(marked[0]) - 1, analysed.searchsorted(marked[-1], "right") + 1)
            beside = beside[(beside >= 0) & (beside < len(analysed))]
            off_s = np.abs(analysed[beside, None] - marked).min(axis=1) * frame_s
            if not len(beside) or off_s.min() > _FURTHEST_S:
                return None
            places, is_shown, late_s = beside[off_s.argmin(keepdims=True)], np.ones(1, bool), float(off_s.min())
        return cls(own.start + places, boxes_on(mark.boxes, analysed[places]), is_shown, late_s)


def boxes_on(anchors: Anchors, frames: Array) -> Boxes:
    """A path's box in each of these frames. Past its ends it stays where it was."""
    marked, *sides = np.array(anchors, float).T
    return np.column_stack([np.interp(frames, marked, side) for side in sides])


def others_on(mark: Mark, frames: Array, frame_s: float, late_s: float = 0.0) -> Boxes:
    """The boxes that she did not mean in each of these frames, shaped (others, frames, 4). Absent ones are empty."""
    linger = (_OTHERS_LINGER_S + late_s) / frame_s
    boxes = np.zeros((len(mark.others or ()), len(frames), 4))
    for number, anchors in enumerate(mark.others or ()):
        is_there = (frames >= anchors[0][0] - linger) & (frames <= anchors[-1][0] + linger)
        boxes[number, is_there] = boxes_on(anchors, frames[is_there])
    return boxes
