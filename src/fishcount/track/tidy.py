"""Keeping the stretches of track that are credible, and filling their short gaps."""

import numpy as np

from fishcount.geometry import Array, Detections, centres, lengths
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
