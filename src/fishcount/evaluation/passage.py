"""A survey's crossings against a person's own."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from fishcount.counts.passage import Crossing
from fishcount.errors import FishcountError, FormatError
from fishcount.evaluation.results import PassageScores, Passes
from fishcount.evaluation.scores import ratio
from fishcount.formats.counts.crossings import ManualCrossings
from fishcount.formats.names import match_names, name_key
from fishcount.formats.taxa import Taxa
from fishcount.intervals import ratio_interval
from fishcount.pipeline.records import Record, Video
from fishcount.species import UNIDENTIFIED
from fishcount.survey.survey import Survey
from fishcount.survey.taxa import in_own_names

_TOLERANCE_S = 3.0
"""A person and fishcount may time one crossing this far apart."""


class _Hers(NamedTuple):
    """One crossing, some time from `first_s` to `last_s` on its deployment's clock."""

    last_s: float
    first_s: float
    direction: int
    species: str


def compare_crossings(survey: Survey, manual: ManualCrossings, taxa: Taxa) -> PassageScores:
    """Her table speaks for every deployment that has a line, as it can have no row for one where nothing passed."""
    records = [record for record in survey.records.values() if record.analysis and record.shows_passage]
    if not records:
        raise FishcountError(
            f"{survey.path}: it has no counting line; give one with count --line, or draw it in review"
        )
    rows = in_own_names(manual.rows, [*survey.model.species, *survey.species], taxa).to_dicts()
    hers = _placed(rows, records, manual)
    if rows and not hers:
        raise FormatError(f"{manual.source}: none of its crossings lies in footage that the survey counted with a line")
    per_deployment: dict[str, Passes] = {}
    names = []
    for record in records:
        own, found = hers.get(record.name, []), survey.tallies[record.name].crossings
        pairs = [pair for way in (1, -1) for pair in _matched(own, found, way)]
        names += [one.species == other.species for one, other in pairs if one.species != UNIDENTIFIED]
        per_deployment[record.name] = {
            "manual_forward": sum(one.direction > 0 for one in own),
            "manual_backward": sum(one.direction < 0 for one in own),
            "forward": sum(one.direction > 0 for one in found),
            "backward": sum(one.direction < 0 for one in found),
            "matched": len(pairs),
        }
    her_forward, her_backward, forward, backward, matched = np.array(
        [[*row.values()] for row in per_deployment.values()]
    ).T
    theirs, mine = her_forward + her_backward, forward + backward
    shares = {"precision": (matched, mine), "recall": (matched, theirs), "f1": (2 * matched, mine + theirs)}
    passage: Any = {name: sum(row[name] for row in per_deployment.values()) for name in Passes.__annotations__}  # type: ignore[literal-required]
    passage |= {name: ratio(int(part.sum()), int(whole.sum())) for name, (part, whole) in shares.items()}
    passage["net_error"] = int((forward - backward - her_forward + her_backward).sum())
    passage["same_species"] = ratio(sum(names), len(names))
    passage["intervals"] = {name: ratio_interval(part, whole) for name, (part, whole) in shares.items()}
    return {
        "kind": "passage",
        "scope": {
            "deployments": len(records),
            "without_crossings": len(records) - len(hers),
            "crossings_left_out": len(rows) - int(theirs.sum()),
        },
        "passage": passage,
        "per_deployment": per_deployment,
    }


def _placed(rows: Sequence[dict], records: Sequence[Record], manual: ManualCrossings) -> dict[str, list[_Hers]]:
    """Her crossings by deployment, but for those outside the survey's footage or windows."""
    by_name = {name_key(record.name): record for record in records}
    by_path = {video.path: (record, video) for record in records for video in record.videos}
    files = match_names({row["video"] for row in rows if row["video"]}, list(by_path), manual.source)
    placed = defaultdict(list)
    for row in rows:
        named, video = by_name.get(name_key(row["deployment"] or "")), None
        if row["video"] in files:
            named, video = by_path[files[row["video"]]]
        is_only_dated = not (row["video"] or row["deployment"])
        for record in [named] if named else records if is_only_dated else []:
            first_s, last_s = _span(row, record, video, manual)
            start_s, end_s = record.filmed_window
            if last_s >= start_s and first_s <= end_s:
                placed[record.name].append(_Hers(last_s, first_s, row["direction"], row["species"]))
                break
    return placed


def _span(row: dict, record: Record, video: Video | None, manual: ManualCrossings) -> tuple[float, float]:
    """From the most exact time that the row gives; without any, the whole of its file or deployment."""
    start_s, end_s = (video.start_s, video.start_s + video.duration_s) if video else (0, record.duration_s)
    if row["time_s"] is not None:
        # Beside a deployment it is on that clock, as in crossings.csv, unless it can only be on its file's.
        is_deployments = row["deployment"] and start_s <= row["time_s"] <= end_s
        return (row["time_s"] + (0 if is_deployments else start_s),) * 2
    if video and row["frame"] is not None:
        return (start_s + row["frame"] * video.frame_s,) * 2
    if row["clock_time"] and record.started:
        when = datetime.fromisoformat(row["clock_time"])
        if not (when.tzinfo and record.started.tzinfo):
            when = when.replace(tzinfo=record.started.tzinfo)
        first_s = (when - record.started).total_seconds()
        # A time that is typed to the minute, or a bare date, stands for all of it.
        return first_s, first_s + (86400 if "T" not in row["clock_time"] else 1 if when.second else 60)
    if row["clock_time"] and not video:
        raise FormatError(f"{manual.source}: it gives clock times, but {record.name} has no start_time; give it one")
    return start_s, end_s


def _matched(hers: Sequence[_Hers], found: Sequence[Crossing], direction: int) -> list[tuple[_Hers, Crossing]]:
    """As many pairs as there can be: each of hers, by its end, takes the earliest free crossing that fits."""
    free, pairs = [one for one in found if one.direction == direction], []
    for one in sorted(one for one in hers if one.direction == direction):
        place = bisect_left(free, one.first_s - _TOLERANCE_S, key=attrgetter("time_s"))
        if place < len(free) and free[place].time_s <= one.last_s + _TOLERANCE_S:
            pairs.append((one, free.pop(place)))
    return pairs
