"""The addresses that the page calls."""

import asyncio
import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles

from fishcount import report
from fishcount.errors import FishcountError
from fishcount.review import actions, frames, media, overview
from fishcount.review.chores import Chores
from fishcount.review.desk import Desk, StaleError
from fishcount.review.guard import guard
from fishcount.survey.corrections import Action

_KEPT = {"Cache-Control": "private, max-age=86400"}


def make_app(survey: Path) -> FastAPI:
    app = FastAPI(lifespan=_lifespan, openapi_url=None)
    app.state.desk = Desk(survey)
    app.state.chores = Chores(app.state.desk)
    app.middleware("http")(guard)
    for kind in (FishcountError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)
    app.include_router(_routes)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    keeper = asyncio.create_task(app.state.chores.keep_tables())
    yield
    keeper.cancel()
    await app.state.chores.write_tables()


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors())}, 422)
    status = 409 if isinstance(error, StaleError) else 400 if isinstance(error, FishcountError) else 500
    return JSONResponse({"error": str(error)}, status)


async def _desk(request: Request, edition: str) -> Desk:
    desk = request.app.state.desk
    desk.catch_up()
    if edition != desk.edition:
        raise StaleError("The survey has been counted again. Reload this page; your corrections are kept.")
    return desk


async def _chores(request: Request) -> Chores:
    return request.app.state.chores


TheDesk = Annotated[Desk, Depends(_desk)]
TheChores = Annotated[Chores, Depends(_chores)]
_routes = APIRouter()


@_routes.get("/theme.css")
async def theme() -> Response:
    return FileResponse(Path(report.__file__).with_name("theme.css"))


@_routes.get("/api/survey")
async def about(request: Request) -> Response:
    desk = request.app.state.desk
    desk.catch_up()
    return JSONResponse({"name": desk.survey.path.name, "edition": desk.edition, "sites": len(desk.sites)})


@_routes.get("/api/species")
async def species(desk: TheDesk) -> Response:
    return JSONResponse(actions.completions(desk))


@_routes.get("/api/check")
async def check(desk: TheDesk, site: int, species: str | None = None, at: int | None = None) -> Response:
    return JSONResponse(frames.check_view(desk.site(site), species, at))


@_routes.get("/api/next-check")
async def next_check(desk: TheDesk, site: int = 0, species: str | None = None) -> Response:
    found = frames.next_check(desk, site, species)
    return JSONResponse(found and frames.check_view(*found, None))


@_routes.get("/api/audit")
async def audit(desk: TheDesk) -> Response:
    return JSONResponse(frames.audit_view(desk))


@_routes.get("/api/gallery")
async def gallery(
    desk: TheDesk, chores: TheChores, species: str | None = None, checked: bool = False, place: int = 0
) -> Response:
    return JSONResponse((await chores.gallery()).view(desk, species, checked, place))


@_routes.get("/api/progress")
async def progress(desk: TheDesk, chores: TheChores) -> Response:
    await chores.recount()
    return JSONResponse(overview.progress_view(desk) | {"trouble": chores.trouble})


@_routes.get("/api/counts")
async def counts(desk: TheDesk, first: int = 0) -> Response:
    return JSONResponse(overview.counts_view(desk, first))


@_routes.get("/api/lesson")
async def lesson(desk: TheDesk) -> Response:
    return JSONResponse(overview.lesson_view(desk))


@_routes.get("/api/still")
async def still(desk: TheDesk, site: int, at: int) -> Response:
    frames.rows_at(sample := desk.site(site).sample, at)
    return Response(await asyncio.to_thread(media.still, desk.survey, sample, at), 200, _KEPT, "image/jpeg")


@_routes.get("/api/clip")
async def clip(desk: TheDesk, site: int, at: int) -> Response:
    frames.rows_at(sample := desk.site(site).sample, at)
    return StreamingResponse(media.clip_lines(desk.survey, sample, at), media_type="application/x-ndjson")


@_routes.get("/api/portrait")
async def portrait(desk: TheDesk, site: int, fish: str) -> Response:
    return Response(_portrait(desk, site, fish), 200, _KEPT, "image/jpeg")


@_routes.post("/api/portraits")
async def portraits(desk: TheDesk, fish: Annotated[list[actions.Fish], Body(embed=True, max_length=100)]) -> Response:
    return JSONResponse([base64.b64encode(_portrait(desk, one.site, one.fish)).decode() for one in fish])


def _portrait(desk: Desk, site: int, fish: str) -> bytes:
    return desk.survey.portrait(desk.site(site).sample, desk.site(site).track_of(fish))


@_routes.post("/api/name")
async def name(desk: TheDesk, chores: TheChores, naming: actions.Naming) -> Response:
    return _saved(chores, actions.name_fish(desk, naming))


@_routes.post("/api/add")
async def add(desk: TheDesk, chores: TheChores, missed: actions.Missed) -> Response:
    return _saved(chores, actions.add_fish(desk, missed))


@_routes.post("/api/audit")
async def audited(desk: TheDesk, chores: TheChores, place: actions.Place) -> Response:
    return _saved(chores, actions.audit_frame(desk, place))


@_routes.post("/api/undo")
async def undo(desk: TheDesk, chores: TheChores, undoing: actions.Undoing) -> Response:
    return _saved(chores, actions.undo(desk, undoing))


@_routes.post("/api/teach")
async def teach(_: TheDesk, chores: TheChores) -> Response:
    return _saved(chores, await chores.teach())


def _saved(chores: Chores, action: Action | None) -> Response:
    chores.acted()
    return JSONResponse(action and {"id": action.id, "said": action.notes["said"]})
