"""Finding the labelled clips, stills and crops in a training source."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import polars as pl

from fishcount.errors import FishcountError
from fishcount.formats.boxes.labels import Labels
from fishcount.formats.reading import find_labels, read_labels
from fishcount.geometry import Array
from fishcount.pictures import is_picture
from fishcount.species import CROWD, NOT_FISH, spellings
from fishcount.survey.manifest import holds_work
from fishcount.survey.survey import Survey
from fishcount.training.data.reviewed import reviewed_footage
from fishcount.training.recipe import Source
from fishcount.video.files import files_under, is_video


@dataclass(frozen=True)
class Clip:
    """A video or a still with its boxes, whose `species` may also be NOT_FISH or CROWD."""

    path: Path
    boxes: pl.DataFrame
    only_clear_fish: bool
    frames: Array | None = None
    """Those that the labels speak of, if not all."""


@dataclass(frozen=True)
class Material:
    source: Source
    clips: list[Clip]
    crops: list[tuple[Path, str]]
    """Each picture of one fish, with its species."""


def is_survey(path: Path) -> bool:
    return (path / "survey.json").is_file() or holds_work(path)


def gather(source: Source) -> Material:
    """Pair footage with its labels. Pictures that no labels speak of are crops, named by their folder."""
    if is_survey(source.path):
        return Material(source, list(_reviewed_clips(Survey(source.path))), [])
    if not source.path.is_dir():
        raise FishcountError(f"{source.path}: no such folder")
    files = list(files_under(source.path))
    videos = [str(file) for file in files if is_video(file) and fits(file.name, source.only)]
    pictures = [file for file in files if is_picture(file)]
    clips = []
    for labels in [read_labels(source.labels)] if source.labels else find_labels(source.path):
        stills = pictures and any(is_picture(Path(name)) for name in labels.videos)
        clips += _clips(labels, [str(picture) for picture in pictures] if stills else videos, source)
    labelled = {clip.path for clip in clips}
    loose = [picture for picture in pictures if picture not in labelled and picture.parent != source.path]
    species = spellings(dict.fromkeys(picture.parent.name for picture in loose))
    crops = [(picture, _meaning(species[picture.parent.name], source)) for picture in loose]
    if not clips and not crops:
        raise FishcountError(f"{source.path}: no labelled videos or stills, and no folders of crops")
    return Material(source, clips, crops)


def _reviewed_clips(survey: Survey) -> Iterator[Clip]:
    for one in reviewed_footage(survey):
        if len(one.whole_frames):
            yield Clip(one.path, one.whole_boxes, only_clear_fish=False, frames=one.whole_frames)
        if len(one.other_boxes):
            yield Clip(one.path, one.other_boxes, only_clear_fish=True)


def _clips(labels: Labels, footage: list[str], source: Source) -> list[Clip]:
    # A table of many videos speaks for those beside or below it, not for those of a sister folder.
    beside = [path for path in footage if Path(path).is_relative_to(labels.source.parent)]
    labels = labels.for_videos(beside if labels.whole_set and beside else footage)
    meanings = {name: _meaning(name, source) for name in labels.boxes["species"].unique()}
    boxes = labels.boxes.with_columns(pl.col("species").replace(meanings))
    by_video = boxes.partition_by("video", as_dict=True)
    return [Clip(Path(name), by_video.get((name,), boxes.clear()), labels.only_clear_fish) for name in labels.videos]


def _meaning(label: str, source: Source) -> str:
    return NOT_FISH if fits(label, (NOT_FISH, *source.not_fish)) else CROWD if fits(label, source.crowds) else label


def fits(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name.casefold(), pattern.casefold()) for pattern in patterns)
