"""The detectors' training examples: mosaics of patches of labelled footage."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from fishcount.detect.motion import PLANES, Light, Moment
from fishcount.geometry import Array, areas, clip
from fishcount.species import CROWD, NOT_FISH
from fishcount.training.data.effects import add_bars, add_distractions, add_motion, photograph
from fishcount.training.data.footage import Footage
from fishcount.training.data.pasting import FishPaster
from fishcount.training.data.specimens import Specimen
from fishcount.training.data.views import View, choose_showing, choose_view, cut_moment
from fishcount.training.recipe import Source

MAP_STRIDE = 4
"""Pixels to a cell of the maps that say what is known of a patch."""
MOSAIC_WIDTH, MOSAIC_HEIGHT = 640, 384
_LAYOUTS = {(1, 1): 0.16, (2, 1): 0.1, (2, 2): 0.36, (3, 2): 0.26, (4, 3): 0.12}
"""Columns and rows of patches, and how often. Small patches show more fish for the work, and large ones large fish."""
_SMALLEST_SIDE = 3.5
_MOVING = 0.22
"""The difference from the background, as a share of the scene's contrast, at which a pixel may be on a fish."""


class Patch(NamedTuple):
    planes: Array
    boxes: Array
    is_water: Array
    """A map of where anything but the boxed fish is known not to be a fish."""
    is_rated: bool
    """Whether the boxed fish are just those that were clear enough to name."""


class Batch(NamedTuple):
    planes: Array
    boxes: Array
    """Rows of the mosaic's number and a fish's left, top, right and bottom."""
    is_water: Array
    is_rated: Array


