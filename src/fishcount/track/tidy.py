"""Keeping the stretches of track that are credible, and filling their short gaps."""

import numpy as np

from fishcount.geometry import Array, Detections, areas, centres, lengths, shared_area
from fishcount.track.settings import TidySettings


def tidy_track(frame_row: Array, found: Detections, times: Array, settings: TidySettings) -> tuple[Array, Array]:
    """One track's rows of `times` and of x, y, w, h, score, both empty if the track is not credible."""
    fewest = _fewest_boxes(frame_row[0], times, settings)
    if len(frame_row) < fewest:
        return frame_row[:0], found[:0]
    best_run = np.convolve(found[:, 4], np.ones(fewest) / fewest, "valid").max()
    if best_run < _score_needed(found, settings):
        return frame_row[:0], found[:0]
    smoothing = np.divide(settings.smoothing, sum(settings.smoothing))
    around = np.convolve(np.pad(found[:, 4], len(smoothing) // 2, "edge"), smoothing, "valid")
    is_clear = around >= max(settings.box_score, settings.share_of_peak * around.max())
    frame_row, found = frame_row[is_clear], found[is_clear]
    if len(frame_row) < min(settings.fewest_boxes, fewest):
        return frame_row[:0], found[:0]
    span = np.arange(frame_row[0], frame_row[-1] + 1)
    before, after = (
        frame_row[np.searchsorted(frame_row, span, side="right") - 1],
        frame_row[np.searchsorted(frame_row, span)],
    )
    span = span[times[after] - times[before] <= settings.filled_gap_s]
    return span, np.column_stack([np.interp(times[span], times[frame_row], column) for column in found.T])


def _fewest_boxes(first: int, times: Array, settings: TidySettings) -> int:
    in_shortest = np.searchsorted(times, times[first] + settings.shortest_s - 0.002) - first
    return int(min(max(settings.fewest_boxes, in_shortest), len(times)))


def _score_needed(found: Detections, settings: TidySettings) -> float:
    places = np.sort(centres(found), axis=0)
    outliers = int(len(found) * settings.outlier_share)
    travelled = np.hypot(*(places[-1 - outliers] - places[outliers])) / np.median(lengths(found))
    return float(
        np.interp(travelled, (settings.jitter, settings.travel), (settings.still_track_score, settings.track_score))
    )


def is_double(track: Array, frame_row: Array, boxes: Array, scores: Array, settings: TidySettings) -> Array:
    """For each box: it or most of its track lies on a stronger track, as a head, a tail or a second box does.

    A fish that passes another overlaps it for a small part of its track, and one far smaller is no part of it.
    """
    order = np.argsort(frame_row, kind="stable")
    strength, area = np.bincount(track, scores**2)[track], areas(boxes)
    covered, nested = np.zeros((2, len(frame_row)), bool)
    rows, apart = np.arange(len(frame_row) - 1), 1
    while len(rows := rows[frame_row[order[rows]] == frame_row[order[rows + apart]]]):
        one, other = order[rows], order[rows + apart]
        smaller, larger = np.minimum(area[one], area[other]), np.maximum(area[one], area[other])
        shared, weaker = shared_area(boxes[one], boxes[other]), np.where(strength[one] < strength[other], one, other)
        covered[weaker[(shared > settings.covered_area * smaller) & (smaller > settings.smallest_part * larger)]] = True
        nested[weaker[(shared > settings.nested_area * smaller) & (smaller > settings.like_size * larger)]] = True
        apart += 1
        rows = rows[rows + apart < len(frame_row)]
    return nested | (np.bincount(track, covered) > settings.covered_boxes * np.bincount(track))[track]
