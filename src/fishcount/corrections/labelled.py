"""A person's labels on one deployment's analysed frames, and which of the survey's boxes each is on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fishcount.arrays import best_pairs
from fishcount.corrections.apply import CorrectedTracks
from fishcount.geometry import Array, Boxes, Mask, Rows, centres, iou, lengths, widened
from fishcount.species import NOT_FISH

LABELS = "labels"
"""In an action's notes: the file that it came from."""
WHOLE_FRAMES = "whole frames"
"""In an action's notes: for each analysis, the frame rows in which her labels box every fish."""
NONE = -1
_SAME_FISH = 0.3
"""The overlap from which a label is on a box."""
_UNTOUCHED = 1.01
"""Pixels by which a box may move in another tool that rounds its corners."""
_POINT_SLACK = 0.1
"""Of a box's length: how far outside it a point may be, as it is often on the snout, and a frame or two away."""


@dataclass(frozen=True)
class Labelled:
    """A row for each label, in order of time."""

    frame_rows: Rows
    boxes: Boxes
    """A point has no size."""
    species: Array
    tracks: Rows
    """Her own numbers, which differ between videos; NONE if she gave none."""
    is_exact: Mask
    """False for a point, and for a label from a nearby frame that was not analysed."""

    @cached_property
    def is_point(self) -> Mask:
        return self.boxes[:, 2] + self.boxes[:, 3] == 0


def partners_of(tracks: CorrectedTracks, labelled: Labelled) -> Rows:
    """For each label, the row of the survey's box that it is on, or NONE. No box has two."""
    boxes, partners, is_point = tracks.analysis.boxes, np.full(len(labelled.boxes), NONE), labelled.is_point
    frame_rows, starts = np.unique(labelled.frame_rows, return_index=True)
    places, rows = tracks.analysis.frame_index.boxes_in(frame_rows)
    in_frames = np.split(rows, places.searchsorted(np.arange(1, len(frame_rows))))
    for own, here in zip(np.split(np.arange(len(partners)), starts[1:]), in_frames, strict=True):
        labels, found, names = labelled.boxes[own], boxes["box"][here], tracks.species[boxes["track"][here]]
        worth = _point_worth(labels, found) if is_point[own].all() else _box_worth(labels, found)
        # Between boxes that fit alike, one that counts comes first, and then one of the same name.
        worth += (worth > 0) * (0.1 * (names != NOT_FISH) + 0.01 * (labelled.species[own, None] == names))
        label, box = best_pairs(worth)
        partners[own[label]] = here[box]
    return partners


def are_untouched(tracks: CorrectedTracks, labelled: Labelled, partners: Rows) -> Mask:
    """Whether each label is just the box that the survey has."""
    is_same = partners != NONE
    is_same[is_same] = _is_same(labelled.boxes[is_same], tracks.analysis.boxes["box"][partners[is_same]])
    return is_same


def _is_same(one: Boxes, other: Boxes) -> Mask:
    return (np.abs(one - other) <= _UNTOUCHED).all(axis=-1)


def _box_worth(labels: Boxes, found: Boxes) -> Array:
    overlaps = iou(labels, found)
    return np.where(overlaps >= _SAME_FISH, overlaps, 0) + 10 * _is_same(labels[:, None], found)


def _point_worth(points: Boxes, found: Boxes) -> Array:
    """The nearer a box's middle the better, and so a small fish in front of a large one gets its own point."""
    reach = widened(found, _POINT_SLACK * lengths(found))
    apart = np.abs(points[:, None, :2] - centres(found))
    is_inside = (apart <= reach[:, 2:] / 2).all(axis=2)
    return is_inside * (1 + 1 / (1 + np.linalg.norm(apart, axis=2) / 20))
