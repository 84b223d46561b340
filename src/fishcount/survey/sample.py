"""A deployment as it is counted: its analysis, named by the model, corrected by a person and cut to its design."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from fishcount.counts import snapshots
from fishcount.geometry import Array, centres
from fishcount.identify.head import Head
from fishcount.pipeline.analysis import Analysis
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.survey.corrections import ADDED_TRACKS, Basis, Mark
from fishcount.survey.naming import name_tracks
from fishcount.survey.records import Record
from fishcount.survey.transfer import Placed, ranges, transfer, with_added

_ANCHOR_STEP = 0.4
"""A mark keeps one of its track's boxes each time that the fish has moved by this share of its shorter side."""
_FREE_OF_NAMES = ("in_window", "averaged", "in_view", "starts", "boxes_in_view", "crowd", "seconds_in_window")


@dataclass(frozen=True)
class Sample:
    """`species`, `likely_species`, `species_score` and `checked` have a row for each track."""

    record: Record
    analysis: Analysis
    species: Array
    """A name, UNIDENTIFIED, or NOT_FISH for a track that the model or a person rejected."""
    likely_species: Array
    species_score: Array
    marks: dict[int, Mark]
    """What a person said of each track that one checked."""

    @classmethod
    def named(cls, record: Record, analysis: Analysis, head: Head, may_reject: bool = True) -> "Sample":
        """By the model alone."""
        return cls(record, analysis, *name_tracks(analysis, head, record.design.species, may_reject), {})

    def corrected(self, marks: Sequence[Placed]) -> "Sample":
        """A sample that the model alone named, with all of a person's marks, oldest first."""
        if not marks:
            return self
        here = self.record.analysis
        foreign = [placed for placed in marks if placed[1].analysis != here]
        own = {placed[1].track: placed for placed in marks if placed[1].analysis == here}
        added = [own[track] for track in own if track >= ADDED_TRACKS]
        laid = self._derived([id(mark) for _, mark in foreign], lambda: self._transferred(foreign))
        whole = laid._derived([mark.track for _, mark in added], lambda: laid._with_added(added))
        decided = laid.marks | {track: mark for track, (_, mark) in own.items() if track < len(self.species)}
        if laid.marks:
            order = {id(mark): order for order, (_, mark) in enumerate(marks)}
            decided |= {t: mark for t, mark in laid.marks.items() if order[id(mark)] > order[id(decided[t])]}
        return whole._decided(decided | dict(enumerate((mark for _, mark in added), len(laid.species))))

    def _derived(self, key: list[int], make: Callable[[], "Sample"]) -> "Sample":
        """Keeps the last one made. Most marks move no box, so a review seldom waits for another."""
        if key and vars(self).get("_derived_by") != key:
            vars(self).update(_last_derived=make(), _derived_by=key)
        return vars(self)["_last_derived"] if key else self

    def _transferred(self, marks: Sequence[Placed]) -> "Sample":
        sample = self._grown(*transfer(self.analysis, self.record.videos, marks))
        vars(sample)["_made_from"] = marks  # Their ids are its key, so no other object may come to have one.
        return sample

    def _with_added(self, marks: Sequence[Placed]) -> "Sample":
        return self._grown(with_added(self.analysis, marks), {})

    def _grown(self, analysis: Analysis, marks: dict[int, Mark]) -> "Sample":
        unnamed = np.full(len(analysis.tracks) - len(self.species), UNIDENTIFIED, object)
        species, likely = np.append(self.species, unnamed), np.append(self.likely_species, unnamed)
        return Sample(self.record, analysis, species, likely, np.pad(self.species_score, (0, len(unnamed))), marks)

    def _decided(self, marks: dict[int, Mark]) -> "Sample":
        species, likely, score = self.species.copy(), self.likely_species.copy(), self.species_score.copy()
        for track, mark in marks.items():
            species[track] = mark.species
            if mark.species != NOT_FISH:
                likely[track], score[track] = mark.species, float(mark.species != UNIDENTIFIED)
        sample = Sample(self.record, self.analysis, species, likely, score, marks)
        vars(sample).update({name: getattr(self, name) for name in _FREE_OF_NAMES})
        return sample

    @cached_property
    def checked(self) -> Array:
        checked = np.zeros(len(self.species), bool)
        checked[list(self.marks)] = True
        return checked

    def is_seen_in_frame(self, track: int) -> bool:
        return track in self.marks and self.marks[track].basis != "crop"

    @cached_property
    def in_window(self) -> Array:
        """For each frame."""
        start, end = self.record.window
        times = self.analysis.frames["time_s"] + 1e-6
        return (times >= start) & (times < (end if end < self.record.duration_s else np.inf))

    @cached_property
    def averaged(self) -> Array:
        """For each frame, whether MeanCount covers it."""
        frames, every_s = self.analysis.frames, self.record.design.snapshot_s
        within = self.in_window & (frames["span_s"] > 0)
        return snapshots(frames["time_s"], within, self.record.window[0], every_s) if every_s else within

    @cached_property
    def seconds_in_window(self) -> float:
        return float(self.analysis.frames["span_s"][self.in_window].sum(dtype=float))

    @cached_property
    def in_view(self) -> Array:
        """For each box: it is in the window, and its centre is in no ignored area."""
        boxes = self.analysis.boxes
        in_view = self.in_window[boxes["at"]]
        for area in map(self.in_pixels, self.record.design.ignore):
            offset = centres(boxes["box"]) - area[:2]
            in_view &= ~((offset >= 0) & (offset <= area[2:])).all(axis=1)
        return in_view

    @cached_property
    def counted(self) -> Array:
        """For each box: it is a fish, and in view."""
        return self.in_view & (self.species != NOT_FISH)[self.analysis.boxes["track"]]

    @cached_property
    def starts(self) -> Array:
        """The row of each track's first box, and then the number of boxes."""
        return np.searchsorted(self.analysis.boxes["track"], np.arange(len(self.species) + 1, dtype=np.int32))

    @cached_property
    def boxes_in_view(self) -> Array:
        """How many each track has."""
        return np.diff(self.starts) - np.bincount(self.analysis.boxes["track"][~self.in_view], None, len(self.species))

    @cached_property
    def crowd(self) -> Array:
        """For each frame, how many boxes are in view, rejected or not."""
        return np.bincount(self.analysis.boxes["at"][self.in_view], minlength=len(self.analysis.frames))

    def rows_in_view(self, tracks: Array) -> Array:
        """The rows of these tracks' boxes that are in view."""
        rows = ranges(self.starts[tracks], self.starts[tracks + 1])
        return rows[self.in_view[rows]]

    @property
    def size(self) -> tuple[int, int]:
        return next((video.width, video.height) for video in self.record.videos if video.width)

    def in_pixels(self, shape: Sequence[float]) -> Array:
        return np.multiply(shape, self.size * 2 if max(shape) <= 1 else 1)

    def marks_for(self, track: int, species: str, at: int | None = None, basis: Basis = "frame") -> list[Mark]:
        """Marks that give a track a name, one for each video that it is in. `at` is the frame that was looked at."""
        if track in self.marks and self.analysis.tracks["portrait"][track, 0] < 0:
            # Only its mark makes this track, so the new mark must take that one's place.
            return [replace(self.marks[track], species=species, basis=basis)]
        rows = self.analysis.boxes[self.starts[track] : self.starts[track + 1]]
        ats, frames = rows["at"], self.analysis.frames
        boxes = np.rint(rows["box"]).astype(int).tolist()
        steps = zip(frames["video"][ats].tolist(), ats.tolist(), frames["frame"][ats].tolist(), boxes, strict=True)
        return [
            self._mark(video, species, track, *_anchors(list(own), at), basis)
            for video, own in groupby(steps, lambda s: s[0])
        ]

    def mark_for_missed(self, at: int, box: Sequence[float], species: str) -> Mark:
        """A mark that adds a fish to one frame."""
        frame = self.analysis.frames[at]
        track = ADDED_TRACKS + secrets.randbelow(2**50)
        return self._mark(int(frame["video"]), species, track, [[int(frame["frame"]), *map(float, box)]], [], "frame")

    def _mark(
        self, video: int, species: str, track: int, boxes: list[list[float]], hidden_after: list[int], basis: Basis
    ) -> Mark:
        source = self.record.videos[video]
        return Mark(
            source.digest, source.path, species, boxes, str(self.record.analysis), int(track), hidden_after, basis
        )


def _anchors(steps: Sequence[tuple], looked_at: int | None) -> tuple[list[list[float]], list[int]]:
    """Enough of a track's boxes to draw the rest between them, and the frames after which it is hidden a while."""
    anchors, hidden_after = [], []
    left = top = width = height = slack = -1.0
    for place, (_, at, frame, (x, y, w, h)) in enumerate(steps, 1):
        is_last = place == len(steps)
        vanishes = not is_last and steps[place][1] != at + 1
        moved = max(abs(x - left), abs(y - top), abs(w - width), abs(h - height))
        if is_last or vanishes or at == looked_at or moved > slack:
            anchors.append([frame, x, y, w, h])
            left, top, width, height, slack = x, y, w, h, -1 if vanishes else _ANCHOR_STEP * min(w, h)
        if vanishes:
            hidden_after.append(frame)
    return anchors, hidden_after
