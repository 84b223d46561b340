"""Finding video files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fishcount.errors import FishcountError

VIDEO_SUFFIXES = frozenset(
    {".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
)
_CAMERA_SIDECARS = frozenset({".lrv", ".thm"})
_SYSTEM_FOLDERS = frozenset({"$RECYCLE.BIN", "System Volume Information", "__MACOSX", "lost+found"})


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def natural_order(path: Path | str) -> list[tuple[str, int]]:
    """A sort key that puts clip9 before clip10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d{0,18})", str(path).casefold())]


def files_under(folder: Path) -> Iterator[Path]:
    """Every visible file, all the way down, in natural order. A folder reached twice by links is read once."""

    def refuse(error: OSError) -> None:
        raise FishcountError(f"{error.filename}: {error.strerror}")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted((f for f in folders if f[0] != "." and f not in _SYSTEM_FOLDERS), key=natural_order)
        yield from (Path(parent, name) for name in sorted(names, key=natural_order) if name[0] != ".")


def find_videos(inputs: Iterable[Path], is_footage: Callable[[Path], bool] = is_video) -> list[Path]:
    """The videos named, and those in the folders named, each once, as absolute paths."""
    found: dict[Path, Path] = {}
    for given in inputs:
        path = Path(os.path.abspath(given))  # noqa: PTH100 (resolving a link would lose the user's file name)
        if not path.exists():
            raise FishcountError(f"{given}: no such file or folder")
        if path.is_dir():
            videos = [file for file in files_under(path) if is_footage(file)]
            if not videos:
                raise FishcountError(f"{given}: no videos in this folder")
        else:
            videos = [] if path.name.startswith("._") or path.suffix.lower() in _CAMERA_SIDECARS else [path]
        for video in videos:
            found.setdefault(video.resolve(), video)
    if not found:
        raise FishcountError("no videos were given")
    return list(found.values())
