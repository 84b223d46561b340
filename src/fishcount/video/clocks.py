"""When footage was filmed, as its name or its own tags say."""

import re
from datetime import datetime
from pathlib import PureWindowsPath

_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_. T]{0,3}| at )"
    r"(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:\d{3})?)?(?!\d)"
)
"""The year comes first, since with the day or month first a date can be read in two ways."""


def time_in_name(path: str) -> datetime | None:
    """Such as `20260314-090500` or `2025-08-14_22-36-47`. The date may be in the folder's name instead."""
    file = PureWindowsPath(path)
    has_only_a_time = re.fullmatch(r"\d\d[-_.]\d\d[-_.]\d\d", file.stem)
    for found in _IN_NAME.finditer(f"{file.parent.name}_{file.stem}" if has_only_a_time else file.stem):
        if time := _valid(*(int(number or 0) for number in found.groups())):
            return time
    return None


def time_in_tag(text: str | None) -> datetime | None:
    """EXIF's `2026:03:14 09:05:00` or FFmpeg's ISO time. Cameras write local time whatever zone the tag names."""
    found = re.match(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)", text or "")
    return _valid(*map(int, found.groups())) if found and int(found[1]) > 1990 else None


def _valid(*parts: int) -> datetime | None:
    try:
        return datetime(*parts)  # type: ignore[arg-type]
    except ValueError:
        return None
