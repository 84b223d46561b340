"""Grouping files into deployments: one camera's unbroken recording at one place."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fishcount.pictures import is_picture
from fishcount.video.clocks import time_in_name
from fishcount.video.files import natural_order

_GOPRO = re.compile(r"(.*?)(?i:gopr|(?:gp|(g[hx]))(\d\d))(\d{4})(?!\d)(.*)")
_CARD_FOLDER = re.compile(r"(?i)\d{3}gopro")
_NUMBERED = re.compile(r"(|.*\D)(\d{3,8})(\D*)")
_DJI_TIME = re.compile(r"(?i)(?<=^dji)_\d{14}")
_FEWEST_TIMED_CLIPS = 3
SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}


@dataclass(frozen=True)
class SamplingSettings:
    """How a deployment is sampled. A change needs no decoding."""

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
    interval_s: float | None = None
    """The true time between the frames of a time-lapse. This alone changes the analysis."""


@dataclass(frozen=True)
class Deployment:
    name: str
    videos: Sequence[str]
    sampling: SamplingSettings = field(default_factory=SamplingSettings)
    columns: dict[str, Any] = field(default_factory=dict)
    """What the deployments table says besides, to be carried through."""
    times: dict[str, str] = field(default_factory=dict)
    """When each file was filmed, in ISO 8601, where the table gives files times of their own."""
    is_unsuccessful: bool = False
    """The table says that it failed in the field, so nothing more is expected of it."""


def chapter_of(path: Path) -> tuple[tuple, int] | None:
    """A GoPro file's recording, and its place there from 0."""
    if not (match := _GOPRO.fullmatch(path.stem)):
        return None
    prefix, new_style, chapter, number, rest = match.groups("")
    if prefix[-1:].isalpha() and not (path.stem[len(prefix)] == "G" or prefix.casefold() in SIDES):
        return None  # Such as edinburgh230415.
    # A camera starts a new folder on its card every 999 files, even within a recording.
    folder = path.parent.parent if _CARD_FOLDER.fullmatch(path.parent.name) else path.parent
    recording = folder, prefix.casefold(), new_style.casefold(), number, rest.casefold(), path.suffix.casefold()
    return recording, max(int(chapter or 0) - bool(new_style), 0)


def side_of(path: Path) -> str | None:
    """The camera of a stereo rig that a file's name or nearest folders speak of, if any."""
    stem = _GOPRO.sub(r"\1 \5", path.stem) if chapter_of(path) else path.stem
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", "/".join([*path.parts[-4:-1], stem]))
    return next((SIDES[word] for word in reversed(re.findall(r"[a-z]+", text.casefold())) if word in SIDES), None)


def later_chapters(videos: Sequence[str]) -> set[str]:
    """Those that go on from an earlier file of their recording."""
    return {str(chapter) for group in recordings(list(map(Path, videos))) for chapter in group[1:]}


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
    found: list[list[Path]] = []
    for group in groups.values():
        # A card that has a chapter twice has been reused, and then each of its folders has a recording of its own.
        is_reused = len({place for place, _ in group}) < len(group)
        by_folder = defaultdict(list)
        for _, video in sorted(group):
            by_folder[video.parent if is_reused else None].append(video)
        found += by_folder.values()
    return found


def in_order(videos: Sequence[Path]) -> list[Path]:
    return [video for group in sorted(recordings(videos), key=lambda g: natural_order(g[0])) for video in group]


def group_videos(videos: Sequence[Path], by_folder: bool, taken: Sequence[str] = ()) -> list[Deployment]:
    """One deployment for each recording or folder, named after it but never as `taken`. Stills go by folder."""
    folders, groups = defaultdict(list), []
    for recording in recordings(videos):
        if by_folder or is_picture(recording[0]):
            folders[recording[0].parent, is_picture(recording[0])].extend(recording)
        else:
            groups.append(recording)
    homes = _homes(groups)
    for (folder, _), own in folders.items():
        # A stereo rig's two cameras film the same time, so they must not be put end to end.
        sides = {video: side_of(Path(video.name)) for video in own}
        is_stereo = {"left", "right"} <= set(sides.values())
        for side in dict.fromkeys(sides.values()) if is_stereo else [None]:
            groups.append(in_order([video for video in own if not is_stereo or sides[video] == side]))
            homes.append(folder.with_name(f"{folder.name} {side}") if side else folder)
    return _named(groups, homes, taken)


def group_recordings(videos: Sequence[Path]) -> list[Deployment]:
    """One deployment for each recording, and for each still."""
    return _named(groups := recordings(videos), _homes(groups), ())


def _homes(groups: Sequence[Sequence[Path]]) -> list[Path]:
    """What each recording is named after: its first file, without its suffix if that tells it from the others."""
    homes = [group[0].with_suffix("") for group in groups]
    twins = Counter(homes)
    return [home if twins[home] == 1 else group[0] for home, group in zip(homes, groups, strict=True)]


def _named(groups: Sequence[Sequence[Path]], homes: Sequence[Path], taken: Sequence[str]) -> list[Deployment]:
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
    firsts = [Path(deployment.videos[0]) for deployment in deployments if not is_picture(Path(deployment.videos[0]))]
    numbered: dict[tuple, Path] = {
        (path.parent, match[1], match[3], int(match[2])): path
        for path in firsts
        if (match := _NUMBERED.fullmatch(_DJI_TIME.sub("", path.stem))) and not chapter_of(path)
    }
    timed = Counter(path.parent for path in firsts if time_in_name(str(path)))
    advice = "count again with --by-folder; nothing is decoded again."
    for (*series, number), path in numbered.items():
        if following := numbered.get((*series, number + 1)):
            yield (
                f"{path.name} and {following.name} look consecutive, and were counted as separate deployments. "
                f"If each folder holds one recording, {advice}"
            )
            break
    else:
        for folder, clips in timed.most_common(1):
            if clips >= _FEWEST_TIMED_CLIPS:
                yield f"{folder} holds {clips} clips named by their time. If they are one camera's record, {advice}"
    sides = defaultdict(set)
    for path in firsts:
        sides[path.parent].add(side_of(Path(path.name)))
        sides[path.parent.parent].add(side_of(Path(f"{path.parent.name}.folder")))
    if rig := next((folder for folder, found in sides.items() if {"left", "right"} <= found), None):
        yield f"{rig} looks like a stereo rig, and both cameras were counted. A deployments table says which counts."
