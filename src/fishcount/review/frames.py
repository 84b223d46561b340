"""The views of one frame: those that decide a MaxN, and the random ones of the audit."""

from pathlib import Path
from typing import Any

import numpy as np

from fishcount.geometry import Array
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
        "checked": track in sample.marks,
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
    fish = _per_frame(sample, sample.species == species)
    peaks = [{"at": peak, "fish": int(fish[peak]), "doubtful": 0} for peak in _peaks(sample, fish)]
    if (sighting := tally.sightings.get(species)) and sighting.doubt_at is not None:
        more = int(_per_frame(sample, doubtful(sample, species))[sighting.doubt_at])
        doubt = {"at": sighting.doubt_at, "fish": int(fish[sighting.doubt_at]), "doubtful": more}
        peaks = list({peak["at"]: peak for peak in [*peaks, doubt]}.values())
    if at is None and (at := site.frame_to_check(species)) is None:
        at = peaks[0]["at"] if peaks else int(sample.in_window.argmax())
    times = sample.analysis.frames["time_s"]
    starts = np.unique(np.arange(_BARS) * len(fish) // _BARS)
    tops = [int(start + part.argmax()) for start, part in zip(starts, np.split(fish, starts[1:]), strict=True)]
    return frame_view(site, at) | {
        "species": species,
        "peaks": [peak | {"time_s": float(times[peak["at"]])} for peak in peaks],
        "over_time": list(zip(tops, fish[tops].tolist(), strict=True)),
        "counts": [tally.counts[name] | {"species": name, "left": name in site.left} for name in site.species],
    }


def _per_frame(sample: Sample, is_chosen: Array) -> Array:
    at = sample.analysis.boxes["at"][sample.rows_in_view(np.flatnonzero(is_chosen & (sample.species != NOT_FISH)))]
    return np.bincount(at, minlength=len(sample.analysis.frames))


def _peaks(sample: Sample, fish: Array) -> list[int]:
    times, rest, peaks = sample.analysis.frames["time_s"], fish.copy(), list[int]()
    while len(peaks) < _PEAKS and rest.any():
        peaks.append(int(rest.argmax()))
        rest[np.abs(times - times[peaks[-1]]) < max(2, sample.seconds_in_window / _PEAKS_APART)] = 0
    return peaks


def audit_view(desk: Desk) -> dict[str, Any]:
    """The next random frame, and the estimate so far. The draw is seeded, so a frame cannot be skipped by reloading."""
    done = audited_frames(desk.actions.values(), (site.record for site in desk.sites))
    summary = {"audit": estimate(done.values())._asdict(), "wanted": AUDIT_FRAMES}
    lengths = np.cumsum([max(min(s.record.window[1], s.record.duration_s) - s.record.window[0], 0) for s in desk.sites])
    if not lengths.any():
        return summary
    for draw in range(len(done), len(done) + _MOST_DRAWS):
        share, place = np.random.default_rng([int(desk.edition, 16), draw]).random(2)
        site = desk.sites[int(np.searchsorted(lengths, share * lengths[-1], side="right"))]
        frames = np.flatnonzero(site.sample.in_window & (site.sample.analysis.frames["span_s"] > 0))
        if len(frames) and (site.record.analysis, at := int(frames[int(place * len(frames))])) not in done:
            return summary | frame_view(site, at)
    return summary
