"""Finding video files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from fishcount.errors import FishcountError
from fishcount.paths import absolute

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


def videos_in(inputs: Iterable[Path], is_footage: Callable[[Path], bool] = is_video) -> Iterator[tuple[Path, Path]]:
    """Each video among the inputs once, as an absolute path, with its input. Those that are absent give none."""
    seen = set()
    for root in map(absolute, inputs):
        if root.is_dir():
            videos = [file for file in files_under(root) if is_footage(file)]
        else:
            is_sidecar = root.name.startswith("._") or root.suffix.lower() in _CAMERA_SIDECARS
            videos = [root] if root.exists() and not is_sidecar else []
        for video in videos:
            if (real := video.resolve()) not in seen:
                seen.add(real)
                yield video, root


def check_inputs(inputs: Iterable[Path], is_footage: Callable[[Path], bool] = is_video) -> None:
    """Refuse an input that was surely mistyped."""
    for given in inputs:
        if not given.exists():
            raise FishcountError(f"{given}: no such file or folder")
        if given.is_dir() and not any(map(is_footage, files_under(given))):
            raise FishcountError(f"{given}: no videos in this folder")


def find_videos(inputs: Sequence[Path], is_footage: Callable[[Path], bool] = is_video) -> list[Path]:
    """The videos named, and those in the folders named, of which there must be some."""
    check_inputs(inputs, is_footage)
    if not (videos := [video for video, _ in videos_in(inputs, is_footage)]):
        raise FishcountError("no videos were given")
    return videos
