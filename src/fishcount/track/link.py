"""Joining pieces of track across occlusions, chunks and chapters, by place, speed, size and looks."""

from typing import NamedTuple

import numpy as np

from fishcount.arrays import ranges
from fishcount.geometry import (
    Array,
    Detections,
    Embeddings,
    Mask,
    Rows,
    areas,
    centres,
    lengths,
    shared_area,
    size_change,
)
from fishcount.track.settings import LinkSettings

_BLOCK = 2000
"""Ends compared at once, which bounds memory in a dense school."""


class _Ends(NamedTuple):
    time_s: Array
    box: Array
    velocity: Array
    whole: Array
    """The fish's box a little way into the piece; at the very end, something may hide most of it."""


def link_pieces(
    piece: Array, frame_row: Array, times: Array, found: Detections, embeddings: Embeddings, settings: LinkSettings
) -> Array:
    """The track of each piece, numbered from 0 in order of appearance.

    `piece`, `frame_row` (a row of `times`) and `found` have a row for each box, sorted by piece and then by time.
    """
    count, boxes = len(embeddings), found[:, :4]
    first, stop = np.searchsorted(piece, np.arange(count)), np.searchsorted(piece, np.arange(count), side="right")
    inwards = max(3, round(settings.inwards_s / np.median(np.diff(times[:1000])))) if len(times) > 1 else 0
    starts = _ends(first, np.minimum(first + inwards, stop - 1), frame_row, times, boxes)
    ends = _ends(stop - 1, np.maximum(stop - 1 - inwards, first), frame_row, times, boxes)
    by_start = np.argsort(starts.time_s, kind="stable")
    blocks = (np.arange(block, min(block + _BLOCK, count)) for block in range(0, count, _BLOCK))
    joins = np.vstack(
        [np.zeros((0, 3)), *(_joins(block, ends, starts, by_start, embeddings, settings) for block in blocks)]
    )
    # Sure pieces choose first, as a faint box on a fish's tail must not take its track.
    pairs, sureness = joins[:, :2].astype(int), np.bincount(piece, found[:, 4], count) / (stop - first)
    previous = _chosen(pairs[np.argsort(joins[:, 2] - sureness[pairs].sum(axis=1), kind="stable")].tolist(), count)
    track, tracks = np.zeros(count, np.int32), 0
    for one in by_start.tolist():
        track[one] = tracks if previous[one] < 0 else track[previous[one]]
        tracks += previous[one] < 0
    return track


def _chosen(pairs: list[list[int]], count: int) -> Rows:
    """The piece before each piece, or -1. `pairs` are the possible earlier and later pieces, best first."""
    previous, following = [-1] * count, [-1] * count
    for earlier, later in pairs:
        if following[earlier] < 0 and previous[later] < 0:
            previous[later], following[earlier] = earlier, later
    # A track must not jump a gap that another fills, or one fish would be two.
    possible = set(map(tuple, pairs))
    for earlier, filler in pairs:
        if previous[filler] < 0:
            last, beyond = filler, following[earlier]
            # Pieces are numbered as they start, so none past `beyond` lies in the gap.
            while 0 <= following[last] < beyond:
                last = following[last]
            if following[last] < 0 and (last, beyond) in possible:
                previous[filler], following[earlier] = earlier, filler
                previous[beyond], following[last] = last, beyond
    return np.array(previous, int)


def _ends(outer: Array, inner: Array, frame_row: Array, times: Array, boxes: Array) -> _Ends:
    took = times[frame_row[outer]] - times[frame_row[inner]]
    velocity = (centres(boxes[outer]) - centres(boxes[inner])) / np.where(took == 0, 1, took)[:, None]
    whole = np.where((areas(boxes[inner]) > areas(boxes[outer]))[:, None], boxes[inner], boxes[outer])
    return _Ends(times[frame_row[outer]], boxes[outer], velocity, whole)


def _joins(
    block: Array, ends: _Ends, starts: _Ends, by_start: Array, embeddings: Embeddings, settings: LinkSettings
) -> Array:
    """Rows of earlier piece, later piece and cost, for the plausible pairs."""
    window = ends.time_s[block] - settings.hand_over_s, ends.time_s[block] + settings.longest_gap_s
    low, high = np.searchsorted(starts.time_s[by_start], window, side="right")
    earlier, later = np.repeat(block, high - low), by_start[ranges(low, high)]
    is_possible = (starts.time_s[later] > ends.time_s[earlier]) | _hands_over(earlier, later, ends, starts, settings)
    earlier, later = earlier[is_possible], later[is_possible]
    gap = starts.time_s[later] - ends.time_s[earlier]
    was, now = ends.whole[earlier], starts.whole[later]
    moved, length = centres(starts.box[later]) - centres(ends.box[earlier]), np.maximum(lengths(was), lengths(now))
    # It may have swum on as it went in, or as it came out, or have waited.
    guesses = (ends.velocity[earlier], starts.velocity[later], np.zeros((1, 2)))
    miss = np.min([np.linalg.norm(moved - velocity * gap[:, None], axis=1) for velocity in guesses], axis=0)
    cost = miss / length / (settings.reach + np.abs(gap)) + settings.size_cost * size_change(was, now)
    cost += settings.cost_per_s * np.abs(gap)
    earlier, later, cost = earlier[cost < 1], later[cost < 1], cost[cost < 1]
    one, other = (embeddings[rows].astype(np.float32) for rows in (earlier, later))
    scale = np.linalg.norm(one, axis=1) * np.linalg.norm(other, axis=1)
    cost += settings.looks_cost * np.where(scale > 0, 1 - (one * other).sum(axis=1) / np.maximum(scale, 1e-9), 0)
    return np.column_stack([earlier, later, cost])[cost < 1]


def _hands_over(earlier: Rows, later: Rows, ends: _Ends, starts: _Ends, settings: LinkSettings) -> Mask:
    """A fish that is boxed twice for a moment may go on as the second box's piece."""
    was, now = ends.box[earlier], starts.box[later]
    goes_on = (starts.time_s[later] > starts.time_s[earlier]) & (ends.time_s[later] > ends.time_s[earlier])
    return goes_on & (shared_area(was, now) > settings.hand_over_area * np.minimum(areas(was), areas(now)))
