import os
import shutil
from concurrent.futures import Future
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real footage."""
    folder = Path(os.environ.get("FISHCOUNT_DATA", "none"))
    if not (folder / "lifeclef2015").is_dir():
        pytest.skip("set FISHCOUNT_DATA to the folder of real footage")
    return folder.resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("FISHCOUNT_SKIP_NOTHING"):
        report.outcome, report.longrepr = "failed", f"skipped where everything must run: {report.longrepr}"
    return report


class Workers:
    """Stands in for the pool of processes: runs each task at once, and can be killed."""

    places = 1

    def __init__(self):
        self.done, self.killed_after = [], None

    def threads_for(self, tasks):
        return 1

    def submit(self, function, *arguments):
        if self.killed_after is not None and len(self.done) >= self.killed_after:
            raise KeyboardInterrupt
        self.done.append(function.__name__)
        future = Future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    def close(self):
        self.killed_after = None


@pytest.fixture
def workers(monkeypatch):
    """Counts run in this process, which is quicker and shows what work they did."""
    pool = Workers()
    monkeypatch.setattr("fishcount.batch.pool.LocalPool", lambda jobs: pool)
    return pool


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need playwright")
    if not (program := shutil.which(request.param) or shutil.which(f"{request.param}-esr")):
        pytest.skip(f"the page's tests need {request.param}")
    # That channel drives an ordinary Firefox, and not playwright's own build.
    how = {"channel": "moz-firefox"} if request.param == "firefox" else {}
    with playwright.sync_playwright() as driver:
        yield (browser := driver[request.param].launch(executable_path=program, **how))
        browser.close()


@pytest.fixture
def open_tab(browser):
    """Opens an address, and fails the test if a script there breaks."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.on("weberror", lambda fault: faults.append(fault.error))

    def opened(address):
        (page := context.new_page()).goto(address)
        return page

    yield opened
    context.close()
    assert not faults
