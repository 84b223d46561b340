"""Sharing many deployments' tasks among the workers, and deciding what a failed task means."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from pathlib import Path

from fishcount.batch.job import Job
from fishcount.batch.pool import LOST_SCHEDULER, Pool, is_death
from fishcount.batch.tasks import Task
from fishcount.errors import FishcountError, VideoError

Progress = Callable[[float], None]
"""Told the share of the remaining work that is done."""


class Scheduler:
    """Takes deployments in order, so that a video is decoded while it is still in the disk cache."""

    def __init__(self, jobs: Sequence[Job], pool: Pool, survey: Path) -> None:
        self._pool, self._survey = pool, survey
        self._waiting = deque(jobs)
        self._ready: deque[tuple[Job, Task]] = deque()
        self._running: dict[Future, tuple[Job, Task]] = {}
        self._open_tasks: dict[Job, int] = {}
        self._bytes_left = {job: float(job.footage_bytes) for job in jobs}
        self._bytes_done, self._bytes_in_all = 0.0, sum(self._bytes_left.values())

    def run(self, progress: Progress | None) -> None:
        """Returns when every job has its record."""
        while self._waiting or self._ready or self._running:
            self._fill_pool()
            for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                if future.cancelled() or isinstance(future.exception(), CancelledError):
                    raise FishcountError(f"{self._survey}: {LOST_SCHEDULER}")
                self._finish(*self._running.pop(future), future.exception())
            if progress:
                progress(min(self._bytes_done / max(self._bytes_in_all, 1), 1))

    def _fill_pool(self) -> None:
        places = self._pool.places
        while len(self._running) < places and (self._ready or self._waiting):
            if not self._ready:
                self._advance(self._waiting.popleft())
                continue
            threads = self._pool.threads_for(len(self._ready) + len(self._running) + len(self._waiting))
            job, task = self._ready.popleft()
            self._running[self._pool.submit(task.function, threads, *task.arguments)] = job, task

    def _advance(self, job: Job) -> None:
        tasks = job.next_tasks()
        self._open_tasks[job] = len(tasks)
        self._ready.extend((job, task) for task in tasks)
        if not tasks:
            # What an earlier run did is no part of this one's work.
            self._bytes_in_all -= self._bytes_left.pop(job)

    def _finish(self, job: Job, task: Task, error: BaseException | None) -> None:
        task.tries += 1
        if error and is_death(error) and task.tries == 1:
            self._ready.append((job, task))
            return
        task.failure = self._failure_of(task, error)
        self._bytes_done += task.footage_bytes
        self._bytes_left[job] -= task.footage_bytes
        self._open_tasks[job] -= 1
        if not self._open_tasks[job]:
            self._advance(job)

    def _failure_of(self, task: Task, error: BaseException | None) -> str:
        """What is wrong with the footage, if anything. A fault of the survey's own disk or files stops the run."""
        if error is None:
            if not task.output.exists():
                raise FishcountError(f"{self._survey}: the workers must see this folder at the same path")
            return ""
        if isinstance(error, VideoError):
            return str(error).removeprefix(f"{task.arguments[0]}: ")
        if isinstance(error, FishcountError):
            raise error
        if isinstance(error, OSError):
            cause = error.strerror or error
            raise FishcountError(f"{self._survey}: {cause}; fix that, and the same command resumes") from error
        if is_death(error):
            return "it crashed the process that was reading it"
        return f"its analysis failed ({type(error).__name__}: {' '.join(str(error).split())})"
