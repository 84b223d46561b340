"""How labels name videos and their frames, and which video a name means."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from fishcount.errors import FormatError
from fishcount.paths import Endings, path_parts
from fishcount.pictures import PICTURE_SUFFIXES
from fishcount.video.files import VIDEO_SUFFIXES

UNNAMED = ""
"""The `video` of labels that name none."""
_FOOTAGE_SUFFIXES = VIDEO_SUFFIXES | PICTURE_SUFFIXES
_FRAME_NAME = re.compile(r"(.*?)[_-]?frame[_-]?(\d{1,9})(?:\.\w+)?", re.IGNORECASE | re.DOTALL)


def name_key(name: str) -> str:
    """Equal for names that differ only in case, in how accents are stored, or in zeros that a spreadsheet changes."""
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", unicodedata.normalize("NFKC", name).strip().casefold())


def is_still(name: str) -> bool:
    return _suffix(name) in PICTURE_SUFFIXES


def is_footage(name: str) -> bool:
    return bool(_suffix(name))


def match_names(names: Iterable[str], videos: Sequence[str], source: Path) -> dict[str, str]:
    """Which video each name means: the one whose path ends most like it, whatever the case, slashes and suffix."""
    endings = Endings((video, _keys(video)) for video in videos)
    fits, deepest, suffixes = {}, Counter[str](), defaultdict(set)
    for name in names:
        parts, suffix = _keys(name), _suffix(name)
        alike, depth = endings.closest(parts)
        if not depth and not (name == UNNAMED and len(videos) == 1):
            alike = []
        alike = [video for video in alike if not suffix or is_still(video) == is_still(name)]
        fits[name] = [video for video in alike if _suffix(video) == suffix] or alike, depth, depth == len(parts)
        for video in fits[name][0]:
            deepest[video] = max(deepest[video], depth)
            suffixes[video].add(suffix)
    matches = {}
    for name, (alike, depth, agrees_wholly) in fits.items():
        # Neither `b/dive.mp4` nor `a/dive.avi` means `a/dive.mp4` where the labels have that too.
        best = [video for video in alike if agrees_wholly or depth == deepest[video]]
        best = [v for v in best if _suffix(name) in ("", _suffix(v)) or _suffix(v) not in suffixes[v]]
        if len(best) > 1:
            raise FormatError(f"{source}: {name!r} could be {best[0]} or {best[1]}; give its folder too")
        if best:
            matches[name] = best[0]
    return matches


def is_part_of(name: str, video: str) -> bool:
    """Whether the video's own name holds this one, as that of a clip holds its recording's."""
    return bool(name and re.search(rf"(?<![^\W_]){re.escape(name_key(name))}(?![^\W_])", _keys(video)[-1]))


def short_names(videos: Sequence[str]) -> dict[str, str]:
    """A relative path for each video, by which `match_names` finds it again: its stem and, if need be, more."""
    namesakes = defaultdict(list)
    for video in videos:
        namesakes[_keys(video)[-1]].append(video)
    names = {}
    for group in namesakes.values():
        paths = [_split(video)[0] for video in group]
        shared = [*(len(set(folders)) == 1 for folders in zip(*(path[:-1] for path in paths), strict=False)), False]
        are_together = all(path[:-1] == paths[0][:-1] for path in paths)
        by_stem = len(set(map(_keys, group))) == len(group)
        for video, path in zip(group, paths, strict=True):
            folders = [] if are_together else path[max(shared.index(False) - 1, 0) : -1]
            name = path[-1] + ("" if by_stem else _split(video)[1])
            names[video] = "/".join([*(folder.removesuffix(":") for folder in folders), name])
    return names


def frame_name(video: str, frame: int) -> str:
    return f"{video}_frame_{frame:06}"


def frame_of(still: str) -> tuple[str, int] | None:
    """The video and frame that a picture is named after. CVAT's `frame_000012` names no video."""
    match = _FRAME_NAME.fullmatch(still)
    return match and (UNNAMED if match[1].endswith(("/", "\\")) else match[1], int(match[2]))


@lru_cache(maxsize=64)
def _split(name: str) -> tuple[list[str], str]:
    """The folders and stem, and the suffix if it is one of footage."""
    *folders, last = path_parts(name.strip()) or [""]
    stem, dot, suffix = last.rpartition(".")
    return ([*folders, stem], dot + suffix) if (dot + suffix).lower() in _FOOTAGE_SUFFIXES else ([*folders, last], "")


def _suffix(name: str) -> str:
    return _split(name)[1].lower()


def _keys(name: str) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in _split(name)[0])
