"""fishcount's MaxN against a lab's own counts of the same deployments."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from fishcount.counts.sampled import SampledTracks
from fishcount.counts.tally import tally
from fishcount.errors import FishcountError
from fishcount.evaluation.count_scores import agreement_scores, all_fish_scores
from fishcount.evaluation.results import CountScope, CountScores, DeploymentCounts, Pair
from fishcount.formats.counts.manual import ManualCounts, Period
from fishcount.formats.names import match_names
from fishcount.formats.taxa import Taxa
from fishcount.species import UNIDENTIFIED, spellings
from fishcount.survey.pairing import homes_of
from fishcount.survey.survey import Survey

_PAIRS = {"deployment": str, "species": str, "manual": int, "fishcount": int}


def compare_counts(survey: Survey, manual: ManualCounts, taxa: Taxa, plot: Path) -> CountScores:
    """The scores, with every pair of counts behind them and the deployments that they cover."""
    assert manual.max_n is not None
    homes, periods = homes_of(survey, manual), defaultdict(list)
    for period in manual.periods:
        periods[period.deployment].append(period)
    found: dict[str, dict[str, int]] = {}
    in_periods, at_once = [], {}
    for name, record in homes.items():
        if record.analysis:
            corrected = survey.tracks(record.name)
            windows = _windows(corrected, periods[name], manual)
            tallies = [tally(_within(corrected, window)) for window in windows] or [tally(corrected)]
            if any(one.shows_absence for one in tallies):
                peaks = sorted((row["max_n"], species) for one in tallies for species, row in one.counts.items())
                found[name] = {species: max_n for max_n, species in peaks if max_n}
                at_once[name] = max(one.all_fish_max_n or 0 for one in tallies)
                in_periods += [record.name] * bool(windows)
    if not found:
        raise FishcountError(f"{survey.path}: none of the deployments that {manual.source} counts could be analysed")
    own = dict.fromkeys([*survey.model.species, *(species for counts in found.values() for species in counts)])
    names = [*own, *manual.max_n["species"].unique(maintain_order=True)]
    spelt = spellings(map(taxa.accepted, names))
    one_name = {name: spelt[taxa.accepted(name)] for name in names}
    theirs = manual.max_n.filter(pl.col("deployment").is_in(list(found))).iter_rows()
    rows = [(homes[name].name, one_name[species], max_n, 0) for name, species, max_n in theirs]
    rows += [(homes[name].name, one_name[s], 0, max_n) for name in found for s, max_n in found[name].items()]
    pairs = (
        pl.DataFrame(rows, _PAIRS, orient="row").group_by("deployment", "species").max().sort("species", "deployment")
    )
    compared = {homes[name].name for name in found}
    scope: CountScope = {
        "deployments": len(found),
        "in_the_labs_periods": len(in_periods),
        "partial": [name for name, record in survey.records.items() if name in compared and record.status != "ok"],
        "not_analysed": [record.name for name, record in homes.items() if name not in found],
        "only_in_the_counts": [name for name in manual.deployments if name not in homes],
        "only_in_the_survey": sorted(survey.records.keys() - {record.name for record in homes.values()}),
    }
    nameable = {one_name[name] for name in own} - {UNIDENTIFIED}
    sums = pairs.drop("species").group_by("deployment").sum().rows_by_key("deployment", unique=True)
    theirs_at_once = _most_at_once(manual.max_n, manual.points)
    per_deployment: list[DeploymentCounts] = [
        {
            "deployment": homes[name].name,
            "manual": sums.get(homes[name].name, (0, 0))[0],
            "fishcount": sums.get(homes[name].name, (0, 0))[1],
            "manual_at_once": theirs_at_once.get(name, 0),
            "fishcount_at_once": at_once[name],
        }
        for name in found
    ]
    return {
        "kind": "counts",
        "scope": scope,
        "agreement": agreement_scores(pairs, nameable),
        "all_fish": all_fish_scores(per_deployment),
        "per_deployment": per_deployment,
        "pairs": cast(list[Pair], pairs.to_dicts()),
        "plot": str(plot),
    }


def _most_at_once(max_n: pl.DataFrame, points: pl.DataFrame | None) -> dict[str, int]:
    """For each of the lab's deployments: the points of its fullest frame, or else its highest MaxN."""
    most = dict(max_n.group_by("deployment").agg(pl.max("max_n")).rows())
    if points is not None:
        frames = points.group_by("deployment", "file", "frame").agg(pl.sum("number"))
        most |= dict(frames.group_by("deployment").agg(pl.max("number")).rows())
    return most


def _windows(corrected: SampledTracks, periods: Sequence[Period], manual: ManualCounts) -> list[tuple[float, float]]:
    """The lab's periods on the deployment's clock; none unless the survey has every file that they name."""
    record, frames = corrected.record, corrected.analysis.frames
    paths = [video.path for video in record.videos if video.frames]
    files = {file for period in periods for file in (period.first_file, period.last_file) if file}
    if len(matches := match_names(files, paths, manual.source)) < len(files):
        return []

    def time_of(file: str, frame: float) -> float:
        place, video = next((n, video) for n, video in enumerate(record.videos) if video.path == matches[file])
        own = frames[frames["video"] == place]
        numbers, times = [-1, *own["frame"], video.frames + 1e9], [video.start_s - video.frame_s, *own["time_s"]]
        return float(np.interp(frame, numbers, [*times, video.start_s + (video.frames + 1e9) * video.frame_s]))

    return [
        (
            max(time_of(period.first_file, period.first_frame - 0.5), 0),
            record.window[1]
            if period.last_frame is None
            else time_of(period.last_file or period.first_file, period.last_frame + 0.5),
        )
        for period in periods
    ]


def _within(corrected: SampledTracks, window: tuple[float, float]) -> SampledTracks:
    sampling = replace(corrected.record.sampling, start_s=window[0], end_s=window[1], length_s=None)
    return replace(corrected, record=replace(corrected.record, sampling=sampling))
