"""Keeping the stretches of track that are credible, and filling their short gaps."""

import numpy as np

from fishcount.geometry import Array, areas, centres, lengths, shared_area

LOWEST_PEAK = 0.3
"""A piece of track that never scores this is not worth a look from the identifier."""
_FEWEST_BOXES, _SHORTEST_S = 3, 0.2
_TRACK_SCORE, _STILL_TRACK_SCORE = 0.45, 0.6
"""What a track's best few boxes in a row must average if it travels, and if it goes nowhere as rocks and weed do."""
_JITTER, _TRAVEL = 0.15, 0.8
"""Body lengths between the ends of its range: no more than a box's jitter, and enough to be sure that it travels."""
_BOX_SCORE, _SHARE_OF_PEAK = 0.3, 0.62
"""What the boxes around a box must average, and as a share of the track's best; this trims a fish's fading away."""
_SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9
_FILLED_GAP_S = 0.65
_INSIDE, _MOSTLY = 0.6, 0.6
_NESTED, _ALIKE_IN_SIZE = 0.85, 0.3
"""A box this far inside another, and this large beside it, is on the same fish even if only for a frame."""


def tidy_track(at: Array, found: Array, times: Array) -> tuple[Array, Array]:
    """One track's rows of `times` and of x, y, w, h, score, both empty if the track is not credible."""
    fewest = _fewest_boxes(at[0], times)
    if len(at) < fewest or np.convolve(found[:, 4], np.ones(fewest) / fewest, "valid").max() < _score_needed(found):
        return at[:0], found[:0]
    around = np.convolve(np.pad(found[:, 4], len(_SMOOTHING) // 2, "edge"), _SMOOTHING, "valid")
    is_clear = around >= max(_BOX_SCORE, _SHARE_OF_PEAK * around.max())
    at, found = at[is_clear], found[is_clear]
    if len(at) < min(_FEWEST_BOXES, fewest):
        return at[:0], found[:0]
    span = np.arange(at[0], at[-1] + 1)
    before, after = at[np.searchsorted(at, span, side="right") - 1], at[np.searchsorted(at, span)]
    span = span[times[after] - times[before] <= _FILLED_GAP_S]
    return span, np.column_stack([np.interp(times[span], times[at], column) for column in found.T])


def _fewest_boxes(first: int, times: Array) -> int:
    in_shortest = np.searchsorted(times, times[first] + _SHORTEST_S - 0.002) - first
    return int(min(max(_FEWEST_BOXES, in_shortest), len(times)))


def _score_needed(found: Array) -> float:
    places = np.sort(centres(found), axis=0)
    outliers = len(found) // 20
    travelled = np.hypot(*(places[-1 - outliers] - places[outliers])) / np.median(lengths(found))
    return float(np.interp(travelled, (_JITTER, _TRAVEL), (_STILL_TRACK_SCORE, _TRACK_SCORE)))


def is_double(track: Array, at: Array, boxes: Array, scores: Array) -> Array:
    """For each box: it or most of its track lies on a stronger track, as a head, a tail or a second box does.

    A fish that passes another overlaps it for a small part of its track, and one far smaller is no part of it.
    """
    order = np.argsort(at, kind="stable")
    strength, area = np.bincount(track, scores**2)[track], areas(boxes)
    covered, nested = np.zeros((2, len(at)), bool)
    rows, apart = np.arange(len(at) - 1), 1
    while len(rows := rows[at[order[rows]] == at[order[rows + apart]]]):
        one, other = order[rows], order[rows + apart]
        smaller, larger = np.minimum(area[one], area[other]), np.maximum(area[one], area[other])
        shared, weaker = shared_area(boxes[one], boxes[other]), np.where(strength[one] < strength[other], one, other)
        covered[weaker[(shared > _INSIDE * smaller) & (smaller > 0.04 * larger)]] = True
        nested[weaker[(shared > _NESTED * smaller) & (smaller > _ALIKE_IN_SIZE * larger)]] = True
        apart += 1
        rows = rows[rows + apart < len(at)]
    return nested | (np.bincount(track, covered) > _MOSTLY * np.bincount(track))[track]
