"""The views that play footage: a whole deployment, and each crossing of the counting line."""

from contextlib import suppress
from typing import Any

import numpy as np

from fishcount.corrections.deployments import watched
from fishcount.errors import VideoError
from fishcount.review.deployment import DeploymentState
from fishcount.review.frames import bars_of, frame_view
from fishcount.review.session import ReviewSession
from fishcount.survey.footage import timeline_of

_SEEK_STEPS = 400
"""A seek may land this part of the deployment away, which is a few pixels of the seek bar."""


def watch_view(
    session: ReviewSession, state: DeploymentState, frame_row: int | None, share: float | None
) -> dict[str, Any]:
    """A paused frame: the one given, one at this share of the seek bar, or the first of the window."""
    corrected, frames = state.tracks, len(state.tracks.analysis.frames)
    if share is not None:
        frame_row = _quick_to_reach(session, state, min(int(share * frames), frames - 1))
    elif frame_row is None:
        frame_row = int(corrected.in_window.argmax())
    return frame_view(state, frame_row) | {
        "over_time": bars_of(corrected.fish_per_frame(corrected.counted)),
        "window": [corrected.analysis.frame_row_from(time_s - 1e-6) for time_s in state.record.window],
        "window_s": state.record.filmed_window,
        "duration_s": state.record.duration_s,
        "is_watched": bool(watched([state.record], session.corrections.actions)),
    }


def _quick_to_reach(session: ReviewSession, state: DeploymentState, frame_row: int) -> int:
    """The first analysed frame from the nearest keyframe on, if that is near enough."""
    analysis = state.tracks.analysis
    video, frame, *_ = analysis.frames[frame_row].item()
    own = analysis.frame_rows_of(video)
    with suppress(VideoError):
        keyframes = timeline_of(session.survey, state.record.videos[video]).keyframes
        nearest = keyframes[np.abs(keyframes - frame).argmin()]
        quick = own.start + int(analysis.frames["frame"][own].searchsorted(np.int32(nearest)))
        if quick < own.stop and abs(quick - frame_row) <= len(analysis.frames) / _SEEK_STEPS:
            return quick
    return frame_row


def crossing_view(session: ReviewSession, place: int, unchecked: bool) -> dict[str, Any]:
    """The crossing at this place among all the survey's or, with `unchecked`, the next one that is left to check."""
    crossings = [(state, one) for state in session.deployments for one in state.tally.crossings]
    has_line = any(state.record.sampling.line for state in session.deployments)
    if not crossings:
        return {"total": 0, "place": 0, "has_line": has_line}
    place = max(min(place, len(crossings) - 1), 0)
    if unchecked:
        onward = (*range(place, len(crossings)), *range(place))
        place = next((number for number in onward if not crossings[number][1].checked), place)
    state, crossing = crossings[place]
    about = {"fish": state.id_of(crossing.track), "direction": crossing.direction, "checked": crossing.checked}
    left = sum(not one.checked for _, one in crossings)
    return frame_view(state, crossing.frame_row) | {
        "total": len(crossings),
        "place": place,
        "left": left,
        "crossing": about,
    }
