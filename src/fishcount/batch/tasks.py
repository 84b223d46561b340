"""The work that runs in a worker. Each task leaves one file, whole or not at all.

Imports wait until a task runs, so that the process that hands out tasks never loads the decoder.
"""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fishcount.errors import VideoError
from fishcount.geometry import Array
from fishcount.pipeline.index import is_indexed_as, load_timeline, save_index
from fishcount.pipeline.method import STAGES, Method
from fishcount.storage import replacing, save_arrays

Indexed = Sequence[tuple[Path, str]]
"""Files, each with the name of its index."""
_CHANGED = "it changed while it was being read; count again when it is whole"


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


class ChunkOrder(NamedTuple):
    number: int
    rate: float | None
    interval_s: float | None
    lapse_frames: int | None
    """For a video whose analysed frames are far apart: how many of its frames a chunk spans."""
    given: Array | None


def index_video(threads: int, video: Path, index: Path) -> None:
    from fishcount.pipeline.chunks import chunk_starts
    from fishcount.video.indexing import read_timeline

    with replacing(index) as scratch, _unchanged([(video, index.stem)]):
        timeline = read_timeline(video)
        save_index(scratch, timeline, len(chunk_starts(timeline, STAGES.chunks.chunk_s)))


def index_stills(threads: int, stills: Indexed, output: Path) -> None:
    """Saves, as JSON, the fields of each still's `Video`."""
    from fishcount.video.stills import still_timeline

    found: list[dict[str, Any]] = []
    with _unchanged(stills):
        for path, _ in stills:
            try:
                still = still_timeline(path)
            except VideoError as error:
                found.append({"message": str(error).removeprefix(f"{path}: ")})
            else:
                fields = ("width", "height", "digest", "openings", "taken")
                found.append({"frames": 1} | {name: getattr(still, name) for name in fields})
    save_arrays(output, stills=json.dumps(found))


def analyse(threads: int, video: Path, index: Path, order: ChunkOrder, method: Method, chunk: Path) -> None:
    from fishcount.pipeline import apart, chunks, given

    _use_threads(threads)
    timeline, number = load_timeline(video, index), order.number
    if order.lapse_frames:
        first, stop = number * order.lapse_frames, (number + 1) * order.lapse_frames
    else:
        first, stop = [*chunks.chunk_starts(timeline, STAGES.chunks.chunk_s).tolist(), sys.maxsize][number : number + 2]
    stretch = chunks.Stretch(timeline.on_interval(order.interval_s), first, stop, order.rate)
    with replacing(chunk) as scratch, _unchanged([(video, index.stem)]):
        if order.given is not None:
            given.analyse_given(stretch, order.given, method, scratch)
        elif order.lapse_frames:
            apart.analyse_lapse(stretch, method, scratch)
        else:
            chunks.analyse_chunk(stretch, method, scratch, threads)


def analyse_stills(threads: int, stills: Indexed, first: int, count: int, method: Method, chunk: Path) -> None:
    from fishcount.pipeline import apart

    _use_threads(threads)
    with replacing(chunk) as scratch, _unchanged([(path, index) for path, index in stills if index]):
        apart.analyse_stills([path if index else None for path, index in stills], first, count, method, scratch)


def join_chunks(threads: int, *arguments: Any) -> None:
    from fishcount.pipeline.assemble import assemble

    assemble(*arguments)


def _use_threads(threads: int) -> None:
    import cv2

    from fishcount import runtime

    cv2.setNumThreads(1)
    runtime.use_threads(threads)


@contextmanager
def _unchanged(files: Indexed) -> Iterator[None]:
    """Results are named after the files as they were first seen, so none may be kept of one that was different."""

    def states() -> Iterator[int]:
        for path, index in files:
            try:
                is_same, changed_ns = is_indexed_as(path, index), path.stat().st_ctime_ns
            except OSError as error:
                raise VideoError(f"{path}: {error.strerror}") from error
            if not is_same:
                raise VideoError(f"{path}: {_CHANGED}")
            # The time of the last change of any kind shows a file that was cut and then put back as it was.
            yield changed_ns

    before = list(states())
    yield
    for (path, _), was, now in zip(files, before, states(), strict=True):
        if was != now:
            raise VideoError(f"{path}: {_CHANGED}")
