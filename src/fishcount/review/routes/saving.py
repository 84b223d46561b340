"""The addresses that save an action. Each answers once the action is on disk."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, get_type_hints

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import JSONResponse

from fishcount.corrections.marks import Action
from fishcount.review import history, unplaced
from fishcount.review.actions import deployments, fish, species
from fishcount.review.routes import Session, Tasks
from fishcount.review.session import ReviewSession

_ACTIONS: dict[str, Callable[[ReviewSession, Any], Action]] = {
    "name": fish.name_fish,
    "confirm": fish.confirm_frame,
    "confirm-crossing": fish.confirm_crossing,
    "split": fish.split_track,
    "join": fish.join_tracks,
    "duplicate": fish.remove_duplicate,
    "audit": fish.audit_frame,
    "stay": deployments.choose_stay,
    "window": deployments.choose_window,
    "ignore": deployments.ignore_area,
    "line": deployments.draw_line,
    "watched": deployments.mark_watched,
    "rename": species.rename_species,
    "checklist": species.load_checklist,
    "place": unplaced.place,
    "drop": unplaced.drop,
}
"""Each takes the session and the request's body."""
routes = APIRouter()


class Saver:
    """Logs actions with the tab and the place on the page that they came from, to which an undo goes back."""

    def __init__(
        self,
        session: Session,
        tasks: Tasks,
        tab: Annotated[str, Query(max_length=64)] = "",
        place: Annotated[str, Query(max_length=2000)] = "",
    ) -> None:
        self.session, self.tasks, self.tab, self.origin = session, tasks, tab, {"tab": tab, "place": place}

    def save(self, action: Action, **more: Any) -> Response:
        self.session.record(replace(action, notes=action.notes | self.origin))
        return self.saved(action, **more)

    def saved(self, action: Action, **more: Any) -> Response:
        self.tasks.acted()
        return JSONResponse({"said": action.notes["said"]} | more)


Saving = Annotated[Saver, Depends()]


def _route_for(make: Callable[[ReviewSession, Any], Action]) -> Callable[..., Any]:
    body_type = list(get_type_hints(make).values())[1]

    async def route(saver: Saving, body: body_type) -> Response:  # type: ignore[valid-type]
        return saver.save(make(saver.session, body))

    return route


for _path, _make in _ACTIONS.items():
    routes.post(f"/api/{_path}")(_route_for(_make))


@routes.post("/api/add")
async def add(saver: Saving, missed: fish.Missed) -> Response:
    session = saver.session
    missed.species = species.spelt(session, [missed.species])[missed.species]
    corrected = session.deployment(missed.site).tracks
    return saver.save(await asyncio.to_thread(fish.add_fish, session.survey, corrected, missed))


@routes.post("/api/undo")
async def undo(saver: Saving) -> Response:
    action, original = history.undo(saver.session, saver.tab)
    return saver.save(action, place=original.notes.get("place"))


@routes.post("/api/redo")
async def redo(saver: Saving) -> Response:
    action, original = history.redo(saver.session, saver.tab)
    return saver.save(action, place=original.notes.get("place"))


@routes.post("/api/teach")
async def teach(saver: Saving) -> Response:
    await saver.tasks.teach(saver.origin)
    return saver.saved(saver.session.log.actions[-1])
