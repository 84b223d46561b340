"""The whole loop as a person goes through it: the real command, and its page in Chromium and Firefox."""

import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
from browsing import drag, expect, max_n, press, serving, type_name
from filming import CLOWN, HUMBUG, Planted, crossing, plant_survey, shoot
from reviewing import COD, LING, hover, shoal
from surveys import named_survey, school
from test_settling import on_the_move
from test_usable_time import counted, stay

from fishcount import Survey
from fishcount.corrections.deployments import watched
from fishcount.corrections.log import append_action
from fishcount.corrections.make import marks_for
from fishcount.corrections.marks import Action
from fishcount.report.files import write_results
from fishcount.species import UNIDENTIFIED

AS_PRINTED = """() => {
    for (const { media } of document.styleSheets[0].cssRules) {
        if (media) media.mediaText = media.mediaText === "print" ? "all" : "not all";
    }
}"""
FORM_POST = """(action) => {
    const form = Object.assign(document.createElement("form"), { action, method: "post" });
    document.body.appendChild(form).submit();
}"""


@pytest.fixture
def survey(tmp_path):
    reef = [*(hover(HUMBUG, 5, 12, x) for x in (20, 60, 100)), hover(CLOWN, 15, 19, 150)]
    deployments = {"reef": reef, "bay": [*shoal(1, 9, 0, 18), *shoal(2, 6, 0, 9), *shoal(3, 2, 0, 3)]}
    videos = {name: [shoot(tmp_path / f"{name}.avi", seconds=2, seed=len(name), codec="mpeg4")] for name in deployments}
    return plant_survey(tmp_path / "survey", deployments, videos)


def actions_in(survey):
    return [action.notes["said"] for action in Survey(survey.path).corrections.actions]


def test_check_correct_group_teach_audit_and_report(survey, open_tab):
    with serving(survey) as (server, address):
        page = open_tab(address)
        expect(page.locator("#progress")).to_have_text("0 of 3 MaxNs checked")
        expect(page.locator(".stage > img")).to_have_js_property("naturalWidth", 256)
        press(page, "Enter")
        expect(page.locator(".heading h2")).to_have_text(f"{HUMBUG} 3 in this frame")
        expect(page.locator("#progress")).to_have_text("1 of 3 MaxNs checked")

        press(page, "x")
        expect(page.locator(".species li.current b")).to_have_text("2")
        type_name(press(page, "ArrowRight"), "anemonef", then=["ArrowDown", "Enter"])
        assert max_n(survey, "reef") == {CLOWN: 1, HUMBUG: 1}
        press(page, "z", "z")
        page.reload()
        press(page, "Shift+Z")
        assert max_n(survey, "reef") == {CLOWN: 1, HUMBUG: 2}

        type_name(press(page, "a", "ArrowDown", "Shift+ArrowRight"), "das aru", "Enter", ["Enter", "Enter"])
        type_name(drag(page, (0.75, 0.5), (0.875, 0.75)), HUMBUG, None)
        added = Survey(survey.path).boxes.filter(frame=5, deployment="reef").select("x", "y", "w", "h")[-2:]
        assert added.to_numpy().ravel() == pytest.approx([115.2, 75.2, 28.8, 16, 192, 80, 32, 40], abs=0.6)
        expect(page.locator(".species li.current b")).to_have_text("4")
        press(page, "x")  # It rejects the fish that she has just added.
        assert Survey(survey.path).boxes.filter(frame=5, deployment="reef")["x"].max() < 120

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
        press(page, "ArrowLeft", " ", "ArrowDown", "ArrowUp", "f", "2")  # The three stay left out.
        type_name(page, COD)
        type_name(page, LING)
        assert max_n(survey, "bay") == {COD: 6, LING: 6, UNIDENTIFIED: 5}
        press(press(page, "5"), "Enter")
        expect(page.locator(".lesson .note")).to_contain_text("too few individuals to tell")
        expect(page.locator(".changes")).to_have_text(f"3 tracks: unidentified → {COD}")
        assert max_n(survey, "bay") == {COD: 9, LING: 6, UNIDENTIFIED: 2}

        type_name(press(page, "3", "a"), COD, "Enter")
        press(page, "Enter")
        expect(page.locator(".facts dd").first).to_have_text("1 of 30")
        expect(page.locator(".facts small")).to_contain_text("1 of ")
        press(page, "z", "z", "4")
        expect(page.locator(".matrix tr").nth(1).locator("td")).to_have_text(["✓", "3", "1✓", "3✓", "0", "0", "0"])
        report = open_tab(address + page.get_by_role("link", name="Report").get_attribute("href"))
        expect(report.locator(".facts dd").nth(3)).to_have_text("2 of 5")
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0

    report.goto((survey.path / "report.html").as_uri())
    report.get_by_role("link", name="3✓").click()
    expect(report.locator("figure:target figcaption")).to_contain_text(f"{HUMBUG} MaxN 3 ✓")
    report.locator("figure:target div").click()
    assert report.locator("figure:target img").bounding_box()["height"] == 720


