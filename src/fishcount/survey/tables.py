"""The survey's tables, from its deployments' records and tallies."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from fishcount.counts.account import COUNTED, OUTSIDE, left_out_text, not_filmed_s, seconds_by_reason
from fishcount.counts.passage import first_hour
from fishcount.counts.sampled import SampledTracks
from fishcount.counts.tally import Tally, zeros
from fishcount.geometry import Array
from fishcount.pipeline.records import DAMAGED, MISSING, REPEATED, Record
from fishcount.species import UNIDENTIFIED
from fishcount.video.settle import DARK, ELSEWHERE, MOVING

COUNTS = pl.Schema(
    {"deployment": pl.String, "species": pl.String, "max_n": pl.Int64, "max_n_time_s": pl.Float64}
    | {"likely_max_n": pl.Int64, "mean_count": pl.Float64, "first_arrival_s": pl.Float64, "tracks": pl.Int64}
    | {"boxes": pl.Int64, "max_n_video": pl.String, "max_n_frame": pl.Int64, "max_n_checked": pl.Boolean}
    | {"checked_tracks": pl.Int64, "status": pl.String}
)
PASSAGE = pl.Schema(
    {"deployment": pl.String, "species": pl.String, "hour": pl.Int64, "hour_start": pl.String}
    | {"forward": pl.Int64, "backward": pl.Int64, "net": pl.Int64, "analysed_s": pl.Float64}
)
DEPLOYMENTS = pl.Schema(
    {"deployment": pl.String, "start_s": pl.Float64, "end_s": pl.Float64, "all_fish_max_n": pl.Int64}
    | {"analysed_s": pl.Float64, "analysis_status": pl.String, "settled": pl.Boolean, "start_time": pl.String}
    | {"not_filmed_s": pl.Float64}
)
CROSSINGS = pl.Schema(
    {"deployment": pl.String, "clock_time": pl.String, "time_s": pl.Float64, "video": pl.String, "frame": pl.Int64}
    | {"track": pl.Int64, "species": pl.String, "direction": pl.String, "checked": pl.Boolean}
)
_SECONDS = {COUNTED: "counted_s", OUTSIDE: "outside_window_s", MOVING: "moving_s", ELSEWHERE: "elsewhere_s"}
_SECONDS |= {DARK: "dark_s", DAMAGED: "damaged_s", MISSING: "missing_s", REPEATED: "repeated_s"}
PASSED_OVER = "passed over"
VIDEOS = pl.Schema(
    {"video": pl.String, "deployment": pl.String, "status": pl.String, "duration_s": pl.Float64}
    | {"analysed_s": pl.Float64, "message": pl.String, "start_s": pl.Float64}
    | {"width": pl.Int64, "height": pl.Int64, "frames": pl.Int64, "start_time": pl.String}
    | dict.fromkeys(_SECONDS.values(), pl.Float64)
    | {"left_out": pl.String}
)
BOXES = pl.Schema(
    {"video": pl.String, "frame": pl.Int64, "time_s": pl.Float64, "track": pl.Int64}
    | dict.fromkeys(("x", "y", "w", "h", "score"), pl.Float64)
    | {"species": pl.String, "likely_species": pl.String, "species_score": pl.Float64}
    | {"deployment": pl.String, "checked": pl.Boolean, "clarity": pl.Float64}
)


def species_of(tallies: Iterable[Tally], listed: Collection[str]) -> list[str]:
    """Those that get rows, with zeros: each that is counted anywhere in the survey, or is `listed`."""
    counted = {name for one in tallies for name, row in one.counts.items() if row["max_n"]}
    return [*sorted({*counted, *listed} - {UNIDENTIFIED}), UNIDENTIFIED]


def species_shown(tallies: Iterable[Tally]) -> list[str]:
    """The columns of a table for people to read."""
    return [*sorted({name for one in tallies for name in one.species} - {UNIDENTIFIED}), UNIDENTIFIED]


def species_totals(tallies: Collection[Tally]) -> list[dict[str, Any]]:
    """For each species, its highest MaxN, and its deployments and tracks in the whole survey."""
    totals = []
    for name in species_shown(tallies):
        rows = [one.counts[name] for one in tallies if name in one.counts]
        found = [row["max_n"] for row in rows if row["max_n"]]
        sums = {column: sum(row[column] for row in rows) for column in ("tracks", "checked_tracks")}
        totals.append({"species": name, "deployments": len(found), "max_n": max(found, default=0)} | sums)
    return totals


def counts_table(records: Sequence[Record], tallies: Mapping[str, Tally], species: Sequence[str]) -> pl.DataFrame:
    rows = []
    for record in records:
        if one := tallies.get(record.name):
            for name in species:
                row = one.counts.get(name, zeros(0.0))
                if one.shows_absence or row["max_n"]:
                    rows.append({"deployment": record.name, "species": name, "status": record.status} | row)
    return pl.DataFrame(rows, schema=COUNTS)


def passage_table(records: Sequence[Record], tallies: Mapping[str, Tally], species: Sequence[str]) -> pl.DataFrame:
    rows = []
    for record in (record for record in records if record.name in tallies):
        one, first = tallies[record.name], first_hour(record)[0]
        passes = Counter((crossing.species, crossing.hour, crossing.direction) for crossing in one.crossings)
        for name in species:
            for hour, seconds in one.hours.items():
                forward, backward = passes[name, hour, 1], passes[name, hour, -1]
                start = first and (first + timedelta(hours=hour)).isoformat()
                if one.shows_absence or forward or backward:
                    rows.append((record.name, name, hour, start, forward, backward, forward - backward, seconds))
    return pl.DataFrame(rows, schema=PASSAGE, orient="row")


def crossings_table(records: Sequence[Record], tallies: Mapping[str, Tally]) -> pl.DataFrame:
    """Tracks have the numbers that they have in the table of boxes."""
    rows, first_track = [], 1
    for record in (record for record in records if record.name in tallies):
        for time_s, _, video, frame, track, species, direction, checked, _ in tallies[record.name].crossings:
            where = record.name, _clock_time(record, time_s), round(time_s, 3), record.videos[video].path, frame
            rows.append((*where, first_track + track, species, "forward" if direction > 0 else "backward", checked))
        first_track += tallies[record.name].tracks
    return pl.DataFrame(rows, schema=CROSSINGS, orient="row")


def max_n_fish_table(tallies: Mapping[str, Tally]) -> pl.DataFrame:
    """The boxes in the frame of each MaxN, in order of time."""
    rows = [
        (name, species, row["max_n_video"], row["max_n_frame"], row["max_n_time_s"], *box, row["max_n_checked"])
        for name, one in tallies.items()
        for species, row in sorted(one.counts.items(), key=lambda pair: pair[1].get("max_n_time_s", 0))
        for box in one.sightings[species].max_n_boxes.tolist()
    ]
    columns = ("deployment", "species", "video", "frame", "time_s", *"xywh", "checked")
    return pl.DataFrame(rows, {name: BOXES[name] for name in columns}, orient="row")


def _clock_time(record: Record, time_s: float) -> str | None:
    return (record.started + timedelta(seconds=time_s)).isoformat(timespec="seconds") if record.started else None


def deployments_table(records: Sequence[Record], tallies: Mapping[str, Tally]) -> pl.DataFrame:
    rows = []
    for record in records:
        row: dict[str, object] = {"deployment": record.name, "analysis_status": record.status}
        row["start_time"] = record.sampling.start_time
        if one := tallies.get(record.name):
            start, end = record.filmed_window
            row |= {"start_s": round(start, 3), "end_s": round(end, 3)}
            row |= {"all_fish_max_n": one.all_fish_max_n, "analysed_s": one.analysed_s}
            row |= {"settled": record.settled is not None, "not_filmed_s": round(not_filmed_s(record), 3)}
        rows.append(row)
    own = dict.fromkeys(name for record in records for name in record.columns)
    return pl.DataFrame(rows, schema=DEPLOYMENTS).with_columns(
        pl.Series(f"{name}_given" if name in DEPLOYMENTS else name, [record.columns.get(name) for record in records])
        for name in own
    )


def videos_table(records: Sequence[Record], passed_over: Mapping[str, str]) -> pl.DataFrame:
    rows = []
    for record in records:
        seconds = {_SECONDS[reason]: own.tolist() for reason, own in seconds_by_reason(record).items()}
        for place, (video, text) in enumerate(zip(record.videos, left_out_text(record), strict=True)):
            row = vars(video) | {"video": video.path, "deployment": record.name, "left_out": text or None}
            row |= {name: own[place] for name, own in seconds.items()}
            rows.append(row | {"start_time": _clock_time(record, video.start_s)})
    rows += [{"video": path, "status": PASSED_OVER, "message": reason} for path, reason in passed_over.items()]
    table = pl.DataFrame(rows, schema=VIDEOS).with_columns(pl.col("duration_s", "start_s", *_SECONDS.values()).round(3))
    return table.with_columns(pl.col("duration_s", "width", "height", "frames").replace(0, None))


def box_table(corrected: SampledTracks, rows: Array, first_track: int) -> pl.DataFrame:
    """The chosen boxes in order of time, with their tracks numbered from `first_track`."""
    boxes = corrected.analysis.boxes[rows]
    boxes = boxes[np.argsort(boxes["frame_row"], kind="stable")]
    frames, track = corrected.analysis.frames[boxes["frame_row"]], boxes["track"]
    columns = {
        "video": pl.Series([video.path for video in corrected.record.videos]).gather(frames["video"]),
        "frame": frames["frame"],
        "time_s": frames["time_s"].round(4),
        "track": track.astype(np.int64) + first_track,
        **dict(zip("xywh", boxes["box"].astype(float).round(2).T, strict=True)),
        "score": pl.Series(boxes["score"].astype(float).round(3), nan_to_null=True),
        "species": pl.Series(corrected.species.tolist(), dtype=pl.String).gather(track),
        "likely_species": pl.Series(corrected.likely_species.tolist(), dtype=pl.String).gather(track),
        "species_score": corrected.species_score.round(4)[track],
        "deployment": pl.repeat(corrected.record.name, len(boxes), eager=True),
        "checked": corrected.checked[track],
        "clarity": pl.Series(boxes["clarity"].astype(float).round(3), nan_to_null=True),
    }
    return pl.DataFrame(columns, schema=BOXES)
