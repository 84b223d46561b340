"""Keeping the best few crops of each piece of track, and embedding them when it ends."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array, Detections, Picture, areas, crop, resize, shared_area, size_within
from fishcount.identify import Identifier
from fishcount.pictures import encode_jpeg
from fishcount.pipeline.analysis import TRACK
from fishcount.pipeline.method import CropSettings

_PORTRAIT_PIXELS = 112 * 84


class _Shot(NamedTuple):
    quality: float
    frame_row: int
    size: float
    picture: Picture


class CropCollector:
    def __init__(self, identifier: Identifier, settings: CropSettings) -> None:
        self._identifier, self._settings = identifier, settings
        self._shots: dict[int, list[_Shot]] = defaultdict(list)
        self._stretch: dict[int, int] = defaultdict(lambda: settings.shortest_stretch)
        self._closed: dict[int, tuple[tuple, Array, bytes]] = {}
        self._width = identifier.embed([np.zeros((8, 8, 3), np.uint8)]).shape[1]

    def offer(self, picture: Picture, frame_row: int, pieces: Array, found: Detections) -> None:
        """Keep each box's crop if it is the best of its stretch: sure, large and not overlapped."""
        boxes, area = found[:, :4], areas(found) + 1
        crowding = np.clip(shared_area(boxes[:, None], boxes[None]) @ found[:, 4] / area - found[:, 4], 0, 1)
        size_worth = np.minimum(area, self._settings.ample_area) ** 0.25
        quality = found[:, 4] * size_worth * (1 - self._settings.overlap_penalty * crowding)
        for row in np.flatnonzero(found[:, 4] >= self._settings.lowest_score).tolist():
            piece = int(pieces[row])
            shots, stretch = self._shots[piece], self._stretch[piece]
            if shots and shots[-1].frame_row // stretch == frame_row // stretch:
                if quality[row] <= shots[-1].quality:
                    continue
                shots.pop()
            cut = crop(picture, boxes[row], self._identifier.crop_margin)
            shots.append(_Shot(float(quality[row]), frame_row, float(area[row] ** 0.5), cut))
            if len(shots) > self._settings.stretches:
                self._lengthen_stretches(piece)

    def _lengthen_stretches(self, piece: int) -> None:
        stretch = self._stretch[piece] = 2 * self._stretch[piece]
        stretches = groupby(self._shots[piece], lambda shot: shot.frame_row // stretch)
        self._shots[piece] = [max(shots, key=lambda shot: shot.quality) for _, shots in stretches]

    def close(self, pieces: Iterable[int]) -> None:
        for piece in pieces:
            if shots := self._shots.pop(piece, None):
                del self._stretch[piece]
                shots = sorted(shots, key=lambda shot: -shot.quality)[: self._settings.crops]
                best = shots[0]
                embeddings = self._identifier.embed([shot.picture for shot in shots])
                embedding = np.average(embeddings, axis=0, weights=[shot.quality + 1e-6 for shot in shots])
                height, width = best.picture.shape[:2]
                small = resize(best.picture, *size_within(width, height, _PORTRAIT_PIXELS))
                row = (best.frame_row, best.quality, best.size, len(shots), (0, 0))
                self._closed[piece] = row, embedding, encode_jpeg(small)

    def finish(self, also: Array) -> tuple[Array, Array, Array, list[bytes]]:
        """The pieces that have a crop and those in `also`, with their TRACK rows, embeddings and JPEG portraits."""
        self.close(list(self._shots))
        pieces = np.union1d(list(self._closed), also).astype(int)
        blank = (0, 0, 0, 0, (0, 0)), np.zeros(self._width), b""
        closed = [self._closed.get(piece, blank) for piece in pieces.tolist()]
        tracks = np.array([row for row, _, _ in closed], TRACK)
        tracks["portrait"][:, 1] = np.arange(len(tracks))
        embeddings = np.array([embedding for _, embedding, _ in closed], np.float16).reshape(-1, self._width)
        return pieces, tracks, embeddings, [portrait for _, _, portrait in closed]
