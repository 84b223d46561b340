"""Accounting for every second of a deployment's files: counted, or left out for one reason."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

import numpy as np

from fishcount.geometry import Array, Mask
from fishcount.pipeline.records import DAMAGED, MISSING, NOT_FILMED, REPEATED, LeftOut, Record
from fishcount.video.settle import DARK, ELSEWHERE, MOVING

COUNTED, OUTSIDE = "counted", "outside the window"
REASONS = (MISSING, DAMAGED, DARK, MOVING, ELSEWHERE, OUTSIDE)
"""Where several hold, the first is given."""
_MOST_STRETCHES = 5


def is_within(times: Array, stretches: Iterable[LeftOut]) -> Mask:
    """Whether each time lies in any of the stretches."""
    starts, ends = np.sort(np.array([stretch[:2] for stretch in stretches]).reshape(-1, 2), axis=0).T
    return starts.searchsorted(times, "right") > ends.searchsorted(times, "right")


def seconds_by_reason(record: Record) -> dict[str, Array]:
    """For COUNTED, REPEATED and each of REASONS, the seconds of each video. They add up to the video's length."""
    starts, lengths, repeated, analysed = np.array(
        [(video.start_s, video.duration_s, video.repeated_s, video.analysed_s) for video in record.videos]
    ).T
    stretches = _stretches(record)
    edges = np.unique([*starts + repeated, *starts + lengths, *(edge for stretch in stretches for edge in stretch[:2])])
    middles, seconds = (edges[:-1] + edges[1:]) / 2, {REPEATED: repeated}
    is_left = np.ones(len(middles), bool)
    for reason in REASONS:
        is_its = is_left & is_within(middles, (stretch for stretch in stretches if stretch.reason == reason))
        so_far, is_left = np.r_[0, np.cumsum(np.diff(edges) * is_its)], is_left & ~is_its
        seconds[reason] = np.interp(starts + lengths, edges, so_far) - np.interp(starts + repeated, edges, so_far)
    # A chunk that failed as a whole has no stretch of its own.
    unexplained = lengths - repeated - analysed - seconds[MISSING] - seconds[DAMAGED]
    rest = np.maximum(lengths - sum(seconds.values()), 0)
    failed = np.clip(np.where(unexplained > 0.01, unexplained, 0), 0, rest)
    return seconds | {DAMAGED: seconds[DAMAGED] + failed, COUNTED: rest - failed}


def not_filmed_s(record: Record) -> float:
    return sum(end - start for start, end, reason in record.left_out if reason == NOT_FILMED)


def left_out_text(record: Record) -> list[str]:
    """For each video, its first few stretches that do not count, in its own time."""
    starts = [video.start_s + video.repeated_s for video in record.videos]
    said: dict[int, list[str]] = defaultdict(list)
    for start, end, reason in sorted(stretch for stretch in _stretches(record) if stretch.reason in REASONS):
        for place in range(max(bisect_right(starts, start) - 1, 0), bisect_left(starts, end)):
            video = record.videos[place]
            since, to = max(start - video.start_s, 0), min(end - video.start_s, video.duration_s)
            if to - since > 0.01:
                said[place].append(f"{reason} {since:.1f} to {to:.1f} s")
    return [
        "; ".join([*said[place][:_MOST_STRETCHES], *["and more"] * (len(said[place]) > _MOST_STRETCHES)])
        for place in range(len(starts))
    ]


def clock_time(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _stretches(record: Record) -> list[LeftOut]:
    """Only a window of her own is a reason. Otherwise the window just follows from what is left out."""
    (start, end), sampling, stretches = record.window, record.sampling, record.excluded
    if (sampling.start_s, sampling.end_s, sampling.length_s) != (None, None, None):
        for since, to in ((0, start), (min(end, record.duration_s), record.duration_s)):
            is_explained = any(one.start_s <= since and to <= one.end_s for one in stretches)
            stretches += [] if is_explained else [LeftOut(since, to, OUTSIDE)]
    return [stretch for stretch in stretches if stretch.end_s > stretch.start_s]
