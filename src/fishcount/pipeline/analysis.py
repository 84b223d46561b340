"""What analysis leaves behind: three small tables as structured arrays, and an embedding for each track."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fishcount.geometry import Array
from fishcount.storage import load_arrays, save_arrays

FRAME = np.dtype([("video", "i4"), ("frame", "i4"), ("time_s", "f8"), ("span_s", "f4")])
"""An analysed frame: its video's place in the deployment, and the seconds of footage that it stands for."""
BOX = np.dtype([("at", "i4"), ("track", "i4"), ("box", "f4", 4), ("score", "f4")])
"""`at` is a row of the frames. Boxes are sorted by track, then by time."""
TRACK = np.dtype([("best_at", "i4"), ("quality", "f4"), ("size", "f4"), ("crops", "i4"), ("portrait", "i4", 2)])
"""Of the track's best crop: its frame, worth and side in pixels, and the chunk and row that hold its picture."""
GIVEN = np.dtype([("frame", "i8"), ("track", "i8"), ("box", "f4", 4), ("score", "f4")])
"""Boxes to name instead of finding any; `track` is negative where the labels have none."""


@dataclass(frozen=True)
class Analysis:
    frames: Array
    boxes: Array
    tracks: Array
    embeddings: Array
    """The mean over each track's crops; zero where it has none."""

    def save(self, path: Path, **more: object) -> None:
        save_arrays(path, **vars(self), **more)

    @classmethod
    def load(cls, path: Path) -> "Analysis":
        return cls(**load_arrays(path, "frames", "boxes", "tracks", "embeddings"))

    def rows_of(self, track: int) -> slice:
        """Where a track's boxes are."""
        return slice(*np.searchsorted(self.boxes["track"], [track, track + 1]).tolist())


def box_rows(at: Array | int, track: Array | int, found: Array) -> Array:
    """Rows of x, y, w, h, score as BOX."""
    rows = np.zeros(len(found), BOX)
    rows["at"], rows["track"], rows["box"], rows["score"] = at, track, found[:, :4], found[:, 4]
    return rows


def by_track(boxes: Array) -> Array:
    return boxes[np.lexsort((boxes["at"], boxes["track"]))]
