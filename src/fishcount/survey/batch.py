"""Analysing many deployments: what each still needs, in what order, and what to say when a step fails."""

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fishcount.errors import FishcountError, VideoError
from fishcount.geometry import Array
from fishcount.model import DETECTOR, Model
from fishcount.pipeline.method import ANALYSIS_VERSION, Method, Part
from fishcount.storage import key_of, load_arrays
from fishcount.survey import tasks
from fishcount.survey.pool import Pool, is_death
from fishcount.survey.records import Record, Settings, Video
from fishcount.survey.status import is_cut_short, judged
from fishcount.survey.store import Store, signature_of
from fishcount.video.deployments import Deployment, missing_chapters

Progress = Callable[[float], None]
"""Told the share of the remaining work that is done."""


@dataclass
class _Task:
    output: Path
    function: Callable
    arguments: tuple
    weight: float = 0.0
    """The bytes of footage that it accounts for."""
    tries: int = 0
    failure: str = ""


Steps = Generator[list[_Task], None, Record]


@dataclass
class Batch:
    store: Store
    model: Model
    settings: Settings
    earlier: Sequence[Record] = ()
    given: Callable[[Video], Array] | None = None
    """Boxes to name, instead of finding any."""
    _known: Mapping[str, Video] = field(init=False)

    def __post_init__(self) -> None:
        self._known = {video.path: video for record in self.earlier for video in record.videos if video.digest}
        weights = self.model.path / DETECTOR
        detector, parameters = self.settings.detector, self.settings.parameters
        self._method = Method(self.model.path, self.model.method, weights, detector, parameters)
        finder = [detector, parameters, detector == "network" and hashlib.sha256(weights.read_bytes()).hexdigest()]
        self._key = key_of(ANALYSIS_VERSION, self.model.digests_of("identifier"), self.given is None and finder)

    def run(self, deployments: Sequence[Deployment], pool: Pool, progress: Progress) -> list[Record]:
        """Take deployments in order, so that a video is decoded while it is still in the disk cache."""
        records: dict[int, Record] = {}
        waiting, ready = deque(enumerate(deployments)), deque[tuple[int, _Task]]()
        steps: dict[int, Steps] = {}
        open_tasks: dict[int, int] = {}
        running: dict[Future, tuple[int, _Task]] = {}
        sizes: list[float] = [sum(_stat(video)[0] for video in deployment.videos) for deployment in deployments]
        left, done = float(sum(sizes)), 0.0

        def advance(number: int) -> None:
            nonlocal left
            try:
                while not (needed := [task for task in next(steps[number]) if not task.output.exists()]):
                    pass
            except StopIteration as end:
                records[number], left = end.value, left - sizes[number]
                del steps[number]
            else:
                open_tasks[number] = len(needed)
                ready.extend((number, task) for task in needed)

        while waiting or ready or running:
            places = pool.places
            while len(running) < places and (ready or waiting):
                if ready:
                    threads = pool.threads_for(len(ready) + len(running) + len(waiting))
                    number, task = ready.popleft()
                    running[pool.submit(task.function, threads, *task.arguments)] = number, task
                else:
                    number, deployment = waiting.popleft()
                    steps[number] = self._steps(deployment)
                    advance(number)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                number, task = running.pop(future)
                if self._should_retry(task, future.exception()):
                    ready.append((number, task))
                    continue
                done, left, sizes[number] = done + task.weight, left - task.weight, sizes[number] - task.weight
                open_tasks[number] -= 1
                if not open_tasks[number]:
                    advance(number)
            progress(done / max(done + left, 1))
        return [records[number] for number in range(len(deployments))]

    def _should_retry(self, task: _Task, error: BaseException | None) -> bool:
        """Note a failure of the footage; one of the survey's own disk or files stops the batch."""
        task.tries += 1
        if isinstance(error, OSError):
            cause = error.strerror or error
            raise FishcountError(f"{self.store.survey}: {cause}; mend that, and the same command resumes") from error
        if isinstance(error, FishcountError) and not isinstance(error, VideoError):
            raise error
        if error and is_death(error):
            task.failure = "" if task.tries == 1 else "it crashed the process that was reading it"
            return task.tries == 1
        if isinstance(error, VideoError):
            task.failure = str(error).removeprefix(f"{task.arguments[0]}: ")
        elif error:
            task.failure = f"its analysis failed ({type(error).__name__}: {' '.join(str(error).split())})"
        elif not task.output.exists():
            raise FishcountError(f"{self.store.survey}: the workers must see this folder at the same path")
        return False

    def _steps(self, deployment: Deployment) -> Steps:
        """Yield each round of tasks; those whose output exists are not run."""
        videos = [self._identified(path) for path in deployment.videos]
        indexing = {row: self._index_task(v) for row, v in enumerate(videos) if v.index and not v.digest}
        yield list(indexing.values())
        for row, task in indexing.items():
            found: dict[str, Any] = (
                {"message": task.failure} if task.failure else load_arrays(task.output, *tasks.SUMMARY)
            )
            videos[row] = replace(videos[row], **found)
        videos = _on_one_clock(videos)
        chunks = [self._chunk_tasks(video) for video in videos]
        yield [task for group in chunks for task in group]
        failures = [next((task.failure for task in group if task.failure), "") for group in chunks]
        parts = [
            Part(task.output, row, videos[row].start_s)
            for row, group in enumerate(chunks)
            for task in group
            if not task.failure
        ]
        record = Record.of(deployment, videos, chunks=[part.chunk.stem for part in parts])
        if not parts:
            return judged(record, failures, None, self.settings)
        name = key_of([(part.chunk.stem, *part[1:]) for part in parts], len(videos), record.duration_s)
        output = self.store.path_of("analysis", name)
        task = _Task(output, tasks.join_chunks, (parts, len(videos), record.duration_s, self.given is not None, output))
        yield [task]
        if task.failure:
            return judged(record, [task.failure] * len(videos), None, self.settings)
        outcome = load_arrays(output, "analysed_s", "lost", "settled")
        return judged(replace(record, analysis=name), failures, outcome, self.settings)

    def _identified(self, path: str) -> Video:
        stat, known = _stat(path), self._known.get(path)
        if not Path(path).is_absolute():
            return Video(path, message="the deployments table names it, but it is not among the inputs")
        if known and list(known.stat) == stat and self.store.path_of("index", known.index).exists():
            return replace(known, status="ok", message="", analysed_s=0.0)
        try:
            return Video(path, stat=stat, index=signature_of(Path(path)))
        except OSError as error:
            return Video(path, message=str(error.strerror))

    def _index_task(self, video: Video) -> _Task:
        output = self.store.path_of("index", video.index)
        return _Task(output, tasks.index_video, (Path(video.path), output))

    def _chunk_tasks(self, video: Video) -> list[_Task]:
        if not video.digest:
            return []
        rate = self.settings.rate_for(video.width * video.height)
        given = self.given(video) if self.given else None
        name = key_of(self._key, video.digest, rate, given is not None and hashlib.sha256(given.tobytes()).hexdigest())
        source = Path(video.path), self.store.path_of("index", video.index)
        outputs = (self.store.path_of("chunk", f"{name}-{number}") for number in range(video.chunks))
        return [
            _Task(out, tasks.analyse, (*source, number, rate, self._method, out, given), video.stat[0] / video.chunks)
            for number, out in enumerate(outputs)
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


def _stat(path: str) -> list[int]:
    try:
        stat = Path(path).stat()
    except OSError:
        return [0, 0]
    return [stat.st_size, stat.st_mtime_ns]
