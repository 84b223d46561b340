"""Opening a survey and reading its results."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl

from fishcount.corrections.apply import apply_marks
from fishcount.corrections.deployments import SAMPLING, with_chosen_sampling
from fishcount.corrections.homes import SortedMarks, VideoFinder
from fishcount.corrections.log import Log, log_content
from fishcount.corrections.marks import Action, Unplaced, standing
from fishcount.corrections.renaming import RENAMING, renamings_in, with_renamed_list, with_renamed_species
from fishcount.counts.audit import Audit, audited_frames, estimate
from fishcount.counts.sampled import SampledTracks
from fishcount.counts.tally import Tally, tally
from fishcount.errors import FishcountError
from fishcount.model import Model
from fishcount.paths import PathLike
from fishcount.pipeline.analysis import Analysis
from fishcount.pipeline.naming import Names, name_tracks
from fishcount.pipeline.records import Record, Video
from fishcount.species import spellings
from fishcount.storage import load_arrays
from fishcount.survey import tables
from fishcount.survey.manifest import Manifest, Settings
from fishcount.survey.store import Store
from fishcount.survey.summary import left_out_notes, summary_html, unplaced_note

_CHOICES = (SAMPLING, RENAMING)


class Survey:
    """The results in a survey's folder, as they were when it was opened. Tables are Polars data frames."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        self.store = Store(self.path)
        self.manifest = Manifest.read(self.path)
        if self.manifest.settings is None:
            raise FishcountError(f"{path}: its first count has not finished; run that command again to resume")
        self.settings = self.manifest.settings
        self.log_content = log_content(self.path)
        # A long log takes a while to read, and most have none of these choices.
        has_choices = any(f'"{kind}"'.encode() in self.log_content.replace(b"\0", b"") for kind in _CHOICES)
        self.choices = choices_in(standing(self._log.actions)) if has_choices else []
        self.renamings = renamings_in(self.choices)
        records, self._overruled = with_chosen_sampling(self.manifest.deployments, self.choices)
        self.records = {record.name: with_renamed_list(record, self.renamings) for record in records}
        self._models: dict[str, Model] = {}
        self._unplaced: dict[str, list[Unplaced]] = {}

    @classmethod
    def save(
        cls,
        path: Path,
        settings: Settings,
        records: Sequence[Record],
        notes: Sequence[str] = (),
        passed_over: Mapping[str, str] | None = None,
    ) -> Survey:
        """Make these the survey's results."""
        Manifest(version("fishcount"), str(path), settings, None, list(notes), list(records), passed_over or {}).write(
            path
        )
        return cls(path)

    @property
    def model(self) -> Model:
        return self._model(self.settings.model)

    def model_of(self, record: Record) -> Model:
        """The survey's, but for a deployment that was out of reach when the survey got other networks."""
        return self._model(record.model or self.settings.model)

    def _model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = with_renamed_species(Model.load(self.store.model_path(name)), self.renamings)
        return self._models[name]

    def renamed_by(self, model: Model, is_taught: bool = True) -> Survey:
        """Let a model that was taught on this survey's embeddings name its unchecked tracks from now on."""
        with self.store.running():
            now = Survey(self.path)
            if model.digests_of("identifier") != now.model.digests_of("identifier"):
                raise FishcountError(f"{model.path}: has another identifier than {self.path}; count again to use it")
            name, unfinished = self.store.keep_model(model).path.name, now.manifest.unfinished
            if unfinished and unfinished.model == now.settings.model:
                unfinished = replace(unfinished, model=name, is_taught=is_taught)
            settings = replace(now.settings, model=name, is_taught=is_taught)
            replace(now.manifest, settings=settings, unfinished=unfinished).write(self.path)
        return Survey(self.path)

    @cached_property
    def _log(self) -> Log:
        return Log().updated(self.log_content)

    @cached_property
    def corrections(self) -> SortedMarks:
        return VideoFinder(self.records.values()).sort(self._log)

    def uncorrected(self, deployment: str) -> tuple[Analysis, Names]:
        """What the model alone found and named."""
        record = self.records[deployment]
        if record.analysis is None:
            raise FishcountError(f"{deployment}: it failed, so it has no results")
        analysis, head = Analysis.load(self.store.path_of("analysis", record.analysis)), self.model_of(record).head
        return analysis, name_tracks(analysis, head, record.sampling.species, may_reject=self.settings.labels is None)

    def tracks(self, deployment: str) -> SampledTracks:
        marks = self.corrections.by_deployment.get(deployment, [])
        corrected = apply_marks(self.records[deployment], *self.uncorrected(deployment), marks)
        self._unplaced[deployment] = corrected.unplaced
        return SampledTracks.of(corrected)

    def all_tracks(self) -> Iterator[SampledTracks]:
        """Those of each deployment that did not fail, read one at a time."""
        return (self.tracks(name) for name, record in self.records.items() if record.analysis)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        return {corrected.record.name: tally(corrected) for corrected in self.all_tracks()}

    @cached_property
    def unplaced(self) -> list[Unplaced]:
        """The corrections that are not in force."""
        for name in self.corrections.by_deployment.keys() - self._unplaced.keys():
            self.tracks(name)
        return [*(one for name in self.records for one in self._unplaced.get(name, [])), *self.corrections.homeless]

    @cached_property
    def audit(self) -> Audit:
        return estimate(
            (self.tracks(name), SampledTracks.of(apply_marks(self.records[name], *self.uncorrected(name), [])), rows)
            for name, rows in audited_frames(self.corrections.actions, self.records.values()).items()
        )

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the tables."""
        return [
            *self.manifest.notes,
            *self._overruled,
            *left_out_notes(self.records.values(), self.manifest.passed_over),
            *unplaced_note(self.unplaced),
        ]

    def warn_of_unplaced(self) -> None:
        for note in unplaced_note(self.unplaced):
            logging.getLogger("fishcount").warning("%s: %s", self.path.name, note)

    @property
    def counts(self) -> pl.DataFrame:
        return tables.counts_table(list(self.records.values()), self.tallies, self.species)

    @property
    def deployments(self) -> pl.DataFrame:
        return tables.deployments_table(list(self.records.values()), self.tallies)

    @property
    def passage(self) -> pl.DataFrame:
        return tables.passage_table(list(self.records.values()), self.tallies, self.species)

    @property
    def crossings(self) -> pl.DataFrame:
        return tables.crossings_table(list(self.records.values()), self.tallies)

    @property
    def species(self) -> list[str]:
        """Those that have rows in its tables. A listed species that the model cannot name gets no zeros."""
        listed = {name for record in self.records.values() for name in record.sampling.species}
        nameable = set(spellings(listed, self.model.species).values()) & set(self.model.species)
        return tables.species_of(self.tallies.values(), nameable)

    @property
    def videos(self) -> pl.DataFrame:
        return tables.videos_table(list(self.records.values()), self.manifest.passed_over)

    @property
    def boxes(self) -> pl.DataFrame:
        """The boxes that count. For a large survey, `box_tables` needs less memory."""
        return pl.concat([tables.BOXES.to_frame(), *(table for _, table in self.box_tables())])

    def box_tables(self, everything: bool = False) -> Iterator[tuple[SampledTracks, pl.DataFrame]]:
        """Each deployment's boxes that count, or with `everything` also those rejected or outside the window."""
        first_track = 1
        for corrected in self.all_tracks():
            yield corrected, tables.box_table(corrected, corrected.counted | everything, first_track)
            first_track += len(corrected.species)

    @property
    def is_complete(self) -> bool:
        return all(record.status == "ok" or record.is_unsuccessful for record in self.records.values())

    def locate(self, video: Video) -> Path | None:
        """Where a video is now, if it is within reach and has kept its size."""
        places = places_of(video.path, self.manifest.folder, self.path)
        return next((path for path in places if path.is_file() and [path.stat().st_size] == [*video.stat[:1]]), None)

    def portrait(self, corrected: SampledTracks, track: int) -> bytes:
        """A small JPEG of the track's best crop; empty for one that has none."""
        chunk, row = corrected.analysis.tracks["portrait"][track].tolist()
        if chunk < 0:
            return b""
        saved = load_arrays(self.store.path_of("chunk", corrected.record.chunks[chunk]), "portraits", "portrait_starts")
        return np.asarray(saved["portraits"][slice(*saved["portrait_starts"][row : row + 2])]).tobytes()

    def _repr_html_(self) -> str:
        return summary_html(self.path.name, self.records.values(), self.tallies.values(), self.notes)

    def __repr__(self) -> str:
        return f"Survey({str(self.path)!r})"


def choices_in(actions: Iterable[Action]) -> list[Action]:
    """The actions that change the deployments' settings or the model's names."""
    return [action for action in actions if any(kind in action.notes for kind in _CHOICES)]


def places_of(path: str, survey_was: str, survey_is: Path) -> list[Path]:
    """Where to look for a file or folder: where it was, and as far from the survey as it was."""
    places = [Path(path)]
    if Path(path).anchor == Path(survey_was).anchor:
        places.append(Path(os.path.normpath(survey_is / os.path.relpath(path, survey_was))))
    return places
