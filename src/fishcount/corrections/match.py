"""Which boxes a mark means, judged by geometry alone. Where that is unclear, it takes none and says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fishcount.arrays import runs
from fishcount.corrections.marks import Anchors, Mark, PlacedMark
from fishcount.corrections.paths import LENGTHS_PER_S, ROUNDING, Path, gives_anchors, others_on
from fishcount.corrections.pool import NOBODY, BoxPool
from fishcount.geometry import Array, Boxes, Mask, Rows, areas, lengths, overlap, shared_area, widened
from fishcount.pipeline.records import Record

_SAME_FISH, _SURELY_SAME_FISH = 0.4, 0.5
"""The overlap from which a box is on the path. A mark that does not know the fish around it needs the higher."""
_CLOSE_FIT = 0.65
"""The overlap from which even a moment on the path is enough, if no other fish was there."""
_NEAR = 0.15
"""The overlap from which a box might be on it."""
_RIVAL = 0.3
"""The overlap from which a box is on one of the fish that she did not mean."""
_LONGER_THAN_CROSSING_S = 0.5
"""A track that is on a path for this long is not merely crossing it; one that leaves for less has not left."""
_GRACE_S = 0.3
"""Analyses disagree by this much on when a fish comes and goes."""


class Match(NamedTuple):
    rows: Rows
    """The boxes that are this fish."""
    fit: Array
    doubtful: Rows
    """Boxes that may be this fish or another."""


@dataclass(frozen=True)
class Matcher:
    pool: BoxPool
    record: Record
    marks: Sequence[PlacedMark]
    """Those that own the pool's boxes."""

    def unchanged(self, placed: PlacedMark) -> Rows | None:
        """The rows of a track that still has exactly the boxes that she saw, if there is one."""
        boxes, mark, anchors = self.pool.boxes, placed.mark, np.array(placed.mark.boxes, float)
        if (frame_rows := self._anchored_frames(placed.video, mark.boxes)) is None:
            return None
        own = self.pool.analysis.frame_rows_of(placed.video)
        starts = self.pool.in_frames(frame_rows[:1])[1]
        starts = starts[np.abs(boxes["box"][starts] - anchors[0, 1:]).max(axis=1) < ROUNDING]
        for start in sorted(starts.tolist(), key=lambda row: boxes["track"][row] != mark.track):
            for rows in self._tracks_through(start):
                rows = rows[(boxes["frame_row"][rows] >= own.start) & (boxes["frame_row"][rows] < own.stop)]
                if gives_anchors(boxes[rows], frame_rows, anchors[:, 1:]):
                    return None if mark.others and self._is_last_box(placed, rows).mean() > 0.5 else rows
        return None

    def exactly(self, placed: PlacedMark, listed: Anchors) -> Rows | None:
        """The rows of the very boxes that a mark lists, if all of them are still there."""
        if (frame_rows := self._anchored_frames(placed.video, listed)) is None:
            return None
        places, rows = self.pool.in_frames(frame_rows)
        boxes = self.pool.boxes[rows]
        is_same = np.abs(boxes["box"] - np.array(listed, float)[places, 1:]).max(axis=1) < ROUNDING
        # Of boxes that are alike, one that the same action has just taken is another fish.
        is_free = np.array([not self._is_sibling(owner, placed) for owner in self.pool.owners[rows].tolist()], bool)
        worth = is_same * (1 + (boxes["track"] == placed.mark.track) + 2 * is_free)
        rows = rows[is_same & _is_best(places, worth)]
        return rows if len(rows) == len(frame_rows) and self._is_last_box(placed, rows).mean() <= 0.5 else None

    def _is_sibling(self, owner: int, placed: PlacedMark) -> bool:
        return owner != NOBODY and self.marks[owner].action == placed.action

    def _anchored_frames(self, video: int, anchors: Anchors) -> Rows | None:
        """The row of each anchor's frame, if all are analysed."""
        frames, own = self.pool.analysis.frames["frame"], self.pool.analysis.frame_rows_of(video)
        marked = np.array([anchor[0] for anchor in anchors], np.int32)
        frame_rows = own.start + frames[own].searchsorted(marked)
        return frame_rows if frame_rows[-1] < own.stop and (frames[frame_rows] == marked).all() else None

    def nearest(self, placed: PlacedMark, path: Path) -> Match:
        """The stretches of track that follow the path, one box to a frame."""
        places, rows = self.pool.in_frames(path.frame_rows)
        order = np.lexsort((places, self.pool.boxes["track"][rows]))
        places, rows = places[order], rows[order]
        boxes, is_shown = self.pool.boxes[rows], path.is_shown[places]
        fit = overlap(path.boxes[places], boxes["box"]) * is_shown
        rival_fit = self._rival_fit(placed, path, places, rows)
        is_free = rival_fit < np.maximum(fit, _RIVAL)
        is_near = is_free & is_shown & _is_near(path.boxes[places], boxes["box"], path.late_s)
        is_nearest = is_near & _is_best(places, np.where(is_near, fit, -1))
        is_on = is_nearest & (fit >= (_SURELY_SAME_FISH if placed.mark.others is None else _SAME_FISH))

        is_taken, is_doubtful = np.zeros((2, len(rows)), bool)
        times = self.pool.analysis.frames["time_s"][boxes["frame_row"]]
        for track in np.unique(boxes["track"][is_near]):
            own = np.flatnonzero(boxes["track"] == track)
            is_bridged = _in_short_gap(is_on[own], times[own]) & (rival_fit[own] < fit[own] + _RIVAL)
            may_be = is_nearest[own] | (is_free[own] & ~is_shown[own]) | is_bridged
            for stretch in (own[run] for run in runs(may_be)):
                on = stretch[is_on[stretch]]
                if 2 * len(on) < max(int(is_shown[stretch].sum()), 1):
                    continue
                only_crosses = 2 * len(on) < is_shown[own].sum() and np.ptp(times[on]) < _LONGER_THAN_CROSSING_S
                only_crosses &= placed.mark.others is None or fit[on].mean() < _CLOSE_FIT
                is_taken[stretch] = not only_crosses and self._is_last_box(placed, rows[stretch]).mean() <= 0.5
            # A fish that swims past what she rejected leaves no doubt; beside a named fish, any box does.
            if not placed.mark.is_rejection or 2 * is_near[own].sum() >= is_shown[own].sum():
                is_doubtful[own] = is_near[own] & ~is_taken[own]
        is_taken &= _is_best(places, np.where(is_taken, fit, -1))
        return Match(rows[is_taken], np.maximum(fit[is_taken], _NEAR), rows[is_doubtful])

    def beyond(self, placed: PlacedMark, rows: Rows) -> Rows:
        """The boxes before and after these that are surely the same fish: its track, until that could have strayed."""
        boxes, found = self.pool.boxes, [rows[:0]]
        if placed.mark.is_exact and placed.mark.basis != "duplicate":
            return found[0]
        times = self.pool.analysis.frames["time_s"][boxes["frame_row"][rows]]
        for end, way in ((rows[times.argmin()], -1), (rows[times.argmax()], 1)):
            if not self.pool.is_brought(end):
                track = self.pool.track_rows(end)
                onward = track[track > end] if way > 0 else track[track < end][::-1]
                if len(onward):
                    goes_on = self._goes_on(placed, end, onward, float(np.ptp(times)))
                    found.append(onward[np.logical_and.accumulate(goes_on)])
        return np.concatenate(found)

    def _tracks_through(self, row: int) -> list[Rows]:
        """The track that this box is shown on now, and the one that the model put it on."""
        owner = self.pool.owners[row]
        if self.pool.is_brought(row):
            return [self.pool.owned_by(owner)]
        whole = self.pool.track_rows(row)
        return [
            whole[self.pool.owners[whole] == NOBODY] if owner == NOBODY else self.pool.owned_by(owner),
            whole,
        ]

    def _rival_fit(self, placed: PlacedMark, path: Path, places: Rows, rows: Rows) -> Array:
        """How well each box fits a fish that she did not mean. Such a fish has one box in a frame."""
        boxes, owners, best = self.pool.boxes[rows], self.pool.owners[rows], np.zeros(len(rows))
        for other in self._others(placed, path.frame_rows, path.late_s):
            fit = overlap(other[places], boxes["box"])
            best = np.maximum(best, fit * _is_best(places, fit))
        for owner in np.unique(owners[owners != NOBODY]).tolist():
            are_labelled_apart = placed.mark.replaces is not None and self._is_sibling(owner, placed)
            if are_labelled_apart or _were_two_fish(self.marks[owner].mark, placed.mark):
                best = np.maximum(best, self.pool.fits[rows] * (owners == owner))
        return best

    def _goes_on(self, placed: PlacedMark, end: int, onward: Rows, marked_s: float) -> Mask:
        """For each box further along a track: whether the mark reaches it, given that it reached the one before."""
        mark, frames = placed.mark, self.pool.analysis.frames
        last, boxes = self.pool.boxes[end], self.pool.boxes[onward]
        beyond_s = np.abs(frames["time_s"][boxes["frame_row"]] - frames["time_s"][last["frame_row"]])
        if mark.basis == "duplicate":
            is_same = self._has_company(onward)
        elif mark.is_rejection:
            # Weed that a fish's track begins on must not cost the whole fish.
            is_same = (overlap(last["box"], boxes["box"]) >= _SAME_FISH) | (beyond_s <= marked_s / 2)
        else:
            # A track changes fish only where it meets another.
            is_same = ~self._has_company(onward, _NEAR) & (mark.others is not None)
        is_unbroken = np.abs(np.diff(boxes["frame_row"], prepend=last["frame_row"])) == 1
        is_another = (overlap(self._others(placed, boxes["frame_row"]), boxes["box"]) >= _RIVAL).any(axis=0)
        is_another &= mark.basis != "duplicate"
        # Between its ends the mark itself says where the fish is.
        own = frames[boxes["frame_row"]]
        is_outside = (
            (own["video"] != placed.video) | (own["frame"] < mark.boxes[0][0]) | (own["frame"] > mark.boxes[-1][0])
        )
        is_free = is_outside & ~is_another & (self.pool.fits[onward] == 0)
        return (is_same | (beyond_s <= _GRACE_S + 1e-6)) & is_unbroken & is_free

    def _is_last_box(self, placed: PlacedMark, rows: Rows) -> Mask:
        """Of a duplicate's boxes: the box that it doubled is gone, so this one may be the fish itself."""
        if placed.mark.basis != "duplicate":
            return np.zeros(len(rows), bool)
        boxes = self.pool.boxes[rows]
        had_company = (shared_area(self._others(placed, boxes["frame_row"]), boxes["box"]) > 0).any(axis=0)
        return (had_company | (placed.mark.others is None)) & ~self._has_company(rows)

    def _has_company(self, rows: Rows, least_overlap: float = 0.0) -> Mask:
        """Whether another box overlaps each of these."""
        places, others = self.pool.in_frames(self.pool.boxes["frame_row"][rows])
        overlaps = overlap(self.pool.boxes["box"][rows[places]], self.pool.boxes["box"][others])
        return np.isin(np.arange(len(rows)), places[(overlaps > least_overlap) & (others != rows[places])])

    def _others(self, placed: PlacedMark, frame_rows: Rows, late_s: float = 0.0) -> Boxes:
        frames = self.pool.analysis.frames[frame_rows]
        others = others_on(placed.mark, frames["frame"], self.record.videos[placed.video].frame_s, late_s)
        return others * (frames["video"] == placed.video)[:, None]


