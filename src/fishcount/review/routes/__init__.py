"""The addresses that the page calls, and what each is handed."""

from typing import Annotated

from fastapi import Depends, Request

from fishcount.review.background import BackgroundTasks
from fishcount.review.deployment import StaleError
from fishcount.review.session import ReviewSession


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
