"""Running the networks with ONNX Runtime."""

from functools import lru_cache
from pathlib import Path

import onnxruntime

_ACCELERATORS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")
_threads = 1


def use_threads(count: int) -> None:
    """Set how many threads this process's networks use from now on."""
    global _threads
    _threads = count


def session_of(path: Path) -> onnxruntime.InferenceSession:
    return _session(path, path.stat().st_mtime_ns, _threads)


@lru_cache(maxsize=4)
def _session(path: Path, changed: int, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads, options.log_severity_level = threads, 1, 3
    # Waiting threads would spin on the cores that the decoder needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    installed = [name for name in _ACCELERATORS if name in onnxruntime.get_available_providers()]
    return onnxruntime.InferenceSession(path.read_bytes(), options, providers=[*installed, "CPUExecutionProvider"])
