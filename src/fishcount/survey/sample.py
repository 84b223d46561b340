"""A deployment as it is counted: its analysis, named by the model, corrected by a person and cut to its design."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fishcount.counts import snapshots
from fishcount.geometry import Array, centres
from fishcount.identify.head import Head
from fishcount.pipeline.analysis import Analysis
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.survey.corrections import ADDED_TRACKS, Mark
from fishcount.survey.naming import name_tracks
from fishcount.survey.records import Record
from fishcount.survey.transfer import Placed, apply_marks

_ANCHOR_S = 0.5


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
        analysis, decided = apply_marks(self.analysis, str(self.record.analysis), marks)
        more = len(analysis.tracks) - len(self.species)
        species, likely = (np.append(names, [UNIDENTIFIED] * more) for names in (self.species, self.likely_species))
        species, likely, score = (
            species.astype(object),
            likely.astype(object),
            np.append(self.species_score, [0] * more),
        )
        for track, mark in decided.items():
            species[track] = mark.species
            if mark.species != NOT_FISH:
                likely[track], score[track] = mark.species, float(mark.species != UNIDENTIFIED)
        return Sample(self.record, analysis, species, likely, score, decided)

    @cached_property
    def checked(self) -> Array:
        return np.isin(np.arange(len(self.species)), list(self.marks))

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
    def counted(self) -> Array:
        """For each box: it is a fish, in the window, and its centre is in no ignored area."""
        boxes = self.analysis.boxes
        counted = self.in_window[boxes["at"]] & (self.species != NOT_FISH)[boxes["track"]]
        for area in map(self.in_pixels, self.record.design.ignore):
            offset = centres(boxes["box"]) - area[:2]
            counted &= ~((offset >= 0) & (offset <= area[2:])).all(axis=1)
        return counted

    @property
    def size(self) -> tuple[int, int]:
        return next((video.width, video.height) for video in self.record.videos if video.width)

    def in_pixels(self, shape: Sequence[float]) -> Array:
        return np.multiply(shape, self.size * 2 if max(shape) <= 1 else 1)

    def marks_for(self, track: int, species: str, at: int | None = None) -> list[Mark]:
        """Marks that give a track a name, one for each video that it is in. `at` is the frame that was looked at."""
        earlier = self.marks.get(track)
        rows = self.analysis.boxes[self.analysis.rows_of(track)]
        frames = self.analysis.frames[rows["at"]]
        is_anchor = np.diff(frames["time_s"] // _ANCHOR_S, prepend=-1) != 0
        is_anchor |= (rows["at"] == at) | (np.diff(frames["video"], append=-1) != 0)
        if earlier and (self.analysis.tracks["portrait"][track, 0] < 0 or not self.analysis.embeddings[track].any()):
            # Only its mark makes this track, so the new mark must take that one's place.
            return [replace(earlier, species=species)]
        anchors = np.column_stack([frames["frame"], rows["box"].astype(float).round(1)])
        return [
            self._mark(video, species, anchors[is_anchor & (frames["video"] == video)].tolist(), track)
            for video in np.unique(frames["video"]).tolist()
        ]

    def mark_for_missed(self, at: int, box: Sequence[float], species: str) -> Mark:
        """A mark that adds a fish to one frame."""
        frame = self.analysis.frames[at]
        track = ADDED_TRACKS + secrets.randbelow(2**50)
        return self._mark(int(frame["video"]), species, [[int(frame["frame"]), *map(float, box)]], track)

    def _mark(self, video: int, species: str, boxes: list[list[float]], track: int) -> Mark:
        source = self.record.videos[video]
        return Mark(source.digest, source.path, species, boxes, str(self.record.analysis), int(track))
