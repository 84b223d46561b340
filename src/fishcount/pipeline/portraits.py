"""Keeping the best few crops of each piece of track, and embedding them when it ends."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array, Picture, areas, crop, resize, shared_area, size_within
from fishcount.identify import Identifier
from fishcount.pictures import encode_jpeg
from fishcount.pipeline.analysis import TRACK

_CROPS = 5
_APART = 3
"""Analysed frames between two crops of a fish, so that they show different poses."""
_PORTRAIT_PIXELS = 112 * 84


class _Shot(NamedTuple):
    quality: float
    at: int
    size: float
    picture: Picture


class Album:
    def __init__(self, identifier: Identifier) -> None:
        self._identifier = identifier
        self._shots: dict[int, list[_Shot]] = defaultdict(list)
        self._closed: dict[int, tuple[tuple, Array, bytes]] = {}
        self._width = identifier.embed([np.zeros((8, 8, 3), np.uint8)]).shape[1]

    def offer(self, picture: Picture, at: int, pieces: Array, found: Array, lowest_score: float) -> None:
        """Keep each box's crop if it is among its piece's best: sure, large and not overlapped."""
        boxes, area = found[:, :4], areas(found) + 1
        crowding = np.clip(shared_area(boxes[:, None], boxes[None]) @ found[:, 4] / area - found[:, 4], 0, 1)
        quality = found[:, 4] * np.minimum(area, 80 * 80) ** 0.25 * (1 - 0.6 * crowding)
        for row in np.flatnonzero(found[:, 4] >= lowest_score).tolist():
            shots = self._shots[int(pieces[row])]
            rival = None
            if shots and at - shots[-1].at < _APART:
                rival = len(shots) - 1
            elif len(shots) == _CROPS:
                rival = min(range(_CROPS), key=lambda number: shots[number].quality)
            if rival is None or quality[row] > shots[rival].quality:
                if rival is not None:
                    del shots[rival]
                cut = crop(picture, boxes[row], self._identifier.crop_margin)
                shots.append(_Shot(float(quality[row]), at, float(area[row] ** 0.5), cut))

    def close(self, pieces: Iterable[int]) -> None:
        for piece in pieces:
            if shots := self._shots.pop(piece, None):
                best = max(shots, key=lambda shot: shot.quality)
                embeddings = self._identifier.embed([shot.picture for shot in shots])
                embedding = np.average(embeddings, axis=0, weights=[shot.quality + 1e-6 for shot in shots])
                small = resize(best.picture, *size_within(*best.picture.shape[1::-1], _PORTRAIT_PIXELS))
                row = (best.at, best.quality, best.size, len(shots), (0, 0))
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
