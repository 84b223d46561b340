"""fishcount's MaxN against a lab's own counts of the same deployments."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from fishcount.counts.sampled import SampledTracks
from fishcount.counts.tally import tally
from fishcount.errors import FishcountError, FormatError
from fishcount.evaluation.results import CountScope, CountScores, Pair
from fishcount.evaluation.scores import agreement_scores
from fishcount.formats.counts.manual import ManualCounts, Period
from fishcount.formats.names import match_names, name_key
from fishcount.formats.taxa import Taxa
from fishcount.paths import path_parts
from fishcount.pipeline.records import Record
from fishcount.species import UNIDENTIFIED, spellings
from fishcount.survey.survey import Survey

_PAIRS = {"deployment": str, "species": str, "manual": int, "fishcount": int}


def compare_counts(survey: Survey, manual: ManualCounts, taxa: Taxa, plot: Path) -> CountScores:
    """The scores, with every pair of counts behind them and the deployments that they cover."""
    assert manual.max_n is not None
    homes, periods = _homes(survey, manual), defaultdict(list)
    for period in manual.periods:
        periods[period.deployment].append(period)
    found: dict[str, dict[str, int]] = {}
    in_periods = []
    for name, record in homes.items():
        if record.analysis:
            corrected = survey.tracks(record.name)
            windows = _windows(corrected, periods[name], manual)
            tallies = [tally(_within(corrected, window)) for window in windows] or [tally(corrected)]
            if any(one.shows_absence for one in tallies):
                peaks = sorted((row["max_n"], species) for one in tallies for species, row in one.counts.items())
                found[name] = {species: max_n for max_n, species in peaks if max_n}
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
    agreement, rows_of_pairs = agreement_scores(pairs, nameable), cast(list[Pair], pairs.to_dicts())
    return {"kind": "counts", "scope": scope, "agreement": agreement, "pairs": rows_of_pairs, "plot": str(plot)}


def _homes(survey: Survey, manual: ManualCounts) -> dict[str, Record]:
    """The survey's deployment for each of the lab's: that of the same name, or else the one with all its files."""
    by_key, by_file = defaultdict(list), defaultdict(set)
    for record in survey.records.values():
        by_key[name_key(record.name)].append(record.name)
        for video in record.videos:
            by_file[_file_key(video.path)].add(record.name)
    homes = {}
    for name in manual.deployments:
        if len(alike := [name] if name in survey.records else by_key[name_key(name)]) == 1:
            homes[name] = alike[0]
    for twice in _repeated(homes.values()):
        spelt = " and ".join(repr(name) for name, home in homes.items() if home == twice)
        raise FormatError(f"{manual.source}: {spelt} are one deployment; spell it one way")
    guesses = {}
    for name in manual.deployments:
        if name not in homes and (files := manual.files.get(name)):
            holders = set.intersection(*(by_file[_file_key(file)] for file in files))
            if len(holders) == 1:
                guesses[name] = holders.pop()
    # Cameras reuse their file names, so a deployment that two could be is neither.
    doubtful = _repeated([*homes.values(), *guesses.values()])
    homes |= {name: home for name, home in guesses.items() if home not in doubtful}
    if not homes:
        theirs, mine = next(iter(manual.deployments), None), next(iter(survey.records))
        advice = "name the survey's alike with a deployments table"
        raise FormatError(f"{manual.source}: its deployments ({theirs!r}) are not the survey's ({mine!r}); {advice}")
    return {name: survey.records[home] for name, home in homes.items()}


def _repeated(names: Collection[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def _file_key(path: str) -> str:
    return name_key((path_parts(path) or [""])[-1].rsplit(".", 1)[0])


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
