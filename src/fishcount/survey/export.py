"""`export`: a survey in another tool's format."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from fishcount.corrections.deployments import watched
from fishcount.corrections.log import LOG
from fishcount.errors import FishcountError
from fishcount.formats.boxes import annotated, box_csv, coco, cvat, lifeclef, mot, viame, yolo
from fishcount.formats.counts import checkem, darwin_core, matrix, workbook
from fishcount.formats.names import short_names
from fishcount.formats.placing import placing
from fishcount.formats.results import CountedVideo, Results, Tables, warn
from fishcount.formats.taxa import Taxa
from fishcount.pipeline.records import Video
from fishcount.species import spellings
from fishcount.storage import load_arrays
from fishcount.survey.footage import timeline_of
from fishcount.survey.survey import Survey


class Writer(NamedTuple):
    write: Callable[[Any, Path], None]
    """Given a CountedVideo where there is a file for each video, and otherwise the Results."""
    layout: Literal["file", "folder", "file for each video"]
    suffix: str = ""


WRITERS = {
    "csv": Writer(box_csv.write, "file", ".csv"),
    "parquet": Writer(box_csv.write_parquet, "file", ".parquet"),
    "viame": Writer(viame.write, "file for each video", ".csv"),
    "cvat": Writer(cvat.write, "file for each video", ".xml"),
    "lifeclef": Writer(lifeclef.write, "file for each video", ".xml"),
    "mot": Writer(mot.write, "folder"),
    "coco": Writer(coco.write, "file", ".json"),
    "yolo": Writer(yolo.write, "folder"),
    "video": Writer(annotated.write, "file for each video", ".mp4"),
    "xlsx": Writer(workbook.write, "file", ".xlsx"),
    "matrix": Writer(matrix.write, "file", ".csv"),
    "checkem": Writer(checkem.write, "folder"),
    "darwin-core": Writer(darwin_core.write, "file", ".zip"),
}
_OWN_SPECIES = "species.csv"
_SURVEYS_OWN = {"survey.json", "store", "report.html", LOG, _OWN_SPECIES}
_SURVEYS_OWN |= {f"{table}.csv" for table in ("counts", "deployments", "videos", "passage", "crossings")}


def export_survey(survey: Survey, format: str, output: Path, species_table: Path | None) -> list[Path]:
    kind = format.lower().replace("_", "-")
    if kind not in WRITERS:
        raise FishcountError(f"no format is called {format!r}; there are {', '.join(WRITERS)}")
    results, (write, layout, suffix), path = _results(survey, species_table), WRITERS[kind], output
    if not (videos := _analysed(survey)):
        raise FishcountError(f"{survey.path}: none of its videos could be analysed, so there is nothing to export")
    if layout == "file" and path.is_dir():
        path /= f"{results.name}-{kind}{suffix}"
    is_file = layout == "file" or (len(videos) == 1 and path.suffix.lower() == suffix != "" and not path.is_dir())
    check_output(survey, path)
    with placing(path, kind, is_folder=not is_file) as (scratch, written):
        if layout == "file for each video":
            for video in results.counted_videos():
                file = scratch if is_file else scratch / (video.name + suffix)
                file.parent.mkdir(parents=True, exist_ok=True)
                write(video, file)
        else:
            write(results, scratch)
    for status, fate in (("failed", "failed, and so have no counts"), ("partial", "were only partly analysed")):
        warn(f"Deployments that {fate}", [r.name for r in survey.records.values() if r.status == status])
    survey.warn_of_unplaced()
    return written


def check_output(survey: Survey, output: Path) -> None:
    """Refuse the place of any survey's own files, and of this one's footage, whether or not they are there now."""
    place = output.resolve()
    for inner in (place, *place.parents):
        if inner.name.casefold() in _SURVEYS_OWN and (inner.parent / "survey.json").exists():
            raise FishcountError(f"{output}: that name is the survey's own; choose another")
    if (place / "survey.json").exists():
        raise FishcountError(f"{output}: that is a survey's folder; choose a new folder, which may be inside it")
    for video in (video for record in survey.records.values() for video in record.videos):
        if (survey.locate(video) or Path(video.path)).resolve().is_relative_to(place):
            raise FishcountError(f"{output}: the survey's footage is there; choose another name")


def taxa_of(survey: Survey, species_table: Path | None) -> Taxa:
    own = [path for path in [survey.path / _OWN_SPECIES] if path.exists()]
    return Taxa(own if species_table is None else [*own, species_table])


def nameable(survey: Survey, deployment: str) -> set[str]:
    """The species that the model could have named there."""
    record = survey.records[deployment]
    known = survey.model_of(record).species
    return set(known).intersection(spellings(record.sampling.species, known).values() or known)


def _results(survey: Survey, species_table: Path | None) -> Results:
    def tables() -> Tables:
        # Boxes that were given need not be all the fish there are.
        were_found = survey.settings.labels is None
        sure = [name for name, tally in survey.tallies.items() if tally.shows_absence]
        could_name = {name: nameable(survey, name) if were_found else set() for name in sure}
        vouched = {name for name, tally in survey.tallies.items() if tally.is_fully_checked}
        vouched |= watched(survey.records.values(), survey.corrections.actions)
        return Tables(
            survey.counts, survey.deployments, survey.videos, survey.passage, survey.crossings, could_name, vouched
        )

    about = {
        "fishcount": survey.manifest.fishcount,
        "model": survey.settings.model,
        "detector": survey.settings.detector if survey.settings.labels is None else "none; the boxes were given",
        "rate": str(survey.settings.rate),
        "corrections": str(len(survey.corrections.actions)),
        "corrections not placed": str(len(survey.unplaced)),
    }
    name = survey.path.resolve().name.lstrip(".")
    return Results(
        name, survey.model.species, about, taxa_of(survey, species_table), partial(_counted_videos, survey), tables
    )


def _analysed(survey: Survey) -> list[Video]:
    records = (record for record in survey.records.values() if record.analysis)
    return [video for record in records for video in record.videos if video.status != "failed"]


def _counted_videos(survey: Survey) -> Iterator[CountedVideo]:
    names = short_names([video.path for video in _analysed(survey)])
    for corrected, boxes in survey.box_tables():
        frames, by_video = corrected.analysis.frames, boxes.partition_by("video", as_dict=True)
        for place, video in enumerate(corrected.record.videos):
            if video.path in names:
                times, rows = np.arange(video.frames) * video.frame_s, corrected.analysis.frame_rows_of(place)
                if video.index and video.frames > 1:
                    times = load_arrays(survey.store.path_of("index", video.index), "times")["times"]
                counted, own = (
                    frames["frame"][rows][corrected.in_window[rows]],
                    by_video.get((video.path,), boxes.clear()),
                )
                timeline = partial(timeline_of, survey, video)
                yield CountedVideo(
                    names[video.path], video.path, video.width, video.height, times, counted, own, timeline
                )
