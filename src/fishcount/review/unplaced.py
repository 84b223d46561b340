"""Corrections that are not in force: showing each where it was made, and placing or dropping it."""

from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from fishcount.corrections import edits
from fishcount.corrections.make import mark_for_missed, marks_for
from fishcount.corrections.marks import Action, Unplaced
from fishcount.corrections.paths import boxes_on
from fishcount.review.deployment import DeploymentState, StaleError
from fishcount.review.frames import frame_view
from fishcount.review.session import ReviewSession


class Placing(BaseModel):
    correction: str
    fish: str | None = Field(None, max_length=64)
    """The fish that it means, or None for one that has no box."""


class Dropping(BaseModel):
    correction: str
    whole_video: bool = False
    """Drop all the unplaced corrections of its video."""


def unplaced_view(session: ReviewSession, place: int) -> dict[str, Any]:
    unplaced = session.unplaced
    if not unplaced:
        return {"total": 0, "place": 0}
    one = unplaced[place := max(min(place, len(unplaced) - 1), 0)]
    about: dict[str, Any] = {"id": one.id, "reason": one.reason, "in_video": len(_of_same_video(unplaced, one))}
    view = {"total": len(unplaced), "place": place, "correction": about}
    if one.mark:
        about |= {"species": one.mark.species, "basis": one.mark.basis, "video": PureWindowsPath(one.mark.path).name}
    if one.deployment is None:
        return view
    state, frame_row, about["box"] = _where(session, one)
    return view | frame_view(state, frame_row)


def place(session: ReviewSession, placing: Placing) -> Action:
    one = _find(session, placing.correction)
    if one.deployment is None or one.mark is None:
        raise StaleError("Its video is not in the survey, so it can only be dropped.")
    state, frame_row, box = _where(session, one)
    if placing.fish is None:
        marks = [mark_for_missed(state.tracks, {frame_row: box}, one.mark.species)]
    elif one.mark.basis == "duplicate":
        marks = edits.duplicate(state.tracks, state.track_of(placing.fish), frame_row)
    else:
        marks = marks_for(state.tracks, state.track_of(placing.fish), one.mark.species, frame_row, one.mark.basis)
    # What a rejection has already taken stays rejected.
    drops = [] if one.is_partly_in_force else [one.id]
    return Action(marks, {"said": f"Placed a correction in {one.deployment}: {one.mark.species}"}, drops=drops)


def drop(session: ReviewSession, dropping: Dropping) -> Action:
    one = _find(session, dropping.correction)
    drops = [other.id for other in (_of_same_video(session.unplaced, one) if dropping.whole_video else [one])]
    return Action(notes={"said": f"Dropped {len(drops)} correction{'s' * (len(drops) > 1)}"}, drops=drops)


def _find(session: ReviewSession, correction: str) -> Unplaced:
    for one in session.unplaced:
        if one.id == correction:
            return one
    raise StaleError("That correction has been placed or dropped meanwhile.")


def _of_same_video(unplaced: list[Unplaced], one: Unplaced) -> list[Unplaced]:
    return [
        other for other in unplaced if other is one or (one.mark and other.mark and other.mark.path == one.mark.path)
    ]


def _where(session: ReviewSession, one: Unplaced) -> tuple[DeploymentState, int, list[float]]:
    """Its deployment, the analysed frame that shows the doubt, and her box there."""
    assert one.mark
    state = next(state for state in session.deployments if state.record.name == one.deployment)
    analysis, frame_row = state.tracks.analysis, one.frame_row
    if frame_row is None:
        own, middle = analysis.frame_rows_of(one.video), one.mark.boxes[len(one.mark.boxes) // 2][0]
        frame_row = own.start + int(np.abs(analysis.frames["frame"][own] - middle).argmin())
    return state, frame_row, boxes_on(one.mark.boxes, analysis.frames["frame"][[frame_row]])[0].round(1).tolist()
