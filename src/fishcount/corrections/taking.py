"""Taking a person's labels as corrections: the marks that make a deployment's tracks what the labels say."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fishcount.arrays import best_pairs
from fishcount.corrections.apply import CorrectedTracks
from fishcount.corrections.edits import basis_of
from fishcount.corrections.labelled import NONE, Labelled, are_untouched
from fishcount.corrections.make import confirmed, exact_marks, labelled_marks, marks_for
from fishcount.corrections.marks import Basis, Mark
from fishcount.geometry import Array, Mask, Rows, iou, widened
from fishcount.pipeline.analysis import BOX
from fishcount.species import NOT_FISH, UNIDENTIFIED

_LACKING = -2
"""In place of a fish's number: she looked at this box's frame, and has no label on it."""
_BRIDGED_S = 0.5
"""How far what she said of one frame carries over to frames that she did not look at."""
_GOES_ON = 0.2
"""The overlap from which a label without a track is the fish of the frame before."""
_POINT_SIDE = 0.03
"""Of the picture's width: the box of a point that is on no box."""


@dataclass(frozen=True)
class Taking:
    tracks: CorrectedTracks
    counted: Mask
    """For each of the survey's boxes."""
    labelled: Labelled
    partners: Rows
    in_window: Mask
    looked_at: Mask
    """For each analysed frame, as is `in_window`."""
    is_complete: bool
    """A fish that has no label in a frame that she looked at is not to count."""
    is_export: bool
    """The labels began as the survey's own boxes, so only what differs is her word."""

    def marks(self) -> tuple[list[Mark], Counter[str]]:
        """With how many tracks were named, redrawn, added and removed."""
        fish = self._fish_of_labels()
        owners, marks, changes = self._owners(fish), list[Mark](), Counter[str]()
        followers = _grouped(np.where(np.isin(np.arange(len(owners)), self.partners), NONE, owners))
        is_untouched = are_untouched(self.tracks, self.labelled, self.partners)
        for number, labels in _grouped(fish).items():
            change, own = self._marks_of_fish(
                labels, followers.get(number, labels[:0]), bool(is_untouched[labels].all())
            )
            marks += confirmed(self.tracks, own, self._peak_of(labels))
            changes[change] += bool(own)
        boxes = self.tracks.analysis.boxes
        for track, rows in _grouped(np.where(owners == _LACKING, boxes["track"], NONE)).items():
            marks += self._rejection(track, rows)
            changes["removed" if len(rows) == len(self.tracks.boxes_of(track)) else "shortened"] += 1
        return marks, +changes

    def whole_frames(self) -> list[int]:
        """Those in which every fish has a box that she drew, from which a detector can learn."""
        is_whole = self.looked_at & self.in_window & (self.is_complete and not self.is_export)
        is_whole[self.labelled.frame_rows[~self.labelled.is_exact]] = False
        return np.flatnonzero(is_whole).tolist()

    def _fish_of_labels(self) -> Rows:
        """A number for each label's fish: her own track, or else the survey's, or else that of the frame before."""
        labelled, boxes, frames = self.labelled, self.tracks.analysis.boxes, self.tracks.analysis.frames
        is_hers, is_on_box = labelled.tracks != NONE, self.partners != NONE
        track = np.append(boxes["track"], NONE)[self.partners]
        own = np.where(is_hers, labelled.tracks, np.where(is_on_box, track, np.arange(len(track))))
        kind = np.where(is_hers, 0, np.where(is_on_box, 1, 2))
        species = np.unique(labelled.species.astype(str), return_inverse=True)[1]
        fish = np.unique(np.c_[kind, own, species], axis=0, return_inverse=True)[1].ravel()

        in_frames = _grouped(labelled.frame_rows)
        for row in np.unique(labelled.frame_rows[(kind == 2) & ~labelled.is_point]).tolist():
            here, before = in_frames[row], in_frames.get(row - 1, fish[:0])
            video = frames["video"][row]
            if len(before) and video == frames["video"][row - 1] and not self.tracks.record.videos[video].is_apart:
                new, ended = here[kind[here] == 2], before[~np.isin(fish[before], fish[here])]
                overlaps = iou(labelled.boxes[new], labelled.boxes[ended]) * (species[new, None] == species[ended])
                later, earlier = best_pairs(np.where(overlaps >= _GOES_ON, overlaps, 0))
                fish[new[later]] = fish[ended[earlier]]

        # Her numbers hold within one video, and the survey's track shows that a fish swims on into the next.
        order = np.flatnonzero(is_on_box)[np.argsort(self.partners[is_on_box])]
        one, other, video = order[:-1], order[1:], frames["video"][labelled.frame_rows]
        goes_on = (track[one] == track[other]) & (video[one] != video[other]) & (species[one] == species[other])
        for first, second in zip(one[goes_on].tolist(), other[goes_on].tolist(), strict=True):
            is_first, is_second = fish == fish[first], fish == fish[second]
            if video[is_first].max() < video[is_second].min():
                fish[is_second] = fish[first]
        return fish

    def _owners(self, fish: Rows) -> Rows:
        """For each of the survey's boxes: its fish, _LACKING, or NONE if the labels say nothing of it."""
        boxes, starts, times = self.tracks.analysis.boxes, self.tracks.starts, self.tracks.analysis.frame_times
        owners = np.where(self.counted & self.looked_at[boxes["frame_row"]] & self.is_complete, _LACKING, NONE)
        owners[self.partners[self.partners != NONE]] = fish[self.partners != NONE]
        # A box that she did not judge goes the way of the nearest on its track that she did.
        for track in np.unique(boxes["track"][owners != NONE]).tolist():
            rows = np.arange(starts[track], starts[track + 1])
            judged, rest = rows[owners[rows] != NONE], rows[owners[rows] == NONE]
            judged_s, rest_s = times[boxes["frame_row"][judged]], times[boxes["frame_row"][rest]]
            nearest = ((judged_s[1:] + judged_s[:-1]) / 2).searchsorted(rest_s)
            is_gone = self.is_export and (owners[judged] == _LACKING).all()
            follows = (
                (owners[judged[nearest]] != _LACKING) | (np.abs(rest_s - judged_s[nearest]) <= _BRIDGED_S) | is_gone
            )
            owners[rest[follows]] = owners[judged[nearest[follows]]]
        return owners

    def _marks_of_fish(self, labels: Rows, followers: Rows, is_untouched: bool) -> tuple[str, list[Mark]]:
        """What becomes of one fish of hers, and its marks. `followers` are boxes of it that she did not judge."""
        tracks, labelled, found = self.tracks, self.labelled, self.tracks.analysis.boxes
        species, partners = labelled.species[labels[0]], self.partners[labels]
        # A fish has one box in a frame, and a label comes before a follower.
        frame_rows = np.r_[labelled.frame_rows[labels], found["frame_row"][followers]]
        frame_rows, chosen = np.unique(frame_rows, return_index=True)
        rows = np.r_[partners, followers][chosen]
        replaced = found[rows[rows != NONE]]
        track = int(np.bincount(replaced["track"]).argmax()) if len(replaced) else NONE

        basis: Basis = "point" if track == NONE and labelled.is_point[labels[0]] else "frame"
        was_fish = track != NONE and tracks.species[track] != NOT_FISH
        if species == UNIDENTIFIED and was_fish and not (self.is_export and self._labels_have_names):
            # Labels that only say "fish" take no name away.
            species, basis = tracks.species[track], basis_of(tracks, track)
        is_whole_track = track != NONE and np.array_equal(rows, np.arange(*tracks.starts[track : track + 2]))
        if is_whole_track and (is_untouched or not labelled.is_exact[labels].any()):
            is_news = species != tracks.species[track] or not (self.is_export or basis == "path")
            return "named", marks_for(tracks, track, species, self._peak_of(labels), basis) if is_news else []

        boxes = np.zeros(len(rows), BOX)
        boxes["frame_row"], boxes["track"] = frame_rows, track
        boxes["box"] = np.vstack([self._drawn(labels), found["box"][followers]])[chosen]
        is_kept = (rows != NONE) & ~np.r_[labelled.is_exact[labels], np.zeros(len(followers), bool)][chosen]
        boxes["box"][is_kept] = found["box"][rows[is_kept]]
        marks = labelled_marks(tracks, boxes, replaced, self._goes_on(frame_rows), species, basis)
        return "redrawn" if was_fish else "added", marks

    @cached_property
    def _labels_have_names(self) -> bool:
        """A format such as MOT has none. In an export that has them, a fish without one was unnamed on purpose."""
        return bool((self.labelled.species != UNIDENTIFIED).any())

    def _drawn(self, labels: Rows) -> Array:
        """Her boxes, with a small one around each point."""
        side = _POINT_SIDE * max(video.width for video in self.tracks.record.videos)
        return widened(self.labelled.boxes[labels], self.labelled.is_point[labels] * side / 2)

    def _goes_on(self, frame_rows: Rows) -> Mask:
        """A fish stays in view from one box to the next over a short gap in which she looked at no frame."""
        looked_at = self._frames_looked_at_so_far
        is_unseen = looked_at[np.maximum(frame_rows[1:] - 1, 0)] == looked_at[frame_rows[:-1]]
        is_short = np.diff(self.tracks.analysis.frame_times[frame_rows]) <= 2 * _BRIDGED_S
        return np.append((np.diff(frame_rows) == 1) | (is_unseen & is_short), True)

    @cached_property
    def _frames_looked_at_so_far(self) -> Array:
        return self.looked_at.cumsum()

    def _rejection(self, track: int, rows: Rows) -> list[Mark]:
        """Only a track that she deleted is surely no fish. Labellers skip fish, so no other may teach that."""
        if len(rows) < len(self.tracks.boxes_of(track)):
            return exact_marks(self.tracks, self.tracks.analysis.boxes[rows], NOT_FISH, "unlabelled")
        return marks_for(self.tracks, track, NOT_FISH, basis="frame" if self.is_export else "unlabelled")

    @cached_property
    def _peaks(self) -> dict[str, int]:
        """For each species, the first frame that has the most of her labels. An export's are not all hers."""
        labelled, peaks = self.labelled, {}
        for name in () if self.is_export else set(labelled.species.tolist()) - {NOT_FISH, UNIDENTIFIED}:
            frame_rows = labelled.frame_rows[(labelled.species == name) & self.in_window[labelled.frame_rows]]
            if len(frame_rows):
                peaks[name] = int(np.bincount(frame_rows).argmax())
        return peaks

    def _peak_of(self, labels: Rows) -> int | None:
        """The frame of its species' MaxN, if this fish is there. She labelled all of them, and so confirmed it."""
        peak = self._peaks.get(self.labelled.species[labels[0]])
        return peak if peak in self.labelled.frame_rows[labels] else None


def _grouped(numbers: Rows) -> dict[int, Rows]:
    """The places of each number from 0, in order."""
    places = np.flatnonzero(numbers >= 0)
    places = places[np.argsort(numbers[places], kind="stable")]
    found, starts = np.unique(numbers[places], return_index=True)
    return dict(zip(found.tolist(), np.split(places, starts[1:]), strict=False))
