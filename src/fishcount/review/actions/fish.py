"""Naming, confirming, adding and regrouping fish."""

from collections import Counter
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from fishcount.corrections import edits
from fishcount.corrections.make import confirming_marks, mark_for_missed, marks_for
from fishcount.corrections.marks import Action
from fishcount.counts.audit import audit_note, fish_and_missed
from fishcount.counts.sampled import SampledTracks
from fishcount.counts.tally import doubtful
from fishcount.errors import FishcountError
from fishcount.geometry import clip
from fishcount.review.actions.species import spelt
from fishcount.review.deployment import StaleError
from fishcount.review.frames import rows_at
from fishcount.review.missed import path_of
from fishcount.review.session import ReviewSession
from fishcount.species import UNIDENTIFIED
from fishcount.survey.survey import Survey

FishId = Annotated[str, Field(max_length=64)]
Shape = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]
_CHANGED = "This frame was corrected in another tab, so nothing was saved. Here it is as it stands."


class Fish(BaseModel):
    site: int
    fish: FishId


class Named(Fish):
    species: str


class Naming(BaseModel):
    """Renaming and rejecting are both this: a rejected track is named NOT_FISH."""

    fish: list[Named] = Field(min_length=1, max_length=20_000)
    frame_row: int | None = None
    """The frame that was looked at, if one was."""
    basis: Literal["frame", "crop"] = "frame"
    overrule: bool = True
    """False keeps the name of what is checked already, which another tab may have done since these were shown."""


class Place(BaseModel):
    site: int
    frame_row: int


class FishInFrame(Place):
    fish: FishId


class Pair(Fish):
    other: FishId


class Shown(Place):
    """The fish of one species in a frame, and the doubtful ones, each with the name that she saw."""

    species: str
    fish: dict[FishId, str]


class Missed(Place):
    box: Shape
    species: str


def name_fish(session: ReviewSession, naming: Naming) -> Action:
    spelling = spelt(session, [one.species for one in naming.fish])
    marks, tracks, deployments, kept = [], Counter[str](), set(), 0
    for one in naming.fish:
        state = session.deployment(one.site)
        track, species = state.track_of(one.fish), spelling[one.species]
        if not naming.overrule and track in state.tracks.marks:
            kept += 1
            continue
        marks += marks_for(state.tracks, track, species, naming.frame_row, naming.basis)
        tracks[species] += 1
        deployments.add(state.record.name)
    if not marks:
        raise StaleError("All of these were named in another tab meanwhile, and keep those names. Nothing was saved.")
    said = ", ".join(f"{_tracks(number)} as {name}" for name, number in tracks.most_common())
    said += f" in {len(deployments)} deployments" if len(deployments) > 1 else f" in {deployments.pop()}"
    return Action(marks, {"said": said + f"; {_tracks(kept)} kept the name that another tab gave" * (kept > 0)})


def confirm_frame(session: ReviewSession, shown: Shown) -> Action:
    """The one action that checks a MaxN. It holds only if the frame is still as she saw it."""
    state = session.deployment(shown.site)
    corrected = state.tracks
    rows = rows_at(corrected, shown.frame_row)
    here = corrected.analysis.boxes["track"][rows[corrected.counted[rows]]]
    own, doubts = here[corrected.species[here] == shown.species], here[doubtful(corrected, shown.species)[here]]
    if {state.id_of(track): corrected.species[track] for track in (*own.tolist(), *doubts.tolist())} != shown.fish:
        raise StaleError(_CHANGED)
    if not shown.fish:
        raise FishcountError(f"This frame has no {shown.species} to confirm.")
    marks = [mark for track in own.tolist() for mark in confirming_marks(corrected, track, shown.frame_row)]
    marks += [mark for track in doubts.tolist() for mark in marks_for(corrected, track, UNIDENTIFIED, shown.frame_row)]
    return Action(marks, {"said": f"Confirmed {len(own)} {shown.species} in {state.record.name}"})


def confirm_crossing(session: ReviewSession, shown: Shown) -> Action:
    state = session.deployment(shown.site)
    for crossing in state.tally.crossings:
        if crossing.frame_row == shown.frame_row and shown.fish == {state.id_of(crossing.track): crossing.species}:
            marks = confirming_marks(state.tracks, crossing.track, crossing.frame_row, "crossing")
            return Action(marks, {"said": f"Confirmed a crossing of {crossing.species} in {state.record.name}"})
    raise StaleError(_CHANGED)


def add_fish(survey: Survey, corrected: SampledTracks, missed: Missed) -> Action:
    """It decodes video and touches no session, so it may run beside one. The species must be spelt already."""
    rows_at(corrected, missed.frame_row)
    box = clip(np.array([missed.box]), *corrected.size)[0].round(1)
    if box[2:].min() < 1:
        raise FishcountError("The box must lie in the picture.")
    path = path_of(survey, corrected, missed.frame_row, box)
    seconds = np.ptp(corrected.analysis.frame_times[list(path)])
    followed = f"and followed it for {seconds:.1f} s" if seconds else "in this frame alone"
    said = f"Added {missed.species} to {corrected.record.name}, {followed}"
    return Action([mark_for_missed(corrected, path, missed.species)], {"said": said})


def split_track(session: ReviewSession, at: FishInFrame) -> Action:
    state = session.deployment(at.site)
    marks = edits.split(state.tracks, state.track_of(at.fish), at.frame_row)
    return Action(marks, {"said": f"Split a track in {state.record.name}"})


def join_tracks(session: ReviewSession, pair: Pair) -> Action:
    state = session.deployment(pair.site)
    marks = edits.join(state.tracks, state.track_of(pair.fish), state.track_of(pair.other))
    return Action(marks, {"said": f"Joined two tracks in {state.record.name}"})


def remove_duplicate(session: ReviewSession, at: FishInFrame) -> Action:
    state = session.deployment(at.site)
    rows_at(state.tracks, at.frame_row)
    marks = edits.duplicate(state.tracks, track := state.track_of(at.fish), at.frame_row)
    removed, boxes = sum(len(mark.boxes) for mark in marks), len(state.tracks.boxes_of(track))
    return Action(marks, {"said": f"Removed {removed} of a track's {boxes} boxes as duplicates in {state.record.name}"})


def audit_frame(session: ReviewSession, place: Place) -> Action:
    """Every fish in this frame now has a box."""
    state = session.deployment(place.site)
    rows_at(state.tracks, place.frame_row)
    fish, missed = fish_and_missed(state.tracks, state.uncorrected, place.frame_row)
    said = f"Audited a frame of {state.record.name}: {missed} of {fish} fish missed"
    return Action(notes={"said": said} | audit_note(state.record, place.frame_row))


def _tracks(number: int) -> str:
    return f"{number} track{'s' * (number > 1)}"
