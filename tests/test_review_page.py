"""The whole loop as a person goes through it: the real command, and its page in headless Chromium."""

import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from filming import CLOWN, HUMBUG, plant_survey, shoot
from test_review import COD, LING, hover, shoal
from test_settling import on_the_move
from test_usable_time import counted, stay

from fishcount import Survey
from fishcount.corrections.deployments import watched
from fishcount.corrections.log import append_action
from fishcount.corrections.make import marks_for
from fishcount.corrections.marks import Action
from fishcount.species import UNIDENTIFIED

playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need playwright")
expect = playwright.expect
expect.set_options(timeout=30_000)
FORM_POST = """(action) => {
    const form = Object.assign(document.createElement("form"), { action, method: "post" });
    document.body.appendChild(form).submit();
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the page's tests need chromium")
    with playwright.sync_playwright() as driver:
        yield (browser := driver.chromium.launch(executable_path=chromium, args=["--no-sandbox"]))
        browser.close()


@pytest.fixture
def survey(tmp_path):
    reef = [*(hover(HUMBUG, 5, 12, x) for x in (20, 60, 100)), hover(CLOWN, 15, 19, 150)]
    deployments = {"reef": reef, "bay": [*shoal(1, 9, 0, 18), *shoal(2, 6, 0, 9), *shoal(3, 2, 0, 3)]}
    videos = {name: [shoot(tmp_path / f"{name}.avi", seconds=2, seed=len(name), codec="mpeg4")] for name in deployments}
    return plant_survey(tmp_path / "survey", deployments, videos)


@contextmanager
def serving(survey):
    command = [sys.executable, "-m", "fishcount", "review", str(survey.path), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.kill()


@pytest.fixture
def open_tab(browser):
    """Opens an address, and fails the test if a script there breaks."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.on("weberror", lambda fault: faults.append(fault.error))

    def opened(address):
        (page := context.new_page()).goto(address)
        return press(page)

    yield opened
    context.close()
    assert not faults


def press(page, *keys):
    page.bring_to_front()
    for key in (None, *keys):
        if key:
            page.keyboard.press(key)
        page.wait_for_selector("body:not([aria-busy=true])", state="attached")
    return page


def type_name(page, text, key="n"):
    if key:
        press(page).keyboard.press(key)
    page.locator(".namer input").press_sequentially(text)
    page.keyboard.press("Enter")
    return press(page)


def max_n(survey, deployment):
    rows = Survey(survey.path).counts.filter(deployment=deployment).select("species", "max_n").iter_rows()
    return {species: count for species, count in rows if count}


def test_check_correct_group_teach_audit_and_report(survey, open_tab):
    with serving(survey) as (server, address):
        page = open_tab(address)
        expect(page.locator("#progress")).to_have_text("3 of 3 MaxNs left to check")
        expect(page.locator(".stage > img")).to_have_js_property("naturalWidth", 256)
        press(page, "Enter")
        expect(page.locator(".heading h2")).to_have_text(f"{HUMBUG} 3 in this frame")
        expect(page.locator("#progress")).to_have_text("2 of 3 MaxNs left to check")

        press(page, "x")
        expect(page.locator(".species li.current b")).to_have_text("2")
        assert max_n(survey, "reef") == {CLOWN: 1, HUMBUG: 2}
        type_name(press(page, "ArrowRight"), "anemonef")
        assert max_n(survey, "reef") == {CLOWN: 1, HUMBUG: 1}
        press(page, "z", "z", "Shift+Z", "d")
        expect(page.locator(".card.current")).to_contain_text("duplicate")
        press(page, "z")
        assert max_n(survey, "reef") == {CLOWN: 1, HUMBUG: 2}

        type_name(press(page, "a", "ArrowDown", "Shift+ArrowRight"), "das aru", "Enter")
        area = page.locator(".stage").bounding_box()
        page.mouse.move(area["x"] + area["width"] * 0.75, area["y"] + area["height"] * 0.5)
        page.mouse.down()
        page.mouse.move(area["x"] + area["width"] * 0.875, area["y"] + area["height"] * 0.75)
        page.mouse.up()
        type_name(page, "", None)
        added = Survey(survey.path).boxes.filter(frame=5, deployment="reef").select("x", "y", "w", "h")[-2:]
        assert added.to_numpy().ravel() == pytest.approx([115.2, 75.2, 28.8, 16, 192, 80, 32, 40], abs=0.5)
        expect(page.locator(".species li.current b")).to_have_text("4")

        page.keyboard.press("p")
        expect(page.locator(".player img")).to_have_js_property("naturalWidth", 256)
        page.wait_for_selector(".player .box")
        page.keyboard.press("Escape")
        press(page, "Enter")
        expect(page.locator(".species h2")).to_have_text("bay")

        press(page, "2")
        expect(page.locator(".open .tile")).to_have_count(9)
        expect(page.locator(".open .tile img").first).to_have_js_property("naturalWidth", 64)
        page.locator(".open .tile").nth(7).click(modifiers=["Shift"])
        type_name(press(page, "ArrowLeft", " "), COD)
        type_name(page, LING)
        assert max_n(survey, "bay") == {COD: 6, LING: 6, UNIDENTIFIED: 5}
        press(page, "5").get_by_role("button", name="Teach", exact=True).click()
        expect(page.locator(".lesson .note")).to_contain_text("100%")
        assert max_n(survey, "bay") == {COD: 9, LING: 6, UNIDENTIFIED: 2}

        type_name(press(page, "3", "a"), "gad", "Enter")
        press(page, "Enter")
        expect(page.locator(".facts dd").first).to_have_text("1 of 30")
        expect(page.locator(".facts small")).to_contain_text("1 of ")
        press(page, "z", "z", "4")
        expect(page.locator(".matrix tr").nth(1).locator("td")).to_have_text(["✓", "4", "1✓", "4✓", "0", "0", "0"])
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0

    page.goto((survey.path / "report.html").as_uri())
    page.get_by_role("link", name="4✓").click()
    expect(page.locator("figure:target img")).to_have_js_property("naturalWidth", 256)
    expect(page.locator("figure:target figcaption")).to_contain_text(f"{HUMBUG} MaxN 4 ✓")


