"""Running the networks with ONNX Runtime."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import onnxruntime

_DIRECT_ML = "DmlExecutionProvider"
_ACCELERATORS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", _DIRECT_ML)
_threads = 1


def use_threads(count: int) -> None:
    """Set how many frames this process may work on at once from now on."""
    global _threads
    _threads = count


def in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, a few items ahead. A frame to a thread scales far better than a small network's layers over threads."""
    if _threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(_threads) as pool:
        coming: deque[Future[Result]] = deque()
        for item in items:
            coming.append(pool.submit(function, item))
            if len(coming) > 2 * _threads:
                yield coming.popleft().result()
        yield from (future.result() for future in coming)


class Session:
    """A network, which several threads may run."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = 1, 1, 3
        installed = [name for name in _ACCELERATORS if name in onnxruntime.get_available_providers()]
        # A plan for each size of picture would double a network's memory, and is no faster.
        options.enable_mem_pattern = False
        # DirectML allows one call at a time.
        self._turn: AbstractContextManager = Lock() if _DIRECT_ML in installed else nullcontext()
        providers = [*installed, "CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=providers)
        self.outputs = self._session.get_outputs()
        self.metadata = self._session.get_modelmeta().custom_metadata_map

    def run(self, outputs: list[str] | None, inputs: dict[str, Any]) -> list[Any]:
        with self._turn:
            return self._session.run(outputs, inputs)


def session_of(path: Path) -> Session:
    return _session(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _session(path: Path, changed: int) -> Session:
    return Session(path)
