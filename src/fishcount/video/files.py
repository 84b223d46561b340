"""Finding video files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fishcount.errors import FishcountError
from fishcount.paths import absolute
from fishcount.storage import RECEIPT

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for group in (
        "3gp asf avi dav dv flv m4v mkv mov mp4 mxf ogv webm wmv",
        "m2t m2ts mod mpeg mpg mts tod ts vob",
        "264 265 h264 h265 hevc",
    )
    for suffix in group.split()
)
"""A file so named is taken for video, and fails aloud if it is not. Any other file is looked into."""
_CAMERA_SIDECARS = frozenset({".lrf", ".lrv", ".thm"})
_OUR_FOLDERS = ("survey.json", "model.json", RECEIPT)
_SYSTEM_FOLDERS = frozenset({"$RECYCLE.BIN", "System Volume Information", "__MACOSX", "lost+found"})


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_sidecar(path: Path) -> bool:
    return path.name.startswith("._") or path.suffix.lower() in _CAMERA_SIDECARS


def natural_order(path: Path | str) -> list[tuple[str, int]]:
    """A sort key that puts clip9 before clip10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d{0,18})", str(path).casefold())]


def files_under(folder: Path, on_ours: Callable[[Path], object] | None = None) -> Iterator[Path]:
    """Every visible file, all the way down, in natural order. A folder reached twice by links is read once.

    With `on_ours`, the surveys, models and exports below the folder are given to that, and not looked into.
    """

    def refuse(error: OSError) -> None:
        raise FishcountError(f"{error.filename}: {error.strerror}")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        if on_ours and Path(parent) != folder and not set(names).isdisjoint(_OUR_FOLDERS):
            on_ours(Path(parent))
            folders.clear()
            continue
        folders[:] = sorted((f for f in folders if f[0] != "." and f not in _SYSTEM_FOLDERS), key=natural_order)
        yield from (Path(parent, name) for name in sorted(names, key=natural_order) if name[0] != ".")


def find_videos(inputs: Iterable[Path], is_footage: Callable[[Path], bool] = is_video) -> list[Path]:
    """The videos named, and those in the folders named, each once, as absolute paths."""
    found: dict[Path, Path] = {}
    for given in inputs:
        if not (path := absolute(given)).exists():
            raise FishcountError(f"{given}: no such file or folder")
        videos = list(filter(is_footage, files_under(path))) if path.is_dir() else [path] * (not is_sidecar(path))
        if path.is_dir() and not videos:
            raise FishcountError(f"{given}: no videos in this folder")
        for video in videos:
            found.setdefault(video.resolve(), video)
    if not found:
        raise FishcountError("no videos were given")
    return list(found.values())
