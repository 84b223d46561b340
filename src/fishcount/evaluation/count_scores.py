"""Scores of fishcount's MaxN against a lab's own."""

from collections.abc import Collection, Sequence
from typing import cast

import numpy as np
import polars as pl
from scipy.stats import rankdata

from fishcount.evaluation.results import Agreement, AllFishAgreement, DeploymentCounts, Intervals
from fishcount.evaluation.scores import ratio
from fishcount.geometry import Array
from fishcount.intervals import ratio_interval, resampled_interval

_MANUAL, _FOUND = pl.col("manual"), pl.col("fishcount")
_OF_A_PAIR = {"bias": _FOUND - _MANUAL, "max_n_error": (_FOUND - _MANUAL).abs(), "exact": _FOUND.eq(_MANUAL)}


def agreement_scores(pairs: pl.DataFrame, nameable: Collection[str]) -> Agreement:
    """From the `manual` and `fishcount` MaxN of each `deployment` and `species` where either is above zero.

    The overall scores cover the `nameable` species; `share_nameable` says how much of the manual count that is.
    """
    scores = {"pairs": pl.len(), "manual": _MANUAL.sum(), "fishcount": _FOUND.sum()}
    scores |= {name: score.mean() for name, score in _OF_A_PAIR.items()}
    scores |= {"missed": _FOUND.eq(0).sum(), "extra": _MANUAL.eq(0).sum()}
    can_be_named = pl.col("species").is_in(list(nameable))
    overall = pairs.filter(can_be_named).select(**scores).row(0, named=True)
    overall["share_nameable"] = ratio(overall["manual"], int(pairs["manual"].sum()))
    overall["intervals"] = _intervals(pairs.filter(can_be_named))
    per_species = pairs.group_by("species").agg(**scores).with_columns(can_be_named=can_be_named).sort("species")
    overall["per_species"] = {
        name: row | {"intervals": _intervals(pairs.filter(species=name)) if row["can_be_named"] else {}}
        for name, row in per_species.rows_by_key("species", named=True, unique=True).items()
    }
    return cast(Agreement, overall)


def _intervals(pairs: pl.DataFrame) -> Intervals:
    sums = pairs.group_by("deployment").agg(pl.len(), **{name: score.sum() for name, score in _OF_A_PAIR.items()})
    sums = sums.sort("deployment")
    return {name: ratio_interval(sums[name].to_list(), sums["len"].to_list()) for name in _OF_A_PAIR}


def all_fish_scores(deployments: Sequence[DeploymentCounts]) -> AllFishAgreement:
    """These need no names, so they hold in a sea whose species the model does not know."""
    manual, found = [one["manual"] for one in deployments], [one["fishcount"] for one in deployments]
    difference, each = np.subtract(found, manual), [1] * len(deployments)
    with np.errstate(divide="ignore", invalid="ignore"):
        correlation = float(_rank_correlation(np.array([manual]), np.array([found]))[0])
    return {
        "manual": sum(manual),
        "fishcount": sum(found),
        "ratio": ratio(sum(found), sum(manual)),
        "bias": float(difference.mean()),
        "max_n_error": float(np.abs(difference).mean()),
        "correlation": None if np.isnan(correlation) else correlation,
        # The true MaxN of all fish lies between the most that she saw at once and the sum of her species.
        "too_few": sum(one["fishcount_at_once"] < one["manual_at_once"] for one in deployments),
        "too_many": sum(one["fishcount_at_once"] > one["manual"] for one in deployments),
        "intervals": {
            "ratio": ratio_interval(found, manual),
            "bias": ratio_interval(difference.tolist(), each),
            "max_n_error": ratio_interval(np.abs(difference).tolist(), each),
            "correlation": resampled_interval(_rank_correlation, manual, found),
        },
    }


def _rank_correlation(one: Array, other: Array) -> Array:
    """Spearman's, of each row."""
    one, other = (rankdata(rows, axis=1) - (rows.shape[1] + 1) / 2 for rows in (one, other))
    return (one * other).sum(axis=1) / np.sqrt(np.square(one).sum(axis=1) * np.square(other).sum(axis=1))
