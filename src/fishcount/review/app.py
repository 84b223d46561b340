"""The addresses that the page calls."""

import asyncio
import base64
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles

from fishcount import report
from fishcount.corrections.marks import Action
from fishcount.errors import FishcountError
from fishcount.review import actions, frames, media, overview, unplaced
from fishcount.review.background import BackgroundTasks
from fishcount.review.deployment import StaleError
from fishcount.review.guard import guard
from fishcount.review.session import ReviewSession

_KEPT = {"Cache-Control": "private, max-age=86400"}


def make_app(survey: Path) -> FastAPI:
    app = FastAPI(lifespan=_lifespan, openapi_url=None)
    app.state.session = ReviewSession(survey)
    app.state.tasks = BackgroundTasks(app.state.session)
    app.middleware("http")(guard)
    for kind in (FishcountError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)
    app.include_router(_routes)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    keeper = asyncio.create_task(app.state.tasks.keep_tables())
    yield
    keeper.cancel()
    await app.state.tasks.write_tables()


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors())}, 422)
    status = 409 if isinstance(error, StaleError) else 400 if isinstance(error, FishcountError) else 500
    return JSONResponse({"error": str(error)}, status)


async def _session(request: Request, edition: str) -> ReviewSession:
    session = request.app.state.session
    session.catch_up()
    if edition != session.edition:
        raise StaleError("The survey has been counted again. Reload this page; your corrections are kept.")
    return session


async def _tasks(request: Request) -> BackgroundTasks:
    return request.app.state.tasks


Session = Annotated[ReviewSession, Depends(_session)]
Tasks = Annotated[BackgroundTasks, Depends(_tasks)]
_routes = APIRouter()


@_routes.get("/theme.css")
async def theme() -> Response:
    return FileResponse(Path(report.__file__).with_name("theme.css"))


@_routes.get("/api/survey")
async def about(request: Request) -> Response:
    session = request.app.state.session
    session.catch_up()
    return JSONResponse(
        {"name": session.survey.path.name, "edition": session.edition, "sites": len(session.deployments)}
    )


@_routes.get("/api/species")
async def species(session: Session) -> Response:
    return JSONResponse(actions.completions(session))


@_routes.get("/api/check")
async def check(session: Session, site: int, species: str | None = None, frame_row: int | None = None) -> Response:
    return JSONResponse(frames.check_view(session.deployment(site), species, frame_row))


@_routes.get("/api/next-check")
async def next_check(session: Session, site: int = 0, species: str | None = None) -> Response:
    found = frames.next_check(session, site, species)
    return JSONResponse(found and frames.check_view(*found, None))


@_routes.get("/api/audit")
async def audit(session: Session) -> Response:
    # Her first answer needs this for its interval, and it loads while she looks at the frame.
    asyncio.get_running_loop().run_in_executor(None, importlib.import_module, "scipy.stats")
    return JSONResponse(frames.audit_view(session))


@_routes.get("/api/gallery")
async def gallery(
    session: Session, tasks: Tasks, species: str | None = None, checked: bool = False, place: int = 0
) -> Response:
    return JSONResponse((await tasks.gallery()).view(session, species, checked, place))


@_routes.get("/api/progress")
async def progress(session: Session, tasks: Tasks) -> Response:
    await tasks.recount()
    return JSONResponse(overview.progress_view(session) | {"trouble": tasks.trouble})


@_routes.get("/api/counts")
async def counts(session: Session, first: int = 0) -> Response:
    return JSONResponse(overview.counts_view(session, first))


@_routes.get("/api/lesson")
async def lesson(session: Session) -> Response:
    return JSONResponse(overview.lesson_view(session))


@_routes.get("/api/unplaced")
async def unplaced_correction(session: Session, place: int = 0) -> Response:
    return JSONResponse(unplaced.unplaced_view(session, place))


@_routes.get("/api/still")
async def still(session: Session, site: int, frame_row: int) -> Response:
    frames.rows_at(corrected := session.deployment(site).tracks, frame_row)
    return Response(
        await asyncio.to_thread(media.still, session.survey, corrected, frame_row), 200, _KEPT, "image/jpeg"
    )


@_routes.get("/api/clip")
async def clip(session: Session, site: int, frame_row: int) -> Response:
    frames.rows_at(corrected := session.deployment(site).tracks, frame_row)
    return StreamingResponse(media.clip_lines(session.survey, corrected, frame_row), media_type="application/x-ndjson")


@_routes.get("/api/portrait")
async def portrait(session: Session, site: int, fish: str) -> Response:
    return Response(await _portrait(session, site, fish), 200, _KEPT, "image/jpeg")


@_routes.post("/api/portraits")
async def portraits(
    session: Session, fish: Annotated[list[actions.Fish], Body(embed=True, max_length=100)]
) -> Response:
    return JSONResponse([base64.b64encode(await _portrait(session, one.site, one.fish)).decode() for one in fish])


async def _portrait(session: ReviewSession, site: int, fish: str) -> bytes:
    state = session.deployment(site)
    corrected, track = state.tracks, state.track_of(fish)
    stored = session.survey.portrait(corrected, track)
    return stored or await asyncio.to_thread(media.portrait_from_footage, session.survey, corrected, track)


@_routes.post("/api/name")
async def name(session: Session, tasks: Tasks, naming: actions.Naming) -> Response:
    return _saved(tasks, actions.name_fish(session, naming))


@_routes.post("/api/add")
async def add(session: Session, tasks: Tasks, missed: actions.Missed) -> Response:
    return _saved(tasks, actions.add_fish(session, missed))


@_routes.post("/api/audit")
async def audited(session: Session, tasks: Tasks, place: actions.Place) -> Response:
    return _saved(tasks, actions.audit_frame(session, place))


@_routes.post("/api/stay")
async def stay(session: Session, tasks: Tasks, choice: actions.Stay) -> Response:
    return _saved(tasks, actions.choose_stay(session, choice))


@_routes.post("/api/watched")
async def watched(session: Session, tasks: Tasks, deployment: actions.Deployment) -> Response:
    return _saved(tasks, actions.mark_watched(session, deployment))


@_routes.post("/api/place")
async def place_correction(session: Session, tasks: Tasks, placing: unplaced.Placing) -> Response:
    return _saved(tasks, unplaced.place(session, placing))


@_routes.post("/api/drop")
async def drop_correction(session: Session, tasks: Tasks, dropping: unplaced.Dropping) -> Response:
    return _saved(tasks, unplaced.drop(session, dropping))


@_routes.post("/api/undo")
async def undo(session: Session, tasks: Tasks, undoing: actions.Undoing) -> Response:
    return _saved(tasks, actions.undo(session, undoing))


@_routes.post("/api/teach")
async def teach(_: Session, tasks: Tasks) -> Response:
    return _saved(tasks, await tasks.teach())


def _saved(tasks: BackgroundTasks, action: Action | None) -> Response:
    tasks.acted()
    return JSONResponse(action and {"id": action.id, "said": action.notes["said"]})
