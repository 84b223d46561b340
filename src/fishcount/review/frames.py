"""The views of one frame: those that decide a MaxN, and the random ones of the audit."""

from pathlib import Path
from typing import Any

import numpy as np

from fishcount.counts.sampled import SampledTracks
from fishcount.counts.tally import DOUBTFUL_SCORE, doubtful
from fishcount.geometry import Array, areas
from fishcount.review.deployment import DeploymentState, StaleError, species_order
from fishcount.review.session import ReviewSession
from fishcount.species import NOT_FISH, UNIDENTIFIED

AUDIT_FRAMES = 30
_PEAKS, _BARS = 3, 120
_PEAKS_APART = 30
"""Two peaks are at least the window divided by this apart, or they would show one moment."""
_MOST_DRAWS = 2000


def rows_at(corrected: SampledTracks, frame_row: int) -> Array:
    """The rows of a frame's boxes, from left to right."""
    if not 0 <= frame_row < len(corrected.analysis.frames):
        raise StaleError("There is no such frame.")
    rows = corrected.rows_in(frame_row)
    return rows[np.argsort(corrected.analysis.boxes["box"][rows, 0], kind="stable")]


def frame_view(state: DeploymentState, frame_row: int) -> dict[str, Any]:
    corrected = state.tracks
    rows, fish = rows_at(corrected, frame_row), []
    for row in rows.tolist():
        box = corrected.analysis.boxes[row]
        fish.append(
            track_view(state, box["track"]) | {"box": box["box"].tolist(), "in_view": bool(corrected.in_view[row])}
        )
    video, frame, time_s, _ = corrected.analysis.frames[frame_row].item()
    where = {
        "site": state.number,
        "deployment": state.record.name,
        "frame_row": frame_row,
        "frames": len(corrected.analysis.frames),
    }
    source = state.record.videos[video]
    shown = {"video": Path(source.path).name, "frame": frame, "time_s": time_s, "size": [source.width, source.height]}
    return where | shown | drawn_view(corrected) | {"fish": fish, "in_window": bool(corrected.in_window[frame_row])}


def drawn_view(corrected: SampledTracks) -> dict[str, Any]:
    """The ignored areas and the counting line, in pixels."""
    sampling = corrected.record.sampling
    line = corrected.in_pixels(sampling.line).tolist() if sampling.line else None
    return {"ignored": [corrected.in_pixels(area).tolist() for area in sampling.ignore], "line": line}


def track_view(state: DeploymentState, track: int) -> dict[str, Any]:
    corrected, track = state.tracks, int(track)
    species, score = corrected.species[track], float(corrected.species_score[track])
    return {
        "site": state.number,
        "fish": state.id_of(track),
        "track": track,
        "species": species,
        "guess": corrected.likely_species[track] if species == UNIDENTIFIED and score >= DOUBTFUL_SCORE else None,
        "score": round(score, 2),
        "basis": corrected.marks[track].basis if track in corrected.marks else None,
        "has_portrait": bool(corrected.analysis.tracks["portrait"][track, 0] >= 0),
    }


def next_check(session: ReviewSession, number: int, species: str | None) -> tuple[DeploymentState, str] | None:
    """The first MaxN left to check from this one on, going round to the start."""
    for state in session.deployments[number:] + session.deployments[:number]:
        if state.left:
            is_here = state.number == number and species is not None
            later = [name for name in state.left if not is_here or species_order(name) >= species_order(str(species))]
            return state, (later or state.left)[0]
    return None


