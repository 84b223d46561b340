"""What each cell of the detector's output should say about a patch."""

from typing import NamedTuple

import numpy as np

from fishcount.detect.motion import STRIDE
from fishcount.geometry import Array, areas
from fishcount.training.patches import Patch

_CORE = 0.2
"""Cells within this share of a box's size from its centre must fire."""
_MOVING = 40


class Targets(NamedTuple):
    sides: Array
    """Pixels from the cell's centre to the left, top, right and bottom of its fish."""
    box_weight: Array
    fish_weight: Array
    water_weight: Array
    maybe_fish: Array
    """Cells that move in footage whose labellers skipped fish."""


def targets_of(patch: Patch) -> Targets:
    rows, columns = (side // STRIDE for side in patch.planes.shape[:2])
    xs, ys = (np.arange(columns)[None] + 0.5) * STRIDE, (np.arange(rows)[:, None] + 0.5) * STRIDE
    sides = np.ones((4, rows, columns), np.float32)
    box_weight, fish_weight = np.zeros((2, rows, columns), np.float32)
    water_weight = np.ones((rows, columns), np.float32)
    for x, y, w, h in patch.unsure:
        water_weight[(np.abs(xs - x - w / 2) < w / 2 + 4) & (np.abs(ys - y - h / 2) < h / 2 + 4)] = 0
    claim = np.full((rows, columns), 2.0)
    for x, y, w, h in patch.boxes[np.argsort(-areas(patch.boxes))]:
        distance = np.hypot((xs - x - w / 2) / max(_CORE * w, 5.7), (ys - y - h / 2) / max(_CORE * h, 5.7))
        near = (distance < 1.7) & (distance < claim)
        core = near & (distance <= 1)
        # A large fish has many cells, and must not outweigh many small fish.
        weight = np.exp(-0.5 * distance**2) * 2 / np.sqrt(max(core.sum(), 1))
        claim[near], water_weight[near] = distance[near], 0.1
        box_weight[near], fish_weight[near] = (weight * np.where(core, 1, 0.5))[near], (weight * core)[near]
        for side, value in zip(sides, (xs - x, ys - y, x + w - xs, y + h - ys), strict=True):
            np.copyto(side, value, where=near)
    water_weight[fish_weight > 0] = 0
    change = np.abs(patch.planes[2::4, 2::4, 4].astype(np.int16) - 128).reshape(rows, 2, columns, 2).max(axis=(1, 3))
    return Targets(sides, box_weight, fish_weight, water_weight, (change > _MOVING) & patch.only_clear_fish)
