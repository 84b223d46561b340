"""The slow work of a review, done so that the page never waits for what it did not ask for."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fishcount.errors import FishcountError
from fishcount.report.files import write_results
from fishcount.review.gallery import Gallery
from fishcount.review.session import ReviewSession
from fishcount.survey.lessons import TAUGHT_MODEL
from fishcount.training.recipe import Source

_TABLES_PAUSE_S, _REPORT_PAUSE_S = 1.0, 30.0
"""Each is written when no action has come for this long. A large survey's report would slow the page."""
_TURN_S, _FIRST_VIEW_S, _RETRY_S = 0.008, 3.0, 5.0
_log = logging.getLogger(__name__)


class BackgroundTasks:
    """Only the event loop touches the session, so it needs no lock. Threads are handed things that never change."""

    def __init__(self, session: ReviewSession) -> None:
        self._session = session
        self._gallery: Gallery | None = None
        self._grouping, self._writing, self._acted = asyncio.Lock(), asyncio.Lock(), asyncio.Event()
        self.trouble = ""
        """Why the tables could not be written, as when a spreadsheet holds one open."""

    async def recount(self) -> None:
        """Count whichever deployments need it, letting other requests in between."""
        while waiting := [state for state in self._session.deployments if not state.is_counted]:
            turn_ends = time.monotonic() + _TURN_S
            for state in waiting:
                _ = state.tally
                if time.monotonic() > turn_ends:
                    break
            await asyncio.sleep(_TURN_S / 4)

    async def gallery(self) -> Gallery:
        async with self._grouping:
            while not (self._gallery and self._gallery.edition == self._session.edition):
                await self.recount()
                # The thread must find them read, as only the event loop may change a deployment.
                _ = [state.uncorrected for state in self._session.deployments]
                self._gallery = await asyncio.to_thread(Gallery, self._session.edition, self._session.deployments)
            return self._gallery

    async def prepare_gallery(self) -> None:
        """Group the tracks once the first view is up, so that the gallery is ready when she turns to it."""
        await asyncio.sleep(_FIRST_VIEW_S)
        # Whatever stops it is told when she opens the gallery.
        with suppress(OSError, FishcountError):
            await self.gallery()

    async def teach(self, notes: Mapping[str, Any]) -> None:
        from fishcount.training.teach.teaching import teach

        async with self._writing:
            path = self._session.path.absolute()
            await asyncio.to_thread(teach, [Source(path)], path / TAUGHT_MODEL, notes=notes)
            self._session.catch_up()

    def acted(self) -> None:
        self._acted.set()

    async def keep_tables(self) -> None:
        """Bring the tables and the report up to date in the pauses between actions."""
        # A server that was killed may have left them behind its log.
        asyncio.get_running_loop().call_later(_FIRST_VIEW_S, self.acted)
        while await self._acted.wait():
            self._acted.clear()
            for pause_s, report in ((_TABLES_PAUSE_S, False), (_REPORT_PAUSE_S, True)):
                try:
                    await asyncio.wait_for(self._acted.wait(), pause_s)
                    break
                except TimeoutError:
                    await asyncio.shield(self.write_tables(report))
                    if self.trouble:
                        # She may close the spreadsheet and do nothing more here.
                        asyncio.get_running_loop().call_later(_RETRY_S, self.acted)
                        break

    async def write_tables(self, report: bool = True) -> None:
        async with self._writing:
            try:
                await self.recount()
                await asyncio.to_thread(write_results, self._session.snapshot(), report)
                self.trouble = ""
            except (OSError, FishcountError) as error:
                trouble = f"The tables could not be brought up to date, but no correction is lost: {error}"
                if trouble != self.trouble:
                    _log.warning(trouble)
                self.trouble = trouble
