"""Following fish from one frame to the next. It gives up early, as `link` can mend a break but not a mix-up."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from fishcount.geometry import Array, centres, lengths, size_change

_PATIENCE = 3
"""Analysed frames after which an unseen fish's piece of track ends."""
_REACH, _FIRST_REACH = 1.3, 2.4
"""Body lengths from where a fish is expected, and from where it was if its speed is not yet known."""
_COLOUR_STEP = 60.0
"""The change of mean colour that weighs as much as a body length."""
_STATE = np.dtype(
    [("piece", "i4"), ("box", "f4", 4), ("velocity", "f4", 2), ("colour", "f4", 3), ("time_s", "f8")]
    + [("seen", "i4"), ("missed", "i4"), ("score", "f4")]
)


class Follower:
    def __init__(self) -> None:
        self._open = np.zeros(0, _STATE)
        self.pieces = 0
        """How many pieces of track it has started."""

    def step(self, time_s: float, found: Array, colours: Array) -> tuple[Array, Array]:
        """Take a frame's rows of x, y, w, h, score. Returns the piece of each, and the pieces that have now ended."""
        known = self._open
        rows, columns = self._match(time_s, found, colours)
        now = np.zeros(len(found), _STATE)
        now["box"], now["score"], now["colour"], now["time_s"] = found[:, :4], found[:, 4], colours, time_s
        now["piece"] = -1
        if len(rows):
            before = known[rows]
            velocity = centres(found[columns]) - centres(before["box"])
            velocity /= np.maximum(time_s - before["time_s"], 1e-3)[:, None]
            memory = np.where(before["seen"] > 0, 0.4, 0)[:, None]
            now["velocity"][columns] = memory * before["velocity"] + (1 - memory) * velocity
            now["colour"][columns] = (before["colour"] + colours[columns]) / 2
            now["score"][columns] = (before["score"] + found[columns, 4]) / 2
            now["piece"][columns], now["seen"][columns] = before["piece"], before["seen"] + 1
        is_new = now["piece"] < 0
        now["piece"][is_new] = self.pieces + np.arange(len(found) - len(rows))
        self.pieces += len(found) - len(rows)
        known["missed"] += 1
        known["missed"][rows] = 0
        waiting = known[(known["missed"] > 0) & (known["missed"] < _PATIENCE)]
        self._open = np.concatenate([now, waiting], dtype=_STATE) if len(waiting) else now
        return now["piece"], known["piece"][known["missed"] >= _PATIENCE]

    def _match(self, time_s: float, found: Array, colours: Array) -> tuple[Array, Array]:
        known = self._open
        if not (len(known) and len(found)):
            return np.zeros(0, int), np.zeros(0, int)
        was, boxes = known["box"][:, None], found[None, :, :4]
        expected = centres(was) + 0.8 * (known["velocity"] * (time_s - known["time_s"])[:, None])[:, None]
        cost = np.linalg.norm(expected - centres(boxes), axis=2) / np.maximum(lengths(was), lengths(boxes))
        cost += size_change(was, boxes) + np.abs(known["colour"][:, None] - colours).mean(axis=2) / _COLOUR_STEP
        closeness = 1 - cost / np.where(known["seen"] > 0, _REACH, _FIRST_REACH)[:, None]
        # A sure, fresh track has first call on a sure box.
        claim = (0.4 + known["score"]) * np.where(known["seen"] > 0, 1, 0.7) * 0.85 ** known["missed"]
        gain = np.maximum(closeness, 0) * claim[:, None] * (0.4 + found[:, 4])
        rows, columns = linear_sum_assignment(gain, maximize=True)
        near = gain[rows, columns] > 0
        return rows[near], columns[near]
