"""Running the networks with ONNX Runtime."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import onnxruntime

Item = TypeVar("Item")
Result = TypeVar("Result")
_ACCELERATORS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")
_threads = 1


def use_threads(count: int) -> None:
    """Set how many frames this process may work on at once from now on."""
    global _threads
    _threads = count


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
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


def session_of(path: Path) -> onnxruntime.InferenceSession:
    return _session(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _session(path: Path, changed: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = 1, 1, 3
    installed = [name for name in _ACCELERATORS if name in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(path.read_bytes(), options, providers=[*installed, "CPUExecutionProvider"])
