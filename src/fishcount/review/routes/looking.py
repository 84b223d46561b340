"""The addresses that show something and change nothing."""

import asyncio
import base64
import importlib
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from fishcount import report
from fishcount.errors import FishcountError
from fishcount.review import frames, history, media, missed, overview, unplaced, watch
from fishcount.review.actions.fish import Fish
from fishcount.review.actions.species import completions
from fishcount.review.playback import Playing
from fishcount.review.routes import Session, Tasks
from fishcount.review.session import ReviewSession

_KEPT = {"Cache-Control": "private, max-age=86400"}
_REPORT_POLICY = {"Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'"}
routes = APIRouter()


@routes.get("/theme.css")
async def theme() -> Response:
    return FileResponse(Path(report.__file__).with_name("theme.css"))


@routes.get("/report.html")
async def fresh_report(request: Request, tasks: Tasks) -> Response:
    await tasks.write_tables()
    if tasks.trouble:
        raise FishcountError(tasks.trouble)
    return FileResponse(request.app.state.session.path / "report.html", headers=_REPORT_POLICY)


@routes.get("/api/survey")
async def about(request: Request) -> Response:
    session = request.app.state.session
    session.catch_up()
    return JSONResponse(
        {"name": session.survey.path.name, "edition": session.edition, "sites": len(session.deployments)}
    )


@routes.get("/api/completions")
async def names(session: Session) -> Response:
    return JSONResponse(completions(session))


@routes.get("/api/check")
async def check(session: Session, site: int, species: str | None = None, frame_row: int | None = None) -> Response:
    return JSONResponse(frames.check_view(session.deployment(site), species, frame_row))


@routes.get("/api/next-check")
async def next_check(session: Session, site: int = 0, species: str | None = None) -> Response:
    found = frames.next_check(session, site, species)
    return JSONResponse(found and frames.check_view(*found, None))


@routes.get("/api/watch")
async def paused(
    session: Session, site: int, frame_row: int | None = None, share: Annotated[float | None, Query(ge=0, le=1)] = None
) -> Response:
    return JSONResponse(watch.watch_view(session, session.deployment(site), frame_row, share))


@routes.get("/api/crossing")
async def crossing(session: Session, tasks: Tasks, place: int = 0, unchecked: bool = False) -> Response:
    await tasks.recount()
    return JSONResponse(watch.crossing_view(session, place, unchecked))


@routes.get("/api/audit")
async def audit(session: Session) -> Response:
    # Her first answer needs this for its interval, and it loads while she looks at the frame.
    asyncio.get_running_loop().run_in_executor(None, importlib.import_module, "scipy.stats")
    return JSONResponse(frames.audit_view(session))


@routes.get("/api/gallery")
async def gallery(
    session: Session, tasks: Tasks, species: str | None = None, checked: bool = False, place: int = 0
) -> Response:
    return JSONResponse((await tasks.gallery()).view(session, species, checked, place))


@routes.get("/api/progress")
async def progress(session: Session, tasks: Tasks, tab: str = "") -> Response:
    await tasks.recount()
    can_redo = history.redoable(session, tab) is not None
    return JSONResponse(overview.progress_view(session) | {"trouble": tasks.trouble, "can_redo": can_redo})


@routes.get("/api/counts")
async def counts(session: Session, first: int = 0) -> Response:
    return JSONResponse(overview.counts_view(session, first))


@routes.get("/api/species")
async def species(session: Session) -> Response:
    return JSONResponse(overview.species_view(session))


@routes.get("/api/lesson")
async def lesson(session: Session) -> Response:
    return JSONResponse(overview.lesson_view(session))


@routes.get("/api/unplaced")
async def unplaced_correction(session: Session, place: int = 0) -> Response:
    return JSONResponse(unplaced.unplaced_view(session, place))


@routes.get("/api/still")
async def still(session: Session, site: int, frame_row: int) -> Response:
    frames.rows_at(corrected := session.deployment(site).tracks, frame_row)
    jpeg = await asyncio.to_thread(media.still, session.survey, corrected, frame_row)
    return Response(jpeg, 200, _KEPT, "image/jpeg")


@routes.get("/api/faint")
async def faint(session: Session, site: int, frame_row: int) -> Response:
    frames.rows_at(corrected := session.deployment(site).tracks, frame_row)
    return JSONResponse(await asyncio.to_thread(missed.faint_boxes, session.survey, corrected, frame_row))


@routes.post("/api/play")
async def play(request: Request, session: Session, playing: Playing) -> Response:
    corrected = session.deployment(playing.site).tracks
    return JSONResponse(await asyncio.to_thread(request.app.state.playbacks.batch, session.survey, corrected, playing))


@routes.post("/api/portraits")
async def portraits(session: Session, fish: Annotated[list[Fish], Body(embed=True, max_length=100)]) -> Response:
    return JSONResponse([base64.b64encode(await _portrait(session, one.site, one.fish)).decode() for one in fish])


@routes.get("/api/portrait")
async def portrait(session: Session, site: int, fish: str) -> Response:
    return Response(await _portrait(session, site, fish), 200, _KEPT, "image/jpeg")


async def _portrait(session: ReviewSession, site: int, fish: str) -> bytes:
    state = session.deployment(site)
    corrected, track = state.tracks, state.track_of(fish)
    stored = session.survey.portrait(corrected, track)
    return stored or await asyncio.to_thread(media.portrait_from_footage, session.survey, corrected, track)
