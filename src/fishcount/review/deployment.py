"""One deployment under review. It is read when first looked at, and recounted when next looked at after a change."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fishcount.corrections.apply import Corrector, apply_marks
from fishcount.corrections.marks import PlacedMark
from fishcount.counts.sampled import SampledTracks
from fishcount.counts.tally import Tally, tally
from fishcount.errors import FishcountError
from fishcount.geometry import Embeddings
from fishcount.pipeline.analysis import Analysis
from fishcount.pipeline.naming import Names
from fishcount.pipeline.records import Record
from fishcount.species import UNIDENTIFIED
from fishcount.storage import key_of, load_arrays
from fishcount.survey.survey import Survey


class StaleError(FishcountError):
    """The page asks about something that has changed since it was shown."""


def species_order(name: str) -> tuple[bool, str]:
    return name == UNIDENTIFIED, name


class DeploymentState:
    def __init__(self, survey: Survey, number: int, record: Record) -> None:
        self.number, self.record, self._survey = number, record, survey
        self.marks: list[PlacedMark] = []
        self._corrector: Corrector | None = None
        self._tracks: SampledTracks | None = None
        self._last_count: tuple[SampledTracks, Tally] | None = None

    def set_marks(self, marks: list[PlacedMark]) -> None:
        if marks != self.marks:
            self.marks, self._tracks = marks, None

    @cached_property
    def _found(self) -> tuple[Analysis, Names]:
        analysis, names = self._survey.uncorrected(self.record.name)
        # Once the tracks are named, only the gallery needs their embeddings, and only once.
        return replace(analysis, embeddings=np.zeros((len(analysis.tracks), 0))), names

    def embeddings(self) -> Embeddings:
        path = self._survey.store.path_of("analysis", str(self.record.analysis))
        return load_arrays(path, "embeddings")["embeddings"]

    @cached_property
    def uncorrected(self) -> SampledTracks:
        return SampledTracks.of(apply_marks(self.record, *self._found, []))

    @property
    def tracks(self) -> SampledTracks:
        if not self.marks:
            return self.uncorrected
        if self._tracks is None:
            # A new mark goes on top of the earlier ones. After an undo, all are laid again.
            if not (self._corrector and self.marks[: len(self._corrector.marks)] == self._corrector.marks):
                self._corrector = Corrector(self.record, *self._found)
            for placed in self.marks[len(self._corrector.marks) :]:
                self._corrector.add(placed)
            self._tracks = SampledTracks.of(self._corrector.result())
        return self._tracks

    @property
    def is_counted(self) -> bool:
        return self._last_count is not None and self._last_count[0] is (
            self._tracks if self.marks else self.uncorrected
        )

    @property
    def tally(self) -> Tally:
        if self._last_count is None or not self.is_counted:
            self._last_count = self.tracks, tally(self.tracks, self._last_count)
        return self._last_count[1]

    @property
    def species(self) -> list[str]:
        return sorted(self.tally.species, key=species_order)

    @property
    def left(self) -> list[str]:
        """The species whose MaxN a person has yet to settle."""
        return sorted(self.tally.left, key=species_order)

    def id_of(self, track: int) -> str:
        """Tracks that marks add or split off are renumbered by an undo, so the page knows them by their boxes."""
        if track < len(self.uncorrected.species):
            return str(track)
        tracks = self.tracks
        first = tracks.analysis.boxes[tracks.starts[track]]
        mark = tracks.marks[track].track if track in tracks.brought & tracks.marks.keys() else None
        return "x" + key_of(int(first["frame_row"]), first["box"].tolist(), mark)

    def track_of(self, fish: str) -> int:
        own, starts = len(self.uncorrected.species), self.tracks.starts
        if fish.isdecimal() and int(fish) < own and starts[int(fish)] < starts[int(fish) + 1]:
            return int(fish)
        for track in range(own, len(self.tracks.species)):
            if self.id_of(track) == fish:
                return track
        raise StaleError("That fish is no longer there.")
