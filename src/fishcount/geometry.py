"""Boxes and pictures. A box is a row of x, y, w, h, with x and y at its top-left corner."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Picture = NDArray[Any]
"""Height x width x RGB, 8 bits."""
Boxes = NDArray[Any]
"""Rows of x, y, w, h, and perhaps further columns."""
Detections = NDArray[Any]
"""Rows of x, y, w, h and a score from 0 to 1, and then clarity if the detector rates it."""
Embeddings = NDArray[Any]
"""A row of numbers for each crop or track. Fish that look alike have rows that point the same way."""
Mask = NDArray[np.bool_]
Rows = NDArray[np.integer]
"""Row numbers in some table."""


def centres(boxes: Array) -> Array:
    return boxes[..., :2] + boxes[..., 2:4] / 2


def areas(boxes: Array) -> Array:
    return boxes[..., 2] * boxes[..., 3]


def lengths(boxes: Array) -> Array:
    """The longer side, as a yardstick for distances; that of a speck is rounded up."""
    return np.maximum(np.maximum(boxes[..., 2], boxes[..., 3]), 12)


def size_change(first: Boxes, second: Boxes) -> Array:
    """The logarithm of how many times larger, along a side, the larger box is."""
    return np.abs(np.log((areas(first) + 16) / (areas(second) + 16))) / 2


def shared_area(first: Boxes, second: Boxes) -> Array:
    """The area that boxes have in common; the two arrays broadcast against each other."""

    def shared_side(axis: int) -> Array:
        one, other = first[..., axis], second[..., axis]
        far = np.minimum(one + first[..., axis + 2], other + second[..., axis + 2])
        return np.maximum(far - np.maximum(one, other), 0)

    return shared_side(0) * shared_side(1)


def overlap(first: Boxes, second: Boxes) -> Array:
    """Intersection over union (the Jaccard index); the two arrays broadcast against each other."""
    shared = shared_area(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-9)


def widened(boxes: Boxes, margin: Array | float) -> Boxes:
    """With this many pixels added on every side."""
    return boxes[..., :4] + np.multiply.outer(margin, (-1, -1, 2, 2))


def iou(first: Boxes, second: Boxes) -> Array:
    """The overlap of every pair, shaped (len(first), len(second))."""
    return overlap(first[:, None], second[None])


def clip(boxes: Array, width: float, height: float) -> Boxes:
    """Boxes cut back to the picture."""
    limits = np.array([width, height], boxes.dtype)
    near, far = (np.minimum(np.maximum(corner, 0), limits) for corner in (boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]))
    return np.concatenate([near, far - near], axis=1)


def size_within(width: int, height: int, max_pixels: int) -> tuple[int, int]:
    """The largest width and height of the same shape with about `max_pixels` at most; never enlarged."""
    scale = min(1.0, (max_pixels / (width * height)) ** 0.5)
    return max(1, round(width * scale)), max(1, round(height * scale))


def resize(picture: Picture, width: int, height: int) -> Picture:
    """Resize without aliasing."""
    if picture.shape[:2] == (height, width):
        return picture
    # Area averaging is slow at odd ratios, and up to a factor of two interpolation reads every pixel anyway.
    halved = picture.shape[1] > 2 * width or picture.shape[0] > 2 * height
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA if halved else cv2.INTER_LINEAR)


def crop(picture: Picture, box: Array | Sequence[float], margin: float = 0.0) -> Picture:
    """A copy of the box, widened on each side by a share of its size and cut back to the picture."""
    x, y, w, h = map(float, box[:4])
    height, width = picture.shape[:2]
    left, top = min(max(round(x - margin * w), 0), width - 1), min(max(round(y - margin * h), 0), height - 1)
    right, bottom = round(x + w + margin * w), round(y + h + margin * h)
    return picture[top : max(bottom, top + 1), left : max(right, left + 1)].copy()
