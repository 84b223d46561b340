"""From the network's cells to boxes: each cell votes for a box, and the cells that see one fish agree on one."""

import cv2
import numpy as np

from fishcount.geometry import Array, areas, iou, shared_area

_MOST_CELLS = 3000
_SAME_FISH, _VOTERS, _INSIDE = 0.45, 0.55, 0.85


def cell_votes(scores: Array, sides: Array, stride: int, lowest_score: float) -> Array:
    """Rows of x, y, w, h, score, from one level of the network, whose cells are `stride` pixels wide."""
    rows, columns = np.nonzero(scores > lowest_score)
    if len(rows) > _MOST_CELLS:
        best = np.argsort(-scores[rows, columns], kind="stable")[:_MOST_CELLS]
        rows, columns = rows[best], columns[best]
    left, top, right, bottom = sides[:, rows, columns]
    x, y = stride * (columns + 0.5) - left, stride * (rows + 0.5) - top
    return np.array([x, y, left + right, top + bottom, scores[rows, columns]]).T


def merge_boxes(votes: Array, lowest_score: float) -> Array:
    """One row for each fish, best first."""
    boxes, score = votes[:, :4], votes[:, 4]
    leaders = np.asarray(cv2.dnn.NMSBoxes(boxes.tolist(), score.tolist(), lowest_score, _SAME_FISH), int)
    if not len(leaders):
        return np.zeros((0, 5), np.float32)
    say = (iou(boxes[leaders], boxes) > _VOTERS) * score**2
    found = say @ boxes / (say.sum(axis=1, keepdims=True) + 1e-9)
    # A weaker box within a fish's own is its head or tail, unless it is far smaller.
    area = areas(found)
    is_part = (shared_area(found[:, None], found) > _INSIDE * area) & (area > 0.1 * area[:, None])
    return np.column_stack([found, score[leaders]]).astype(np.float32)[~np.triu(is_part, 1).any(axis=0)]
