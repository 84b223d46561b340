"""Counting one deployment: all that the tables, the report and the review need of it."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from fishcount.counts.abundance import abundance
from fishcount.counts.passage import Crossing, crossings_of, seconds_by_hour
from fishcount.counts.sampled import SampledTracks
from fishcount.geometry import Array, Rows
from fishcount.species import NOT_FISH, UNIDENTIFIED

_STRETCHES = 60
DOUBTFUL_SCORE = 0.2
"""A best guess that is less likely than this is not worth a person's time."""


class Sighting(NamedTuple):
    """What lies behind one species' row of counts."""

    max_n_frame_row: int | None
    is_confirmed: bool
    """A person confirmed that frame."""
    max_n_boxes: Array
    doubt_frame_row: int | None
    """A frame that would beat MaxN if its doubtful tracks were of this species."""
    over_time: Array
    """The most fish at once in each of some equal stretches of the window; -1 where nothing was analysed."""


class Tally(NamedTuple):
    """Small, so that only one deployment's boxes need be in memory at a time."""

    counts: dict[str, dict[str, Any]]
    """For each species that is seen or likely, its row of counts.csv."""
    sightings: dict[str, Sighting]
    all_fish_max_n: int | None
    all_fish_over_time: Array
    analysed_s: float
    shows_absence: bool
    """False if the window is empty or the camera never settled: then a zero would mean nothing."""
    hours: dict[int, float]
    """The seconds counted in each hour, if passage is counted."""
    crossings: list[Crossing]
    tracks: int
    """How many it has, rejected ones too, by which the survey numbers those of the next deployment."""
    is_fully_checked: bool
    """It has fish, and a person checked every one."""

    @property
    def species(self) -> list[str]:
        """Those with a MaxN, or with doubtful fish that would give them one. The rest are only far-fetched guesses."""
        return [
            name for name, one in self.sightings.items() if (one.max_n_frame_row, one.doubt_frame_row) != (None, None)
        ]

    @property
    def left(self) -> list[str]:
        """The species that a person has yet to check."""
        return [name for name in self.species if not self.counts[name]["max_n_checked"]]

    def cell(self, name: str) -> dict[str, Any]:
        """A species' MaxN as a person is shown it: None if unknown, and what it may be if there is real doubt."""
        if name not in self.counts:
            return {"max_n": 0 if self.shows_absence else None, "checked": False, "perhaps": None}
        row, is_in_doubt = self.counts[name], self.sightings[name].doubt_frame_row is not None
        max_n = row["max_n"] or (0 if self.shows_absence else None)
        return {
            "max_n": max_n,
            "checked": row["max_n_checked"],
            "perhaps": row["likely_max_n"] if is_in_doubt else None,
        }


class Progress(NamedTuple):
    """How much of a survey is checked. The page, the report and the methods paragraph all take it from here."""

    max_ns: int
    max_ns_checked: int
    possible: int
    """Species that a deployment has only if its doubtful fish are of them."""
    crossings: int
    crossings_checked: int

    @classmethod
    def of(cls, tallies: Collection[Tally]) -> Progress:
        rows = [one.counts[name] for one in tallies for name in one.species]
        max_ns = [row["max_n_checked"] for row in rows if row["max_n"]]
        crossings = [crossing.checked for one in tallies for crossing in one.crossings]
        return cls(len(max_ns), sum(max_ns), len(rows) - len(max_ns), len(crossings), sum(crossings))


def tally(corrected: SampledTracks, earlier: tuple[SampledTracks, Tally] | None = None) -> Tally:
    """Given an `earlier` state of the same boxes, only the species whose tracks were renamed are counted again."""
    if earlier and earlier[0].analysis is not corrected.analysis:
        earlier = None
    counter, record = _Counter(corrected), corrected.record
    names = (
        _renamed(earlier[0], corrected)
        if earlier
        else {*corrected.species.tolist(), *corrected.likely_species.tolist()}
    )
    counts, sightings = (dict(earlier[1].counts), dict(earlier[1].sightings)) if earlier else ({}, {})
    for name in sorted(names - {NOT_FISH}):
        counts[name], sightings[name] = counter.species(name)
        if not counts[name]["max_n"] and not counts[name]["likely_max_n"]:
            del counts[name], sightings[name]
    analysed_s = round(corrected.seconds_in_window, 3)
    shows_absence = analysed_s > 0 and (record.settled is not None or record.sampling.start_s is not None)
    fish = corrected.fish_per_frame(corrected.counted)
    all_fish = int(fish.max(initial=0)) or (0 if shows_absence else None)
    is_fully_checked = bool(counter.is_present.any() and corrected.checked[counter.is_present].all())
    passage = seconds_by_hour(corrected), crossings_of(corrected)
    overall = all_fish, counter.over_time(fish), analysed_s, shows_absence
    return Tally(counts, sightings, *overall, *passage, len(corrected.species), is_fully_checked)


