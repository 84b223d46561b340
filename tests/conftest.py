import os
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
