"""The views of one frame: those that decide a MaxN, and the random ones of the audit."""

from pathlib import Path
from typing import Any

import numpy as np

from fishcount.geometry import Array, areas
from fishcount.review.desk import Desk, Site, StaleError, species_order
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.survey.audit import audited_frames, estimate
from fishcount.survey.sample import Sample
from fishcount.survey.tally import DOUBTFUL_SCORE, doubtful

AUDIT_FRAMES = 30
_PEAKS, _BARS = 3, 120
_PEAKS_APART = 30
"""Two peaks are at least the window divided by this apart, or they would show one moment."""
_MOST_DRAWS = 2000


def rows_at(sample: Sample, at: int) -> Array:
    """The rows of a frame's boxes, from left to right."""
    if not 0 <= at < len(sample.analysis.frames):
        raise StaleError("There is no such frame.")
    rows = np.flatnonzero(sample.analysis.boxes["at"] == at)
    return rows[np.argsort(sample.analysis.boxes["box"][rows, 0], kind="stable")]


def frame_view(site: Site, at: int) -> dict[str, Any]:
    sample = site.sample
    rows, fish = rows_at(sample, at), []
    for row in rows.tolist():
        box = sample.analysis.boxes[row]
        fish.append(track_view(site, box["track"]) | {"box": box["box"].tolist(), "in_view": bool(sample.in_view[row])})
    video, frame, time_s, _ = sample.analysis.frames[at].item()
    where = {"site": site.number, "deployment": site.record.name, "at": at, "frames": len(sample.analysis.frames)}
    source = site.record.videos[video]
    shown = {"video": Path(source.path).name, "frame": frame, "time_s": time_s, "size": [source.width, source.height]}
    ignored = [sample.in_pixels(area).tolist() for area in site.record.design.ignore]
    return where | shown | {"fish": fish, "ignored": ignored, "in_window": bool(sample.in_window[at])}


def track_view(site: Site, track: int) -> dict[str, Any]:
    sample, track = site.sample, int(track)
    species, score = sample.species[track], float(sample.species_score[track])
    return {
        "site": site.number,
        "fish": site.id_of(track),
        "species": species,
        "guess": sample.likely_species[track] if species == UNIDENTIFIED and score >= DOUBTFUL_SCORE else None,
        "score": round(score, 2),
        "basis": sample.marks[track].basis if track in sample.marks else None,
        "has_portrait": bool(sample.analysis.tracks["portrait"][track, 0] >= 0),
    }


def next_check(desk: Desk, number: int, species: str | None) -> tuple[Site, str] | None:
    """The first MaxN left to check from this one on, going round to the start."""
    for site in desk.sites[number:] + desk.sites[:number]:
        if site.left:
            is_here = site.number == number and species is not None
            later = [name for name in site.left if not is_here or species_order(name) >= species_order(str(species))]
            return site, (later or site.left)[0]
    return None


def check_view(site: Site, species: str | None, at: int | None) -> dict[str, Any]:
    """A frame, by default the one that decides the species' MaxN, with the runners-up and the deployment's counts."""
    sample, tally = site.sample, site.tally
    species = species or next(iter(site.left or site.species), UNIDENTIFIED)
    own = _rows_of(sample, sample.species == species)
    fish = _per_frame(sample, own)
    peaks = [{"at": peak, "fish": int(fish[peak]), "doubtful": 0} for peak in _peaks(sample, own)]
    deciding = peaks[0]["at"] if peaks else int(sample.in_window.argmax())
    if (sighting := tally.sightings.get(species)) and sighting.doubt_at is not None:
        possible = _rows_of(sample, (sample.species == species) | doubtful(sample, species))
        best = _clearest(sample, possible, sighting.doubt_at)[0]
        doubt = {"at": best, "fish": int(fish[best]), "doubtful": int((_per_frame(sample, possible) - fish)[best])}
        peaks = list({peak["at"]: peak for peak in [*peaks, doubt]}.values())
        if sighting.max_n_at is None or tally.counts[species]["max_n_checked"]:
            deciding = best
    at = deciding if at is None else at
    times = sample.analysis.frames["time_s"]
    starts = np.unique(np.arange(_BARS) * len(fish) // _BARS)
    tops = [int(start + part.argmax()) for start, part in zip(starts, np.split(fish, starts[1:]), strict=True)]
    return frame_view(site, at) | {
        "species": species,
        "peaks": [peak | {"time_s": float(times[peak["at"]])} for peak in peaks],
        "over_time": list(zip(tops, fish[tops].tolist(), strict=True)),
        "counts": [
            tally.cell(name) | {"species": name, "left": name in site.left, "tracks": tally.counts[name]["tracks"]}
            for name in site.species
        ],
    }


def _rows_of(sample: Sample, is_chosen: Array) -> Array:
    return sample.rows_in_view(np.flatnonzero(is_chosen & (sample.species != NOT_FISH)))


def _per_frame(sample: Sample, rows: Array, weights: Array | None = None) -> Array:
    return np.bincount(sample.analysis.boxes["at"][rows], weights, len(sample.analysis.frames))


def _clearest(sample: Sample, rows: Array, at: int) -> tuple[int, Array]:
    """The frame that best shows all the fish of this one, and their rows. In MaxN's own, the last is just entering."""
    boxes = sample.analysis.boxes[rows]
    tracks = boxes["track"][boxes["at"] == at]
    is_theirs = np.isin(boxes["track"], tracks)
    worth = np.log(np.nan_to_num(boxes["score"], nan=1) * np.sqrt(areas(boxes["box"])) + 1)[is_theirs]
    has_all = _per_frame(sample, rows[is_theirs]) == len(tracks)
    return int(np.where(has_all, _per_frame(sample, rows[is_theirs], worth), -1).argmax()), rows[is_theirs]


def _peaks(sample: Sample, rows: Array) -> list[int]:
    """The fullest few frames, each at another moment and with a fish that those before it do not show."""
    times, fish, unseen, peaks = sample.analysis.frames["time_s"], _per_frame(sample, rows), rows, list[int]()
    while len(peaks) < _PEAKS and fish.any():
        at, seen = _clearest(sample, rows, int(fish.argmax()))
        peaks.append(at)
        unseen = np.setdiff1d(unseen, seen, assume_unique=True)
        is_near = np.abs(times - times[at]) < max(2, sample.seconds_in_window / _PEAKS_APART)
        fish[is_near | (_per_frame(sample, unseen) == 0)] = 0
    return peaks


def audit_view(desk: Desk) -> dict[str, Any]:
    """The next random frame, and the estimate so far. The draw is seeded, so a frame cannot be skipped by reloading."""
    done = audited_frames(desk.actions.values(), (site.record for site in desk.sites))
    summary = {"audit": estimate(done.values())._asdict(), "wanted": AUDIT_FRAMES}
    lengths = np.cumsum([end - start for start, end in (site.record.filmed_window for site in desk.sites)])
    if not lengths.any():
        return summary
    for draw in range(len(done), len(done) + _MOST_DRAWS):
        share, place = np.random.default_rng([int(desk.edition, 16), draw]).random(2)
        site = desk.sites[int(np.searchsorted(lengths, share * lengths[-1], side="right"))]
        frames = np.flatnonzero(site.sample.in_window & (site.sample.analysis.frames["span_s"] > 0))
        if len(frames) and (site.record.analysis, at := int(frames[int(place * len(frames))])) not in done:
            return summary | frame_view(site, at)
    return summary
