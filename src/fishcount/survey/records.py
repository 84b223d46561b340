"""What `survey.json` holds: the settings, and what became of each deployment and video."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fishcount.video.deployments import Deployment, Design

FORMAT_VERSION = 1
_EVERY_FRAME_PIXELS = 640 * 480
_USUAL_RATE = 5.0


@dataclass(frozen=True)
class Settings:
    detector: str = "network"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    rate: float | str = "auto"
    """Frames analysed each second, "all", or "auto": all up to 640 x 480, and five above."""
    settle: bool = True
    labels: str | None = None
    """Where the boxes came from, if they were given rather than found."""

    def rate_for(self, pixels: int) -> float | None:
        """None means every frame."""
        if self.rate == "auto":
            return None if pixels <= _EVERY_FRAME_PIXELS else _USUAL_RATE
        return None if self.rate == "all" or self.rate == math.inf else float(self.rate)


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


@dataclass(frozen=True)
class Record:
    """A deployment as it was analysed."""

    name: str
    videos: Sequence[Video]
    design: Design
    columns: dict[str, Any]
    analysis: str | None = None
    """The name of its analysis in the store; None if it failed."""
    chunks: Sequence[str] = ()
    settled: Sequence[float] | None = None
    """When the camera was at rest, if ever."""

    @classmethod
    def of(cls, deployment: Deployment, videos: Sequence[Video], **more: Any) -> "Record":
        return cls(deployment.name, videos, deployment.design, deployment.columns, **more)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Record":
        videos, design = [Video(**video) for video in saved["videos"]], Design(**saved["design"])
        return replace(cls(**saved), videos=videos, design=design)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"videos": [vars(video) for video in self.videos], "design": vars(self.design)}

    @property
    def duration_s(self) -> float:
        return max(video.start_s + video.duration_s for video in self.videos)

    @property
    def status(self) -> str:
        if self.analysis is None:
            return "failed"
        return "ok" if all(video.status == "ok" for video in self.videos) else "partial"

    @property
    def window(self) -> tuple[float, float]:
        """The sampling window that was asked for; it may run past the footage."""
        rest_start, rest_end = self.settled or (0.0, self.duration_s)
        design = self.design
        start = rest_start if design.start_s is None else design.start_s
        if design.end_s is not None:
            return min(start, design.end_s), design.end_s
        if design.length_s is not None:
            hauled = rest_end if start < rest_end < self.duration_s else math.inf
            return start, min(start + design.length_s, hauled)
        return start, rest_end if rest_end > start else max(self.duration_s, start)

    @property
    def filmed_window(self) -> tuple[float, float]:
        """The part of the window that the footage reaches."""
        start, end = self.window
        return start, max(min(end, self.duration_s), start)
