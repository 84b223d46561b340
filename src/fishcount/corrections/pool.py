"""The boxes that marks are laid over: the model's, and those that marks bring, each with the mark that owns it."""

import numpy as np

from fishcount.geometry import Array, Rows
from fishcount.pipeline.analysis import BOX, Analysis, FrameIndex

NOBODY = -1


class BoxPool:
    """The model's boxes keep their rows. Marks are numbered in the order in which they were made."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._count = len(analysis.boxes)
        # Most marks only name boxes, so the analysis's own are shared until one is moved or brought.
        self._room = analysis.boxes
        self.owners = np.full(self._count, NOBODY, np.int32)
        self.fits = np.zeros(self._count, np.float32)
        """Each box's overlap with its owner's path; 0 for one that was only reached along its track."""
        self._taken: dict[int, Rows] = {}
        self.has_moved = False

    @property
    def boxes(self) -> Array:
        return self._room[: self._count]

    def is_brought(self, row: int) -> bool:
        return row >= len(self.analysis.boxes)

    def in_frames(self, frame_rows: Rows) -> tuple[Rows, Rows]:
        """For each box in these frames: its frame's place among them, and its row."""
        first = len(self.analysis.boxes)
        places, rows = self.analysis.frame_index.boxes_in(frame_rows)
        if self._count == first:
            return places, rows
        brought = self.boxes["frame_row"][first:]
        near = np.flatnonzero((brought >= frame_rows.min(initial=2**31 - 1)) & (brought <= frame_rows.max(initial=0)))
        more_places, more_rows = FrameIndex(brought[near]).boxes_in(frame_rows)
        return np.r_[places, more_places], np.r_[rows, first + near[more_rows]]

    def track_rows(self, row: int) -> Rows:
        """The rows of the model's track that this box is on."""
        track = self.boxes["track"][row]
        return np.arange(*self.analysis.track_starts[track : track + 2])

    def owned_by(self, owner: int) -> Rows:
        """In order of time."""
        rows = self._taken.get(owner, np.zeros(0, int))
        rows = rows[self.owners[rows] == owner]
        return rows[np.argsort(self.boxes["frame_row"][rows], kind="stable")]

    def give(self, owner: int, rows: Rows, fit: Array | float) -> None:
        self.owners[rows], self.fits[rows] = owner, fit
        self._taken[owner] = np.concatenate([self._taken.get(owner, rows[:0]), rows])

    def move(self, rows: Rows, boxes: Array) -> None:
        """The model's rating of their clarity goes, as a person has drawn them."""
        if self._room is self.analysis.boxes:
            self._room = self._room.copy()
        self.boxes["box"][rows], self.boxes["clarity"][rows], self.has_moved = boxes, np.nan, True

    def bring(self, owner: int, frame_rows: Rows, boxes: Array) -> None:
        """Add boxes that the model lacks, on a track of their own."""
        rows = self._count + np.arange(len(boxes))
        self._count += len(boxes)
        if self._count > len(self._room):
            more = len(boxes) + self._count // 4
            self._room = np.concatenate([self._room, np.zeros(more, BOX)])
            self.owners, self.fits = (
                np.pad(self.owners, (0, more), constant_values=NOBODY),
                np.pad(self.fits, (0, more)),
            )
        self.boxes["frame_row"][rows], self.boxes["box"][rows], self.boxes["score"][rows] = frame_rows, boxes, 1
        self.boxes["track"][rows], self.boxes["clarity"][rows] = len(self.analysis.tracks) + owner, np.nan
        self.give(owner, rows, 1)