def check_view(state: DeploymentState, species: str | None, frame_row: int | None) -> dict[str, Any]:
    """A frame, by default the one that decides the species' MaxN, with the runners-up and the deployment's counts."""
    corrected, tally = state.tracks, state.tally
    species = species or next(iter(state.left or state.species), UNIDENTIFIED)
    own = _rows_of(corrected, corrected.species == species)
    fish = corrected.fish_per_frame(own)
    peaks = [{"frame_row": peak, "fish": int(fish[peak]), "doubtful": 0} for peak in _peaks(corrected, own)]
    if (sighting := tally.sightings.get(species)) and sighting.is_confirmed and sighting.max_n_frame_row is not None:
        others = (peak for peak in peaks[1:] if peak["frame_row"] != sighting.max_n_frame_row)
        peaks = [peaks[0] | {"frame_row": sighting.max_n_frame_row}, *others]
    deciding = peaks[0]["frame_row"] if peaks else int(corrected.in_window.argmax())
    if sighting and sighting.doubt_frame_row is not None:
        possible = _rows_of(corrected, (corrected.species == species) | doubtful(corrected, species))
        best = _clearest(corrected, possible, sighting.doubt_frame_row)[0]
        doubt = {
            "frame_row": best,
            "fish": int(fish[best]),
            "doubtful": int((corrected.fish_per_frame(possible) - fish)[best]),
        }
        peaks = list({peak["frame_row"]: peak for peak in [*peaks, doubt]}.values())
        if sighting.max_n_frame_row is None or sighting.is_confirmed:
            deciding = best
    frame_row = deciding if frame_row is None else frame_row
    times = corrected.analysis.frames["time_s"]
    return frame_view(state, frame_row) | {
        "species": species,
        "stays": [
            {
                "start_s": start,
                "end_s": end,
                "frame_row": min(int(times.searchsorted((start + end) / 2)), len(times) - 1),
                "chosen": start == state.record.sampling.start_s,
            }
            for start, end in state.record.stays
        ],
        "peaks": [peak | {"time_s": float(times[peak["frame_row"]])} for peak in peaks],
        "over_time": bars_of(fish),
        "counts": [
            tally.cell(name) | {"species": name, "left": name in state.left, "tracks": tally.counts[name]["tracks"]}
            for name in state.species
        ],
    }


def bars_of(fish: Array) -> list[tuple[int, int]]:
    """The fullest frame row of each of some equal stretches, and its fish."""
    starts = np.unique(np.arange(_BARS) * len(fish) // _BARS)
    tops = [int(start + part.argmax()) for start, part in zip(starts, np.split(fish, starts[1:]), strict=True)]
    return list(zip(tops, fish[tops].tolist(), strict=True))


def _rows_of(corrected: SampledTracks, is_chosen: Array) -> Array:
    return corrected.rows_in_view(is_chosen & (corrected.species != NOT_FISH))


def _clearest(corrected: SampledTracks, rows: Array, frame_row: int) -> tuple[int, Array]:
    """The frame that best shows all the fish of this one, and their rows. In MaxN's own, the last is just entering."""
    boxes = corrected.analysis.boxes[rows]
    tracks = boxes["track"][boxes["frame_row"] == frame_row]
    is_theirs = np.isin(boxes["track"], tracks)
    worth = np.log(np.nan_to_num(boxes["score"], nan=1) * np.sqrt(areas(boxes["box"])) + 1)[is_theirs]
    has_all = corrected.fish_per_frame(rows[is_theirs]) == len(tracks)
    return int(np.where(has_all, corrected.fish_per_frame(rows[is_theirs], worth), -1).argmax()), rows[is_theirs]


def _peaks(corrected: SampledTracks, rows: Array) -> list[int]:
    """The fullest few frames, each at another moment and with a fish that those before it do not show."""
    times, fish, unseen, peaks = corrected.analysis.frames["time_s"], corrected.fish_per_frame(rows), rows, list[int]()
    while len(peaks) < _PEAKS and fish.any():
        frame_row, seen = _clearest(corrected, rows, int(fish.argmax()))
        peaks.append(frame_row)
        unseen = np.setdiff1d(unseen, seen, assume_unique=True)
        is_near = np.abs(times - times[frame_row]) < max(2, corrected.seconds_in_window / _PEAKS_APART)
        fish[is_near | (corrected.fish_per_frame(unseen) == 0)] = 0
    return peaks


def audit_view(session: ReviewSession) -> dict[str, Any]:
    """The next random frame, and the estimate so far. The draw is seeded, so a frame cannot be skipped by reloading."""
    done, audit = session.audited, session.audit
    summary = {"audit": audit._asdict(), "wanted": AUDIT_FRAMES}
    lengths = np.cumsum([end - start for start, end in (state.record.filmed_window for state in session.deployments)])
    if not lengths.any():
        return summary
    for draw in range(audit.frames, audit.frames + _MOST_DRAWS):
        share, place = np.random.default_rng([int(session.edition, 16), draw]).random(2)
        state = session.deployments[int(np.searchsorted(lengths, share * lengths[-1], side="right"))]
        frames = np.flatnonzero(state.tracks.in_window & (state.tracks.analysis.frames["span_s"] > 0))
        if len(frames) and (frame_row := int(frames[int(place * len(frames))])) not in done.get(state.record.name, ()):
            return summary | frame_view(state, frame_row)
    return summary
