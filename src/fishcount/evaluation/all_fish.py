"""Scores against labelled boxes that need no names: the detector's AP, the count error, and each deployment's."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import polars as pl

from fishcount.evaluation.results import AllFishBoxes, DeploymentBoxes
from fishcount.evaluation.scores import MIN_IOU, ratio
from fishcount.formats.boxes.labels import BOX_COLUMNS
from fishcount.geometry import Array, Boxes, Mask, iou
from fishcount.intervals import ratio_interval


def per_deployment(
    found: pl.DataFrame, labelled: pl.DataFrame, partner: Array, deployments: Mapping[str, str]
) -> list[DeploymentBoxes]:
    """`deployments` has that of each video that is scored."""
    videos = pl.DataFrame({"video": list(deployments), "deployment": list(deployments.values())})
    for side, boxes in (("labelled", labelled), ("found", found)):
        fish = boxes.group_by("video", "frame").agg(pl.len().cast(int))
        own = fish.group_by("video").agg(pl.sum("len").alias(side), pl.max("len").alias(f"{side}_max_n"))
        videos = videos.join(own, on="video", how="left", maintain_order="left")
    matched = labelled.filter(partner >= 0).group_by("video").agg(matched=pl.len().cast(int))
    videos = videos.join(matched, on="video", how="left", maintain_order="left").fill_null(0)
    videos = videos.with_columns(error=(pl.col("found_max_n") - pl.col("labelled_max_n")).abs())
    rows = videos.drop("video").group_by("deployment", maintain_order=True).sum().to_dicts()
    return [
        cast(DeploymentBoxes, row | {"f1": ratio(2 * row["matched"], row["labelled"] + row["found"])}) for row in rows
    ]


def all_fish_scores(
    rows: list[DeploymentBoxes], detections: pl.DataFrame | None, labelled: pl.DataFrame
) -> AllFishBoxes:
    fish, errors = [row["labelled_max_n"] for row in rows], [row["error"] for row in rows]
    too_many = [row["found_max_n"] - row["labelled_max_n"] for row in rows]
    matched, boxes = [2 * row["matched"] for row in rows], [row["labelled"] + row["found"] for row in rows]
    return {
        "ap": None if detections is None else _ap_of(detections, labelled),
        "count_error": ratio(sum(errors), sum(fish)),
        "count_bias": ratio(sum(too_many), sum(fish)),
        "intervals": {
            "f1_all_frames": ratio_interval(matched, boxes),
            "count_error": ratio_interval(errors, fish),
            "count_bias": ratio_interval(too_many, fish),
        },
    }


def _ap_of(detections: pl.DataFrame, labelled: pl.DataFrame) -> float | None:
    detections = detections.sort("score", descending=True, maintain_order=True)
    mine, theirs = detections.select(BOX_COLUMNS).to_numpy(), labelled.select(BOX_COLUMNS).to_numpy()
    frames = [table.with_row_index().group_by("video", "frame").agg("index") for table in (detections, labelled)]
    hits = np.zeros(len(detections), bool)
    for found, true in frames[0].join(frames[1], on=("video", "frame")).select("index", "index_right").iter_rows():
        hits[found] = are_hits(mine[found], theirs[true])
    return average_precision(hits, len(labelled))


def are_hits(found: Boxes, labelled: Boxes) -> Mask:
    """Whether each found box of one frame, best first, has a labelled box that no better one took."""
    overlaps, hits = iou(found[:, :4], labelled), np.zeros(len(found), bool)
    for row in np.flatnonzero(overlaps.max(axis=1, initial=0) >= MIN_IOU).tolist():
        if overlaps[row].max() >= MIN_IOU:
            hits[row], overlaps[:, overlaps[row].argmax()] = True, 0
    return hits


def average_precision(hits: Mask, labelled: int) -> float | None:
    """The area under the precision-recall curve of boxes in falling order of score, as Pascal VOC has it."""
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return ratio(float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum()), labelled)
