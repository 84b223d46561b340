"""The strong detector's opinion of the frames that decide a count.

It takes too long to see every frame. So of every few seconds it sees the fullest frame, which is where a MaxN is set,
and where a lone fish is at its clearest. What it says of a box there carries over to the box's piece of track.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
from scipy.special import expit, logit

from fishcount.arrays import best_pairs
from fishcount.detect.looks import Shot, shots
from fishcount.detect.motion import Moment
from fishcount.detect.network import Network
from fishcount.geometry import Array, Detections, Picture, iou
from fishcount.pipeline.method import SecondLookSettings
from fishcount.video.decode import Frame

Detected = tuple[Frame, Detections]


class SecondLook:
    def __init__(self, network: Network, settings: SecondLookSettings) -> None:
        self._network, self._settings = network, settings
        self._changes: dict[int, Array] = {}
        """For each frame that was looked at, what to add to the log odds of each of its boxes."""

    def watch(self, detected: Iterable[Detected], background: Picture) -> Iterator[Detected]:
        """Pass the fast detector's frames and boxes on as they are, and look at the fullest on the way."""
        numbered = enumerate(self._shots(detected))
        for _, stretch in groupby(numbered, lambda pair: pair[0] // self._settings.every):
            fullest, most = None, 0.0
            for _, (shot, found) in stretch:
                if (fullness := self._fullness(found)) > most:
                    fullest, most = (shot, found), fullness
                yield shot.frame, found
            if fullest:
                self._look(*fullest, background)

    def rescored(self, boxes: Array, frames: Array) -> Array:
        """`boxes` are BOX rows in the order that they passed, and `frames` the video's frame of each `frame_row`."""
        changes, frame_of_box = np.full(len(boxes), np.nan), frames[boxes["frame_row"]]
        for frame, own in self._changes.items():
            changes[frame_of_box == frame] = own
        boxes, was_seen = boxes.copy(), ~np.isnan(changes)
        for piece in np.unique(boxes["track"][was_seen]):
            rows = np.flatnonzero(boxes["track"] == piece)
            seen = rows[was_seen[rows]]
            change = np.interp(boxes["frame_row"][rows], boxes["frame_row"][seen], changes[seen])
            boxes["score"][rows] = expit(_log_odds(boxes["score"][rows]) + change)
        return boxes

    def _shots(self, detected: Iterable[Detected]) -> Iterator[tuple[Shot, Detections]]:
        waiting: dict[int, Detections] = {}

        def pictures() -> Iterator[tuple[Frame, Picture]]:
            for frame, found in detected:
                waiting[frame.index] = found
                yield frame, frame.picture

        for shot in shots(pictures(), self._network.settings.neighbour_s):
            yield shot, waiting.pop(shot.frame.index)

    def _fullness(self, found: Detections) -> float:
        scores = found[found[:, 4] >= self._settings.lowest_score, 4]
        # Of frames with as many sure fish, the one that shows them best comes first.
        return float((np.minimum(scores, self._settings.sure_score) + scores / 100).sum())

    def _look(self, shot: Shot, found: Detections, background: Picture) -> None:
        strong = self._network.find(Moment(shot.now, background, shot.before, shot.after))
        overlap = iou(found, strong)
        overlap[overlap < self._settings.same_fish] = 0
        # One strong box speaks for one fast box, so that a second box on the same fish is left without.
        own, other = best_pairs(overlap)
        opinion = np.full(len(found), self._settings.unseen_score)
        opinion[own] = strong[other, 4]
        self._changes[shot.frame.index] = self._settings.weight * (_log_odds(opinion) - _log_odds(found[:, 4]))


def _log_odds(scores: Array) -> Array:
    """An 8-bit network can give a score of exactly one."""
    return logit(np.minimum(scores, 0.999))
