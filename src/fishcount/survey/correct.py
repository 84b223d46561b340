"""`correct`: a person's labels, as one action in a survey's log."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from fishcount.corrections.labelled import LABELS, WHOLE_FRAMES, are_untouched, partners_of
from fishcount.corrections.log import append_action
from fishcount.corrections.marks import Action, Mark
from fishcount.corrections.taking import Taking
from fishcount.errors import FishcountError, FormatError
from fishcount.formats.boxes.labels import Labels
from fishcount.formats.counts.manual import ManualCounts
from fishcount.formats.names import match_names
from fishcount.formats.reading import read_reference
from fishcount.formats.results import warn
from fishcount.paths import absolute
from fishcount.survey.on_frames import OnFrames, on_frames
from fishcount.survey.pairing import homes_of
from fishcount.survey.survey import Survey
from fishcount.survey.taxa import in_own_names, taxa_of

_EXPORT_SHARE = 0.4
"""Labels began as an export if this share of them, or of the survey's boxes, is the same in both to a pixel."""
_MOST_FISH_A_POINT = 2000
log = logging.getLogger(__name__)


def correct_survey(survey: Survey, path: Path, keep_unlabelled: bool) -> None:
    labels = _labels_for(survey, path)
    used = {name for one in survey.tallies.values() for name in one.counts}
    labels = replace(labels, boxes=in_own_names(labels.boxes, [*survey.model.species, *used], taxa_of([survey], None)))
    by_video, left_out = labels.boxes.partition_by("video", as_dict=True), Counter[str]()
    placed = {name: on_frames(survey, name, labels, by_video, left_out) for name in _labelled(survey, labels)}
    marks, changes, whole = list[Mark](), Counter[str](), {}
    for taking in _takings(survey, placed, labels, path, is_complete=not keep_unlabelled):
        own, changed = taking.marks()
        marks += own
        changes += changed
        whole[taking.tracks.record.analysis] = taking.whole_frames()

    labelled = set(labels.videos)
    others = [video.path for record in survey.records.values() for video in record.videos if video.path not in labelled]
    warn("Videos without labels were left as they were", [Path(video).name for video in others])
    for what, number in (+left_out).items():
        log.warning("Labels %s: %s.", what, f"{number:,}")
    if points := sum(mark.basis == "point" for mark in marks):
        log.warning(
            "Fish whose point is on no box were added, with a small box in that frame alone: %s.", f"{points:,}"
        )
    if not marks:
        log.info("%s changes nothing in %s.", path.name, survey.path.name)
        return
    said = f"Took the labels in {path.name}. Tracks: {', '.join(f'{n:,} {change}' for change, n in changes.items())}"
    append_action(survey.path, Action(marks, {"said": said, LABELS: str(absolute(path)), WHOLE_FRAMES: whole}))
    log.info("%s. To take all of it back: fishcount correct %s --undo", said, survey.path)


def undo_labels(survey: Survey) -> None:
    taken = [action for action in survey.corrections.actions if LABELS in action.notes]
    if not taken:
        raise FishcountError(f"{survey.path}: it has taken no labels, so there is nothing to undo")
    said = f"Undone: {taken[-1].notes['said']}"
    append_action(survey.path, Action(notes={"said": said}, undoes=taken[-1].id))
    log.info("%s.", said)


def _labelled(survey: Survey, labels: Labels) -> list[str]:
    """The deployments that the labels speak of, and that were analysed."""
    videos = set(labels.videos)
    named = [record for record in survey.records.values() if any(video.path in videos for video in record.videos)]
    warn("Labels were left out, as these could not be analysed", [one.name for one in named if not one.analysis])
    if not (names := [record.name for record in named if record.analysis]):
        raise FishcountError(f"{survey.path}: none of the videos that {labels.source} labels could be analysed")
    return names


def _takings(
    survey: Survey, placed: dict[str, OnFrames], labels: Labels, path: Path, is_complete: bool
) -> Iterator[Taking]:
    """Whether the labels are an export shows only from all of them, so each deployment is read twice."""
    partners, untouched, counted = {}, 0, 0
    for name, own in placed.items():
        tracks = survey.tracks(name)
        partners[name] = partners_of(tracks, own.labelled)
        untouched += int(are_untouched(tracks, own.labelled, partners[name]).sum())
        counted += int((tracks.counted & own.covered[tracks.analysis.boxes["frame_row"]]).sum())
    given = sum(len(own.labelled.boxes) for own in placed.values())
    # The boxes that `identify` was given are her own, however like the survey's they are.
    is_export = untouched > _EXPORT_SHARE * min(given, counted) and survey.settings.labels != str(absolute(path))
    is_complete &= is_export or not labels.only_clear_fish
    for name, own in placed.items():
        tracks, looked_at = survey.tracks(name), own.covered if is_export else own.surely_seen
        where = tracks.counted, own.labelled, partners[name], tracks.in_window, looked_at
        yield Taking(tracks, *where, is_complete, is_export)


def _labels_for(survey: Survey, path: Path) -> Labels:
    """Under the paths of the survey's videos."""
    reference = read_reference(path)
    if isinstance(reference, ManualCounts) and reference.points is not None:
        return _points_for(survey, reference, reference.points)
    if not isinstance(reference, Labels):
        raise FormatError(f"{path}: it does not say where each fish is; only `evaluate` takes such a table")
    videos = [video.path for record in survey.records.values() for video in record.videos]
    # A table may hold some videos only, and the others' fish must not all be removed for that.
    labels = replace(reference, whole_set=False).for_videos(videos)
    if lost := len(reference.boxes) - len(labels.boxes):
        log.warning("Labels of videos that are not in the survey were left out: %s.", f"{lost:,}")
    return labels


def _points_for(survey: Survey, manual: ManualCounts, points: pl.DataFrame) -> Labels:
    """A box of no size for each fish. Cameras reuse file names, so a file is looked for in its own deployment."""
    for name, number in points.filter(pl.col("number") > _MOST_FISH_A_POINT)["species", "number"].head(1).iter_rows():
        raise FormatError(f"{manual.source}: a point for {number} {name} is over the limit of {_MOST_FISH_A_POINT:,}")
    files = [
        (name, file, video)
        for name, record in homes_of(survey, manual).items()
        for file, video in match_names(
            manual.files.get(name, ()), [one.path for one in record.videos], manual.source
        ).items()
    ]
    videos = pl.DataFrame(files, dict.fromkeys(("deployment", "file", "video"), pl.String), orient="row")
    known = points.join(videos, on=("deployment", "file"), maintain_order="left").drop_nulls(["x", "y"])
    if known.is_empty():
        raise FormatError(f"{manual.source}: no point has an ImageCol and ImageRow in a file that the survey has")
    if lost := len(points) - len(known):
        log.warning("Points without a place, or in files that are not in the survey, were left out: %s.", f"{lost:,}")
    fish = known.with_columns(number=pl.int_ranges("number"), w=0, h=0).explode("number")
    return Labels.of(manual.source, fish, only_clear_fish=True)
