"""Finding the tracks that are on one fish, such as a second box, a head or a tail."""

from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array, Mask, Rows, areas, shared_area
from fishcount.track.settings import TidySettings


class _Pairs(NamedTuple):
    """Pairs of boxes in one frame, of which one covers the other."""

    one: Rows
    other: Rows
    is_nested: Mask
    """They are on the same fish, whatever the rest of their tracks do."""


def is_double(track: Array, frame_row: Array, boxes: Array, scores: Array, settings: TidySettings) -> Mask:
    """For each box: it or most of its track lies on a stronger track.

    A fish that passes another overlaps it for a small part of its track, and one far smaller is no part of it.
    """
    one, other, is_nested = _covering(frame_row, boxes, settings)
    strength = np.bincount(track, scores**2)[track]
    weaker = np.where(strength[one] < strength[other], one, other)
    covered, nested = np.zeros((2, len(track)), bool)
    covered[weaker], nested[weaker[is_nested]] = True, True
    return nested | (np.bincount(track, covered) > settings.covered_boxes * np.bincount(track))[track]


def relays(track: Array, frame_row: Array, boxes: Array, settings: TidySettings) -> list[tuple[int, int]]:
    """The earlier and later track of each fish that one track takes over from another, earliest first.

    The later starts on the earlier and outlasts it. Two fish would be seen apart in the frames that show both.
    The rows are sorted by track and then by time.
    """
    one, other, _ = _covering(frame_row, boxes, settings)
    start, stop = np.searchsorted(track, track), np.searchsorted(track, track, side="right")
    first, last = frame_row[start], frame_row[stop - 1]
    earlier, later = np.where(first[one] < first[other], (one, other), (other, one))
    goes_on = (first[later] > first[earlier]) & (last[later] > last[earlier])
    pairs, covered = np.unique(np.column_stack([start[earlier], start[later]])[goes_on], axis=0, return_counts=True)
    before: dict[int, int] = {}
    followed = set()
    for place in np.argsort(-covered, kind="stable"):
        was, now = pairs[place].tolist()
        together = len(np.intersect1d(frame_row[was : stop[was]], frame_row[now : stop[now]]))
        if covered[place] > settings.relay_boxes * together and was not in followed and now not in before:
            before[now] = was
            followed.add(was)
    return [(int(track[before[now]]), int(track[now])) for now in sorted(before, key=lambda row: first[row])]


def _covering(frame_row: Array, boxes: Array, settings: TidySettings) -> _Pairs:
    order, area = np.argsort(frame_row, kind="stable"), areas(boxes)
    found = [_Pairs(order[:0], order[:0], np.zeros(0, bool))]
    rows, apart = np.arange(len(frame_row) - 1), 1
    while len(rows := rows[frame_row[order[rows]] == frame_row[order[rows + apart]]]):
        one, other = order[rows], order[rows + apart]
        smaller, larger = np.minimum(area[one], area[other]), np.maximum(area[one], area[other])
        shared = shared_area(boxes[one], boxes[other])
        covers = (shared > settings.covered_area * smaller) & (smaller > settings.smallest_part * larger)
        is_nested = (shared > settings.nested_area * smaller) & (smaller > settings.like_size * larger)
        found.append(_Pairs(one[covers], other[covers], is_nested[covers]))
        apart += 1
        rows = rows[rows + apart < len(frame_row)]
    return _Pairs(*map(np.concatenate, zip(*found, strict=True)))
