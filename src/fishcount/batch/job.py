"""The work on one deployment: index its files, analyse their chunks, join those, and judge the outcome."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from fishcount.batch import tasks
from fishcount.batch.status import judged
from fishcount.batch.tasks import Task
from fishcount.errors import FishcountError
from fishcount.geometry import Array
from fishcount.model import Model
from fishcount.pipeline.index import index_name, is_current_index
from fishcount.pipeline.method import Method, Part
from fishcount.pipeline.records import Record, Video
from fishcount.storage import key_of, load_arrays
from fishcount.survey.manifest import Settings
from fishcount.survey.store import Store
from fishcount.video.deployments import Deployment


@dataclass(frozen=True)
class Batch:
    """What all of a run's jobs share."""

    store: Store
    method: Method
    settings: Settings
    known: Mapping[str, Video]
    """The files that the survey has read before, by where they now are."""
    earlier: Mapping[str, Record]
    """The deployment that each of those was in, with the model that named it."""
    given: Callable[[Video], Array] | None = None
    """Boxes to name, instead of finding any."""


class Chunk(NamedTuple):
    task: Task
    videos: range
    """The places in the deployment of the files that it analyses."""


class Job(ABC):
    def __init__(self, deployment: Deployment, batch: Batch) -> None:
        self._deployment, self._batch, self._store = deployment, batch, batch.store
        self._stats = {path: _stat(path) for path in deployment.videos}
        videos = list(map(Video, deployment.videos))
        self.record = Record(
            deployment.name, videos, deployment.sampling, deployment.columns, clear_only=batch.settings.clear_only
        )
        """Final once there are no more tasks."""
        self.is_kept = False
        """Whether it keeps an analysis made in another way, as its footage is out of reach."""
        self._steps = deque([self._index, self._place, self._analyse, self._reconsider, self._join, self._judge])
        self._chunks: list[Chunk] = []
        self._joining: Task | None = None

    @property
    def footage_bytes(self) -> int:
        return sum(stat[0] for stat in self._stats.values() if stat)

    def next_tasks(self) -> list[Task]:
        """Those that can run now that the last have ended. Whatever the store has is not made again."""
        while self._steps:
            if needed := [task for task in self._steps.popleft()() if not task.output.exists()]:
                return needed
        self._chunks, self._joining = [], None
        return []

    @abstractmethod
    def _index_tasks(self) -> list[Task]:
        """For the files that have an index's name and no digest yet."""

    @abstractmethod
    def _placed(self) -> tuple[list[Video], datetime | None]:
        """The files with what their indexes say, on one clock, and when that starts."""

    @abstractmethod
    def _plan_chunks(self) -> list[Chunk]: ...

    def _reconsider(self) -> list[Task]:
        """Chunks to analyse in another way, after what the first have shown."""
        return []

    def _index(self) -> list[Task]:
        self.record = replace(self.record, videos=[self._identified(path) for path in self._deployment.videos])
        return self._index_tasks()

    def _place(self) -> list[Task]:
        (videos, first), sampling = self._placed(), self.record.sampling
        # Her own time of day for the deployment stands; a date alone gives way to the files' times.
        if first and ("T" not in (sampling.start_time or "") or self._deployment.times):
            sampling = replace(sampling, start_time=first.isoformat())
        self.record = replace(
            self.record, videos=videos, sampling=sampling, is_unsuccessful=self._deployment.is_unsuccessful
        )
        return []

    def _analyse(self) -> list[Task]:
        self._chunks = self._plan_chunks()
        lacking = (
            self.record.videos[row] for chunk in self._chunks if not chunk.task.output.exists() for row in chunk.videos
        )
        if unreachable := next((video for video in lacking if video.digest and not self._stats[video.path]), None):
            self._keep_earlier(unreachable)
        return [chunk.task for chunk in self._chunks]

    def _join(self) -> list[Task]:
        videos, stages = self.record.videos, self._batch.method.stages
        parts = [Part(chunk.task.output, chunk.videos[0]) for chunk in self._chunks if not chunk.task.failure]
        if not parts:
            return []
        clock = [(video.start_s, video.duration_s, video.repeated_s, bool(video.clock)) for video in videos]
        name = key_of([(part.chunk.stem, part.video) for part in parts], clock, stages)
        self.record = replace(self.record, analysis=name, chunks=[part.chunk.stem for part in parts])
        output, keep_all = self._store.path_of("analysis", name), self._batch.given is not None
        self._joining = Task(output, tasks.join_chunks, (parts, videos, keep_all, stages, output))
        return [self._joining]

    def _judge(self) -> list[Task]:
        failures, outcome = [""] * len(self.record.videos), None
        for chunk in self._chunks:
            for row in chunk.videos:
                failures[row] = failures[row] or chunk.task.failure
        if self._joining and self._joining.failure:
            failures = [self._joining.failure] * len(failures)
        elif self.record.analysis:
            path = self._store.path_of("analysis", self.record.analysis)
            outcome = load_arrays(path, "analysed_s", "lost", "settled", "stays", "left_out")
        self.record = judged(self.record, failures, outcome, self._batch.settings.settle)
        return []

    def _keep_earlier(self, unreachable: Video) -> None:
        earlier, now_at = self._batch.earlier[unreachable.path], {}
        for video in self.record.videos:
            now_at[self._batch.known.get(video.path, video).path, video.digest] = video.path
        if now_at.keys() != {(video.path, video.digest) for video in earlier.videos}:
            raise FishcountError(
                f"{unreachable.path}: out of reach, and needed to count {self.record.name} in this way; "
                "connect its drive, or leave it out with --forget"
            )
        model = Model.load(self._store.model_path(str(earlier.model)))
        is_same_network = model.digests_of("identifier") == self._batch.method.model.digests_of("identifier")
        videos = [
            replace(video, path=now_at[video.path, video.digest], message="" if video.digest else video.message)
            for video in earlier.videos
        ]
        self.record = replace(self.record, videos=videos, analysis=earlier.analysis, chunks=earlier.chunks)
        self.record = replace(self.record, model=None if is_same_network else earlier.model)
        self.is_kept, self._chunks = True, []

    def _identified(self, path: str) -> Video:
        if not Path(path).is_absolute():
            return Video(path, message="the deployments table names it, but it is not among the inputs")
        known, stat = self._batch.known.get(path), self._stats[path]
        if known and (
            not stat or (list(known.stat) == stat and is_current_index(known.index) and self._has_index(known))
        ):
            return replace(known, path=path, status="ok", message="", analysed_s=0.0)
        try:
            return Video(path, stat=stat or (), index=index_name(Path(path)))
        except OSError as error:
            return Video(path, message=str(error.strerror))

    def _has_index(self, video: Video) -> bool:
        return True


def _stat(path: str) -> list[int] | None:
    """The size and time of change; None for a file that is out of reach."""
    try:
        stat = Path(path).stat()
    except OSError:
        return None
    return [stat.st_size, stat.st_mtime_ns]
