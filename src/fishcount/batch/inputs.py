"""A run's footage: the survey's inputs and the new ones, with what has moved, been copied or is out of reach."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from fishcount.errors import FishcountError
from fishcount.paths import Endings, absolute
from fishcount.pipeline.index import is_indexed_as
from fishcount.pipeline.records import Video
from fishcount.survey.manifest import Settings
from fishcount.video.files import is_video
from fishcount.video.footage import list_footage


@dataclass
class Footage:
    videos: list[Path]
    """All that is to be counted, in the order of the inputs, and then what is out of reach."""
    now_at: dict[str, str] = field(default_factory=dict)
    """For each video that the survey has read before and still has: where it was, and where it is."""
    out_of_reach: list[Path] = field(default_factory=list)
    copies: list[Path] = field(default_factory=list)
    """Passed over, as the survey has the same file from another input."""
    passed_over: dict[Path, str] = field(default_factory=dict)
    """Every file among the inputs that is not counted, with the reason."""


def with_inputs(settings: Settings, given: Sequence[Path], forget: Sequence[Path], known: Collection[str]) -> Settings:
    """Add inputs and leave some out. `known` are the paths of all the videos that the survey has had."""
    for path in given:
        if not path.exists():
            raise FishcountError(f"{path}: no such file or folder")
    added, inputs = list(map(absolute, given)), list(map(Path, settings.inputs))
    # Naming what was forgotten brings it back. Naming a folder above it, as a rerun does, does not.
    named = [path for path in added if _is_in(path, set(map(Path, settings.forgotten)))]
    forgotten = [path for path in map(Path, settings.forgotten) if not _is_in(path, named)]
    for path in named:
        if outer := next((folder for folder in forgotten if path.is_relative_to(folder)), None):
            raise FishcountError(f"{path}: lies in {outer}, which was forgotten; give that folder to have it back")
    inputs = list(dict.fromkeys([*inputs, *added]))
    for typed in forget:
        path = absolute(typed)
        lost = [video for video in map(Path, known) if video.is_relative_to(path)]
        is_among_inputs = any(one.is_relative_to(path) for one in inputs) or (path.exists() and _is_in(path, inputs))
        if not (lost or is_among_inputs or path in forgotten):
            raise FishcountError(f"{typed}: not among the survey's inputs, so it cannot be forgotten; see videos.csv")
        # Its videos are listed too, so that a deployments table can be read while they are out of reach.
        forgotten += [path, *lost]
        inputs = [one for one in inputs if not one.is_relative_to(path)]
    folders = set(inputs)
    outermost = [path for path in inputs if folders.isdisjoint(path.parents) or not is_video(path)]
    return replace(settings, inputs=list(map(str, outermost)), forgotten=list(map(str, dict.fromkeys(forgotten))))


def find_footage(settings: Settings, given: Sequence[Path], known: Sequence[Video]) -> Footage:
    """`known` are the videos that the survey has read before, and `given` the inputs that this run names."""
    forgotten, named = set(map(Path, settings.forgotten)), set(map(absolute, given))
    listing = list_footage(map(Path, settings.inputs), {Path(video.path) for video in known})
    holders = {folder for video in listing.input_of for folder in (video, *video.parents)}
    for path in given:
        if path.is_dir() and absolute(path) not in holders:
            raise FishcountError(f"{path}: no videos in this folder, and no stills")
    input_of = {video: root for video, root in listing.input_of.items() if not _is_in(video, forgotten)}
    known = [video for video in known if not _is_in(Path(video.path), forgotten)]
    footage = Footage([], {video.path: video.path for video in known})

    for new, twins in _twins(input_of.keys() - {Path(video.path) for video in known}, known).items():
        unmoved = [Path(twin.path) for twin in twins if footage.now_at[twin.path] == twin.path]
        if gone := [old for old in unmoved if not old.exists()]:
            footage.now_at[str(Endings((old, old.parts) for old in gone).closest(new.parts)[0][0])] = str(new)
        elif unmoved and input_of.get(unmoved[0]) != input_of[new]:
            # A backup on another drive is not more footage. The copy that this run names is the one to use.
            if _is_in(new, named) and not _is_in(unmoved[0], named):
                footage.now_at[str(unmoved[0])] = str(new)
                footage.copies.append(unmoved[0])
            else:
                footage.copies.append(new)
    for copy in footage.copies:
        input_of.pop(copy, None)
    elsewhere = [
        path for path in map(Path, footage.now_at.values()) if path not in input_of and path not in listing.passed_over
    ]
    footage.passed_over = listing.passed_over | {
        video: "forgotten" for video in listing.input_of if video not in input_of
    }
    footage.passed_over |= dict.fromkeys(footage.copies, "a copy of a file that the survey has from another input")
    footage.videos, footage.out_of_reach = [*input_of, *elsewhere], [path for path in elsewhere if not path.exists()]
    return footage


def _twins(new: Iterable[Path], known: Sequence[Video]) -> dict[Path, list[Video]]:
    """The known videos that each new file is a copy of: of the same size and content, wherever it is."""
    by_size = defaultdict(list)
    for video in known:
        by_size[video.stat[0]].append(video)
    twins = {}
    for path in sorted(new):
        with suppress(OSError):
            alike = by_size.get(path.stat().st_size, [])
            # A file of another name is the same one only if that is gone, as when it was renamed.
            alike = [video for video in alike if Path(video.path).name == path.name or not Path(video.path).exists()]
            if same := [video for video in alike if is_indexed_as(path, video.index, video.stat[1])]:
                twins[path] = same
    return twins


def _is_in(path: Path, places: Collection[Path]) -> bool:
    """Whether it is one of these files, or in one of these folders."""
    return bool(places) and any(place in places for place in (path, *path.parents))
