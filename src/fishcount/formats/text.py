"""Text files and zip archives, within limits of size."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

from fishcount.errors import FormatError

MAX_FILE_BYTES = 1 << 30


def check_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise FormatError(f"{path}: {size / 2**30:.1f} GiB is over the limit of 1 GiB a file; split it by video")


def check_unpacked_size(path: Path, members: Iterable[zipfile.ZipInfo]) -> None:
    """Python's zipfile never unpacks more of a member than the size that it states."""
    size = 0
    for member in members:
        if (size := size + member.file_size) > MAX_FILE_BYTES:
            raise FormatError(f"{path}: with {member.filename} it unpacks to over the limit of 1 GiB")


def read_text(path: Path) -> str:
    """In UTF-8, Windows-1252, or whatever its byte order mark says."""
    from bs4 import UnicodeDammit  # It is slow to load, and most counts read no text.

    check_size(path)
    # An empty file, as YOLO has for a picture without fish, would make the library warn of damage.
    content = path.read_bytes() or b"\n"
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
