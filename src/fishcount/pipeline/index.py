"""A video's index: its timeline, stored so that the file need not be read again."""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fishcount.storage import key_of, load_arrays, save_arrays

if TYPE_CHECKING:
    from fishcount.video.timeline import Timeline

_SUMMARY = ("duration_s", "stated_duration_s", "width", "height", "frames", "frame_s", "chunks", "digest")
_SAMPLED_BYTES = 1 << 16


def save_index(path: Path, timeline: "Timeline", chunks: int) -> None:
    stored = {name: value for name, value in vars(timeline).items() if name != "path"}
    derived = {"frames": len(timeline.times), "duration_s": timeline.duration_s, "frame_s": timeline.frame_s}
    save_arrays(path, **stored, **derived, chunks=chunks)


def index_summary(path: Path) -> dict[str, Any]:
    """The fields of a `Video` that its index gives."""
    saved = load_arrays(path, *_SUMMARY, "openings")
    return saved | {"openings": list(map(int, saved.get("openings", ())))}


def load_timeline(video: Path, index: Path) -> "Timeline":
    from fishcount.video.timeline import Timeline  # Most commands need no decoder, and it is slow to load.

    return Timeline(video, **load_arrays(index, *(field.name for field in fields(Timeline) if field.name != "path")))


def signature_of(video: Path, changed_ns: int | None = None) -> str:
    """Tells a file from all others, wherever it moves, without reading all of it. An index is named after it.

    `changed_ns` stands in for its time of change, which copying may not keep.
    """
    stat = video.stat()
    with video.open("rb") as file:
        sample = hashlib.sha256()
        for place in (0, stat.st_size // 2, max(stat.st_size - _SAMPLED_BYTES, 0)):
            file.seek(place)
            sample.update(file.read(_SAMPLED_BYTES))
    return key_of(stat.st_size, stat.st_mtime_ns if changed_ns is None else changed_ns, sample.hexdigest())
