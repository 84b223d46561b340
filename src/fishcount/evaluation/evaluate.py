"""`evaluate`: a survey's boxes against labelled ones, or its MaxN against a lab's own counts."""

from pathlib import Path

import numpy as np
import polars as pl

from fishcount.errors import FishcountError
from fishcount.evaluation.agreement import compare_counts
from fishcount.evaluation.agreement_plot import agreement_plot
from fishcount.evaluation.results import BoxScope, BoxScores, CountScores
from fishcount.evaluation.scores import counting_scores, detection_scores, match_boxes, naming_scores, pair_names
from fishcount.formats.boxes.labels import Labels
from fishcount.formats.counts.manual import ManualCounts
from fishcount.formats.placing import placing
from fishcount.formats.reading import read_labels, read_reference
from fishcount.species import CROWD, NOT_FISH, spellings
from fishcount.survey.export import check_output, taxa_of
from fishcount.survey.given import frames_looked_at, frames_of
from fishcount.survey.survey import Survey
from fishcount.survey.tables import BOXES


def score_survey(
    survey: Survey, labels: Path, plot: Path | None, species_table: Path | None
) -> BoxScores | CountScores:
    reference = read_reference(labels)
    survey.warn_of_unplaced()
    if isinstance(reference, ManualCounts):
        path = plot or survey.path / "agreement.svg"
        scores = compare_counts(survey, reference, taxa_of(survey, species_table), path)
        if path.suffix.lower() != ".svg":
            raise FishcountError(f"{path}: the plot is SVG, so its name must end in .svg")
        check_output(survey, path)
        with placing(path, "plot", is_folder=False) as (scratch, _):
            scratch.write_text(agreement_plot(scores), "utf-8")
        return scores
    if plot is not None:
        raise FishcountError(f"{labels}: it holds boxes, and the agreement plot is of manual counts")
    found, labelled, scope = paired_boxes(survey, reference, species_table)
    partner = match_boxes(found, labelled)
    species = survey.model.species
    return {
        "kind": "boxes",
        "scope": scope,
        "detection": detection_scores(found, labelled, partner),
        "naming": naming_scores(pair_names(found, labelled, partner), species),
        "counting": counting_scores(found, labelled, species),
    }


def paired_boxes(
    survey: Survey, labels: Labels | Path, species_table: Path | None = None
) -> tuple[pl.DataFrame, pl.DataFrame, BoxScope]:
    """The found and the labelled boxes of the frames that both sides looked at, and what was left out."""
    videos = {video.path: video for record in survey.records.values() for video in record.videos}
    read = (labels if isinstance(labels, Labels) else read_labels(labels)).for_videos(list(videos))
    scored = {name for name in read.videos if videos[name].analysed_s}
    if not scored:
        raise FishcountError(f"{survey.path}: none of the videos that {read.source} labels could be analysed")
    taxa = taxa_of(survey, species_table)
    own = {taxa.accepted(name): name for name in survey.model.species}
    spelt = spellings(read.boxes["species"].unique(), survey.model.species)
    names = {
        label: name if name in survey.model.species else own.get(taxa.accepted(name), name)
        for label, name in spelt.items()
    }
    truth = read.boxes.with_columns(pl.col("species").replace(names)).filter(pl.col("species") != NOT_FISH)
    by_video = truth.partition_by("video", as_dict=True)
    found, labelled = [BOXES.to_frame()], [truth.clear()]
    for corrected, boxes in survey.box_tables():
        frames, found_in = corrected.analysis.frames, boxes.partition_by("video", as_dict=True)
        for place, video in enumerate(corrected.record.videos):
            if video.path not in scored:
                continue
            theirs = by_video.get((video.path,), truth.clear())
            frame_row = frames_of(theirs, video, survey.store)
            rows = corrected.analysis.frame_rows_of(place)
            shared = frames["frame"][rows][corrected.in_window[rows]]
            if video.path in read.coverage:
                shared = np.intersect1d(
                    shared, np.union1d(frame_row, frames_looked_at(read.coverage[video.path], video, survey.store))
                )
            # A label past the last frame stays a miss, so that the score is of the whole label file.
            shared = np.setdiff1d(
                np.union1d(shared, frame_row[frame_row >= video.frames]),
                frame_row[(theirs["species"] == CROWD).to_numpy()],
            )
            mine = found_in.get((video.path,), boxes.clear())
            found.append(mine.filter(np.isin(mine["frame"].to_numpy(), shared)))
            labelled.append(theirs.with_columns(frame=frame_row).filter(np.isin(frame_row, shared)))
    compared = pl.concat(labelled, rechunk=True)
    scope: BoxScope = {
        "videos": len(scored),
        "videos_left_out": len(videos) - len(scored),
        "videos_without_fish": len(scored - {name for (name,) in by_video}),
        "labelled_boxes_left_out": len(truth) - len(compared),
        "boxes_were_given": survey.settings.labels is not None,
    }
    return pl.concat(found, rechunk=True), compared, scope
