"""`evaluate`: a survey's boxes against labelled ones."""

from pathlib import Path
from typing import Any

import polars as pl

from fishcount.errors import FishcountError
from fishcount.formats.reading import read_labels
from fishcount.scores import counting_scores, detection_scores, match_boxes, naming_scores, pair_names
from fishcount.species import NOT_FISH, spellings
from fishcount.survey.counting import PathLike
from fishcount.survey.given import frames_of
from fishcount.survey.survey import Survey
from fishcount.survey.tables import BOXES


def evaluate(survey: Survey | PathLike, labels: PathLike) -> dict[str, Any]:
    """Every score of docs/accuracy.md, over the labelled videos and the frames of them that were counted."""
    survey = survey if isinstance(survey, Survey) else Survey(Path(survey))
    found, labelled, scope = paired_boxes(survey, Path(labels))
    partner = match_boxes(found, labelled)
    species = survey.model.species
    return {
        "scope": scope,
        "detection": detection_scores(found, labelled, partner),
        "naming": naming_scores(pair_names(found, labelled, partner), species),
        "counting": counting_scores(found, labelled, species),
    }


def paired_boxes(survey: Survey, labels: Path) -> tuple[pl.DataFrame, pl.DataFrame, dict[str, Any]]:
    """The found and the labelled boxes that can be compared, and what was left out."""
    videos = {video.path: video for record in survey.records.values() for video in record.videos}
    read = read_labels(labels).for_videos(list(videos))
    scored = {name for name in read.videos if videos[name].analysed_s}
    if not scored:
        raise FishcountError(f"{survey.path}: none of the videos that {labels} labels could be analysed")
    names = spellings(read.boxes["species"].unique(), survey.model.species)
    truth = read.boxes.with_columns(pl.col("species").replace(names)).filter(pl.col("species") != NOT_FISH)
    by_video = truth.partition_by("video", as_dict=True)
    found, labelled = [BOXES.to_frame()], [truth.clear()]
    for sample, boxes in survey.box_tables():
        found.append(boxes.filter(pl.col("video").is_in([v.path for v in sample.record.videos if v.path in scored])))
        frames = sample.analysis.frames[sample.in_window]
        for place, video in enumerate(sample.record.videos):
            if video.path in scored and (own := by_video.get((video.path,))) is not None:
                own = own.with_columns(frame=frames_of(own, video, survey.store))
                was_counted = pl.col("frame").is_in(frames["frame"][frames["video"] == place].tolist())
                # A label past the last frame stays a miss, so that the score is of the whole label file.
                labelled.append(own.filter(was_counted | (pl.col("frame") >= video.frames)))
    compared = pl.concat(labelled)
    scope = {"videos": len(scored), "videos_left_out": len(videos) - len(scored)}
    scope |= {"labelled_boxes_left_out": len(truth) - len(compared)}
    return pl.concat(found), compared, scope | {"boxes_were_given": survey.settings.labels is not None}
