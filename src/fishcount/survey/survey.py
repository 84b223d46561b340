"""Opening a survey and reading its results."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import polars as pl

from fishcount.errors import FishcountError
from fishcount.formats.sheet import write_csv
from fishcount.model import Model
from fishcount.pipeline.analysis import Analysis
from fishcount.storage import key_of, load_arrays, read_manifest, replacing, write_manifest
from fishcount.survey import tables
from fishcount.survey.corrections import LOG, Action, Mark, read_actions, standing
from fishcount.survey.notebook import summary_html
from fishcount.survey.records import FORMAT_VERSION, Record, Settings, Video
from fishcount.survey.sample import Sample
from fishcount.survey.store import Store
from fishcount.survey.tally import Tally, tally
from fishcount.survey.transfer import Placed


class Survey:
    """The results in a survey's folder, as they were when it was opened. Tables are Polars data frames."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).absolute()
        self.store = Store(self.path)
        self._log_when_opened = _stats([self.path / LOG])
        self.about = read_manifest(self.path, "survey", FORMAT_VERSION)
        if "deployments" not in self.about:
            raise FishcountError(f"{path}: its first count has not finished; run that command again to resume")
        try:
            self.settings = Settings(**self.about["settings"])
            self.records = {saved["name"]: Record.from_json(saved) for saved in self.about["deployments"]}
            self.notes: list[str] = self.about["notes"]
            self._model_path = self.store.model_path(self.about["model"])
        except (KeyError, TypeError) as error:
            raise FishcountError(f"{self.path / 'survey.json'}: damaged ({error})") from error

    @classmethod
    def save(
        cls, path: Path, settings: Settings, model: Model, records: Sequence[Record], notes: Sequence[str], taught: bool
    ) -> "Survey":
        """Make these the survey's results, and write its tables. `model` is the survey's own copy."""
        about: dict[str, Any] = {"fishcount": version("fishcount"), "folder": str(path), "settings": vars(settings)}
        about |= {"model": model.path.name, "taught": taught, "notes": list(notes)}
        write_manifest(path, "survey", FORMAT_VERSION, about | {"deployments": [r.to_json() for r in records]})
        survey = cls(path)
        survey.write_tables()
        return survey

    @cached_property
    def model(self) -> Model:
        return Model.load(self._model_path)

    def renamed_by(self, model: Model, taught: bool = True) -> "Survey":
        """Let a model that was taught on this survey's embeddings name its unchecked tracks from now on."""
        if model.digests_of("identifier") != self.model.digests_of("identifier"):
            raise FishcountError(f"{model.path}: has another identifier than {self.path}; count again to use it")
        with self.store.running():
            about = read_manifest(self.path, "survey", FORMAT_VERSION)
            about |= {"model": self.store.keep_model(model).path.name, "taught": taught}
            write_manifest(self.path, "survey", FORMAT_VERSION, about)
        survey = Survey(self.path)
        survey.write_tables()
        return survey

    @cached_property
    def actions(self) -> list[Action]:
        """The corrections that stand, oldest first."""
        return standing(read_actions(self.path)[0])

    @cached_property
    def marks(self) -> dict[str, list[Placed]]:
        """Those of each deployment, oldest first."""
        marks = defaultdict(list)
        for mark in (mark for action in self.actions for mark in action.marks):
            if home := self.home_of(mark):
                marks[home[0]].append((home[1], mark))
        return dict(marks)

    def home_of(self, mark: Mark) -> tuple[str, int] | None:
        """The deployment that a mark belongs to and its video's place there, if that video is in the survey."""
        copies = self._copies.get(mark.digest, [])
        if len(copies) < 2:
            return next(iter(copies), None)
        return max(copies, key=lambda home: _shared_ending(self.records[home[0]].videos[home[1]].path, mark.path))

    @cached_property
    def _copies(self) -> dict[str, list[tuple[str, int]]]:
        copies = defaultdict(list)
        for record in self.records.values():
            for place, video in enumerate(record.videos):
                copies[video.digest].append((record.name, place))
        return copies

    def uncorrected(self, deployment: str) -> Sample:
        record = self.records[deployment]
        if record.analysis is None:
            raise FishcountError(f"{deployment}: it failed, so it has no results")
        analysis = Analysis.load(self.store.path_of("analysis", record.analysis))
        return Sample.named(record, analysis, self.model.head, may_reject=self.settings.labels is None)

    def sample(self, deployment: str) -> Sample:
        return self.uncorrected(deployment).corrected(self.marks.get(deployment, []))

    def samples(self) -> Iterator[Sample]:
        """Those of all deployments that did not fail, read one at a time."""
        return (self.sample(name) for name, record in self.records.items() if record.analysis)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        return {sample.record.name: tally(sample) for sample in self.samples()}

    @property
    def counts(self) -> pl.DataFrame:
        return tables.counts_table(list(self.records.values()), self.tallies)

    @property
    def deployments(self) -> pl.DataFrame:
        return tables.deployments_table(list(self.records.values()), self.tallies)

    @property
    def passage(self) -> pl.DataFrame:
        return tables.passage_table(list(self.records.values()), self.tallies)

    @property
    def videos(self) -> pl.DataFrame:
        return tables.videos_table(list(self.records.values()))

    @property
    def boxes(self) -> pl.DataFrame:
        """The boxes that count. For a large survey, `box_tables` needs less memory."""
        return pl.concat([tables.BOXES.to_frame(), *(table for _, table in self.box_tables())])

    def box_tables(self, everything: bool = False) -> Iterator[tuple[Sample, pl.DataFrame]]:
        """Each deployment's boxes that count, or with `everything` also those rejected or outside the window."""
        first_track = 1
        for sample in self.samples():
            yield sample, tables.box_table(sample, sample.counted | everything, first_track)
            first_track += len(sample.species)

    @property
    def is_complete(self) -> bool:
        return all(record.status == "ok" for record in self.records.values())

    def locate(self, video: Video) -> Path | None:
        """Where a video is now: where it was, or as far from the survey as it was."""
        places = [Path(video.path)]
        if Path(video.path).anchor == Path(self.about["folder"]).anchor:
            places.append(Path(os.path.normpath(self.path / os.path.relpath(video.path, self.about["folder"]))))
        return next((path for path in places if path.is_file() and [path.stat().st_size] == [*video.stat[:1]]), None)

    def portrait(self, sample: Sample, track: int) -> bytes:
        """A small JPEG of the track's best crop; empty for a fish that a person added."""
        chunk, row = sample.analysis.tracks["portrait"][track].tolist()
        if chunk < 0:
            return b""
        saved = load_arrays(self.store.path_of("chunk", sample.record.chunks[chunk]), "portraits", "portrait_starts")
        return np.asarray(saved["portraits"][slice(*saved["portrait_starts"][row : row + 2])]).tobytes()

    def write_tables(self, report: bool = True) -> None:
        """Bring the CSV tables and the report up to date, unless they are."""
        from fishcount.report import write_report

        has_line = any(record.design.line for record in self.records.values())
        names = ["counts", "deployments", "videos", *["passage"] * has_line]
        outputs = [*(self.path / f"{name}.csv" for name in names), self.path / "report.html"]
        stamp, made_from = self.path / "store" / "tables.json", [key_of(self.about), self._log_when_opened]
        if stamp.exists() and stamp.read_text() == json.dumps([made_from, _stats(outputs)]):
            return
        for name, output in zip(names, outputs, strict=False):
            with replacing(output) as scratch:
                write_csv(getattr(self, name), scratch)
        if not has_line:
            (self.path / "passage.csv").unlink(missing_ok=True)
        if not report:
            return
        write_report(self, outputs[-1])
        with replacing(stamp) as scratch:
            scratch.write_text(json.dumps([made_from, _stats(outputs)]))

    def _repr_html_(self) -> str:
        return summary_html(self.path.name, self.records.values(), self.tallies.values(), self.notes)

    def __repr__(self) -> str:
        return f"Survey({str(self.path)!r})"


def _stats(paths: Sequence[Path]) -> list[Any]:
    return [[path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else None for path in paths]


def _shared_ending(one: str, other: str) -> int:
    parts = (reversed(PurePosixPath(path.replace("\\", "/")).parts) for path in (one, other))
    return [*(mine == theirs for mine, theirs in zip(*parts, strict=False)), False].index(False)
