"""Counting one sample: all that the tables, the report and the review need of it."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from fishcount.counts import abundance, crossings
from fishcount.geometry import Array
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.survey.records import Record
from fishcount.survey.sample import Sample

_STRETCHES = 60
DOUBTFUL_SCORE = 0.2
"""A best guess that is less likely than this is not worth a person's time."""
_MOST_MARGIN = 0.04
"""Of the picture's width: however large a fish is, it need go no further past a counting line."""


class Sighting(NamedTuple):
    """What lies behind one species' row of counts."""

    max_n_at: int | None
    max_n_boxes: Array
    doubt_at: int | None
    """A frame that would beat MaxN if its doubtful tracks were of this species."""
    over_time: Array
    """The most fish at once in each of some equal stretches of the window; -1 where nothing was analysed."""


class Tally(NamedTuple):
    """Small, so that only one sample need be in memory at a time."""

    counts: dict[str, dict[str, Any]]
    """For each species that is seen or likely, its row of counts.csv."""
    sightings: dict[str, Sighting]
    all_fish_max_n: int | None
    all_fish_over_time: Array
    analysed_s: float
    shows_absence: bool
    """False if the window is empty or the camera never settled: then a zero would mean nothing."""
    hours: dict[int, float]
    passes: Counter[tuple[str, int, int]]
    """By species, hour and direction."""

    @property
    def species(self) -> list[str]:
        """Those with a MaxN, or with doubtful fish that would give them one. The rest are only far-fetched guesses."""
        return [name for name, one in self.sightings.items() if (one.max_n_at, one.doubt_at) != (None, None)]

    def cell(self, name: str) -> dict[str, Any]:
        """A species' MaxN as a person is shown it: None if unknown, and what it may be if there is real doubt."""
        if name not in self.counts:
            return {"max_n": 0 if self.shows_absence else None, "checked": False, "perhaps": None}
        row, is_in_doubt = self.counts[name], self.sightings[name].doubt_at is not None
        max_n = row["max_n"] or (0 if self.shows_absence else None)
        return {
            "max_n": max_n,
            "checked": row["max_n_checked"],
            "perhaps": row["likely_max_n"] if is_in_doubt else None,
        }


def tally(sample: Sample, earlier: tuple[Sample, Tally] | None = None) -> Tally:
    """With an `earlier` state, which differs only in marks made on this analysis, just what changed is counted."""
    counter, record = _Counter(sample), sample.record
    names = _renamed(earlier[0], sample) if earlier else {*sample.species.tolist(), *sample.likely_species.tolist()}
    counts, sightings = (dict(earlier[1].counts), dict(earlier[1].sightings)) if earlier else ({}, {})
    for name in sorted(names - {NOT_FISH}):
        counts[name], sightings[name] = counter.species(name)
        if not counts[name]["max_n"] and not counts[name]["likely_max_n"]:
            del counts[name], sightings[name]
    analysed_s = round(sample.seconds_in_window, 3)
    shows_absence = analysed_s > 0 and (record.settled is not None or record.design.start_s is not None)
    fish = sample.crowd - counter.per_frame(counter.frames_of(~counter.is_fish))
    all_fish = int(fish.max(initial=0)) or (0 if shows_absence else None)
    return Tally(counts, sightings, all_fish, counter.over_time(fish), analysed_s, shows_absence, *_passage(sample))


def zeros(mean_count: float | None) -> dict[str, Any]:
    row = dict.fromkeys(("max_n", "likely_max_n", "tracks", "boxes", "checked_tracks"), 0)
    return row | {"mean_count": None if mean_count is None else round(mean_count, 6), "max_n_checked": False}


def doubtful(sample: Sample, name: str) -> Array:
    """For each track: it has no name, and may well be of this species."""
    tracks = np.flatnonzero((sample.species_score >= DOUBTFUL_SCORE) & (sample.species == UNIDENTIFIED))
    is_doubtful = np.zeros(len(sample.species), bool)
    is_doubtful[tracks] = sample.likely_species[tracks] == name
    return is_doubtful


def _renamed(before: Sample, after: Sample) -> set[str]:
    """The species that lose or gain a track, or a check."""
    tracks = [t for t in before.marks.keys() | after.marks.keys() if before.marks.get(t) is not after.marks.get(t)]
    columns = (column for sample in (before, after) for column in (sample.species, sample.likely_species))
    return {column[track] for column in columns for track in tracks if track < len(column)}


