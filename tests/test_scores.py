"""Every score, on answers that can be worked out by hand."""

import math
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fishcount.evaluation.count_scores import agreement_scores
from fishcount.evaluation.scores import (
    counting_scores,
    detection_scores,
    match_boxes,
    naming_scores,
    pair_names,
)
from fishcount.geometry import iou

SPECIES = ["A", "B", "C"]


def box(frame, x, species="A", likely=None, size=30, video="v"):
    return video, frame, x, 0, size, size, species, likely or species


def table(*rows):
    schema = {"video": str, "frame": int} | dict.fromkeys("xywh", float) | {"species": str, "likely_species": str}
    return pl.DataFrame(rows, schema, orient="row")


def test_a_match_needs_half_of_the_union_in_the_same_frame_and_video():
    labelled = table(*(box(frame, 0) for frame in range(4)))
    found = table(box(0, 10), box(1, 10.1), box(2, 0, video="other"), box(4, 0))
    assert match_boxes(found, labelled).tolist() == [0, -1, -1, -1]


@given(*[st.lists(st.integers(0, 30), max_size=4)] * 2)
def test_matching_is_one_to_one_and_makes_the_most_matches(mine, theirs):
    found, labelled = (table(*(box(0, x) for x in xs)) for xs in (mine, theirs))
    partner = match_boxes(found, labelled)
    can_match = np.zeros((4, 4), bool)
    can_match[: len(theirs), : len(mine)] = iou(*(t.select(*"xywh").to_numpy() for t in (labelled, found))) >= 0.5
    matched = np.flatnonzero(partner >= 0)
    assert can_match[matched, partner[matched]].all()
    assert (
        len(set(partner[matched])) == len(matched) == max(can_match[range(4), p].sum() for p in permutations(range(4)))
    )


def test_the_three_kinds_of_f1():
    labelled = table(box(0, 0), box(0, 100, "B", size=10), box(1, 0), box(1, 100, size=10))
    hits = [box(0, 0, "C"), box(0, 100, size=10)]
    found = table(*hits, box(0, 200, size=19), box(1, 200, size=20), box(2, 0), box(2, 100, size=5))
    scores = detection_scores(found, labelled, match_boxes(found, labelled))
    assert (scores["precision"], scores["recall"]) == (2 / 6, 2 / 4)
    assert (scores["f1_all_frames"], scores["f1_labelled_frames"], scores["reef_f1"]) == (4 / 10, 4 / 8, 4 / 7)
    assert scores["recall_per_label"] == {"A": 1 / 3, "B": 1}


def test_naming_goes_by_the_likely_species_and_covers_the_models_species():
    labels = ["A", "A", "A", "B", "other", "other", "unidentified"]
    said = [("A", "A"), ("unidentified", "A"), ("B", "B"), ("B", "B"), ("A", "A"), ("unidentified", "C"), ("C", "C")]
    labelled = table(*(box(frame, 0, label) for frame, label in enumerate(labels)))
    found = table(*(box(frame, 0, *names) for frame, names in enumerate(said))).reverse()
    scores = naming_scores(pair_names(found, labelled, match_boxes(found, labelled)), SPECIES)
    assert (scores["boxes"], scores["accuracy"], scores["named"]) == (4, 3 / 4, 3 / 4)
    assert scores["mean_recall"] == pytest.approx((2 / 3 + 1) / 2)
    assert (scores["right_among_named"], scores["other_taxa_named"]) == (2 / 3, 1 / 2)
    assert scores["confusion"] == {
        "A": {"A": 2, "B": 1},
        "B": {"B": 1},
        "other": {"A": 1, "C": 1},
        "unidentified": {"C": 1},
    }


def test_ncs_and_the_error_of_max_n():
    labelled = table(box(0, 0), box(0, 100), box(1, 0), box(0, 0, video="w"), box(2, 0, "B"), box(3, 0, "other"))
    found = table(box(0, 0), box(0, 100, "B"), box(1, 0), box(5, 0), box(2, 0, "B"), box(3, 0, "C"), box(3, 50, "C"))
    found = pl.concat([found, table(box(0, 0, "unidentified", "A", video="w"))])
    scores = counting_scores(found, labelled, SPECIES)
    a, b = math.exp(-1 / 4) * 2 / 3, math.exp(-1) / 2
    assert (scores["ncs_weighted"], scores["ncs_mean"]) == pytest.approx(((4 * a + b) / 5, (a + b) / 2))
    # (v, A) is 1 for 2, (w, A) 0 for 1, (v, B) right, and (v, C) 2 for 0.
    assert scores["max_n_error"] == (1 + 1 + 0 + 2) / 4
    assert scores["per_species"]["A"] == pytest.approx(
        {"labelled": 4, "found": 3, "matched": 2, "precision": 2 / 3, "recall": 1 / 2, "f1": 4 / 7}
        | {"ncs": a, "max_n_error": 1}
    )
    assert scores["per_species"]["C"]["ncs"] is None


def test_nothing_found_scores_zero_and_nothing_at_all_has_no_score():
    labelled, nothing = table(box(0, 0)), table()
    assert detection_scores(nothing, labelled, match_boxes(nothing, labelled))["reef_f1"] == 0
    assert counting_scores(nothing, labelled, SPECIES)["ncs_weighted"] == 0
    partner = match_boxes(nothing, nothing)
    assert detection_scores(nothing, nothing, partner)["reef_f1"] is None
    assert naming_scores(pair_names(nothing, nothing, partner), SPECIES)["accuracy"] is None
    assert counting_scores(nothing, nothing, SPECIES)["max_n_error"] is None


def test_agreement_keeps_bias_apart_from_error():
    rows = [("A", 5, 3), ("A", 0, 1), ("A", 2, 2), ("B", 3, 0), ("shark", 10, 0)]
    scores = agreement_scores(
        pl.DataFrame(rows, ["species", "manual", "fishcount"], orient="row").with_row_index("deployment"), SPECIES
    )
    assert [scores[key] for key in ("bias", "max_n_error", "exact", "missed", "extra")] == [-1, 1.5, 0.25, 1, 1]
    assert scores["share_nameable"] == 0.5
    assert scores["per_species"]["A"]["bias"] == pytest.approx(-1 / 3)
    assert [row["can_be_named"] for row in scores["per_species"].values()] == [True, True, False]
