"""When each frame of a video is shown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fishcount.errors import VideoError
from fishcount.geometry import Array

MAX_FRAME_PIXELS = 8192 * 8192
_FEWEST_KEYFRAMES = 7
_HOLE_FRAMES, _SHORTEST_HOLE_S = 4, 0.3
"""A step this many times those around it, and this long, is footage that is missing rather than a slower rate."""


@dataclass(frozen=True)
class Timeline:
    """A video's frames in the order shown. `frame` everywhere is an index into `times`."""

    path: Path
    width: int
    """Of the upright picture, as is `height`."""
    height: int
    quarter_turns: int
    """Anticlockwise turns that make the stored picture upright, once it is unmirrored."""
    times: Array
    """Seconds from the first frame."""
    stamps: Array
    """The container's own timestamps of the same frames."""
    keyframes: Array
    """The frames at which decoding can start."""
    is_reordered: Array
    """Frames stored after a later one. Few others depend on them, so they are the cheapest to skip."""
    digest: str
    """Of the coded pictures: the same wherever the file is, and whatever it is called."""
    stamps_name_frames: bool
    """False where decoded frames must be counted instead: AVI, MPG, or a clock that restarts within the file."""
    seekable: bool
    stated_duration_s: float
    """What the header promises; more than `duration_s` in a file that was cut short."""
    openings: Sequence[int] | Array = ()
    """Checksums of the first 1, 2, 4, 8... coded pictures. A part-copied file shares them with the whole one."""
    is_mirrored: bool = False
    damaged: Sequence[int] | Array = ()
    """Frames whose data is damaged, and those that are built on them."""
    taken: str = ""
    """When it was filmed, if its tags say."""
    from_unshaped: Sequence[float] | Array = ()
    """The affine map to its pixels from those of a picture without its pixel shape and mirroring, if they differ."""

    @property
    def frame_s(self) -> float:
        """The usual time between frames."""
        return float(np.median(np.diff(self.times[:2000]))) if len(self.times) > 1 else 0.04

    @property
    def duration_s(self) -> float:
        return float(self.times[-1]) + self.frame_s

    def filmed_s(self) -> Array:
        """For each frame, the seconds of footage that it stands for. A hole after it is no part of that."""
        steps = np.diff(self.times, append=self.duration_s)
        filmed = steps.copy()
        for frame in np.flatnonzero(steps > max(_SHORTEST_HOLE_S, _HOLE_FRAMES * self.frame_s)).tolist():
            around = max(np.median(steps[max(frame - 4, 0) : frame + 1]), np.median(steps[frame : frame + 5]))
            if steps[frame] > _HOLE_FRAMES * around:
                filmed[frame] = around
        return filmed

    def on_interval(self, interval_s: float | None) -> Timeline:
        """On its true clock, if the time between its frames is given."""
        return replace(self, times=np.arange(len(self.times)) * interval_s) if interval_s else self

    def frames_at(self, rate: float | None) -> Array:
        """One frame in each 1/rate seconds, or every frame."""
        if rate is None:
            return np.arange(len(self.times))
        # The slack keeps timestamps that were rounded to milliseconds in their own interval.
        interval = np.floor((self.times + 0.0015) * rate)
        by_choice = np.lexsort((self.is_reordered, interval))
        return by_choice[np.unique(interval[by_choice], return_index=True)[1]]

    def frames_around(self, time_s: float, span_s: float) -> Array:
        """The frames of the `span_s` seconds around a time; only the keyframes, which are quick to reach, if enough."""
        start = np.clip(time_s - span_s / 2, 0, max(self.duration_s - span_s, 0))
        first, stop = np.searchsorted(self.times, [start, start + span_s])
        keyframes = self.keyframes[(self.keyframes >= first) & (self.keyframes < stop)]
        return keyframes if len(keyframes) >= _FEWEST_KEYFRAMES else np.arange(first, stop)

    def times_of(self, frames: Array) -> Array:
        """When frames are shown; the clock runs on for any past the last."""
        last = len(self.times) - 1
        return self.times[np.minimum(frames, last)] + np.maximum(frames - last, 0) * self.frame_s

    def frames_of(self, frames: Array, times: Array) -> Array:
        """Labels' frame numbers; where one is NaN, the frame shown nearest to the label's time."""
        halfway = (self.times + np.append(self.times[1:], self.duration_s)) / 2
        beyond = np.rint(np.maximum(times - self.duration_s, 0) / self.frame_s)
        return np.where(np.isnan(frames), np.searchsorted(halfway, times) + beyond, frames).astype(int)


def check_frame_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS:
        raise VideoError(f"{path}: frames of {width} x {height} are over the limit of 8192 x 8192")
