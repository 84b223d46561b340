"""`evaluate`: a survey's boxes against labelled ones, or its MaxN or crossings against a lab's own."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from fishcount.counts.sampled import SampledTracks
from fishcount.errors import FishcountError
from fishcount.evaluation.agreement import compare_counts
from fishcount.evaluation.agreement_plot import agreement_plot
from fishcount.evaluation.all_fish import all_fish_scores, per_deployment
from fishcount.evaluation.passage import compare_crossings
from fishcount.evaluation.results import BoxScope, Scores
from fishcount.evaluation.scores import counting_scores, detection_scores, match_boxes, naming_scores, pair_names
from fishcount.formats.boxes.labels import BOX_COLUMNS, Labels
from fishcount.formats.counts.crossings import ManualCrossings
from fishcount.formats.counts.manual import ManualCounts
from fishcount.formats.placing import placing
from fishcount.formats.reading import read_labels, read_reference
from fishcount.geometry import Array, Mask
from fishcount.pipeline.records import Video
from fishcount.species import CROWD, NOT_FISH
from fishcount.storage import load_arrays
from fishcount.survey.export import check_output
from fishcount.survey.given import frames_looked_at, frames_of
from fishcount.survey.store import Store
from fishcount.survey.survey import Survey
from fishcount.survey.tables import BOXES
from fishcount.survey.taxa import in_own_names, taxa_of


def score_survey(survey: Survey, labels: Path, plot: Path | None, species_table: Path | None) -> Scores:
    reference = read_reference(labels)
    survey.warn_of_unplaced()
    if isinstance(reference, ManualCounts):
        path = plot or survey.path / "agreement.svg"
        scores = compare_counts(survey, reference, taxa_of([survey], species_table), path)
        if path.suffix.lower() != ".svg":
            raise FishcountError(f"{path}: the plot is SVG, so its name must end in .svg")
        check_output(survey, path)
        with placing(path, "plot", is_folder=False) as (scratch, _):
            scratch.write_text(agreement_plot(scores), "utf-8")
        return scores
    if plot is not None:
        raise FishcountError(f"{labels}: it holds no MaxN counts, which the agreement plot is of")
    if isinstance(reference, ManualCrossings):
        return compare_crossings(survey, reference, taxa_of([survey], species_table))
    found, labelled, scope, detections, deployments = paired_boxes(survey, reference, species_table)
    partner, species = match_boxes(found, labelled), survey.model.species
    rows = per_deployment(found, labelled, partner, deployments)
    return {
        "kind": "boxes",
        "scope": scope,
        "detection": detection_scores(found, labelled, partner),
        "naming": naming_scores(pair_names(found, labelled, partner), species),
        "counting": counting_scores(found, labelled, species),
        "all_fish": all_fish_scores(rows, detections, labelled),
        "per_deployment": rows,
    }


class PairedBoxes(NamedTuple):
    """Of the frames that both sides looked at."""

    found: pl.DataFrame
    labelled: pl.DataFrame
    scope: BoxScope
    detections: pl.DataFrame | None
    """The detector's own boxes; None if the boxes were given, or an earlier release counted them."""
    deployments: dict[str, str]
    """That of each video that is scored."""


def paired_boxes(survey: Survey, labels: Labels | Path, species_table: Path | None = None) -> PairedBoxes:
    videos = {video.path: video for record in survey.records.values() for video in record.videos}
    read = (labels if isinstance(labels, Labels) else read_labels(labels)).for_videos(list(videos))
    scored = {name for name in read.videos if videos[name].analysed_s}
    if not scored:
        raise FishcountError(f"{survey.path}: none of the videos that {read.source} labels could be analysed")
    truth = in_own_names(read.boxes, survey.model.species, taxa_of([survey], species_table))
    truth = truth.filter(pl.col("species") != NOT_FISH)
    by_video = truth.partition_by("video", as_dict=True)
    found, labelled, detections, deployments = [BOXES.to_frame()], [truth.clear()], [], {}
    for corrected, boxes in survey.box_tables():
        frames, is_shared = corrected.analysis.frames, np.zeros(len(corrected.analysis.frames), bool)
        found_in = boxes.partition_by("video", as_dict=True)
        for place, video in enumerate(corrected.record.videos):
            if video.path not in scored:
                continue
            theirs, rows = by_video.get((video.path,), truth.clear()), corrected.analysis.frame_rows_of(place)
            theirs = theirs.with_columns(frame=frames_of(theirs, video, survey.store))
            shared = _shared_frames(frames["frame"][rows][corrected.in_window[rows]], theirs, read, video, survey.store)
            mine = found_in.get((video.path,), boxes.clear())
            found.append(mine.filter(np.isin(mine["frame"].to_numpy(), shared)))
            labelled.append(theirs.filter(np.isin(theirs["frame"].to_numpy(), shared)))
            is_shared[rows], deployments[video.path] = np.isin(frames["frame"][rows], shared), corrected.record.name
        if is_shared.any():
            detections.append(_detections(survey, corrected, is_shared))
    compared, known = pl.concat(labelled, rechunk=True), [one for one in detections if one is not None]
    scope: BoxScope = {
        "videos": len(scored),
        "videos_left_out": len(videos) - len(scored),
        "videos_without_fish": len(scored - {name for (name,) in by_video}),
        "labelled_boxes_left_out": len(truth) - len(compared),
        "boxes_were_given": survey.settings.labels is not None,
    }
    own = pl.concat(known) if known and len(known) == len(detections) else None
    return PairedBoxes(pl.concat(found, rechunk=True), compared, scope, own, deployments)


def _shared_frames(counted: Array, theirs: pl.DataFrame, read: Labels, video: Video, store: Store) -> Array:
    frames = theirs["frame"].to_numpy()
    if video.path in read.coverage:
        counted = np.intersect1d(counted, np.union1d(frames, frames_looked_at(read.coverage[video.path], video, store)))
    # A label past the last frame stays a miss, so that the score is of the whole label file.
    shared = np.union1d(counted, frames[frames >= video.frames])
    return np.setdiff1d(shared, frames[(theirs["species"] == CROWD).to_numpy()])


def _detections(survey: Survey, corrected: SampledTracks, is_shared: Mask) -> pl.DataFrame | None:
    saved = load_arrays(survey.store.path_of("analysis", str(corrected.record.analysis)), "detections")
    if survey.settings.labels or not saved:
        return None
    boxes = saved["detections"]
    boxes = boxes[is_shared[boxes["frame_row"]] & ~corrected.is_ignored(boxes["box"])]
    frames = corrected.analysis.frames[boxes["frame_row"]]
    videos = pl.Series([video.path for video in corrected.record.videos]).gather(frames["video"])
    columns = {"video": videos, "frame": frames["frame"].astype(np.int64), "score": boxes["score"]}
    return pl.DataFrame(columns | dict(zip(BOX_COLUMNS, boxes["box"].T, strict=True)))
