"""The work on one deployment: index its videos, analyse their chunks, join those, and judge the outcome."""

import hashlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fishcount.batch import tasks
from fishcount.batch.status import is_cut_short, judged
from fishcount.batch.tasks import Task
from fishcount.errors import FishcountError
from fishcount.geometry import Array
from fishcount.model import Model
from fishcount.pipeline.index import index_summary, signature_of
from fishcount.pipeline.method import Method, Part
from fishcount.pipeline.records import Record, Video
from fishcount.storage import key_of, load_arrays
from fishcount.survey.manifest import Settings
from fishcount.survey.store import Store
from fishcount.video.deployments import Deployment, missing_chapters


@dataclass(frozen=True)
class Batch:
    """What all of a run's jobs share."""

    store: Store
    method: Method
    settings: Settings
    known: Mapping[str, Video]
    """The videos that the survey has read before, by where they now are."""
    earlier: Mapping[str, Record]
    """The deployment that each of those was in, with the model that named it."""
    given: Callable[[Video], Array] | None = None
    """Boxes to name, instead of finding any."""


class Job:
    def __init__(self, deployment: Deployment, batch: Batch) -> None:
        self._batch, self._store = batch, batch.store
        self._stats = [_stat(path) for path in deployment.videos]
        self.record = Record(
            deployment.name, list(map(Video, deployment.videos)), deployment.sampling, deployment.columns
        )
        """Final once there are no more tasks."""
        self.is_kept = False
        """Whether it keeps an analysis made in another way, as its footage is out of reach."""
        self._steps = deque([self._index, self._analyse, self._join, self._judge])
        self._indexing: dict[int, Task] = {}
        self._chunks: list[list[Task]] = []
        self._joining: Task | None = None

    @property
    def footage_bytes(self) -> int:
        return sum(stat[0] for stat in self._stats if stat)

    def next_tasks(self) -> list[Task]:
        """Those that can run now that the last have ended. Whatever the store has is not made again."""
        while self._steps:
            if needed := [task for task in self._steps.popleft()() if not task.output.exists()]:
                return needed
        self._indexing, self._chunks, self._joining = {}, [], None
        return []

    def _index(self) -> list[Task]:
        videos = [
            self._identified(video.path, stat) for video, stat in zip(self.record.videos, self._stats, strict=True)
        ]
        self.record = replace(self.record, videos=videos)
        for row, video in enumerate(videos):
            if video.index and not video.digest:
                index = self._store.path_of("index", video.index)
                self._indexing[row] = Task(index, tasks.index_video, (Path(video.path), index))
        return list(self._indexing.values())

    def _analyse(self) -> list[Task]:
        videos = list(self.record.videos)
        for row, task in self._indexing.items():
            videos[row] = replace(
                videos[row], **({"message": task.failure} if task.failure else index_summary(task.output))
            )
        self.record = replace(self.record, videos=_on_one_clock(videos))
        self._chunks = [self._chunk_tasks(video) for video in self.record.videos]
        lacking = [row for row, own in enumerate(self._chunks) if not all(task.output.exists() for task in own)]
        for row in lacking:
            if not self._stats[row]:
                self._keep_earlier(videos[row])
                return []
        return [task for own in self._chunks for task in own]

    def _join(self) -> list[Task]:
        record, stages = self.record, self._batch.method.stages
        parts = [
            Part(task.output, row, record.videos[row].start_s)
            for row, own in enumerate(self._chunks)
            for task in own
            if not task.failure
        ]
        if self.is_kept or not parts:
            return []
        extent = len(record.videos), record.duration_s
        name = key_of([(part.chunk.stem, *part[1:]) for part in parts], extent, stages)
        self.record = replace(record, analysis=name, chunks=[part.chunk.stem for part in parts])
        output, keep_all = self._store.path_of("analysis", name), self._batch.given is not None
        self._joining = Task(output, tasks.join_chunks, (parts, *extent, keep_all, stages, output))
        return [self._joining]

    def _judge(self) -> list[Task]:
        failures = [next((task.failure for task in own if task.failure), "") for own in self._chunks]
        outcome = None
        if self._joining and self._joining.failure:
            failures = [self._joining.failure] * len(failures)
        elif self.record.analysis:
            outcome = load_arrays(
                self._store.path_of("analysis", self.record.analysis), "analysed_s", "lost", "settled"
            )
        self.record = judged(self.record, failures, outcome, self._batch.settings.settle)
        return []

    def _keep_earlier(self, unreachable: Video) -> None:
        earlier = self._batch.earlier[unreachable.path]
        if [video.digest for video in earlier.videos] != [video.digest for video in self.record.videos]:
            raise FishcountError(
                f"{unreachable.path}: out of reach, and needed to count {self.record.name} in this way; "
                "connect its drive, or leave it out with --forget"
            )
        model = Model.load(self._store.model_path(str(earlier.model)))
        is_same_network = model.digests_of("identifier") == self._batch.method.model.digests_of("identifier")
        own_model = None if is_same_network else earlier.model
        self.record = replace(self.record, analysis=earlier.analysis, chunks=earlier.chunks, model=own_model)
        self.is_kept = True

    def _identified(self, path: str, stat: list[int] | None) -> Video:
        if not Path(path).is_absolute():
            return Video(path, message="the deployments table names it, but it is not among the inputs")
        known = self._batch.known.get(path)
        if known and (not stat or (list(known.stat) == stat and self._store.path_of("index", known.index).exists())):
            return replace(known, path=path, status="ok", message="", analysed_s=0.0)
        try:
            return Video(path, stat=stat or (), index=signature_of(Path(path)))
        except OSError as error:
            return Video(path, message=str(error.strerror))

    def _chunk_tasks(self, video: Video) -> list[Task]:
        if not video.digest:
            return []
        method, rate = self._batch.method, self._batch.settings.rate_for(video.width * video.height)
        given = self._batch.given(video) if self._batch.given else None
        name = key_of(
            method.chunk_key, video.digest, rate, given is not None and hashlib.sha256(given.tobytes()).hexdigest()
        )
        source, size = (Path(video.path), self._store.path_of("index", video.index)), video.stat[0] / video.chunks
        outputs = [self._store.path_of("chunk", f"{name}-{number}") for number in range(video.chunks)]
        return [
            Task(output, tasks.analyse, (*source, number, rate, method, output, given), size)
            for number, output in enumerate(outputs)
        ]


def _on_one_clock(videos: Sequence[Video]) -> list[Video]:
    """A chapter that is missing or unreadable is taken to be as long as the longest."""
    lengths = [max(video.duration_s, video.stated_duration_s if is_cut_short(video) else 0) for video in videos]
    start_s, placed = 0.0, []
    for video, length, missing in zip(videos, lengths, missing_chapters([v.path for v in videos]), strict=True):
        start_s += missing * max(lengths)
        placed.append(replace(video, start_s=start_s))
        start_s += length or max(lengths)
    return placed


def _stat(path: str) -> list[int] | None:
    """The size and time of change; None for a file that is out of reach."""
    try:
        stat = Path(path).stat()
    except OSError:
        return None
    return [stat.st_size, stat.st_mtime_ns]
