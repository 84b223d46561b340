"""The network detector."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from fishcount.detect.looks import COARSEST_STRIDE, Area, Shot, areas_around, bursts, shots
from fishcount.detect.motion import Light, Moment, moment_of_still, motion_planes, thumbnail
from fishcount.detect.settings import NetworkSettings
from fishcount.detect.votes import LevelAnswer, cell_votes, merge_boxes
from fishcount.errors import FishcountError
from fishcount.geometry import Array, Detections, Picture, clip, resize, size_within
from fishcount.runtime import Session, in_threads, session_of
from fishcount.video.decode import Frame
from fishcount.video.scene import median_picture


@dataclass(frozen=True)
class Network:
    weights: Path
    strong_weights: Path | None = None
    """A larger network, for single pictures. Models of release 0.1.0 have none."""
    pixels: int = 960 * 544
    """Larger frames are shrunk to this area. More finds smaller fish, and takes longer in proportion."""
    lowest_score: float = 0.22
    """Boxes under this are not even followed."""
    look: Literal["near-fish", "everywhere"] = "near-fish"
    """Whether most frames are seen only near the fish of the frame beside them, or all are seen whole."""
    settings: NetworkSettings = field(default_factory=NetworkSettings)

    def __post_init__(self) -> None:
        if not 64 * 64 <= self.pixels <= 3840 * 2160:
            raise FishcountError(f"the network detector's pixels must be from 4096 to 8294400, not {self.pixels}")
        if not 0 < self.lowest_score < 1:
            raise FishcountError(
                f"the network detector's lowest_score must be between 0 and 1, not {self.lowest_score}"
            )

    def detect(self, frames: Iterable[Frame], scene: Sequence[Picture]) -> Iterator[tuple[Frame, Detections]]:
        size = self._size_for(scene[0])
        background = median_picture([resize(picture, *size) for picture in scene])
        in_order = shots(((frame, resize(frame.picture, *size)) for frame in frames), self.settings.neighbour_s)
        groups = bursts(in_order, self.settings.looks) if self.look == "near-fish" else ([shot] for shot in in_order)
        return chain.from_iterable(in_threads(lambda burst: self._boxes_in(burst, background), groups))

    def detect_still(self, picture: Picture, neighbours: Sequence[Picture]) -> Detections:
        pictures = [picture, *neighbours]
        return self.find(moment_of_still(pictures, list(map(thumbnail, pictures))))

    def find(self, moment: Moment) -> Detections:
        """The boxes of one moment, by the best network that there is."""
        size, session = self._size_for(moment.frame), session_of(self.strong_weights or self.weights)
        sized = Moment(*(resize(picture, *size) for picture in moment))
        votes = self._votes(session, sized, Light.of(sized.thumbnails()), self.lowest_score)
        found, odds = merge_boxes(votes, self.lowest_score, self.settings), self.settings.strong_odds
        if self.strong_weights:
            found[:, 4] *= odds / (1 + (odds - 1) * found[:, 4])
        return _on_original(found, sized.frame, moment.frame)

    @property
    def rates_clarity(self) -> bool:
        return any(output.name.startswith("clarity") for output in session_of(self.weights).outputs)

    def _size_for(self, picture: Picture) -> list[int]:
        return in_whole_strides(np.array(size_within(picture.shape[1], picture.shape[0], self.pixels)))

    def _boxes_in(self, burst: Sequence[Shot], background: Picture) -> list[tuple[Frame, Detections]]:
        """From the middle frame, which is seen whole, each suspect is followed outwards."""
        (height, width), middle, looks = background.shape[:2], len(burst) // 2, self.settings.looks
        suspects = {middle: self._suspects(burst[middle], background, [Area(slice(0, height), slice(0, width))])}
        for number in (*reversed(range(middle)), *range(middle + 1, len(burst))):
            inner = number + 1 if number < middle else number - 1
            apart_s = abs(burst[number].frame.time_s - burst[inner].frame.time_s)
            areas = areas_around(suspects[inner], apart_s, width, height, looks)
            suspects[number] = self._suspects(burst[number], background, areas) if areas else suspects[inner]
        found = (suspects[number][suspects[number][:, 4] > self.lowest_score] for number in range(len(burst)))
        return [
            (shot.frame, _on_original(own, shot.now, shot.frame.picture))
            for shot, own in zip(burst, found, strict=True)
        ]

    def _suspects(self, shot: Shot, background: Picture, areas: Sequence[Area]) -> Detections:
        """The boxes in those areas, down to a score that is too low to be followed."""
        moment, session = Moment(shot.now, background, shot.before, shot.after), session_of(self.weights)
        light, lowest = Light.of(moment.thumbnails()), min(self.settings.looks.suspect_score, self.lowest_score)
        votes = [self._votes(session, Moment(*(picture[area] for picture in moment)), light, lowest) for area in areas]
        for own, area in zip(votes, areas, strict=True):
            own[:, :2] += area.columns.start, area.rows.start
        return merge_boxes(np.vstack(votes), lowest, self.settings)

    def _votes(self, session: Session, moment: Moment, light: Light, lowest_score: float) -> Detections:
        """A network of one level sees only parts of a very large fish, so then it looks at half size too."""
        size = np.array(moment.frame.shape[1::-1])
        levels = _levels(session, motion_planes(moment, light))
        votes = np.vstack([cell_votes(level, int(size[0]), lowest_score, self.settings) for level in levels])
        largest = votes[votes[:, 4] > self.settings.large_score, 2:4].max(initial=0)
        if len(levels) > 1 or size.min() < self.settings.smallest_halved or largest < self.settings.large_side:
            return votes
        half = in_whole_strides(size / 2)
        coarse = self._votes(session, Moment(*(resize(picture, *half) for picture in moment)), light, lowest_score)
        coarse[:, :4] *= np.tile(size / half, 2)
        return np.vstack([votes, coarse[coarse[:, 2:4].max(axis=1) > self.settings.large_side]])


def _on_original(found: Detections, seen: Picture, original: Picture) -> Detections:
    height, width = seen.shape[:2]
    found[:, :4] = clip(found[:, :4], width, height) * ((original.shape[1] / width, original.shape[0] / height) * 2)
    return found[found[:, 2:4].min(axis=1) >= 2]


def _levels(session: Session, planes: Array) -> list[LevelAnswer]:
    """The network's outputs are named as `scores_8`, by what they hold and their level."""
    levels: dict[str, dict[str, Array]] = defaultdict(dict)
    for output, values in zip(session.outputs, session.run(None, {"planes": planes[None]}), strict=True):
        kind, _, level = output.name.partition("_")
        levels[level][kind] = values[0]
    return [LevelAnswer(**maps) for maps in levels.values()]


def in_whole_strides(size: Array) -> list[int]:
    return (np.maximum(np.ceil(size / COARSEST_STRIDE - 0.25), 2) * COARSEST_STRIDE).astype(int).tolist()
