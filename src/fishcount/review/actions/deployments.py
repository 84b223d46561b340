"""Choosing a deployment's window, ignored areas and counting line, and marking it as watched."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from fishcount.corrections.deployments import SAMPLING, sampling_note, watched_note
from fishcount.corrections.marks import Action
from fishcount.counts.account import clock_time
from fishcount.errors import FishcountError
from fishcount.pipeline.records import Record
from fishcount.review.actions.fish import Shape
from fishcount.review.deployment import DeploymentState, StaleError
from fishcount.review.session import ReviewSession

_SHORTEST_SIDE = 0.005
"""Of the picture. Anything smaller is a slip of the mouse."""


class Deployment(BaseModel):
    site: int


class Stay(Deployment):
    stay: int


class Window(Deployment):
    """An edge that is not given stays as it is."""

    start_s: Annotated[FiniteFloat, Field(ge=0)] | None = None
    end_s: Annotated[FiniteFloat, Field(ge=0)] | None = None


class Drawing(Deployment):
    shape: Shape | None
    """In pixels; None removes the line, or all the areas."""
    everywhere: bool = False


def choose_stay(session: ReviewSession, choice: Stay) -> Action:
    record = session.deployment(choice.site).record
    if not 0 <= choice.stay < len(record.stays):
        raise StaleError("The camera made no such stay.")
    (start, end), given = record.stays[choice.stay], session.as_counted[record.name].sampling
    has_own_end = given.end_s is not None or given.length_s is not None
    return _window(session, record, start, given.end_s if has_own_end else end, given.length_s)


def choose_window(session: ReviewSession, window: Window) -> Action:
    record = session.deployment(window.site).record
    now = record.sampling
    start = now.start_s if window.start_s is None else window.start_s
    return _window(
        session, record, start, *((now.end_s, now.length_s) if window.end_s is None else (window.end_s, None))
    )


def _window(
    session: ReviewSession, record: Record, start_s: float | None, end_s: float | None, length_s: float | None
) -> Action:
    since = record.window[0] if start_s is None else start_s
    if end_s is not None and end_s <= since:
        raise FishcountError("The window must end after it starts. Move its other edge first.")
    said = f"Counting {record.name} from {clock_time(since)}" + ("" if end_s is None else f" to {clock_time(end_s)}")
    return Action(
        notes={"said": said} | sampling_note([session.as_counted[record.name]], "window", start_s, end_s, length_s)
    )


def ignore_area(session: ReviewSession, drawing: Drawing) -> Action:
    """The area joins those that each deployment has."""
    area, chosen = _in_shares(session, drawing), []
    if area and min(area[2:]) < _SHORTEST_SIDE:
        raise FishcountError("The area must lie in the picture.")
    for state in _reached(session, drawing):
        areas = [*state.record.sampling.ignore, area] if area else []
        chosen += sampling_note([session.as_counted[state.record.name]], "ignored areas", areas)[SAMPLING]
    said = "Ignoring an area" if area else "Ignoring no area"
    return Action(notes={"said": f"{said} in {_where(session, drawing)}", SAMPLING: chosen})


def draw_line(session: ReviewSession, drawing: Drawing) -> Action:
    line = _in_shares(session, drawing)
    if line and np.hypot(line[2] - line[0], line[3] - line[1]) < _SHORTEST_SIDE:
        raise FishcountError("The line needs two different ends.")
    counted = [session.as_counted[state.record.name] for state in _reached(session, drawing)]
    said = f"{'Drew the' if line else 'Removed the'} counting line in {_where(session, drawing)}"
    return Action(notes={"said": said} | sampling_note(counted, "counting line", line))


def mark_watched(session: ReviewSession, deployment: Deployment) -> Action:
    record = session.deployment(deployment.site).record
    return Action(notes={"said": f"Marked {record.name} as watched"} | watched_note(record))


def _in_shares(session: ReviewSession, drawing: Drawing) -> list[float]:
    """Of the picture, so that it fits deployments of another size."""
    size = session.deployment(drawing.site).tracks.size
    return np.divide(drawing.shape, size * 2).clip(0, 1).round(5).tolist() if drawing.shape else []


def _reached(session: ReviewSession, drawing: Drawing) -> list[DeploymentState]:
    return session.deployments if drawing.everywhere else [session.deployment(drawing.site)]


def _where(session: ReviewSession, drawing: Drawing) -> str:
    return "every deployment" if drawing.everywhere else session.deployment(drawing.site).record.name