def test_nothing_is_saved_that_she_did_not_mean(survey, open_tab):
    with serving(survey) as (_, address):
        page = press(open_tab(address))
        for key in ("Enter", "Enter"):
            page.keyboard.press(key)
        press(page).get_by_role("button", name="Not a fish").dblclick()
        press(page)
        assert len(actions_in(survey)) == 2

        held = []
        page.route("**/api/still*", lambda route: held.append(route))
        page.keyboard.press(".")
        page.wait_for_selector("body[data-busy=picture]", state="attached")
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_contain_text("Not saved")
        held.pop().continue_()
        page.unroute("**/api/still*")

        press(page).keyboard.type("dascyllus x")
        expect(page.locator(".namer input")).to_have_value("dascyllus x")
        page.get_by_role("button", name="Cancel").click()
        press(page).keyboard.press("n")
        page.wait_for_selector(".namer li")
        page.keyboard.press("Enter")
        expect(page.locator(".namer")).to_be_visible()
        page.keyboard.press("Escape")

        press(page, "a").route("**/api/add*", lambda route: route.abort())
        type_name(page, COD, "Enter")
        expect(page.locator("#status")).to_contain_text("not saved")
        page.keyboard.press("Enter")
        expect(page.locator(".namer h2")).to_contain_text("missed fish")
        page.keyboard.press("Escape")
        press(page)
        assert len(actions_in(survey)) == 2

        for typed in ("Chaetodon sp", "Chromis", "fish"):
            type_name(page, typed)
        assert actions_in(survey)[2:] == [
            f"1 track as {name} in reef" for name in ("Chaetodon sp", "Chromis", UNIDENTIFIED)
        ]


def test_her_place_the_keyboard_several_groups_and_her_species_list(survey, open_tab, tmp_path):
    with serving(survey) as (_, address):
        page = press(open_tab(address), "ArrowDown", ".", "]")
        page.go_back()
        expect(page.locator(".heading h2")).to_contain_text(HUMBUG)
        page.reload()
        expect(page.locator(".caption")).to_contain_text("frame 6 of reef.avi")

        press(page, "4").locator(".matrix td[role=button]").last.focus()
        press(page, "Enter", "2")
        page.locator(".species li").last.focus()
        press(page, "Enter", "Escape", "Shift+ArrowDown")
        expect(page.locator(".group.selected")).to_have_count(2)
        type_name(page, "gadus Morhua")
        assert max_n(survey, "bay") == {"gadus Morhua": 15, UNIDENTIFIED: 2}

        press(page, "8").get_by_role("button", name="Rename or merge gadus Morhua").click()
        page.locator(".namer input").clear()
        type_name(page, COD, None)
        assert max_n(survey, "bay") == {COD: 15, UNIDENTIFIED: 2}
        (tmp_path / "list.csv").write_text(f"species,common name\n{LING},Common ling")
        page.locator("input[type=file]").set_input_files(tmp_path / "list.csv")
        expect(page.locator("#status")).to_contain_text("Loaded 1 names from list.csv")
        type_name(press(page, "2"), "common ling")
        assert max_n(survey, "bay") == {COD: 15, LING: 2}


