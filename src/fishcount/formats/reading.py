"""Telling label files apart by their content, and reading a file or a folder of them."""

import re
from collections.abc import Callable
from pathlib import Path

from fishcount.errors import FormatError
from fishcount.formats import box_csv, lifeclef, yolo
from fishcount.formats.labels import Labels
from fishcount.pictures import is_picture
from fishcount.video.files import files_under, is_video

_READERS: list[tuple[str, Callable[[Path], Labels]]] = [
    (r"<video\b", lifeclef.read),
    (r"(?m)^names\s*:", yolo.read),
    (r"(?im)^(?=.*\bframe\b)(?=.*\b(w|width)\b)", box_csv.read),
]


def reader_of(path: Path) -> Callable[[Path], Labels] | None:
    if is_video(path) or is_picture(path):
        return None
    with path.open("rb") as file:
        head = file.read(16384).replace(b"\0", b"").decode("ascii", "ignore")
    return next((read for sign, read in _READERS if re.search(sign, head)), None)


def find_labels(path: Path) -> list[Labels]:
    return [read(file) for file in (files_under(path) if path.is_dir() else [path]) if (read := reader_of(file))]


def read_labels(path: Path) -> Labels:
    if not path.exists():
        raise FormatError(f"{path}: no such file or folder")
    if not (parts := find_labels(path)):
        raise FormatError(f"{path}: no labels in a format that fishcount reads")
    return Labels.join(path, parts)
