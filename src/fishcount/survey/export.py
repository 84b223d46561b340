"""`export`: one survey or several in another tool's format."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fishcount.corrections.log import LOG
from fishcount.errors import FishcountError
from fishcount.formats.boxes import annotated, box_csv, coco, cvat, lifeclef, mot, viame, yolo
from fishcount.formats.counts import checkem, darwin_core, eventmeasure, matrix, methods, workbook
from fishcount.formats.placing import placing
from fishcount.formats.results import warn
from fishcount.survey.results import analysed, results_of
from fishcount.survey.survey import Survey
from fishcount.survey.taxa import OWN_SPECIES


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
    "eventmeasure": Writer(eventmeasure.write_points, "file", "_Points.txt"),
    "methods": Writer(methods.write, "file", ".txt"),
}
_SURVEYS_OWN = {"survey.json", "store", "report.html", LOG, OWN_SPECIES}
_SURVEYS_OWN |= {f"{table}.csv" for table in ("counts", "deployments", "videos", "passage", "crossings")}


def export_surveys(
    surveys: Sequence[Survey], format: str, output: Path, species_table: Path | None, cut: str | None
) -> list[Path]:
    kind = format.lower().replace("_", "-")
    (write, layout, suffix), path = _writer(kind, cut), output
    surveys = list({survey.path.resolve(): survey for survey in surveys}.values())
    if not surveys:
        raise FishcountError("export needs a survey")
    for survey in surveys:
        if not analysed(survey):
            raise FishcountError(f"{survey.path}: none of its videos could be analysed, so there is nothing to export")
    results = results_of(surveys, species_table)
    if layout == "file" and path.is_dir():
        path /= f"{results.name}-{kind}{suffix}"
    is_one_video = sum(len(analysed(survey)) for survey in surveys) == 1
    is_file = layout == "file" or (is_one_video and path.suffix.lower() == suffix != "" and not path.is_dir())
    for survey in surveys:
        check_output(survey, path)
    with placing(path, kind, is_folder=not is_file) as (scratch, written):
        if layout == "file for each video":
            for video in results.counted_videos():
                file = scratch if is_file else scratch / (video.name + suffix)
                file.parent.mkdir(parents=True, exist_ok=True)
                write(video, file)
        else:
            write(results, scratch)
    for survey in surveys:
        for status, fate in (("failed", "failed, and so have no counts"), ("partial", "were only partly analysed")):
            warn(f"Deployments that {fate}", [r.name for r in survey.records.values() if r.status == status])
        survey.warn_of_unplaced()
    return written


def _writer(kind: str, cut: str | None) -> Writer:
    if kind not in WRITERS:
        raise FishcountError(f"no format is called {kind!r}; there are {', '.join(WRITERS)}")
    if cut is None:
        return WRITERS[kind]
    moments = {"maxn": "max-n", "crossings": "crossings"}.get(re.sub(r"[-_ ]", "", cut.lower()))
    if kind != "video" or not moments:
        raise FishcountError("only the video format can be cut, to max-n or to crossings")
    return Writer(partial(annotated.write_clips, moments), "folder")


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
