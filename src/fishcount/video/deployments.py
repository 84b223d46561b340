"""Grouping files into deployments: one camera's unbroken recording at one place."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fishcount.video.files import natural_order

_GOPRO = re.compile(r"(.*?)(?<![a-z])(?:gopr|(?:gp|(g[hx]))(\d\d))(\d{4})(?!\d)(.*)", re.IGNORECASE)
_NUMBERED = re.compile(r"([a-z_]*)(\d{3,8})", re.IGNORECASE)
SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}


@dataclass(frozen=True)
class SamplingSettings:
    """How a deployment is sampled. None of it changes the analysis, so new ones need no decoding."""

    start_s: float | None = None
    """On the deployment's clock, as is `end_s`. By default the window is the time that the camera is at rest."""
    end_s: float | None = None
    length_s: float | None = None
    snapshot_s: float | None = None
    """MeanCount uses one frame in each such interval, instead of all."""
    ignore: Sequence[Sequence[float]] = ()
    """Areas as x, y, w, h. Here and in `line`, numbers that are all from 0 to 1 are shares of the picture."""
    line: Sequence[float] = ()
    """A counting line as x1, y1, x2, y2."""
    species: Sequence[str] = ()
    """The species that can occur, if not all."""
    start_time: str | None = None
    """The date and time of the first frame, in ISO 8601."""


@dataclass(frozen=True)
class Deployment:
    name: str
    videos: Sequence[str]
    sampling: SamplingSettings = field(default_factory=SamplingSettings)
    columns: dict[str, Any] = field(default_factory=dict)
    """What the deployments table says besides, to be carried through."""


def chapter_of(path: Path) -> tuple[tuple, int] | None:
    """A GoPro file's recording, and its place there from 0."""
    if not (match := _GOPRO.fullmatch(path.stem)):
        return None
    prefix, new_style, chapter, number, rest = match.groups("")
    recording = path.parent, prefix.casefold(), new_style.casefold(), number, rest.casefold(), path.suffix.casefold()
    return recording, max(int(chapter or 0) - bool(new_style), 0)


def missing_chapters(videos: Sequence[str]) -> list[int]:
    """How many chapters are missing just before each video."""
    expected: dict[tuple, int] = {}
    missing = []
    for video in videos:
        recording, place = chapter_of(Path(video)) or ((video,), 0)
        missing.append(max(place - expected.get(recording, 0), 0))
        expected[recording] = place + 1
    return missing


def recordings(videos: Sequence[Path]) -> list[list[Path]]:
    """The videos with each GoPro recording's chapters together and in order."""
    groups: dict[tuple, list[tuple[int, Path]]] = defaultdict(list)
    for video in videos:
        recording, place = chapter_of(video) or ((video,), 0)
        groups[recording].append((place, video))
    return [[video for _, video in sorted(group)] for group in groups.values()]


def in_order(videos: Sequence[Path]) -> list[Path]:
    return [video for group in sorted(recordings(videos), key=lambda g: natural_order(g[0])) for video in group]


def group_videos(videos: Sequence[Path], by_folder: bool, taken: Sequence[str] = ()) -> list[Deployment]:
    """One deployment for each recording or folder, named after it, and never with a name that is `taken`."""
    if by_folder:
        folders = defaultdict(list)
        for video in videos:
            folders[video.parent].append(video)
        groups, homes = [in_order(group) for group in folders.values()], list(folders)
    else:
        groups = recordings(videos)
        homes = [group[0].with_suffix("") for group in groups]
        twins = Counter(homes)
        homes = [home if twins[home] == 1 else group[0] for home, group in zip(homes, groups, strict=True)]
    names = _shortest_names(homes, taken)
    return [Deployment(name, list(map(str, group))) for name, group in zip(names, groups, strict=True)]


def _shortest_names(homes: Sequence[Path], taken: Sequence[str]) -> list[str]:
    """As few of each path's last parts as tell it from the others."""
    depths = [1] * len(homes)
    while True:
        names = ["/".join(home.parts[-depth:]) for home, depth in zip(homes, depths, strict=True)]
        uses = Counter([*names, *taken])
        clashing = [row for row, name in enumerate(names) if uses[name] > 1 and depths[row] < len(homes[row].parts)]
        if not clashing:
            return names
        for row in clashing:
            depths[row] += 1


def grouping_hints(deployments: Sequence[Deployment]) -> Iterator[str]:
    """Signs that separate deployments are really one."""
    firsts = [Path(deployment.videos[0]) for deployment in deployments]
    numbered = {
        (path.parent, match[1], int(match[2])): path
        for path in firsts
        if (match := _NUMBERED.fullmatch(path.stem)) and not chapter_of(path)
    }
    for (folder, prefix, number), path in numbered.items():
        if following := numbered.get((folder, prefix, number + 1)):
            yield (
                f"{path.name} and {following.name} look consecutive, and were counted as separate deployments. "
                "If each folder holds one recording, count again with --by-folder; nothing is decoded again."
            )
            break
    sides = defaultdict(set)
    for path in firsts:
        sides[path.parent.parent].add(SIDES.get(path.parent.name.casefold()))
    if rig := next((folder for folder, found in sides.items() if {"left", "right"} <= found), None):
        yield f"{rig} looks like a stereo rig, and both cameras were counted. A deployments table says which counts."
