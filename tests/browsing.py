"""The real `review` command, and its page in a headless browser."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

from fishcount import Survey

playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need playwright")
expect = playwright.expect
expect.set_options(timeout=30_000)


@contextmanager
def serving(survey):
    command = [sys.executable, "-m", "fishcount", "review", str(survey.path), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.kill()


def press(page, *keys):
    """As a person who looks before each key."""
    page.bring_to_front()
    for key in (None, *keys):
        if key:
            page.keyboard.press(key)
        page.wait_for_selector("body[data-busy='']", state="attached")
    return page


def type_name(page, text, key="n", then=("Enter",)):
    if key:
        press(page).keyboard.press(key)
    page.locator(".namer input").press_sequentially(text)
    for last in then:
        page.wait_for_selector(".namer li")
        page.keyboard.press(last)
    return press(page)


def drag(page, start, end):
    """Between two points, in shares of the picture."""
    area = page.locator(".stage").bounding_box()
    for (x, y), button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(area["x"] + x * area["width"], area["y"] + y * area["height"])
        button()
    return page


def max_n(survey, deployment):
    rows = Survey(survey.path).counts.filter(deployment=deployment).select("species", "max_n").iter_rows()
    return {species: count for species, count in rows if count}
