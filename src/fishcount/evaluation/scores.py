"""Scores of found boxes against labelled ones.

Both tables have the columns `video, frame, x, y, w, h, species`; found boxes also have `likely_species`.
"""

import math
from collections.abc import Collection
from typing import cast

import numpy as np
import polars as pl

from fishcount.arrays import best_pairs
from fishcount.evaluation.results import Counting, Detection, Naming, SpeciesCounting
from fishcount.formats.boxes.labels import BOX_COLUMNS
from fishcount.geometry import Array, iou
from fishcount.species import UNIDENTIFIED

MIN_IOU = 0.5
SMALL_AREA = 20 * 20
"""Reef F1 forgives unmatched boxes under this, as the labellers skipped such fish."""
_FRAME = ("video", "frame")


def match_boxes(found: pl.DataFrame, labelled: pl.DataFrame, min_iou: float = MIN_IOU, by: tuple = _FRAME) -> Array:
    """For each labelled box, the row of the found box that matches it one to one, or -1."""
    mine, theirs = found.select(BOX_COLUMNS).to_numpy(), labelled.select(BOX_COLUMNS).to_numpy()
    groups = [table.with_row_index().group_by(by).agg("index") for table in (found, labelled)]
    partner = np.full(len(labelled), -1)
    for found_rows, labelled_rows in groups[0].join(groups[1], on=by).select("index", "index_right").iter_rows():
        overlap = iou(mine[found_rows], theirs[labelled_rows])
        # Any match is worth more than a better overlap, so as many as possible are made.
        rows, columns = best_pairs(np.where(overlap >= min_iou, 1000 + overlap, 0))
        partner[np.array(labelled_rows)[columns]] = np.array(found_rows)[rows]
    return partner


def detection_scores(found: pl.DataFrame, labelled: pl.DataFrame, partner: Array) -> Detection:
    """F1 over all frames, over the frames that have a label, and over those with small unmatched boxes forgiven."""
    matched = int((partner >= 0).sum())
    in_labelled_frames = found.with_row_index().join(labelled, on=_FRAME, how="semi")
    forgiven = in_labelled_frames.filter(
        ~pl.col("index").is_in(partner[partner >= 0].tolist()), pl.col("w") * pl.col("h") < SMALL_AREA
    )
    by_label = labelled.select(pl.col("^species$"), is_matched=partner >= 0)
    recalls = by_label.group_by("species").mean().sort("species").rows() if "species" in by_label else []
    return {
        "labelled": len(labelled),
        "found": len(found),
        "matched": matched,
        "precision": ratio(matched, len(found)),
        "recall": ratio(matched, len(labelled)),
        "f1_all_frames": ratio(2 * matched, len(found) + len(labelled)),
        "f1_labelled_frames": ratio(2 * matched, len(in_labelled_frames) + len(labelled)),
        "reef_f1": ratio(2 * matched, len(in_labelled_frames) - len(forgiven) + len(labelled)),
        "recall_per_label": dict(recalls),
    }


def pair_names(found: pl.DataFrame, labelled: pl.DataFrame, partner: Array) -> pl.DataFrame:
    """Each matched labelled box's `label` beside the `species` and `likely_species` that it was given."""
    given = found.select("species", "likely_species")[partner[partner >= 0]]
    return given.with_columns(label=labelled["species"].filter(partner >= 0))


def naming_scores(pairs: pl.DataFrame, species: Collection[str]) -> Naming:
    """How well matched boxes are named, over the model's species; and how often other taxa get one of its names."""
    own = pairs.filter(pl.col("label").is_in(list(species)))
    strangers = pairs.filter(~pl.col("label").is_in([*species, UNIDENTIFIED]))
    named = own.filter(pl.col("species") != UNIDENTIFIED)
    recalls = own.group_by("label").agg(recall=(pl.col("likely_species") == pl.col("label")).mean())
    confusion: dict[str, dict[str, int]] = {}
    for label, guess, boxes in pairs.group_by("label", "likely_species").len().sort(pl.all()).iter_rows():
        confusion.setdefault(label, {})[guess] = boxes
    return {
        "boxes": len(own),
        "accuracy": _mean(own["likely_species"] == own["label"]),
        "mean_recall": _mean(recalls["recall"]),
        "named": ratio(len(named), len(own)),
        "right_among_named": _mean(named["species"] == named["label"]),
        "other_taxa_named": _mean(strangers["species"].is_in(list(species))),
        "recall": dict(recalls.sort("label").iter_rows()),
        "confusion": confusion,
    }


def counting_scores(found: pl.DataFrame, labelled: pl.DataFrame, species: Collection[str]) -> Counting:
    """The normalised counting score (NCS) and the error of MaxN, over the model's species."""
    found, labelled = (table.filter(pl.col("species").is_in(list(species))) for table in (found, labelled))
    hits = labelled["species"].filter(match_boxes(found, labelled, by=(*_FRAME, "species")) >= 0)
    max_n = [
        t.group_by(*_FRAME, "species").len().group_by("video", "species").agg(pl.max("len")) for t in (found, labelled)
    ]
    errors = max_n[0].join(max_n[1], on=("video", "species"), how="full", coalesce=True).fill_null(0)
    errors = errors.select("species", error=(pl.col("len").cast(int) - pl.col("len_right").cast(int)).abs())
    per_species: dict[str, SpeciesCounting] = {}
    for name in sorted({*labelled["species"].unique(), *found["species"].unique()}):
        truth, count, matched = (int((names == name).sum()) for names in (labelled["species"], found["species"], hits))
        per_species[name] = {
            "labelled": truth,
            "found": count,
            "matched": matched,
            "precision": ratio(matched, count),
            "recall": ratio(matched, truth),
            "f1": ratio(2 * matched, count + truth),
            "ncs": math.exp(-abs(count - truth) / truth) * matched / max(count, 1) if truth else None,
            "max_n_error": _mean(errors.filter(species=name)["error"]),
        }
    present = [row for row in per_species.values() if row["labelled"]]
    return {
        "ncs_weighted": ratio(sum((row["ncs"] or 0) * row["labelled"] for row in present), len(labelled)),
        "ncs_mean": ratio(sum(row["ncs"] or 0 for row in present), len(present)),
        "max_n_error": _mean(errors["error"]),
        "per_species": per_species,
    }


def _mean(values: pl.Series) -> float | None:
    return cast(float | None, values.mean())


def ratio(part: float, whole: float) -> float | None:
    """None where there is nothing to measure."""
    return part / whole if whole else None