def test_two_tabs_odd_names_other_sites_and_a_killed_server(survey, open_tab, tmp_path):
    with serving(survey) as (server, address):
        listening = [one.laddr.ip for one in psutil.Process(server.pid).net_connections() if one.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        one, other = (press(open_tab(address), "ArrowDown") for _ in range(2))
        type_name(one, "<b>x</b>")
        type_name(press(other, "ArrowRight"), "=1+1")
        expect(other.locator(".species li i")).to_have_text(["<b>x</b>", "=1+1", CLOWN, HUMBUG])
        press(one, "z", "Shift+Z")
        expected = {"<b>x</b>": 1, "=1+1": 1, CLOWN: 1, HUMBUG: 1}
        assert max_n(survey, "reef") == expected

        (tmp_path / "index.html").write_text("another site")
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
            threading.Thread(target=site.serve_forever, daemon=True).start()
            foreign = open_tab(f"http://127.0.0.1:{site.server_port}/")
            undo = f"{address}api/undo?edition={one.evaluate('import(`./api.js`).then((api) => api.survey.edition)')}"
            with foreign.expect_response(undo) as answer:
                foreign.evaluate(FORM_POST, undo)
            assert answer.value.status == 403
            site.shutdown()
        assert max_n(survey, "reef") == expected

        server.kill()
        server.wait()
        press(other, "x")
        expect(other.locator("#status")).to_contain_text("not saved")

    for video in tmp_path.glob("*.avi"):
        video.unlink()
    with serving(survey) as (_, address):
        page = open_tab(address)
        expect(page.locator(".species li i")).to_have_text(list(expected))
        expect(page.locator(".stage p")).to_contain_text("footage cannot be read")
        press(page, "z")
        assert max_n(survey, "reef") == {"<b>x</b>": 1, CLOWN: 1, HUMBUG: 2}


def test_an_unplaced_correction_is_announced_shown_and_placed(open_tab, survey, tmp_path):
    append_action(
        survey.path, Action([mark for track in (0, 3) for mark in marks_for(survey.tracks("reef"), track, COD)])
    )
    moved = [hover(HUMBUG, 5, 12, 38), hover(CLOWN, 15, 19, 168)]
    plant_survey(survey.path, {"reef": moved}, {"reef": [tmp_path / "reef.avi"]})
    with serving(survey) as (_, address):
        page = open_tab(address)
        page.get_by_role("button", name="2 corrections not placed").click()
        expect(page.locator(".box.earlier")).to_be_visible()
        expect(page.locator("aside.species")).to_contain_text(f"You marked this as {COD} in reef.avi")
        press(page, "Enter", "Delete")
        expect(page.locator("#view")).to_have_text("Every correction is in force.")
        expect(page.locator("#progress")).not_to_contain_text("not placed")
    assert dict(Survey(survey.path).boxes.group_by("species").len().iter_rows()) == {COD: 8, CLOWN: 5}


@pytest.mark.usefixtures("workers")
def test_a_stay_is_looked_at_chosen_and_marked_as_watched(open_tab, tmp_path):
    survey, _ = counted(tmp_path, [*stay(3, 12, place=1), *on_the_move(5, 1), *stay(1, 9)])
    with serving(survey) as (_, address):
        page = open_tab(address)
        page.get_by_role("button", name="Look").last.click()
        expect(page.locator(".heading")).to_contain_text("0 in this frame")  # That stay does not count yet.
        page.get_by_role("button", name="Count this").last.click()
        expect(page.locator(".stays")).to_contain_text("counted")
        expect(page.locator(".heading")).to_contain_text("1 in this frame")
        press(page, "Shift+W")
    survey = Survey(survey.path)
    assert survey.deployments.select("analysis_status", "start_s", "all_fish_max_n").row(0) == ("ok", 17, 1)
    assert watched(survey.records.values(), survey.corrections.actions) == {"a"}