class _Counter:
    def __init__(self, sample: Sample) -> None:
        self._sample, self._boxes, self._frames = sample, sample.analysis.boxes, sample.analysis.frames
        self.is_fish = sample.species != NOT_FISH
        self._is_present = self.is_fish & (sample.boxes_in_view > 0)
        self._edges = _stretch_edges(sample)

    def frames_of(self, is_chosen: Array) -> Array:
        """The frame of each box in view of the chosen tracks."""
        return self._boxes["at"][self._sample.rows_in_view(np.flatnonzero(is_chosen))]

    def per_frame(self, at: Array) -> Array:
        return np.bincount(at, minlength=len(self._frames))

    def over_time(self, fish: Array) -> Array:
        most, is_analysed = np.full(len(self._edges) - 1, -1, np.int32), self._edges[:-1] < self._edges[1:]
        most[is_analysed] = np.maximum.reduceat(fish[: self._edges[-1]], self._edges[:-1][is_analysed])
        return most

    def species(self, name: str) -> tuple[dict[str, Any], Sighting]:
        sample, record = self._sample, self._sample.record
        is_own, is_likely = ((names == name) & self._is_present for names in (sample.species, sample.likely_species))
        tracks = np.flatnonzero(is_own)
        rows = sample.rows_in_view(tracks)
        at = self._boxes["at"][rows]
        found, fish = abundance(at, sample.averaged), self.per_frame(at)
        likely_max_n, doubt_at = found.max_n, None
        if (is_own != is_likely).any():
            likely_max_n = int(self.per_frame(self.frames_of(is_likely)).max(initial=0))
        if likely_max_n > found.max_n:
            possible = fish + self.per_frame(self.frames_of(doubtful(sample, name)))
            doubt_at = int(possible.argmax()) if possible.max() > found.max_n else None
        row = zeros(found.mean_count) | {"max_n": found.max_n, "likely_max_n": likely_max_n, "boxes": len(rows)}
        row |= {"tracks": len(tracks), "checked_tracks": int(np.count_nonzero(sample.checked[tracks]))}
        peak_boxes = self._boxes[:0].copy()
        if found.max_n_at is not None:
            video, frame, time_s, _ = self._frames[found.max_n_at].item()
            peak_boxes = self._boxes[rows[at == found.max_n_at]]
            row |= {
                "max_n_time_s": round(time_s, 3),
                "first_arrival_s": round(max(float(self._frames["time_s"][found.first_at]) - record.window[0], 0), 3),
                "max_n_video": record.videos[video].path,
                "max_n_frame": frame,
                "max_n_checked": all(map(sample.is_seen_in_frame, peak_boxes["track"].tolist())),
            }
        return row, Sighting(found.max_n_at, peak_boxes["box"], doubt_at, self.over_time(fish))


def _stretch_edges(sample: Sample) -> Array:
    """The first frame of each stretch of the window, and the frame after the last."""
    start, end = sample.record.filmed_window
    times = sample.analysis.frames["time_s"][sample.in_window]
    count = min(max(len(times) // 2, 1), _STRETCHES)
    starts_s = start + np.arange(count) * ((end - start) / count)
    first = int(sample.in_window.argmax()) if len(times) else 0
    return first + np.append(np.searchsorted(times, starts_s - 1e-6), len(times))


def _passage(sample: Sample) -> tuple[dict[int, float], Counter[tuple[str, int, int]]]:
    if not sample.record.design.line:
        return {}, Counter()
    frames, boxes = sample.analysis.frames, sample.analysis.boxes[sample.counted]
    hour = ((frames["time_s"] + first_hour(sample.record)[1]) // 3600).astype(int)
    seconds = np.bincount(hour[sample.in_window], frames["span_s"][sample.in_window])
    line = sample.in_pixels(sample.record.design.line).tolist()
    rows, directions = crossings(boxes["track"], boxes["box"], line, _MOST_MARGIN * sample.size[0])
    names, hours = sample.species[boxes["track"][rows]], hour[boxes["at"][rows]]
    passes = Counter(zip(names.tolist(), hours.tolist(), directions.tolist(), strict=True))
    return {number: round(float(time), 3) for number, time in enumerate(seconds) if time}, passes


def first_hour(record: Record) -> tuple[datetime | None, float]:
    """The full hour in which the deployment starts, if its clock time is known, and the seconds since."""
    if "T" not in (record.design.start_time or ""):
        return None, 0
    start = datetime.fromisoformat(str(record.design.start_time))
    return start.replace(minute=0, second=0), 60 * start.minute + start.second
