"""What the classic detectors share: their parameters' limits, and the way from a foreground mask to boxes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar, NamedTuple

import cv2
import numpy as np

from fishcount.errors import FishcountError
from fishcount.geometry import Array, Detections, Picture, resize, size_within
from fishcount.video.decode import Frame

Masker = Callable[[Picture, float], Array]
"""From a picture and its time in seconds to 8-bit pixels that are not zero in the foreground."""


class Range(NamedTuple):
    """The values of a parameter that make sense, and those among them that tuning searches."""

    low: float
    high: float
    search: tuple[float, float] | None = None


@dataclass(frozen=True)
class ForegroundDetector(ABC):
    """Boxes round the large connected regions of a mask. Lengths and areas are in pixels of the shrunk frame.

    Defaults come from `fishcount tune --trials 80` on the LifeCLEF training videos; those here are Fast's.
    """

    max_pixels: int = 320 * 240
    """Larger frames are shrunk to this area. Higher finds smaller fish, and is slower."""
    speck: int = 1
    """Foreground thinner than twice this is wiped. Higher removes more noise, and more fins."""
    gap: int = 2
    """Gaps up to twice this are closed. Higher keeps a striped fish whole, and joins neighbours."""
    min_area: int = 225
    """The smallest box. Higher gives fewer false boxes, and loses small fish."""
    max_share: float = 0.5
    """The largest box, as a share of the frame. Higher keeps closer fish, and takes a change of light for one."""
    padding: float = 2.7
    """Added on each side of a box, for the faint fins that a mask misses."""

    RANGES: ClassVar[dict[str, Range]] = {
        "max_pixels": Range(32 * 32, 8192 * 8192),
        "speck": Range(0, 50, search=(0, 4)),
        "gap": Range(0, 50, search=(0, 8)),
        "min_area": Range(0, 8192 * 8192, search=(30, 800)),
        "max_share": Range(0, 1),
        "padding": Range(0, 100, search=(0, 6)),
    }

    def __post_init__(self) -> None:
        for name, (low, high, _) in self.RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                kind = type(self).__name__.lower()
                raise FishcountError(f"the {kind} detector's {name} must be from {low} to {high}, not {value}")

    @abstractmethod
    def masker(self, scene: Sequence[Picture]) -> Masker:
        """Learn the background of one stretch."""

    def detect_still(self, picture: Picture, neighbours: Sequence[Picture]) -> Detections:
        """With no neighbours there is no background, so nothing is found."""
        return next(self.detect([Frame(0, 0.0, picture)], [picture, *neighbours]))[1]

    def detect(self, frames: Iterable[Frame], scene: Sequence[Picture]) -> Iterator[tuple[Frame, Array]]:
        rest = iter(frames)
        if (first := next(rest, None)) is None:
            return
        height, width = first.picture.shape[:2]
        size = size_within(width, height, self.max_pixels)
        mask_of = self.masker([resize(picture, *size) for picture in (scene if len(scene) else [first.picture])])
        scale = np.array([width / size[0], height / size[1]] * 2 + [1], np.float32)
        for frame in chain([first], rest):
            yield frame, self.boxes(mask_of(resize(frame.picture, *size), frame.time_s)) * scale

    def boxes(self, mask: Array) -> Array:
        """Rows of x, y, w, h and a score, which rises from 0.5 to 1 with the share of the box that is foreground."""
        for operation, radius in ((cv2.MORPH_OPEN, self.speck), (cv2.MORPH_CLOSE, self.gap)):
            if radius:
                mask = cv2.morphologyEx(mask, operation, np.ones((2 * radius + 1, 2 * radius + 1), np.uint8))
        height, width = mask.shape
        rows = []
        # Tracing outlines is several times quicker than labelling every pixel.
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, w, h = cv2.boundingRect(outline)
            if self.min_area <= w * h <= self.max_share * mask.size:
                left, top = max(x - self.padding, 0), max(y - self.padding, 0)
                right, bottom = min(x + w + self.padding, width), min(y + h + self.padding, height)
                filled = cv2.countNonZero(mask[y : y + h, x : x + w]) / (w * h)
                rows.append((left, top, right - left, bottom - top, 0.5 + filled / 2))
        return np.array(rows, np.float32).reshape(-1, 5)
