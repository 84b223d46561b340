"""The network detector."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fishcount.detect.motion import STRIDE, Light, Moment, motion_planes
from fishcount.errors import FishcountError
from fishcount.geometry import Array, Picture, areas, clip, iou, resize, shared_area, size_within
from fishcount.runtime import session_of
from fishcount.video.decode import Frame
from fishcount.video.scene import median_picture

_NEIGHBOUR_S = 0.15
"""A frame is compared with those at least this long before and after it."""
_LOWEST_SCORE, _LOWEST_VOTE = 0.22, 0.18
_MOST_CELLS = 3000
_SAME_FISH, _VOTERS, _INSIDE = 0.45, 0.55, 0.85
_COARSEST_STRIDE = 32

Sized = tuple[Frame, Picture]


@dataclass(frozen=True)
class Network:
    weights: Path
    pixels: int = 704 * 384
    """Larger frames are shrunk to this area. More finds smaller fish, and takes longer in proportion."""

    def __post_init__(self) -> None:
        if not 64 * 64 <= self.pixels <= 3840 * 2160:
            raise FishcountError(f"the network detector's pixels must be from 4096 to 8294400, not {self.pixels}")

    def detect(self, frames: Iterable[Frame], scene: Sequence[Picture]) -> Iterator[tuple[Frame, Array]]:
        session = session_of(self.weights)
        full = np.array(scene[0].shape[1::-1])
        steps = np.ceil(np.divide(size_within(*full, self.pixels), _COARSEST_STRIDE) - 0.25)
        width, height = (np.maximum(steps, 2) * _COARSEST_STRIDE).astype(int).tolist()
        background = median_picture([resize(picture, width, height) for picture in scene])
        for before, now, after in _neighbours((frame, resize(frame.picture, width, height)) for frame in frames):
            moment = Moment(now[1], background, before[1], after[1])
            planes = motion_planes(moment, Light.of(moment.thumbnails()))
            scores, sides = session.run(None, {"planes": planes[None]})
            found = boxes_from_cells(scores[0], sides[0])
            found[:, :4] = clip(found[:, :4], width, height) * np.tile(full / (width, height), 2)
            yield now[0], found[found[:, 2:4].min(axis=1) >= 2]


def _neighbours(frames: Iterator[Sized]) -> Iterator[tuple[Sized, Sized, Sized]]:
    """Each frame between its two neighbours. At either end, the one neighbour stands in for both."""
    past: deque[Sized] = deque()
    ahead: deque[Sized] = deque()

    def advance() -> tuple[Sized, Sized, Sized]:
        now = ahead.popleft()
        while len(past) > 1 and now[0].time_s - past[1][0].time_s >= _NEIGHBOUR_S:
            past.popleft()
        after = next((other for other in ahead if other[0].time_s - now[0].time_s >= _NEIGHBOUR_S), None)
        after = after or (ahead[-1] if ahead else past[0] if past else now)
        before = past[0] if past else after
        past.append(now)
        return before, now, after

    for frame in frames:
        ahead.append(frame)
        while frame[0].time_s - ahead[0][0].time_s >= _NEIGHBOUR_S:
            yield advance()
    while ahead:
        yield advance()


def boxes_from_cells(scores: Array, sides: Array) -> Array:
    """Rows of x, y, w, h, score, best first. The cells that see one fish vote on its box."""
    rows, columns = np.nonzero(scores > _LOWEST_VOTE)
    if len(rows) > _MOST_CELLS:
        best = np.argsort(-scores[rows, columns], kind="stable")[:_MOST_CELLS]
        rows, columns = rows[best], columns[best]
    score, (left, top, right, bottom) = scores[rows, columns], sides[:, rows, columns]
    boxes = np.array([STRIDE * (columns + 0.5) - left, STRIDE * (rows + 0.5) - top, left + right, top + bottom]).T
    leaders = cv2.dnn.NMSBoxes(boxes.tolist(), score.tolist(), _LOWEST_SCORE, _SAME_FISH)
    if not len(leaders):
        return np.zeros((0, 5), np.float32)
    votes = (iou(boxes[leaders], boxes) > _VOTERS) * score**2
    found = votes @ boxes / (votes.sum(axis=1, keepdims=True) + 1e-9)
    # A weaker box within a fish's own is its head or tail, unless it is far smaller.
    area = areas(found)
    is_part = (shared_area(found[:, None], found) > _INSIDE * area) & (area > 0.1 * area[:, None])
    return np.column_stack([found, score[leaders]]).astype(np.float32)[~np.triu(is_part, 1).any(axis=0)]
