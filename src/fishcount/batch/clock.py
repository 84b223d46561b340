"""Putting a deployment's files on one clock: each at its own time where that is known, and otherwise end to end."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from fishcount.batch.status import is_cut_short
from fishcount.pipeline.records import Video
from fishcount.video.clocks import time_in_name
from fishcount.video.deployments import later_chapters, missing_chapters

_SLACK_S = 1.5
"""Names and tags give whole seconds, so files that are this close follow on from each other."""
_LONGEST_STEP = 3
"""A step between stills of this many times the usual is time that was not filmed."""

Placed = tuple[list[Video], datetime | None]
"""The files in order of time, each with its start, and when the first was filmed if that is known."""


def place_videos(videos: Sequence[Video], given: Mapping[str, str]) -> Placed:
    """`given` has the times that the deployments table gives for single files."""
    follow_on = later_chapters([video.path for video in videos])
    firsts = [video for video in videos if video.path not in follow_on]
    for clock, times in _clocks(firsts, given, tags_first=False):
        if len(times) > 1 or (times and clock != "tags"):
            # Of the parts of one recording that are all named by its start, the later ones follow on.
            first_at = {time: path for path, time in reversed(times.items())}
            starts = {path: time for time, path in first_at.items()}
            placed = _in_turn(_sorted(videos, times), starts, clock)
            # Tags often hold the time of copying or encoding, which would lay files on top of each other.
            if clock != "tags" or not any(video.repeated_s for video in placed):
                return placed, min(times.values())
    return _in_turn(videos, {}, ""), None


def place_stills(stills: Sequence[Video], given: Mapping[str, str], interval_s: float | None) -> Placed:
    """Each lasts until the next. Without times they are in the order of their names, a second apart."""
    clock, times = next(iter(_clocks(stills, given, tags_first=True)), ("", {}))
    stills, first = _sorted(stills, times), min(times.values(), default=None)
    starts = np.arange(len(stills)) * (interval_s or 1.0)
    if first and not interval_s:
        own = [(time - first).total_seconds() for time in _time_of_each(stills, times).values()]
        # A burst within one second is spread over it.
        seconds, firsts, sizes = np.unique(own, return_index=True, return_counts=True)
        starts = np.repeat(seconds, sizes) + (np.arange(len(own)) - np.repeat(firsts, sizes)) / np.repeat(sizes, sizes)
    usual = float(np.median(np.diff(starts))) if len(starts) > 1 else interval_s or 1.0
    steps = np.diff(starts, append=starts[-1] + usual)
    steps[steps > _LONGEST_STEP * usual] = usual
    placed = [
        replace(still, start_s=start, duration_s=step, frame_s=step, clock=clock)
        for still, start, step in zip(stills, starts.tolist(), steps.tolist(), strict=True)
    ]
    return placed, first


def _clocks(
    videos: Sequence[Video], given: Mapping[str, str], tags_first: bool
) -> list[tuple[str, dict[str, datetime]]]:
    """Each source that has a time for every readable file, the most trusted first."""
    if given:
        return [("table", {path: datetime.fromisoformat(time) for path, time in given.items()})]
    names = {video.path: time for video in videos if (time := time_in_name(video.path))}
    tags = {video.path: datetime.fromisoformat(video.taken) for video in videos if video.taken}
    sources = (
        [("tags", tags), ("names", names), ("tags", names | tags)] if tags_first else [("names", names), ("tags", tags)]
    )
    readable = {video.path for video in videos if video.digest}
    # A time that most files share is that of their folder or of a camera whose clock was never set.
    return [
        (clock, times)
        for clock, times in sources
        if times and readable <= times.keys() and max(Counter(times.values()).values()) <= max(len(times) / 2, 1)
    ]


def _time_of_each(videos: Sequence[Video], times: Mapping[str, datetime]) -> dict[str, datetime]:
    """A file without a time takes that of the file before it."""
    found, latest = {}, min(times.values(), default=datetime.min)
    for video in videos:
        found[video.path] = latest = times.get(video.path, latest)
    return found


def _sorted(videos: Sequence[Video], times: Mapping[str, datetime]) -> list[Video]:
    time_of = _time_of_each(videos, times)
    return sorted(videos, key=lambda video: time_of[video.path])


def _in_turn(videos: Sequence[Video], times: Mapping[str, datetime], clock: str) -> list[Video]:
    """A chapter that is missing or unreadable is taken to be as long as the longest."""
    lengths = [max(video.duration_s, video.stated_duration_s if is_cut_short(video) else 0) for video in videos]
    longest_s = max(lengths)
    first, end_s, placed = min(times.values(), default=datetime.min), 0.0, []
    for video, length, missing in zip(videos, lengths, missing_chapters([v.path for v in videos]), strict=True):
        start_s, has_time = end_s + missing * longest_s, video.path in times
        if has_time and abs((own_s := (times[video.path] - first).total_seconds()) - start_s) > _SLACK_S:
            start_s = own_s
        repeated_s = min(max(end_s - start_s, 0), video.duration_s)
        placed.append(replace(video, start_s=start_s, repeated_s=repeated_s, clock=clock * has_time))
        end_s = max(end_s, start_s + (length or (0 if has_time else longest_s)))
    return placed
