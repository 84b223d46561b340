"""Which of a deployment's boxes count: those in its sampling window, outside its ignored areas and clear enough."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from fishcount.arrays import ranges
from fishcount.corrections.apply import CorrectedTracks
from fishcount.counts.abundance import fish_per_frame, snapshots
from fishcount.counts.account import is_within
from fishcount.geometry import Array, Mask, Rows, centres
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.video.settle import DARK, ELSEWHERE, MOVING

CLEAR_ENOUGH = 0.5
"""The clarity from which a box counts where only clear fish do."""


@dataclass(frozen=True)
class SampledTracks(CorrectedTracks):
    """A deployment as it is counted."""

    @classmethod
    def of(cls, corrected: CorrectedTracks) -> SampledTracks:
        return cls(*(getattr(corrected, field.name) for field in fields(corrected)))

    @cached_property
    def in_window(self) -> Mask:
        """For each frame: it lies in the window, and is neither dark nor left out for another reason."""
        start, end = self.record.window
        times = self.analysis.frames["time_s"] + 1e-6
        is_unusable = is_within(times, (one for one in self.record.excluded if one.reason in (DARK, MOVING, ELSEWHERE)))
        return (times >= start) & (times < (end if end < self.record.duration_s else np.inf)) & ~is_unusable

    @cached_property
    def averaged(self) -> Mask:
        """For each frame, whether MeanCount covers it."""
        frames, every_s = self.analysis.frames, self.record.sampling.snapshot_s
        within = self.in_window & (frames["span_s"] > 0)
        return snapshots(frames["time_s"], within, self.record.window[0], every_s) if every_s else within

    @cached_property
    def seconds_in_window(self) -> float:
        return float(self.analysis.frames["span_s"][self.in_window].sum(dtype=float))

    @cached_property
    def in_view(self) -> Mask:
        """For each box: it is in the window, its centre is in no ignored area, and it is not left out as unclear."""
        boxes = self.analysis.boxes
        in_view = self.in_window[boxes["frame_row"]] & ~self.is_ignored(boxes["box"])
        return in_view & ~self._is_unclear(in_view) if self.record.clear_only else in_view

    def _is_unclear(self, in_view: Mask) -> Mask:
        """A fish that a person has named was clear enough somewhere, so it counts in its clearest frame at least."""
        boxes, bar = self.analysis.boxes, np.full(len(self.species), CLEAR_ENOUGH, np.float32)
        for track in (track for track in self.marks if self.species[track] != UNIDENTIFIED):
            own = slice(self.starts[track], self.starts[track + 1])
            bar[track] = np.fmin(boxes["clarity"][own][in_view[own]].max(initial=0), CLEAR_ENOUGH)
        return boxes["clarity"] < bar[boxes["track"]]

    def is_ignored(self, boxes: Array) -> Mask:
        is_ignored = np.zeros(len(boxes), bool)
        for area in map(self.in_pixels, self.record.sampling.ignore):
            offset = centres(boxes) - area[:2]
            is_ignored |= ((offset >= 0) & (offset <= area[2:])).all(axis=1)
        return is_ignored

    @cached_property
    def counted(self) -> Mask:
        """For each box: it is a fish, and in view."""
        return self.in_view & (self.species != NOT_FISH)[self.analysis.boxes["track"]]

    @cached_property
    def boxes_in_view(self) -> Array:
        """How many each track has."""
        return np.diff(self.starts) - np.bincount(self.analysis.boxes["track"][~self.in_view], None, len(self.species))

    def rows_in_view(self, is_chosen: Mask) -> Rows:
        """The rows of the chosen tracks' boxes that are in view."""
        tracks = np.flatnonzero(is_chosen)
        rows = ranges(self.starts[tracks], self.starts[tracks + 1])
        return rows[self.in_view[rows]]

    def fish_per_frame(self, rows: Rows | Mask, weights: Array | None = None) -> Array:
        return fish_per_frame(self.analysis.boxes["frame_row"][rows], len(self.analysis.frames), weights)

    @property
    def size(self) -> tuple[int, int]:
        return next((video.width, video.height) for video in self.record.videos if video.width)

    def in_pixels(self, shape: Sequence[float]) -> Array:
        return np.multiply(shape, self.size * 2 if max(shape) <= 1 else 1)
