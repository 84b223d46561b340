"""The work that runs in a worker. Each task leaves one file, whole or not at all.

Imports wait until a task runs, so that the process that hands out tasks never loads the decoder.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fishcount.errors import VideoError
from fishcount.geometry import Array
from fishcount.pipeline.index import load_timeline, save_index, signature_of
from fishcount.pipeline.method import STAGES, Method
from fishcount.storage import replacing


@dataclass
class Task:
    output: Path
    function: Callable
    arguments: tuple
    """What the function takes after its number of threads."""
    footage_bytes: float = 0.0
    """How much of the run it accounts for."""
    tries: int = 0
    failure: str = ""


def index_video(threads: int, video: Path, index: Path) -> None:
    from fishcount.pipeline.chunks import chunk_starts
    from fishcount.video.timeline import read_timeline

    with replacing(index) as scratch, _unchanged(video, index):
        timeline = read_timeline(video)
        save_index(scratch, timeline, len(chunk_starts(timeline, STAGES.chunks.chunk_s)))


def analyse(
    threads: int,
    video: Path,
    index: Path,
    number: int,
    rate: float | None,
    method: Method,
    chunk: Path,
    given: Array | None,
) -> None:
    import cv2

    from fishcount import runtime
    from fishcount.pipeline.chunks import analyse_chunk

    cv2.setNumThreads(1)
    runtime.use_threads(threads)
    with replacing(chunk) as scratch, _unchanged(video, index):
        analyse_chunk(load_timeline(video, index), number, rate, method, scratch, given, threads)


def join_chunks(threads: int, *arguments: Any) -> None:
    from fishcount.pipeline.assemble import assemble

    assemble(*arguments)


@contextmanager
def _unchanged(video: Path, index: Path) -> Iterator[None]:
    """Results are named after the file as it was first seen, so none may be kept of a file that was different."""

    def state() -> tuple[str, int]:
        try:
            # The time of the last change of any kind shows a file that was cut and then put back as it was.
            return signature_of(video), video.stat().st_ctime_ns
        except OSError as error:
            raise VideoError(f"{video}: {error.strerror}") from error

    before = state()
    if before[0] == index.stem:
        yield
    if before[0] != index.stem or state() != before:
        raise VideoError(f"{video}: it changed while it was being read; count again when it is whole")