def test_a_deployment_is_played_corrected_and_drawn_on_and_its_crossing_checked(open_tab, tmp_path):
    chapters = [shoot(tmp_path / f"{n}.avi", [crossing()] * n, seconds=3, seed=n, codec="mpeg4") for n in range(2)]
    parts = [
        Planted(HUMBUG, {n: (10 * n - 44, 35, 44, 30) for n in frames}, 1) for frames in (range(5, 12), range(14, 25))
    ]
    survey = plant_survey(tmp_path / "survey", {"weir": parts}, {"weir": chapters})
    with serving(survey) as (_, address):
        page = press(open_tab(f"{address}#watch"), "k", "<", " ")
        expect(page.locator(".box b")).to_have_text(HUMBUG)
        press(page, *">>>>>")
        expect(page.locator(".caption")).to_contain_text("of 1.avi")  # It has reached the end, and paused.

        page.locator(".timeline input").fill("0.68")
        expect(page.locator(".caption")).to_contain_text("frame 10 of 1.avi")
        press(page, "j", ".", ".", "f")
        expect(page.locator(".box.faint")).not_to_have_count(0)
        press(page, ".", ".", "j")
        assert Survey(survey.path).boxes["track"].n_unique() == 1
        press(page, ",", "f", "y")
        assert Survey(survey.path).boxes.filter(species=UNIDENTIFIED)["frame"].to_list() == [12, 13]

        press(drag(press(page, "l"), (0.6, 0.1), (0.6, 0.9)), "Enter")
        press(drag(press(page, "g"), (0, 0.75), (0.5, 0.95)), "Enter", "i", "Shift+W")
        sampling = Survey(survey.path).records["weir"].sampling
        assert [*sampling.line, *sampling.ignore[0], sampling.start_s] == pytest.approx(
            [0.6, 0.1, 0.6, 0.9, 0, 0.75, 0.5, 0.2, 4.3], abs=0.01
        )
        press(page, "7", "Enter")
        expect(page.locator("#progress")).to_contain_text("1 of 1 crossing")

        width = press(page, "6").locator(".stage").bounding_box()["width"]
        assert press(page, "+", "+", "c").locator(".stage").bounding_box()["width"] == pytest.approx(
            2.25 * width, abs=1
        )
        assert "contrast" in page.locator(".stage > img").evaluate("(picture) => getComputedStyle(picture).filter")
        left = page.locator(".stage").bounding_box()["x"]
        assert press(page, "Shift+ArrowRight").locator(".stage").bounding_box()["x"] < left - 100
        page.set_viewport_size({"width": 640, "height": 360})  # As at a browser zoom of 200%.
        assert press(page, "0").locator(".stage").bounding_box()["width"] > 500
    survey = Survey(survey.path)
    assert survey.crossings["checked"].to_list() == [True]
    assert watched(survey.records.values(), survey.corrections.actions) == {"weir"}


def test_the_report_keeps_every_column_and_name_in_print_and_on_a_phone(open_tab, tmp_path):
    schools = [fish for number in range(40) for fish in school(f"Species {number}", 1, number)]
    write_results(named_survey(tmp_path, dict.fromkeys(("a long name of a deployment", "bay"), schools)))
    page = open_tab((tmp_path / "report.html").as_uri())
    page.set_viewport_size({"width": 360, "height": 640})
    page.locator(".block").first.evaluate("(block) => (block.scrollLeft = 1000)")
    assert 0 <= page.locator(".matrix tbody th").first.bounding_box()["x"] < 30
    # Not every browser can be made to print, so its rules for print are applied on the screen, at the width of A4.
    page.set_viewport_size({"width": 688, "height": 900})
    page.evaluate(AS_PRINTED)
    assert (
        page.evaluate("Math.max(...[...document.querySelectorAll('table')].map((table) => table.offsetWidth))") <= 688
    )
    expect(page.locator("thead .up")).to_have_count(42)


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
        page = press(open_tab(address))
        page.get_by_role("button", name="2 corrections not placed").click()
        expect(page.locator(".box.earlier")).to_be_visible()
        expect(page.locator("aside.species")).to_contain_text(f"You marked this as {COD} in reef.avi")
        press(page, "Enter", "Delete")
        expect(page.locator("#view")).to_have_text("Every correction is in force.")
        expect(page.locator("#progress")).not_to_contain_text("not placed")
    assert dict(Survey(survey.path).boxes.group_by("species").len().iter_rows()) == {COD: 8, CLOWN: 5}


@pytest.mark.usefixtures("workers")
def test_a_stay_is_looked_at_and_chosen(open_tab, tmp_path):
    survey, _ = counted(tmp_path, [*stay(3, 12, place=1), *on_the_move(5, 1), *stay(1, 9)])
    with serving(survey) as (_, address):
        page = press(open_tab(address))
        page.get_by_role("button", name="Look").last.click()
        expect(page.locator(".heading")).to_contain_text("0 in this frame")  # That stay does not count yet.
        press(page).get_by_role("button", name="Count this").last.click()
        expect(page.locator(".stays")).to_contain_text("counted")
        expect(page.locator(".heading")).to_contain_text("1 in this frame")
    assert Survey(survey.path).deployments.select("analysis_status", "start_s", "all_fish_max_n").row(0) == (
        "ok",
        17,
        1,
    )
