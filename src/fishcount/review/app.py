"""The review's web application."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from fishcount.errors import FishcountError
from fishcount.review.background import BackgroundTasks
from fishcount.review.deployment import StaleError
from fishcount.review.guard import guard
from fishcount.review.playback import Playbacks
from fishcount.review.routes import looking, saving
from fishcount.review.session import ReviewSession


def make_app(survey: Path) -> FastAPI:
    app = FastAPI(lifespan=_lifespan, openapi_url=None)
    app.state.session = ReviewSession(survey)
    app.state.tasks = BackgroundTasks(app.state.session)
    app.state.playbacks = Playbacks()
    app.middleware("http")(guard)
    for kind in (FishcountError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)
    app.include_router(looking.routes)
    app.include_router(saving.routes)
    # Python asks Windows' registry, which may call a script plain text, and a browser then refuses to run it.
    for suffix, media_type in ((".js", "text/javascript"), (".css", "text/css"), (".html", "text/html")):
        mimetypes.add_type(media_type, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    chores = [
        asyncio.create_task(chore) for chore in (app.state.tasks.keep_tables(), app.state.tasks.prepare_gallery())
    ]
    yield
    for chore in chores:
        chore.cancel()
    await app.state.tasks.write_tables()


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors())}, 422)
    status = 409 if isinstance(error, StaleError) else 400 if isinstance(error, FishcountError) else 500
    return JSONResponse({"error": str(error)}, status)