def zeros(mean_count: float | None) -> dict[str, Any]:
    row = dict.fromkeys(("max_n", "likely_max_n", "tracks", "boxes", "checked_tracks"), 0)
    return row | {"mean_count": None if mean_count is None else round(mean_count, 6), "max_n_checked": False}


def doubtful(corrected: SampledTracks, name: str) -> Array:
    """For each track: it has no name, and may well be of this species."""
    tracks = np.flatnonzero((corrected.species_score >= DOUBTFUL_SCORE) & (corrected.species == UNIDENTIFIED))
    is_doubtful = np.zeros(len(corrected.species), bool)
    is_doubtful[tracks] = corrected.likely_species[tracks] == name
    return is_doubtful


def _renamed(before: SampledTracks, after: SampledTracks) -> set[str]:
    """The species that lose or gain a track, or a check."""
    tracks = [t for t in before.marks.keys() | after.marks.keys() if before.marks.get(t) is not after.marks.get(t)]
    columns = (column for corrected in (before, after) for column in (corrected.species, corrected.likely_species))
    renamed = {column[track] for column in columns for track in tracks if track < len(column)}
    then, now = ([(one.species, one.frame_row, len(one.boxes)) for one in own.confirmations] for own in (before, after))
    return renamed | {species for species, *_ in {*then} ^ {*now}}


class _Counter:
    def __init__(self, corrected: SampledTracks) -> None:
        self._corrected, self._boxes, self._frames = corrected, corrected.analysis.boxes, corrected.analysis.frames
        self.is_present = (corrected.species != NOT_FISH) & (corrected.boxes_in_view > 0)
        self._edges = _stretch_edges(corrected)

    def over_time(self, fish: Array) -> Array:
        most, is_analysed = np.full(len(self._edges) - 1, -1, np.int32), self._edges[:-1] < self._edges[1:]
        fish = np.where(self._corrected.in_window, fish, -1)
        most[is_analysed] = np.maximum.reduceat(fish[: self._edges[-1]], self._edges[:-1][is_analysed])
        return most

    def species(self, name: str) -> tuple[dict[str, Any], Sighting]:
        corrected, record = self._corrected, self._corrected.record
        is_own, is_likely = (
            (names == name) & self.is_present for names in (corrected.species, corrected.likely_species)
        )
        tracks = np.flatnonzero(is_own)
        rows = corrected.rows_in_view(is_own)
        frame_row = self._boxes["frame_row"][rows]
        found, fish = abundance(frame_row, corrected.averaged), corrected.fish_per_frame(rows)
        likely_max_n, doubt_frame_row = found.max_n, None
        if (is_own != is_likely).any():
            likely_max_n = int(corrected.fish_per_frame(corrected.rows_in_view(is_likely)).max(initial=0))
        if likely_max_n > found.max_n:
            possible = fish + corrected.fish_per_frame(corrected.rows_in_view(doubtful(corrected, name)))
            doubt_frame_row = int(possible.argmax()) if possible.max() > found.max_n else None
        row = zeros(found.mean_count) | {"max_n": found.max_n, "likely_max_n": likely_max_n, "boxes": len(rows)}
        row |= {"tracks": len(tracks), "checked_tracks": int(np.count_nonzero(corrected.checked[tracks]))}
        peak_boxes = self._boxes[:0].copy()
        confirmed = self._confirmed_frame(name, rows, found.max_n)
        peak = found.max_n_frame_row if confirmed is None else confirmed
        if peak is not None:
            video, frame, time_s, _ = self._frames[peak].item()
            peak_boxes = self._boxes[rows[frame_row == peak]]
            row |= {
                "max_n_time_s": round(time_s, 3),
                "first_arrival_s": round(
                    max(float(self._frames["time_s"][found.first_frame_row]) - record.window[0], 0), 3
                ),
                "max_n_video": record.videos[video].path,
                "max_n_frame": frame,
                "max_n_checked": confirmed is not None and doubt_frame_row is None,
            }
        sighting = Sighting(peak, confirmed is not None, peak_boxes["box"], doubt_frame_row, self.over_time(fish))
        return row, sighting

    def _confirmed_frame(self, name: str, rows: Rows, max_n: int) -> int | None:
        """The frame in which she last confirmed MaxN fish of the species, if it still has just those."""
        for one in reversed(self._corrected.confirmations):
            if (one.species, len(one.boxes), one.is_crossing) == (name, max_n, False):
                here = rows[self._boxes["frame_row"][rows] == one.frame_row]
                if one.shows(self._boxes["box"][here]):
                    return one.frame_row
        return None


def _stretch_edges(corrected: SampledTracks) -> Array:
    """The first frame of each stretch of the window, and the frame after the last."""
    start, end = corrected.record.filmed_window
    rows = np.flatnonzero(corrected.in_window)
    if not len(rows):
        return np.zeros(2, int)
    count = min(max(len(rows) // 2, 1), _STRETCHES)
    starts_s = start + np.arange(count) * ((end - start) / count)
    firsts = corrected.analysis.frame_times.searchsorted(starts_s - 1e-6)
    return np.append(firsts.clip(rows[0], rows[-1] + 1), rows[-1] + 1)
