"""Following fish from one frame to the next. It gives up early, as `link` can repair a break but not a mix-up."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from fishcount.geometry import Array, Detections, centres, lengths, size_change
from fishcount.track.settings import TrackerSettings

_STATE = np.dtype(
    [("piece", "i4"), ("box", "f4", 4), ("velocity", "f4", 2), ("colour", "f4", 3), ("time_s", "f8")]
    + [("seen", "i4"), ("missed", "i4"), ("score", "f4")]
)


class Tracker:
    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._open = np.zeros(0, _STATE)
        self.pieces = 0
        """How many pieces of track it has started."""

    def step(self, time_s: float, found: Detections, colours: Array) -> tuple[Array, Array]:
        """Take a frame's detections. Returns the piece of each, and the pieces that have now ended."""
        known = self._open
        rows, columns = self._match(time_s, found, colours)
        now = np.zeros(len(found), _STATE)
        now["box"], now["score"], now["colour"], now["time_s"] = found[:, :4], found[:, 4], colours, time_s
        now["piece"] = -1
        if len(rows):
            before = known[rows]
            velocity = centres(found[columns]) - centres(before["box"])
            velocity /= np.maximum(time_s - before["time_s"], 1e-3)[:, None]
            memory = np.where(before["seen"] > 0, self._settings.speed_memory, 0)[:, None]
            now["velocity"][columns] = memory * before["velocity"] + (1 - memory) * velocity
            now["colour"][columns] = (before["colour"] + colours[columns]) / 2
            now["score"][columns] = (before["score"] + found[columns, 4]) / 2
            now["piece"][columns], now["seen"][columns] = before["piece"], before["seen"] + 1
        is_new = now["piece"] < 0
        now["piece"][is_new] = self.pieces + np.arange(len(found) - len(rows))
        self.pieces += len(found) - len(rows)
        known["missed"] += 1
        known["missed"][rows] = 0
        waiting = known[(known["missed"] > 0) & (known["missed"] < self._settings.patience)]
        self._open = np.concatenate([now, waiting], dtype=_STATE) if len(waiting) else now
        return now["piece"], known["piece"][known["missed"] >= self._settings.patience]

    def _match(self, time_s: float, found: Detections, colours: Array) -> tuple[Array, Array]:
        known, settings = self._open, self._settings
        if not (len(known) and len(found)):
            return np.zeros(0, int), np.zeros(0, int)
        was, boxes, has_speed = known["box"][:, None], found[None, :, :4], known["seen"] > 0
        swum = known["velocity"] * (time_s - known["time_s"])[:, None]
        expected = centres(was) + settings.speed_kept * swum[:, None]
        cost = np.linalg.norm(expected - centres(boxes), axis=2) / np.maximum(lengths(was), lengths(boxes))
        cost += size_change(was, boxes) + np.abs(known["colour"][:, None] - colours).mean(axis=2) / settings.colour_step
        closeness = 1 - cost / np.where(has_speed, settings.reach, settings.first_reach)[:, None]
        # A sure, fresh track has first call on a sure box.
        sureness = (settings.score_offset + known["score"]) * np.where(has_speed, 1, settings.first_claim)
        claim = sureness * settings.claim_decay ** known["missed"]
        gain = np.maximum(closeness, 0) * claim[:, None] * (settings.score_offset + found[:, 4])
        rows, columns = linear_sum_assignment(gain, maximize=True)
        near = gain[rows, columns] > 0
        return rows[near], columns[near]
