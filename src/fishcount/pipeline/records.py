"""What became of each deployment and video."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from fishcount.video.deployments import SamplingSettings
from fishcount.video.settle import ELSEWHERE, MOVING

DAMAGED, MISSING, REPEATED, NOT_FILMED = "damaged", "missing", "repeated", "not filmed"


class LeftOut(NamedTuple):
    """A stretch of the deployment's clock that does not count, and why."""

    start_s: float
    end_s: float
    reason: str


@dataclass(frozen=True)
class Video:
    path: str
    """Where it was when it was counted. `Survey.locate` finds it."""
    status: str = "ok"
    message: str = ""
    start_s: float = 0.0
    """On its deployment's clock."""
    analysed_s: float = 0.0
    duration_s: float = 0.0
    stated_duration_s: float = 0.0
    width: int = 0
    height: int = 0
    frames: int = 0
    frame_s: float = 0.0
    chunks: int = 0
    digest: str = ""
    """Of its content; empty if it could not be read."""
    stat: Sequence[int] = ()
    """Its size and time of change, which show that it need not be read again."""
    index: str = ""
    """The name of its timeline in the store."""
    openings: Sequence[int] = ()
    taken: str = ""
    from_unshaped: Sequence[float] = ()
    """These three are as in `Timeline`."""
    clock: str = ""
    """What gave it its own time: "table", "names" or "tags". Empty if it follows on from the file before."""
    repeated_s: float = 0.0
    """How much of its start the files before it show too."""
    interval_s: float | None = None
    """The true time between its frames, if that was given."""
    looks_like_lapse: bool = False
    is_apart: bool = False
    """Its analysed frames are so far apart that no fish is followed from one to the next."""


@dataclass(frozen=True)
class Record:
    """A deployment as it was analysed."""

    name: str
    videos: Sequence[Video]
    sampling: SamplingSettings
    columns: dict[str, Any]
    analysis: str | None = None
    """The name of its analysis in the store; None if it failed."""
    chunks: Sequence[str] = ()
    settled: Sequence[float] | None = None
    """When the camera was at rest, if ever."""
    model: str | None = None
    """The name of the model that names its fish, if not the survey's: one that it kept while out of reach."""
    stays: Sequence[Sequence[float]] = ()
    """Where several places compete, the start and end of the camera's stay at each."""
    left_out: Sequence[LeftOut] = ()
    is_unsuccessful: bool = False
    clear_only: bool = False
    """A fish counts only in the frames where it is clear enough for a person to name."""

    @property
    def duration_s(self) -> float:
        return max(video.start_s + video.duration_s for video in self.videos)

    @property
    def started(self) -> datetime | None:
        """When its first frame was filmed, if the time of day is known."""
        start = self.sampling.start_time or ""
        return datetime.fromisoformat(start) if "T" in start else None

    @property
    def status(self) -> str:
        if self.analysis is None:
            return "failed"
        return "ok" if all(video.status == "ok" for video in self.videos) else "partial"

    @property
    def window(self) -> tuple[float, float]:
        """The sampling window that was asked for; it may run past the footage."""
        rest_start, rest_end = self.settled or (0.0, self.duration_s)
        sampling = self.sampling
        if sampling.start_s is not None:
            # Her start says which of several places she means.
            rest_end = next(
                (end for _, end in self.stays if end > sampling.start_s), self.duration_s if self.stays else rest_end
            )
        start = rest_start if sampling.start_s is None else sampling.start_s
        if sampling.end_s is not None:
            return min(start, sampling.end_s), sampling.end_s
        if sampling.length_s is not None:
            hauled = rest_end if start < rest_end < self.duration_s else math.inf
            return start, min(start + sampling.length_s, hauled)
        return start, rest_end if rest_end > start else max(self.duration_s, start)

    @property
    def shows_passage(self) -> bool:
        return bool(self.sampling.line) and not any(video.is_apart for video in self.videos)

    @property
    def excluded(self) -> list[LeftOut]:
        """What is left out, less what a window of her own overrules."""
        overruled = () if self.sampling.start_s is None else (MOVING, ELSEWHERE)
        return [stretch for stretch in self.left_out if stretch.reason not in overruled]

    @property
    def filmed_window(self) -> tuple[float, float]:
        """The part of the window that the footage reaches."""
        start, end = self.window
        return start, max(min(end, self.duration_s), start)