def _were_two_fish(one: Mark, other: Mark) -> bool:
    return one.analysis == other.analysis and one.track != other.track and other.others is None


def _is_near(path: Boxes, boxes: Boxes, late_s: float) -> Mask:
    """Whether each box could be on the fish, on a part of it, or where it has swum to meanwhile."""
    reach = widened(path, lengths(path) * LENGTHS_PER_S * late_s)
    smaller, larger = np.minimum(areas(path), areas(boxes)), np.maximum(areas(path), areas(boxes))
    is_within = (shared_area(reach, boxes) > 0.6 * smaller) & (smaller > 0.1 * larger)
    return is_within | (overlap(path, boxes) >= _NEAR)


def _is_best(places: Rows, worth: Array) -> Mask:
    """Marks the row of the highest worth at each place."""
    order = np.lexsort((-worth, places))
    is_best = np.zeros(len(places), bool)
    is_best[order[np.unique(places[order], return_index=True)[1]]] = True
    return is_best


def _in_short_gap(is_on: Mask, times: Array) -> Mask:
    """Whether each box of a track lies between two that are on the path and close in time."""
    before = np.maximum.accumulate(np.where(is_on, times, -np.inf))
    after = np.minimum.accumulate(np.where(is_on, times, np.inf)[::-1])[::-1]
    return after - before <= _LONGER_THAN_CROSSING_S + 1e-6
