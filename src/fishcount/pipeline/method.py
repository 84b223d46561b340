"""How footage is analysed. Stored results are named after all of it, so that old and new never mix."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from fishcount.detect import Detector, make_detector
from fishcount.detect.settings import NetworkSettings
from fishcount.model import Model
from fishcount.pipeline.lapse import LapseSettings
from fishcount.pipeline.resting import RestSettings
from fishcount.storage import key_of
from fishcount.track.settings import LinkSettings, TidySettings, TrackerSettings
from fishcount.video.settle import SettleSettings

ANALYSIS_VERSION = 8
"""Raise it when a change of code, rather than of a setting, gives other boxes for the same footage."""


@dataclass(frozen=True)
class ChunkSettings:
    chunk_s: float = 60.0
    scene_pictures: int = 11
    """How many pictures a chunk's background is made from."""
    scene_s: float = 240.0
    """The time that they span. A fish must hold still for half of it to become part of the background."""
    network_pixels: int = 960 * 544
    classic_pixels: int = 640 * 480
    """The most that a frame is decoded at, for the network and for the classic detectors."""


@dataclass(frozen=True)
class SecondLookSettings:
    every: int = 40
    """One analysed frame in this many is looked at, if it may hold a fish."""
    lowest_score: float = 0.3
    sure_score: float = 0.5
    """A box adds to how full a frame is from the first of these scores, and is a whole fish from the second."""
    same_fish: float = 0.3
    """The overlap from which the two detectors' boxes may be on one fish."""
    unseen_score: float = 0.15
    """Stands for the strong detector's score where it has no box."""
    weight: float = 0.5
    """Of its opinion, against the fast detector's."""


@dataclass(frozen=True)
class CropSettings:
    lowest_score: float = 0.3
    """A piece of track that never scores this is not worth a look from the identifier, and is dropped."""
    crops: int = 6
    """Embedded for each piece of track. More name it more surely, and take longer."""
    stretches: int = 10
    shortest_stretch: int = 2
    """In analysed frames. Each stretch of a track gives one crop, so that the crops show different poses."""
    ample_area: int = 80 * 80
    """Pixels beyond which a larger crop is no better."""
    overlap_penalty: float = 0.6
    """The share of its worth that a crop loses if other fish cover all of it."""


@dataclass(frozen=True)
class StageSettings:
    chunks: ChunkSettings = field(default_factory=ChunkSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    rests: RestSettings = field(default_factory=RestSettings)
    second_look: SecondLookSettings = field(default_factory=SecondLookSettings)
    tracker: TrackerSettings = field(default_factory=TrackerSettings)
    crops: CropSettings = field(default_factory=CropSettings)
    settle: SettleSettings = field(default_factory=SettleSettings)
    lapse: LapseSettings = field(default_factory=LapseSettings)
    link: LinkSettings = field(default_factory=LinkSettings)
    tidy: TidySettings = field(default_factory=TidySettings)


STAGES = StageSettings()


@dataclass(frozen=True)
class Method:
    model: Model
    """The survey's own copy, which always has a detector."""
    detector: str
    parameters: Mapping[str, Any]
    stages: StageSettings

    def make_detector(self) -> Detector:
        return make_detector(self.detector, self.parameters, **self.model.detectors, settings=self.stages.network)

    @property
    def pixels(self) -> int:
        """The most that a frame is decoded at."""
        if self.detector != "network":
            return self.stages.chunks.classic_pixels
        return max(self.stages.chunks.network_pixels, int(self.parameters.get("pixels", 0)))

    @cached_property
    def chunk_key(self) -> str:
        """Names all that a chunk depends on, but for its footage."""
        stages = {name: value for name, value in asdict(self.stages).items() if name not in ("link", "tidy")}
        detector = vars(self.make_detector()).copy()
        for name in detector.keys() & self.model.detectors.keys():
            detector[name] = hashlib.sha256(detector[name].read_bytes()).hexdigest()
        return key_of(ANALYSIS_VERSION, stages, self.detector, detector, self.model.digests_of("identifier"))


class Part(NamedTuple):
    """A chunk's place in a deployment."""

    chunk: Path
    video: int
    """The place of its video, or of its first still."""
