"""What analysis leaves behind: three small tables as structured arrays, and an embedding for each track."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fishcount.arrays import ranges
from fishcount.geometry import Array, Detections, Embeddings, Rows
from fishcount.storage import load_arrays, save_arrays

FRAME = np.dtype([("video", "i4"), ("frame", "i4"), ("time_s", "f8"), ("span_s", "f4")])
"""An analysed frame: its video's place in the deployment, and the seconds of footage that it stands for."""
BOX = np.dtype([("frame_row", "i4"), ("track", "i4"), ("box", "f4", 4), ("score", "f4"), ("clarity", "f4")])
"""`frame_row` is a row of the frames, and `clarity` NaN if unknown. Boxes are sorted by track, then by time."""
TRACK = np.dtype([("best_frame_row", "i4"), ("quality", "f4"), ("size", "f4"), ("crops", "i4"), ("portrait", "i4", 2)])
"""Of the track's best crop: its frame, worth and side in pixels, and the chunk and row that hold its picture."""
GIVEN = np.dtype([("frame", "i8"), ("track", "i8"), ("box", "f4", 4), ("score", "f4")])
"""Boxes to name instead of finding any; `track` is negative where the labels have none."""


@dataclass(frozen=True)
class Analysis:
    frames: Array
    boxes: Array
    tracks: Array
    embeddings: Embeddings
    """The mean over each track's crops; zero where it has none."""

    def save(self, path: Path, **more: object) -> None:
        save_arrays(path, frames=self.frames, boxes=self.boxes, tracks=self.tracks, embeddings=self.embeddings, **more)

    @classmethod
    def load(cls, path: Path) -> Analysis:
        saved = load_arrays(path, "frames", "boxes", "tracks", "embeddings")
        # Columns go by their place, as survey format 1 had other names for them, and no clarity.
        if (boxes := saved["boxes"]).dtype != BOX:
            frame_row, track, box, score = (boxes[name] for name in boxes.dtype.names)
            boxes = box_rows(frame_row, track, np.column_stack([box, score]))
        return cls(saved["frames"], boxes, saved["tracks"].view(TRACK), saved["embeddings"])

    @cached_property
    def track_starts(self) -> Rows:
        """The row of each track's first box, and then the number of boxes."""
        return np.searchsorted(self.boxes["track"], np.arange(len(self.tracks) + 1, dtype=np.int32))

    @cached_property
    def frame_index(self) -> FrameIndex:
        return FrameIndex(self.boxes["frame_row"])

    @property
    def frame_times(self) -> Array:
        return self.frames["time_s"]

    def frame_row_from(self, time_s: float) -> int:
        """The first at or after this time. NumPy's own search would copy the column each time."""
        return bisect_left(self.frame_times, time_s)

    def frame_rows_of(self, video: int) -> slice:
        """Where a video's analysed frames are."""
        return slice(bisect_left(self.frames["video"], video), bisect_right(self.frames["video"], video))


class FrameIndex:
    """Finds the boxes of given frames in a table that is sorted by track."""

    def __init__(self, frame_rows: Rows) -> None:
        self._order = np.argsort(frame_rows, kind="stable").astype(np.int32)
        self._sorted = frame_rows[self._order]

    def boxes_in(self, frame_rows: Rows) -> tuple[Rows, Rows]:
        """For each box in these frames: its frame's place among them, and its row."""
        wanted = np.asarray(frame_rows, self._sorted.dtype)
        starts, stops = self._sorted.searchsorted(wanted), self._sorted.searchsorted(wanted, "right")
        return np.repeat(np.arange(len(wanted)), stops - starts), self._order[ranges(starts, stops)]


def box_rows(frame_row: Array | int, track: Array | int, found: Detections, scale: Array | float = 1) -> Array:
    """Detections as BOX. `scale` multiplies their x, y, w and h."""
    rows = np.zeros(len(found), BOX)
    rows["frame_row"], rows["track"], rows["box"], rows["score"] = frame_row, track, found[:, :4] * scale, found[:, 4]
    rows["clarity"] = found[:, 5] if found.shape[1] > 5 else np.nan
    return rows


def by_track(boxes: Array) -> Array:
    return boxes[np.lexsort((boxes["frame_row"], boxes["track"]))]