class PatchMaker:
    def __init__(self, sources: Sequence[tuple[Source, list[Footage]]], specimens: Sequence[Specimen]) -> None:
        self._footage = [(source, footage) for source, clips in sources for footage in clips]
        weights = []
        for source, clips in sources:
            worth = np.array([_worth(footage) for footage in clips])
            weights += list(source.share * worth / worth.sum())
        self._weights = np.cumsum(weights) / np.sum(weights)
        self._paster = FishPaster(specimens)

    def batch(self, mosaics: int, rng: np.random.Generator) -> Batch:
        planes = np.empty((mosaics, MOSAIC_HEIGHT, MOSAIC_WIDTH, PLANES), np.uint8)
        is_water, is_rated = np.zeros((2, mosaics, MOSAIC_HEIGHT // MAP_STRIDE, MOSAIC_WIDTH // MAP_STRIDE), bool)
        boxes = []
        for number in range(mosaics):
            for left, top, right, bottom in _tiles(rng):
                patch = self.make(right - left, bottom - top, rng)
                planes[number, top:bottom, left:right] = patch.planes
                rows = slice(top // MAP_STRIDE, bottom // MAP_STRIDE)
                columns = slice(left // MAP_STRIDE, right // MAP_STRIDE)
                is_water[number, rows, columns], is_rated[number, rows, columns] = patch.is_water, patch.is_rated
                near = patch.boxes[:, :2] + (left, top)
                boxes.append(np.column_stack([np.full(len(near), number), near, near + patch.boxes[:, 2:]]))
        return Batch(planes, np.vstack(boxes).astype(np.float32), is_water, is_rated)

    def make(self, width: int, height: int, rng: np.random.Generator) -> Patch:
        source, footage = self._footage[np.searchsorted(self._weights, rng.random())]
        frame, subject = _choose_frame(footage, source, rng)
        view, showing = choose_view(footage, frame, subject, width, height, rng), choose_showing(footage, rng)
        moment, thumbnails = cut_moment(footage, frame, view, showing, rng)
        is_water = _known_water(footage, moment, view, Light.of(thumbnails))
        for box in view.boxes(footage.boxes[(footage.box_frames == frame) & (footage.species == NOT_FISH)]):
            _mark(is_water, clip(box[None], width, height)[0], True, margin=0)

        rows = np.flatnonzero((footage.box_frames == frame) & (footage.species != NOT_FISH))
        boxes, is_crowd = view.boxes(footage.boxes[rows]), footage.species[rows] == CROWD
        boxes, unsure = boxes[~is_crowd], boxes[is_crowd]
        if showing == "hovering" or (showing == "video" and not footage.backgrounds):
            add_motion(moment, boxes[areas(clip(boxes, width, height)) > 0], showing == "hovering", rng)

        is_rated = source.clarity and showing == "video" and 0.7 < float(view.zoom.mean()) < 1.45
        if not is_rated:
            count = int(rng.integers(6, 30)) if rng.random() < 0.04 else int(rng.random() < 0.2)
            boxes = np.vstack([boxes, self._paster.paste(moment, boxes, count, rng)])
        seen = clip(boxes, width, height)
        is_sure = (areas(seen) > 0.2 * areas(boxes)) & (seen[:, 2:].min(axis=1) > 2) & (areas(seen) > _SMALLEST_SIDE**2)
        large = seen[is_sure & (seen[:, 2:].max(axis=1) > 50)]
        if len(large) and not is_rated and rng.random() < 0.12:
            hidden = add_bars(moment, large[rng.integers(len(large))], rng)
            is_sure &= [hidden[y : y + h + 1, x : x + w + 1].sum() < 140 * w * h for x, y, w, h in seen.astype(int)]
        add_distractions(moment, rng)

        # Crowds, specks and fish that are mostly hidden are neither fish nor water.
        for box in np.vstack([clip(unsure, width, height), seen[~is_sure]]):
            _mark(is_water, box, False, margin=1)
        return Patch(photograph(moment, thumbnails, showing, rng), seen[is_sure], is_water, is_rated)


def _worth(footage: Footage) -> float:
    """Long clips and crowded stills are drawn more often, but far less than in proportion."""
    fish_a_frame = len(footage.boxes) / len(footage.labelled)
    return len(footage.labelled) ** 0.4 * (0.5 + fish_a_frame) ** 0.3


def _tiles(rng: np.random.Generator) -> list[tuple[int, int, int, int]]:
    """The left, top, right and bottom of each patch of a mosaic."""

    def edges(side: int, parts: int) -> list[int]:
        inner = (np.arange(1, parts) + rng.uniform(-0.22, 0.22, parts - 1)) * side / parts
        return [0, *(np.round(inner / MAP_STRIDE).astype(int) * MAP_STRIDE).tolist(), side]

    columns, rows = list(_LAYOUTS)[rng.choice(len(_LAYOUTS), p=list(_LAYOUTS.values()))]
    return [
        (left, top, right, bottom)
        for left, right in pairwise(edges(MOSAIC_WIDTH, columns))
        for top, bottom in pairwise(edges(MOSAIC_HEIGHT, rows))
    ]


def _choose_frame(footage: Footage, source: Source, rng: np.random.Generator) -> tuple[int, Array | None]:
    """A frame, and mostly one of its labelled boxes to look at."""
    if len(footage.boxes):
        row = rng.integers(len(footage.boxes))
        if rng.random() < 0.75:
            return int(footage.box_frames[row]), footage.boxes[row]
        if footage.only_clear_fish and not source.clarity:
            return int(footage.box_frames[row]), None
    return int(footage.labelled[rng.integers(len(footage.labelled))]), None


def _known_water(footage: Footage, moment: Moment, view: View, light: Light) -> Array:
    """Where labellers skipped fish, whatever differs from the background may be one, and is never taught as water."""
    shape = (view.height // MAP_STRIDE, view.width // MAP_STRIDE)
    if not footage.only_clear_fish:
        return np.ones(shape, bool)
    if not footage.backgrounds:
        return np.zeros(shape, bool)
    # Blurring the signed difference cancels the shimmer of coral, and leaves the body of a fish.
    change = cv2.subtract(moment.frame, view.cut(footage.backgrounds[0]), dtype=cv2.CV_32F)
    change = cv2.resize(cv2.blur(change, (5, 5)), shape[::-1], interpolation=cv2.INTER_AREA)
    moving = np.abs(change - np.median(change, axis=(0, 1))).max(axis=2) > _MOVING * light.contrast
    return cv2.dilate(moving.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0


def _mark(is_water: Array, box: Array, value: bool, margin: int) -> None:
    """Set the cells under a box, and `margin` more on each side."""
    if areas(box) > 0:
        left, top = np.maximum(box[:2] // MAP_STRIDE - margin, 0).astype(int)
        right, bottom = ((box[:2] + box[2:]) // MAP_STRIDE + 1 + margin).astype(int)
        is_water[top:bottom, left:right] = value
