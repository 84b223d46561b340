"""From the network's cells to boxes: each cell votes for a box, and the cells that see one fish agree on one."""

from typing import NamedTuple

import cv2
import numpy as np

from fishcount.detect.settings import NetworkSettings
from fishcount.geometry import Array, Detections, areas, iou, shared_area


class LevelAnswer(NamedTuple):
    """What one level of the network says of a picture, as maps of its cells."""

    scores: Array
    sides: Array
    clarity: Array | None = None
    """None from a network that never learned it."""


def cell_votes(level: LevelAnswer, width: int, lowest_score: float, settings: NetworkSettings) -> Detections:
    """The boxes of one level, in a picture that is `width` pixels wide."""
    scores, stride = level.scores, width // level.scores.shape[1]
    rows, columns = np.nonzero(scores > settings.voting_share * lowest_score)
    if len(rows) > settings.most_cells:
        best = np.argsort(-scores[rows, columns], kind="stable")[: settings.most_cells]
        rows, columns = rows[best], columns[best]
    left, top, right, bottom = level.sides[:, rows, columns]
    x, y = stride * (columns + 0.5) - left, stride * (rows + 0.5) - top
    clarity = [] if level.clarity is None else [level.clarity[rows, columns]]
    return np.array([x, y, left + right, top + bottom, scores[rows, columns], *clarity]).T


def merge_boxes(votes: Detections, lowest_score: float, settings: NetworkSettings) -> Detections:
    """One row for each fish, best first."""
    boxes, score = votes[:, :4], votes[:, 4]
    leaders = np.asarray(cv2.dnn.NMSBoxes(boxes.tolist(), score.tolist(), lowest_score, settings.same_fish), int)
    if not len(leaders):
        return votes[:0].astype(np.float32)
    say = (iou(boxes[leaders], boxes) > settings.voter_overlap) * score**2
    found = say @ votes / (say.sum(axis=1, keepdims=True) + 1e-9)
    found[:, 4] = score[leaders]
    area = areas(found)
    is_inside = shared_area(found[:, None], found) > settings.part_inside * area
    is_part = is_inside & (area > settings.smallest_part * area[:, None])
    return found.astype(np.float32)[~np.triu(is_part, 1).any(axis=0)]
