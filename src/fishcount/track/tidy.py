"""Keeping the stretches of track that are credible, and filling their short gaps."""

import numpy as np

from fishcount.geometry import Array

LOWEST_PEAK = 0.3
"""A piece of track that never scores this is not worth a look from the identifier."""
_FEWEST_BOXES = 3
_TRACK_SCORE = 0.42
"""What a track's best few boxes in a row must average."""
_BOX_SCORE = 0.28
"""What the boxes around a box must average; this trims a fish's fading out of sight."""
_SMOOTHING = np.array([1, 2, 3, 2, 1]) / 9
_FILLED_GAP_S = 0.65


def tidy_track(at: Array, found: Array, times: Array) -> tuple[Array, Array]:
    """One track's rows of `times` and of x, y, w, h, score, both empty if the track is not credible."""
    fewest = min(_FEWEST_BOXES, len(times))
    if len(at) < fewest or np.convolve(found[:, 4], np.ones(fewest) / fewest, "valid").max() < _TRACK_SCORE:
        return at[:0], found[:0]
    around = np.convolve(np.pad(found[:, 4], len(_SMOOTHING) // 2, "edge"), _SMOOTHING, "valid")
    at, found = at[around >= _BOX_SCORE], found[around >= _BOX_SCORE]
    if len(at) < fewest:
        return at[:0], found[:0]
    span = np.arange(at[0], at[-1] + 1)
    before, after = at[np.searchsorted(at, span, side="right") - 1], at[np.searchsorted(at, span)]
    span = span[times[after] - times[before] <= _FILLED_GAP_S]
    return span, np.column_stack([np.interp(times[span], times[at], column) for column in found.T])
