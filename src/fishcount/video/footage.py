"""Sorting the files among a run's inputs into footage and the rest, with the reason for each that is passed over."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fishcount.errors import VideoError
from fishcount.pictures import is_picture
from fishcount.storage import RECEIPT
from fishcount.video.files import files_under, is_sidecar, is_video
from fishcount.video.stills import still_timeline

_PROXY = re.compile(r"(?i)/sub/[^/]*S\d\d\.mp4$|/prox(y|ies)/[^/]+$|[_. -]proxy\.\w+$")
_THUMBNAILS = re.compile(r"(?i)thmbnl|thumb(s|nails?)?")
_FEWEST_STILLS = 3


@dataclass
class Listing:
    input_of: dict[Path, Path] = field(default_factory=dict)
    """Each video or still once, in order, with the input that it was found in."""
    passed_over: dict[Path, str] = field(default_factory=dict)


def list_footage(inputs: Iterable[Path], known: Collection[Path] = ()) -> Listing:
    """`known` files were footage before, and are not looked into again. An input that is absent gives nothing."""
    listing, seen = Listing(), set()
    for root in inputs:
        for path, reason in _sorted_folder(root, known) if root.is_dir() else _sorted_file(root):
            if reason:
                listing.passed_over.setdefault(path, reason)
            elif (real := path.resolve()) not in seen:
                seen.add(real)
                listing.input_of[path] = root
    listing.passed_over = {path: why for path, why in listing.passed_over.items() if path not in listing.input_of}
    return listing


def _sorted_file(path: Path) -> Iterator[tuple[Path, str]]:
    """A file that she names is footage, and fails aloud if it is not. A shell's pattern also names sidecars."""
    if path.exists():
        yield path, "a camera's preview or sidecar" * is_sidecar(path)


def _sorted_folder(root: Path, known: Collection[Path]) -> Iterator[tuple[Path, str]]:
    ours: list[Path] = []
    files = list(files_under(root, ours.append))
    reasons = {path: "" if path in known else _why_not_video(path) for path in files if not is_picture(path)}
    video_folders = {path.parent for path, reason in reasons.items() if not reason}
    pictures = defaultdict(list)
    for path in filter(is_picture, files):
        pictures[path.parent].append(path)
    for folder, own in pictures.items():
        reason = ""
        if folder in video_folders:
            reason = "a picture among videos"
        elif folder != root and _THUMBNAILS.fullmatch(folder.name):
            reason = "a camera's thumbnail"
        elif video_folders and own[0] not in known and not _are_from_one_camera(own):
            reason = "a picture beside videos, and not one of a series; give its folder to count it"
        reasons |= dict.fromkeys(own, reason)
    yield from ((path, reasons[path]) for path in files)
    yield from ((folder, "a folder that fishcount made") for folder in ours)


def _why_not_video(path: Path) -> str:
    if is_sidecar(path) or _PROXY.search(path.as_posix()):
        return "a camera's preview or sidecar"
    # Path.exists would raise where the receipt's name is too long for the disk.
    if os.path.exists(path.with_name(f".{path.name}{RECEIPT}")):  # noqa: PTH110
        return "a file that fishcount exported"
    if is_video(path):
        return ""
    from fishcount.video.containers import holds_video  # Most folders need no decoder to be listed.

    return "" if path.is_file() and holds_video(path) else "it holds no video"


def _are_from_one_camera(pictures: list[Path]) -> bool:
    try:
        sizes = {(still.width, still.height) for still in map(still_timeline, pictures[:_FEWEST_STILLS])}
    except VideoError:
        return False
    return len(pictures) >= _FEWEST_STILLS and len(sizes) == 1
