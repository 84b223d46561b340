"""Applying marks: an analysis and the marks in, the corrected tracks and the marks that found no place out.

Marks are laid one after another, oldest first, each over the boxes as the earlier ones left them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fishcount.corrections.confirmations import Confirmation, confirmations_of
from fishcount.corrections.marks import Mark, PlacedMark, Unplaced
from fishcount.corrections.match import Matcher
from fishcount.corrections.paths import Path
from fishcount.corrections.pool import NOBODY, BoxPool
from fishcount.corrections.regroup import regroup
from fishcount.geometry import Array, Mask, Rows
from fishcount.pipeline.analysis import Analysis
from fishcount.pipeline.naming import Names
from fishcount.pipeline.records import Record
from fishcount.species import NOT_FISH, UNIDENTIFIED

_MOST_DOUBT = 1 / 3
"""The share of a named fish's frames that may hold a doubtful box in place of its own."""
_UNCLEAR = "it is unclear which of the boxes now there is this fish"
_STILL_COUNTED = "a box near it is counted, and may be the same thing"


@dataclass(frozen=True)
class CorrectedTracks:
    """The model's tracks keep their numbers. Any that marks add or split off come after them."""

    record: Record
    analysis: Analysis
    species: Array
    """For each track, as are the next three: a name, UNIDENTIFIED, or NOT_FISH if the model or a person rejected it."""
    likely_species: Array
    species_score: Array
    sources: Rows
    """The model's track whose portrait and embedding it has, or -1."""
    marks: dict[int, Mark]
    """What a person said of each track that one checked."""
    brought: frozenset[int]
    """The tracks that have none of the model's boxes."""
    unplaced: list[Unplaced]
    confirmations: list[Confirmation]
    """Oldest first."""

    @cached_property
    def checked(self) -> Mask:
        checked = np.zeros(len(self.species), bool)
        checked[list(self.marks)] = True
        return checked

    def boxes_of(self, track: int) -> Array:
        return self.analysis.boxes[self.starts[track] : self.starts[track + 1]]

    def rows_in(self, frame_row: int) -> Rows:
        return np.flatnonzero(self.analysis.boxes["frame_row"] == frame_row)

    @property
    def starts(self) -> Rows:
        return self.analysis.track_starts


def apply_marks(record: Record, analysis: Analysis, names: Names, marks: Iterable[PlacedMark]) -> CorrectedTracks:
    """`names` are the model's, and `marks` all of the deployment's, oldest first."""
    corrector = Corrector(record, analysis, names)
    for placed in marks:
        corrector.add(placed)
    return corrector.result()


