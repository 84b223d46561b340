"""Text files and zip archives, within limits of size."""

import math
import zipfile
from collections.abc import Iterable
from pathlib import Path

from charset_normalizer import from_bytes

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
    check_size(path)
    readings = from_bytes(path.read_bytes(), threshold=math.inf, cp_isolation=["utf_8", "utf_16", "cp1252"])
    # Whatever decodes as UTF-8 is UTF-8, however odd its symbols look.
    text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if text is None:
        raise FormatError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252")
    return str(text)
