"""A chunk's results, as they gather frame by frame, and the file that they are saved in."""

from pathlib import Path
from typing import Any

import numpy as np

from fishcount.geometry import Array, Detections, Picture, Rows
from fishcount.identify import load_identifier
from fishcount.pipeline.analysis import BOX, Analysis, box_rows, by_track
from fishcount.pipeline.crops import CropCollector
from fishcount.pipeline.lapse import PLACE
from fishcount.pipeline.method import Method
from fishcount.video.thumbnails import THUMBNAIL, grey_thumbnail, is_dark


class ChunkResults:
    def __init__(self, method: Method) -> None:
        self.crops = CropCollector(load_identifier(method.model.method, method.model.path), method.stages.crops)
        self._settings = method.stages.settle.thumbnails
        self._boxes, self._faint = [np.zeros(0, BOX)], [np.zeros(0, BOX)]
        self._thumbnails: list[tuple[int, bool, bool, Array]] = []

    def add(self, frame_row: int, picture: Picture, found: Detections, pieces: Rows, scale: Array) -> None:
        """`pieces` of track are those of the boxes found. `scale` takes x, y, w and h to the footage's own pixels."""
        if len(found):
            self._boxes.append(box_rows(frame_row, pieces, found, scale))
            if picture.size:
                self.crops.offer(picture, frame_row, pieces, found)

    def add_faint(self, frame_row: int, found: Detections, scale: Array) -> None:
        """Boxes that do not count, and are kept only to score the detector."""
        self._faint.append(box_rows(frame_row, -1, found, scale))

    def add_thumbnail(self, frame_row: int, picture: Picture) -> None:
        thumbnail = grey_thumbnail(picture)
        self._thumbnails.append((frame_row, is_dark(thumbnail, self._settings), False, thumbnail))

    def boxes(self) -> Array:
        return np.concatenate(self._boxes)

    def thumbnails(self) -> Array:
        return np.array(self._thumbnails, THUMBNAIL)

    def save(self, path: Path, frames: Array, boxes: Array, *, keep_all: bool = False, **more: Any) -> None:
        """Without `keep_all`, pieces of track too faint for a crop do not count. `more` overrides these defaults:

        `lost` is a FRAME row for each frame that could not be analysed, and `holes` the start and end of missing time.
        `is_apart` says that each box is a track of its own, and `has_tracks` that the pieces are labelled tracks.
        """
        pieces, tracks, embeddings, portraits = self.crops.finish(boxes["track"] if keep_all else np.zeros(0, int))
        is_kept = np.isin(boxes["track"], pieces)
        boxes, faint = boxes[is_kept], np.concatenate([*self._faint, boxes[~is_kept]])
        boxes["track"], faint["track"] = np.searchsorted(pieces, boxes["track"]), -1
        usual = {"thumbnails": self.thumbnails(), "lost": frames[:0], "holes": np.zeros((0, 2))}
        Analysis(frames, by_track(boxes), tracks, embeddings).save(
            path,
            **usual | {"is_apart": False, "has_tracks": False, "continuity": np.zeros(0, PLACE)} | more,
            pieces=pieces,
            faint=faint,
            portraits=np.frombuffer(b"".join(portraits), np.uint8),
            portrait_starts=np.cumsum([0, *map(len, portraits)]),
        )