class Corrector:
    """`apply_marks` a mark at a time, so that a review need not lay the earlier ones again."""

    def __init__(self, record: Record, analysis: Analysis, names: Names) -> None:
        self._record, self._analysis, self._names = record, analysis, names
        self.marks: list[PlacedMark] = []
        self._last_said: dict[tuple, int] = {}
        """For each path, the number of the latest mark on it."""
        self._unplaced: dict[int, str] = {}
        self._doubts: dict[int, Rows] = {}
        """For each rejection, the boxes that it might mean and did not take."""

    @cached_property
    def _pool(self) -> BoxPool:
        return BoxPool(self._analysis)

    def add(self, placed: PlacedMark) -> None:
        mark, number = placed.mark, len(self.marks)
        self.marks.append(placed)
        path_key = placed.video, mark.analysis, mark.track, *mark.boxes[0], *mark.boxes[-1]
        earlier, self._last_said[path_key] = self._last_said.get(path_key, NOBODY), number
        self._unplaced.pop(earlier, None)
        self._doubts.pop(earlier, None)

        matcher = Matcher(self._pool, self._record, self.marks)
        if mark.replaces is not None:
            self._lay_labelled(number, matcher)
        elif mark.is_exact and (rows := matcher.exactly(placed, mark.boxes)) is not None:
            self._pool.give(number, rows, 1)
        elif not mark.is_drawn and (rows := matcher.unchanged(placed)) is not None:
            self._pool.give(number, rows, 1)
            self._pool.give(number, matcher.beyond(placed, rows), 0)
        elif len(rows := self._pool.owned_by(earlier)):
            self._pool.give(number, rows, self._pool.fits[rows])
        else:
            self._lay_on_other_boxes(number, matcher)

    def _lay_labelled(self, number: int, matcher: Matcher) -> None:
        """On the analysis that she labelled, her boxes take the place of the model's."""
        placed, pool = self.marks[number], self._pool
        mark, path = placed.mark, self._path_of(placed)
        rows = matcher.exactly(placed, mark.replaces) if mark.replaces else np.zeros(0, int)
        if mark.analysis != self._record.analysis or rows is None or path is None:
            return self._lay_on_other_boxes(number, matcher)
        places = path.frame_rows.searchsorted(pool.boxes["frame_row"][rows])
        pool.give(number, rows, 1)
        pool.move(rows, path.boxes[places])
        is_missed = path.is_shown & ~np.isin(np.arange(len(path.boxes)), places)
        pool.bring(number, path.frame_rows[is_missed], path.boxes[is_missed])

    def _path_of(self, placed: PlacedMark) -> Path | None:
        return Path.of(placed.mark, self._analysis, placed.video, self._record.videos[placed.video].frame_s)

    def _lay_on_other_boxes(self, number: int, matcher: Matcher) -> None:
        placed, pool = self.marks[number], self._pool
        mark, path = placed.mark, self._path_of(placed)
        if path is None:
            if mark.vouches_for_fish:
                self._unplaced[number] = "no frame near it is analysed"
            return
        is_missed = path.is_shown
        # A fish that she drew beside these very boxes is none of them.
        if not (mark.is_drawn and mark.analysis == self._record.analysis):
            match = matcher.nearest(placed, path)
            is_missed = is_missed & ~np.isin(path.frame_rows, pool.boxes["frame_row"][match.rows])
            is_unclear = is_missed & np.isin(path.frame_rows, pool.boxes["frame_row"][match.doubtful])
            if mark.is_rejection and len(match.doubtful):
                self._doubts[number] = match.doubtful
            elif mark.vouches_for_fish and is_unclear.sum() > _MOST_DOUBT * path.is_shown.sum():
                self._unplaced[number] = _UNCLEAR
                return
            is_missed &= ~is_unclear
            if len(match.rows):
                pool.give(number, match.rows, match.fit)
                further = matcher.beyond(placed, match.rows)
                pool.give(number, further, 0)
                is_missed &= ~np.isin(path.frame_rows, pool.boxes["frame_row"][further])
        if mark.vouches_for_fish:
            # A fish that she named and the model now misses is still counted.
            pool.bring(number, path.frame_rows[is_missed], path.boxes[is_missed])

    def result(self) -> CorrectedTracks:
        if not self.marks:
            own = np.arange(len(self._analysis.tracks))
            return CorrectedTracks(self._record, self._analysis, *self._names, own, {}, frozenset(), [], [])
        analysis, sources, owners, brought = regroup(self._pool, self.marks)
        # The row after the last is that of a track which the model never saw.
        species = np.append(self._names.species, UNIDENTIFIED)[sources]
        likely = np.append(self._names.likely_species, UNIDENTIFIED)[sources]
        score = np.append(self._names.species_score, 0)[sources]
        marks = {track: self.marks[number].mark for track, number in owners.items()}
        marks = {track: mark for track, mark in marks.items() if mark.basis != "path"}
        for track, mark in marks.items():
            species[track] = mark.species
            if not mark.is_rejection:
                likely[track], score[track] = mark.species, float(mark.species != UNIDENTIFIED)
        said = marks, brought, self._left(), list(confirmations_of(self.marks, analysis))
        return CorrectedTracks(self._record, analysis, species, likely, score, sources, *said)

    def _left(self) -> list[Unplaced]:
        """A rejection stays in doubt only while a box that it might mean is counted and unchecked."""
        left, boxes = [], self._pool.boxes
        for number in sorted(self._unplaced.keys() | self._doubts.keys()):
            mark_id, video, mark = self.marks[number]
            if number in self._unplaced:
                left.append(Unplaced(mark_id, self._unplaced[number], mark, self._record.name, video))
                continue
            rows = self._doubts[number]
            doubtful = boxes[rows[self._pool.owners[rows] == NOBODY]]
            if len(doubtful := doubtful[self._names.species[doubtful["track"]] != NOT_FISH]):
                is_partly_in_force, frame_row = len(self._pool.owned_by(number)) > 0, int(doubtful["frame_row"][0])
                left.append(
                    Unplaced(mark_id, _STILL_COUNTED, mark, self._record.name, video, is_partly_in_force, frame_row)
                )
        return left
