"""Running tasks in other processes, here or on a cluster, so that one that dies takes nothing else with it."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any, Protocol

import loky

from fishcount.errors import FishcountError

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_ROOM_FOR_NETWORKS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e9"}
"""A worker loads its networks after its first task. loky would take that growth for a leak, and restart it."""
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "67108864", "MALLOC_MMAP_THRESHOLD_": "33554432"}
"""Otherwise glibc hands each frame's buffers back to the system, which must then clear them again."""
_MOST_THREADS = 4
"""More would wait for each other, and each holds frames in memory."""
LOST_SCHEDULER = "the Dask scheduler was lost; start it again, and the same command resumes"


class Pool(Protocol):
    @property
    def places(self) -> int:
        """How many tasks to keep under way."""
        ...

    def threads_for(self, tasks: int) -> int:
        """How many threads each may use, if only so many tasks are left."""
        ...

    def submit(self, function: Callable, *arguments: Any) -> Future: ...

    def close(self) -> None: ...


def open_pool(jobs: int | None, scheduler: str | None = None) -> closing[Pool]:
    if jobs is not None and jobs < 1:
        raise FishcountError(f"jobs must be 1 or more, not {jobs}")
    return closing(DaskPool(scheduler) if scheduler else LocalPool(jobs))


def is_death(error: BaseException) -> bool:
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


class LocalPool:
    """Each worker is an executor of its own, as one dead process breaks a whole executor."""

    def __init__(self, jobs: int | None) -> None:
        self.places = jobs or loky.cpu_count()
        # The first worker loads its libraries while the caller loads its own, which is much of a short run.
        first, idle = _new_worker(), Future[None]()
        first.submit(_load_libraries)
        idle.set_result(None)
        self._workers: dict[loky.ProcessPoolExecutor, Future] = {first: idle}

    def threads_for(self, tasks: int) -> int:
        return min(max(1, self.places // tasks), _MOST_THREADS)

    def submit(self, function: Callable, *arguments: Any) -> Future:
        for worker in [worker for worker, last in self._workers.items() if last.done()]:
            try:
                self._workers[worker] = worker.submit(function, *arguments)
                return self._workers[worker]
            except BrokenExecutor:
                del self._workers[worker]
        worker = _new_worker()
        self._workers[worker] = worker.submit(function, *arguments)
        return self._workers[worker]

    def close(self) -> None:
        for worker in self._workers:
            worker.shutdown(wait=False, kill_workers=True)


def _new_worker() -> loky.ProcessPoolExecutor:
    environment = _ONE_THREAD | _KEEP_FREED_MEMORY | _ROOM_FOR_NETWORKS
    return loky.ProcessPoolExecutor(1, initializer=_start_worker, initargs=(os.getpid(),), timeout=600, env=environment)


def _load_libraries() -> None:
    for module in ("fishcount.pipeline.chunks", "fishcount.detect.network"):
        import_module(module)


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == started_by:
            time.sleep(0.3)
        os._exit(1)

    # On Windows a launcher stands between the two, and the idle timeout ends an orphan instead.
    started_by = parent if os.name == "posix" else os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()


class DaskPool:
    """The scheduler itself runs a dead worker's tasks again."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise FishcountError("--scheduler needs Dask: install fishcount with its cluster extra") from None
        try:
            self._client = Client(address, timeout=15, set_as_default=False)
        except (OSError, ValueError) as error:
            raise FishcountError(f"{address}: no Dask scheduler answers there ({error})") from error
        self._address = address
        self._executor = self._client.get_executor(pure=False)

    @property
    def places(self) -> int:
        # The surplus keeps workers busy, and is what makes an adaptive cluster grow.
        with self._connected():
            return 2 * sum(self._client.nthreads().values()) + 8

    def threads_for(self, tasks: int) -> int:
        return 1

    def submit(self, function: Callable, *arguments: Any) -> Future:
        with self._connected():
            return self._executor.submit(function, *arguments)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has no one kind of error for a connection that is gone.
            raise FishcountError(f"{self._address}: {LOST_SCHEDULER} ({error})") from error

    def close(self) -> None:
        self._client.close()
