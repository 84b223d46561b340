"""The work that runs in a worker. Each task leaves one file, whole or not at all.

Imports wait until a task runs, so that the process that hands out tasks never loads the networks.
"""

from pathlib import Path
from typing import Any

from fishcount.pipeline.method import Method
from fishcount.storage import load_arrays, save_arrays

SUMMARY = ("duration_s", "stated_duration_s", "width", "height", "frames", "frame_s", "chunks", "digest")


def index_video(threads: int, video: Path, index: Path) -> None:
    from fishcount.pipeline.chunks import chunk_starts
    from fishcount.video.timeline import read_timeline

    timeline = read_timeline(video)
    derived = {"frames": len(timeline.times), "chunks": len(chunk_starts(timeline))}
    derived |= {name: getattr(timeline, name) for name in ("duration_s", "frame_s")}
    save_arrays(index, **{name: value for name, value in vars(timeline).items() if name != "path"}, **derived)


def load_timeline(video: Path, index: Path) -> Any:
    from fishcount.video.timeline import Timeline

    return Timeline(video, **load_arrays(index, *(name for name in Timeline.__annotations__ if name != "path")))


def analyse(
    threads: int, video: Path, index: Path, number: int, rate: float | None, method: Method, chunk: Path, given: Any
) -> None:
    import cv2

    from fishcount import runtime
    from fishcount.pipeline.chunks import analyse_chunk

    cv2.setNumThreads(1)
    runtime.use_threads(threads)
    analyse_chunk(load_timeline(video, index), number, rate, method, chunk, given, threads)


def join_chunks(threads: int, *arguments: Any) -> None:
    from fishcount.pipeline.assemble import assemble

    assemble(*arguments)
