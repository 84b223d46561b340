"""The network detector."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from fishcount.detect.looks import Shot, bursts, shots
from fishcount.detect.motion import Light, Moment, moment_of_still, motion_planes, thumbnail
from fishcount.detect.settings import NetworkSettings
from fishcount.detect.votes import LevelAnswer, cell_votes, merge_boxes
from fishcount.errors import FishcountError
from fishcount.geometry import Array, Detections, Picture, clip, resize, size_within
from fishcount.runtime import Session, in_threads, session_of
from fishcount.video.decode import Frame
from fishcount.video.scene import median_picture

LEARNED_TOGETHER = "learned together"
"""Marks the file of a detector that was last trained beside the other one, on the same labels."""
_COARSEST_STRIDE = 32


@dataclass(frozen=True)
class Network:
    weights: Path
    strong_weights: Path | None = None
    """A larger network, for single pictures and a second look at a few frames. Models of release 0.1.0 have none."""
    pixels: int = 960 * 544
    """Larger frames are shrunk to this area. More finds smaller fish, and takes longer in proportion."""
    lowest_score: float = 0.22
    """Boxes under this are not even followed."""
    look: Literal["near-fish", "always"] = "near-fish"
    """Whether frames are passed over when the one beside them shows no sign of a fish."""
    settings: NetworkSettings = field(default_factory=NetworkSettings)

    def __post_init__(self) -> None:
        if not 64 * 64 <= self.pixels <= 3840 * 2160:
            raise FishcountError(f"the network detector's pixels must be from 4096 to 8294400, not {self.pixels}")
        if not 0 < self.lowest_score < 1:
            raise FishcountError(
                f"the network detector's lowest_score must be between 0 and 1, not {self.lowest_score}"
            )

    def detect(self, frames: Iterable[Frame], scene: Sequence[Picture]) -> Iterator[tuple[Frame, Detections]]:
        size, session = self._size_for(scene[0]), session_of(self.weights)
        background = median_picture([resize(picture, *size) for picture in scene])

        def votes_in(shot: Shot) -> Detections:
            return self._votes(session, Moment(shot.now, background, shot.before, shot.after))

        def through(burst: list[Shot]) -> list[tuple[Frame, Detections]]:
            middle = burst[len(burst) // 2]
            first = votes_in(middle)
            # If no cell of the middle frame votes for a fish, the others are taken to be as empty.
            votes = (votes_in(shot) if len(first) and shot is not middle else first for shot in burst)
            return [
                (shot.frame, self._boxes(own, size, shot.frame.picture)) for shot, own in zip(burst, votes, strict=True)
            ]

        in_order = shots(((frame, resize(frame.picture, *size)) for frame in frames), self.settings.neighbour_s)
        groups = bursts(in_order, self.settings.looks) if self.look == "near-fish" else ([shot] for shot in in_order)
        return chain.from_iterable(in_threads(through, groups))

    def detect_still(self, picture: Picture, neighbours: Sequence[Picture]) -> Detections:
        pictures = [picture, *neighbours]
        return self.find(moment_of_still(pictures, list(map(thumbnail, pictures))))

    def find(self, moment: Moment) -> Detections:
        """The boxes of one moment, by the best network that there is."""
        size, session = self._size_for(moment.frame), session_of(self.strong_weights or self.weights)
        sized = Moment(*(resize(picture, *size) for picture in moment))
        return self._boxes(self._votes(session, sized), size, moment.frame)

    @property
    def rates_clarity(self) -> bool:
        return any(output.name.startswith("clarity") for output in session_of(self.weights).outputs)

    @property
    def takes_second_look(self) -> bool:
        """The strong detector must not overrule a fast one that knows other things, such as a user's corrections."""
        return bool(self.strong_weights) and LEARNED_TOGETHER in session_of(self.weights).metadata

    def _size_for(self, picture: Picture) -> list[int]:
        return in_whole_strides(np.array(size_within(picture.shape[1], picture.shape[0], self.pixels)))

    def _boxes(self, votes: Detections, size: Sequence[int], original: Picture) -> Detections:
        """`size` is that at which the network saw the `original`."""
        width, height = size
        found = merge_boxes(votes, self.lowest_score, self.settings)
        found[:, :4] = clip(found[:, :4], width, height) * ((original.shape[1] / width, original.shape[0] / height) * 2)
        return found[found[:, 2:4].min(axis=1) >= 2]

    def _votes(self, session: Session, moment: Moment, light: Light | None = None) -> Detections:
        """A network of one level sees only parts of a very large fish, so then it looks at half size too."""
        size, light = np.array(moment.frame.shape[1::-1]), light or Light.of(moment.thumbnails())
        levels = _levels(session, motion_planes(moment, light))
        votes = np.vstack([cell_votes(level, int(size[0]), self.lowest_score, self.settings) for level in levels])
        largest = votes[votes[:, 4] > self.settings.large_score, 2:4].max(initial=0)
        if len(levels) > 1 or size.min() < self.settings.smallest_halved or largest < self.settings.large_side:
            return votes
        half = in_whole_strides(size / 2)
        coarse = self._votes(session, Moment(*(resize(picture, *half) for picture in moment)), light)
        coarse[:, :4] *= np.tile(size / half, 2)
        return np.vstack([votes, coarse[coarse[:, 2:4].max(axis=1) > self.settings.large_side]])


def _levels(session: Session, planes: Array) -> list[LevelAnswer]:
    """The network's outputs are named as `scores_8`, by what they hold and their level."""
    levels: dict[str, dict[str, Array]] = defaultdict(dict)
    for output, values in zip(session.outputs, session.run(None, {"planes": planes[None]}), strict=True):
        kind, _, level = output.name.partition("_")
        levels[level][kind] = values[0]
    return [LevelAnswer(**maps) for maps in levels.values()]


def in_whole_strides(size: Array) -> list[int]:
    return (np.maximum(np.ceil(size / _COARSEST_STRIDE - 0.25), 2) * _COARSEST_STRIDE).astype(int).tolist()
