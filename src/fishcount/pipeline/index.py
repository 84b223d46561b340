"""A video's index: its timeline, stored so that the file need not be read again."""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from fishcount.pictures import is_picture
from fishcount.storage import key_of, load_arrays, save_arrays
from fishcount.video.stills import still_timeline
from fishcount.video.timeline import Timeline

_SUMMARY: tuple[str, ...] = (
    "duration_s",
    "stated_duration_s",
    "width",
    "height",
    "frames",
    "frame_s",
    "chunks",
    "digest",
)
_SUMMARY += ("openings", "taken", "from_unshaped")
_EDITION = "-2"
"""Ends the name of an index that has all that this release reads."""
_SAMPLED_BYTES = 1 << 16


def save_index(path: Path, timeline: Timeline, chunks: int) -> None:
    stored = {name: value for name, value in vars(timeline).items() if name != "path"}
    derived = {"frames": len(timeline.times), "duration_s": timeline.duration_s, "frame_s": timeline.frame_s}
    save_arrays(path, **stored, **derived, chunks=chunks)


def index_summary(path: Path) -> dict[str, Any]:
    """The fields of a `Video` that its index gives."""
    saved = load_arrays(path, *_SUMMARY)
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in saved.items()}


def load_timeline(video: Path, index: Path) -> Timeline:
    """A still needs no index."""
    if is_picture(video):
        return still_timeline(video)
    return Timeline(video, **load_arrays(index, *(field.name for field in fields(Timeline) if field.name != "path")))


def index_name(video: Path) -> str:
    return _signature(video) + _EDITION


def is_current_index(name: str) -> bool:
    return name.endswith(_EDITION)


def is_indexed_as(video: Path, name: str, changed_ns: int | None = None) -> bool:
    """Whether it is the file that an index was named after. `changed_ns` is the time of change that that one had."""
    return _signature(video, changed_ns) == name.removesuffix(_EDITION)


def _signature(video: Path, changed_ns: int | None = None) -> str:
    """Tells a file from all others, wherever it moves, without reading all of it."""
    stat = video.stat()
    with video.open("rb") as file:
        sample = hashlib.sha256()
        for place in (0, stat.st_size // 2, max(stat.st_size - _SAMPLED_BYTES, 0)):
            file.seek(place)
            sample.update(file.read(_SAMPLED_BYTES))
    return key_of(stat.st_size, stat.st_mtime_ns if changed_ns is None else changed_ns, sample.hexdigest())
