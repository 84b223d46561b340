"""Gathering what the writers of exports need, from one survey or several."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from fishcount.corrections.deployments import watched
from fishcount.counts.sampled import SampledTracks
from fishcount.counts.tally import tally
from fishcount.formats.names import short_names
from fishcount.formats.results import CountedVideo, InDeployment, Results, Tables, file_safe, warn, with_survey
from fishcount.geometry import Array
from fishcount.pipeline.records import Video
from fishcount.species import UNIDENTIFIED, species_key, spellings
from fishcount.storage import load_arrays
from fishcount.survey import tables
from fishcount.survey.footage import timeline_of
from fishcount.survey.methods import methods_text
from fishcount.survey.survey import Survey
from fishcount.survey.taxa import taxa_of


def analysed(survey: Survey) -> list[Video]:
    records = (record for record in survey.records.values() if record.analysis)
    return [video for record in records for video in record.videos if video.status != "failed"]


def results_of(surveys: Sequence[Survey], species_table: Path | None) -> Results:
    named = dict(zip(_names_of(surveys), surveys, strict=True))
    shared = Counter(digest for survey in surveys for digest in {video.digest for video in analysed(survey)})
    twice = {video.path for survey in surveys for video in analysed(survey) if shared[video.digest] > 1}
    warn("Footage that several of the surveys count", sorted(twice))

    spelling = _OneSpelling()
    species = list(dict.fromkeys(spelling.of(name) for survey in surveys for name in survey.model.species))
    name, about = next(iter(named)), _about(surveys[0])
    if len(surveys) > 1:
        name, about = "surveys", {name: "; ".join(map(" ".join, _about(one).items())) for name, one in named.items()}
    videos = partial(_counted_videos, named, spelling)
    return Results(name, species, about, taxa_of(surveys, species_table), videos, partial(_tables, named, spelling))


def _names_of(surveys: Sequence[Survey]) -> list[str]:
    """Their folders' names, with as many of the folders above as tell them apart."""
    paths = [[file_safe(path.anchor), *path.parts[1:]] for path in (survey.path.resolve() for survey in surveys)]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(parts[-depth:]).lstrip("./") for parts in paths]
        if len({name.casefold() for name in names}) == len(names):
            break
    return names


class _OneSpelling:
    """The first spelling that is met of each species stands for all the surveys."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def of(self, name: str) -> str:
        return self._first.setdefault(species_key(name), name)

    def applied(self, table: pl.DataFrame) -> pl.DataFrame:
        names = {name: self.of(name) for name in table["species"].unique(maintain_order=True)}
        return table.with_columns(pl.col("^(likely_)?species$").replace(names))


def _about(survey: Survey) -> dict[str, str]:
    return {
        "fishcount": survey.manifest.fishcount,
        "model": survey.settings.model,
        "detector": survey.settings.detector if survey.settings.labels is None else "none; the boxes were given",
        "rate": str(survey.settings.rate),
        "corrections": str(len(survey.corrections.actions)),
        "corrections not placed": str(len(survey.unplaced)),
    }


def _tables(surveys: Mapping[str, Survey], spelling: _OneSpelling) -> list[Tables]:
    listed = {spelling.of(name) for survey in surveys.values() for name in survey.species} - {UNIDENTIFIED}
    parts = []
    for name, survey in surveys.items():
        records, tallies = list(survey.records.values()), survey.tallies
        own = {spelling.of(one): one for one in (*survey.model.species, *survey.species)}
        warn(f"Zero in {name} only as its model cannot name them and nobody did", sorted(listed - own.keys()))
        species = [*(own.get(one, one) for one in sorted(listed)), UNIDENTIFIED]
        vouched = {deployment for deployment, one in tallies.items() if one.is_fully_checked}
        sure = [deployment for deployment, one in tallies.items() if one.shows_absence]
        one_survey = Tables(
            survey=name,
            about=_about(survey),
            methods=methods_text(survey),
            counts=spelling.applied(tables.counts_table(records, tallies, species)),
            deployments=survey.deployments,
            videos=survey.videos,
            passage=spelling.applied(tables.passage_table(records, tallies, species)),
            crossings=spelling.applied(survey.crossings),
            max_n_fish=spelling.applied(tables.max_n_fish_table(tallies)),
            nameable={deployment: set(map(spelling.of, _nameable(survey, deployment))) for deployment in sure},
            vouched_for=vouched | watched(records, survey.corrections.actions),
        )
        parts.append(one_survey)
    return parts


def _nameable(survey: Survey, deployment: str) -> set[str]:
    """The species that the model could have named there. Boxes that were given need not be all the fish there are."""
    record = survey.records[deployment]
    known = [] if survey.settings.labels else survey.model_of(record).species
    return set(known).intersection(spellings(record.sampling.species, known).values() or known)


def _counted_videos(surveys: Mapping[str, Survey], spelling: _OneSpelling) -> Iterator[CountedVideo]:
    for name, survey in surveys.items():
        folder = f"{name}/" * (len(surveys) > 1)
        names = {path: folder + short for path, short in short_names([one.path for one in analysed(survey)]).items()}
        for corrected, boxes in survey.box_tables():
            boxes = with_survey(spelling.applied(boxes), name) if folder else boxes
            yield from _videos_of(survey, corrected, boxes, names)


def _videos_of(
    survey: Survey, corrected: SampledTracks, boxes: pl.DataFrame, names: Mapping[str, str]
) -> Iterator[CountedVideo]:
    record, by_video, tallied = (
        corrected.record,
        boxes.partition_by("video", as_dict=True),
        cache(lambda: tally(corrected)),
    )

    def in_deployment(place: int, times: Array) -> InDeployment:
        video, counts, crossings = record.videos[place], tallied().counts, tallied().crossings
        max_ns = [
            (row["max_n_frame"], f"{name} MaxN {row['max_n']}")
            for name, row in counts.items()
            if row.get("max_n_video") == video.path
        ]
        passes = [
            (one.frame, f"crossing {number} {one.species} {'forward' if one.direction > 0 else 'backward'}")
            for number, one in enumerate(crossings, 1)
            if one.video == place
        ]
        clock = video.start_s + (np.arange(len(times)) * video.interval_s if video.interval_s else times)
        line = corrected.in_pixels(record.sampling.line).tolist() if record.shows_passage else []
        moments = {"max-n": max_ns, "crossings": passes}
        return InDeployment(record.name, clock, record.started, boxes, line, crossings, moments)

    for place, video in enumerate(record.videos):
        if video.path in names:
            times, rows = np.arange(video.frames) * video.frame_s, corrected.analysis.frame_rows_of(place)
            if video.index and video.frames > 1:
                times = load_arrays(survey.store.path_of("index", video.index), "times")["times"]
            yield CountedVideo(
                name=names[video.path],
                path=video.path,
                width=video.width,
                height=video.height,
                times=times,
                counted=corrected.analysis.frames["frame"][rows][corrected.in_window[rows]],
                boxes=by_video.get((video.path,), boxes.clear()),
                timeline=partial(timeline_of, survey, video),
                in_deployment=partial(in_deployment, place, times),
            )
