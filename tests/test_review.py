"""The review's server, asked as the page asks it."""

import base64
import socket
import time
import uuid
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from filming import CLOWN, HUMBUG, Planted, encode, plant_survey
from hypothesis import given
from hypothesis import strategies as st
from reviewing import COD, LING, REEF, Tab, hover, shoal, strangers

from fishcount import Model, Survey
from fishcount.cli import run
from fishcount.corrections.log import LOG
from fishcount.counts.audit import estimate_from
from fishcount.pictures import decode_picture
from fishcount.report.files import write_results
from fishcount.review import background
from fishcount.review.likeness import LARGEST_GROUP, group_alike
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.video.deployments import SamplingSettings


@pytest.fixture
def survey(tmp_path):
    return plant_survey(tmp_path / "survey", {"reef": REEF, "sand": [], "wreck": [hover(CLOWN, 5, 9)]})


@pytest.fixture
def tab(survey):
    return Tab(survey.path)


def test_it_leads_with_the_max_n_frame_and_its_runners_up(tab):
    assert tab.get("next-check")["species"] == CLOWN
    view = tab.get("check", site=0, species=HUMBUG)
    assert (view["frame_row"], [one["fish"] for one in view["fish"]]) == (10, ["0", "1", "2"])
    assert [(peak["frame_row"], peak["fish"]) for peak in view["peaks"]] == [(10, 3), (60, 2)]


def test_a_max_n_that_moves_is_left_to_check_until_its_new_frame_is_confirmed(tab):
    tab.confirm(CLOWN)
    tab.confirm(HUMBUG)
    tab.name([0, 1], NOT_FISH)
    assert (tab.get("next-check")["frame_row"], tab.get("progress")["max_ns_checked"]) == (60, 1)
    tab.confirm(HUMBUG)
    assert tab.get("next-check")["deployment"] == "wreck"
    tab.confirm(CLOWN, site=2)
    assert tab.get("next-check") is None
    assert [tab.get("progress")[name] for name in ("max_ns", "max_ns_checked", "possible")] == [3, 3, 0]


def test_a_doubtful_fish_that_would_raise_max_n_is_brought_up(survey):
    path = survey.store.path_of("analysis", survey.records["reef"].analysis)
    analysis = survey.tracks("reef").analysis
    analysis.tracks["size"][:3] = 5
    analysis.save(path)
    tab = Tab(survey.path)
    tab.confirm(HUMBUG)
    assert not Survey(survey.path).counts["max_n_checked"].any()
    view = tab.get("next-check", site=0, species=HUMBUG)
    assert (view["species"], view["frame_row"]) == (HUMBUG, 10)
    assert [(one["species"], one["guess"]) for one in view["fish"]] == [(UNIDENTIFIED, HUMBUG)] * 3


def test_any_run_of_actions_and_undos_leaves_the_counts_of_the_survey_on_disk(tab, survey):
    names = st.sampled_from([COD, HUMBUG, UNIDENTIFIED, NOT_FISH])

    kinds = st.sampled_from(["name", "add", "confirm", "split", "join", "duplicate", "rename", "undo", "redo"])

    @given(st.lists(st.tuples(kinds, st.integers(0, 9), names), max_size=6))
    def check(steps):
        (survey.path / LOG).unlink(missing_ok=True)
        for kind, number, species in steps:
            fish = [one["fish"] for one in tab.get("check", site=0, frame_row=15)["fish"]]
            body = {"site": 0, "frame_row": 15, "fish": fish[number % len(fish)], "other": "3", "species": species}
            body |= {"box": [20 * number, 45, 20, 20], "old": HUMBUG, "new": species}
            if kind == "name":
                tab.name([body["fish"]], species)
            else:
                answer = tab.send(kind, **tab.shown(species, frame_row=15) if kind == "confirm" else body)
                assert answer.status_code in (200, 400, 409)
        on_disk = Survey(survey.path)
        rows = on_disk.counts.filter(pl.col("max_n") > 0)
        assert tab.max_n() == dict(rows.filter(deployment="reef").select("species", "max_n").iter_rows())
        progress = tab.get("progress")
        assert (progress["max_ns"], progress["max_ns_checked"]) == (len(rows), rows["max_n_checked"].sum())
        assert not on_disk.unplaced

    check()


def test_each_tab_undoes_and_redoes_its_own_also_after_a_restart_and_says_where(survey):
    one, other = Tab(survey.path, "one"), Tab(survey.path, "other")
    one.name([5], COD)
    other.name([0], LING, site=2)
    assert one.post("undo")["said"] == f"Undone: 1 track as {COD} in reef"
    other.name([5], LING)
    one = Tab(survey.path, "one")
    assert one.get("progress")["can_redo"] and one.post("redo")["said"].startswith("Redone")
    assert one.max_n() == {LING: 1, HUMBUG: 3}  # A redone action does not overrule a later one.
    assert one.send("redo").status_code == 400
    assert Tab(survey.path).post("undo")["said"] == f"Undone, from another tab or visit: 1 track as {LING} in reef"


def test_two_servers_lose_nothing_and_a_stale_tab_is_told_so(tab, survey):
    other = Tab(survey.path)
    shown = other.shown(HUMBUG)
    tab.name([0], COD)
    assert other.send("confirm", **shown).status_code == 409
    stale = {"fish": [{"site": 0, "fish": "0", "species": LING}], "basis": "crop", "overrule": False}
    assert "another tab" in other.send("name", **stale).json()["error"]
    assert "1 track kept the name" in other.name([0, 5], LING, basis="crop", overrule=False)["said"]
    assert tab.max_n() == other.max_n() == {COD: 1, HUMBUG: 2, LING: 1}


def test_a_name_from_the_gallery_leaves_max_n_to_be_checked_in_its_frame(tab, survey):
    tab.name([0, 1, 2], COD, basis="crop")
    assert tab.get("next-check", species=COD)["species"] == COD
    tab.confirm(COD)
    counts = Survey(survey.path).counts.filter(deployment="reef", max_n_checked=True)
    assert counts.select("species", "max_n").rows() == [(COD, 3)]


def test_a_duplicate_teaches_nothing_and_never_takes_a_fishs_last_box(tmp_path):
    fish = shoal(1, 4, 0, 9)
    tab = Tab(plant_survey(tmp_path, {"reef": fish}).path)
    tab.name([0], COD)
    for second in "12":
        tab.post("duplicate", site=0, frame_row=0, fish=second)
    tab.post("teach")
    assert tab.max_n() == {COD: 2}
    assert plant_survey(tmp_path, {"reef": fish[:2]}).deployments["all_fish_max_n"][0] == 1
    tab = Tab(plant_survey(tmp_path / "other", {"reef": fish[:2]}).path)
    tab.post("duplicate", site=0, frame_row=0, fish="1")
    alone = plant_survey(tmp_path / "other", {"reef": fish[1:2]})
    assert (alone.deployments["all_fish_max_n"][0], len(alone.unplaced)) == (1, 1)


def test_a_page_of_an_earlier_count_cannot_mark_the_wrong_fish(tab, survey):
    tab.name([5], COD)
    plant_survey(survey.path, {"reef": REEF[::-1]})
    refusal = tab.send("name", fish=[{"site": 0, "fish": "0", "species": LING}])
    assert (refusal.status_code, "counted again" in refusal.json()["error"]) == (409, True)
    assert Tab(survey.path).max_n() == {COD: 1, HUMBUG: 3}


def test_tables_follow_in_a_pause_and_keep_a_formula_as_text(tab, survey, monkeypatch):
    monkeypatch.setattr(background, "_TABLES_PAUSE_S", 0.01)
    with tab.client:
        tab.name([5], "=1+1")
        for _ in range(1000):
            if "reef,'=1+1,1," in (table := (survey.path / "counts.csv").read_text()):
                break
            time.sleep(0.02)
        assert "reef,'=1+1,1," in table
        tab.name([5], COD)
    assert f"reef,{COD},1," in (survey.path / "counts.csv").read_text()


def test_one_species_has_one_spelling(tab):
    tab.name([0], "  Gadus   morhua ")
    tab.name([1], "gadus_MORHUA")
    tab.name([2], "Not A Fish")
    assert tab.max_n() == {COD: 2, HUMBUG: 2, CLOWN: 1}
    assert [one["species"] for one in tab.get("completions")].count(COD) == 1


@pytest.mark.parametrize(
    ("path", "body"),
    [
        *(("name", {"fish": [{"site": 0, "fish": "0", "species": name}]}) for name in (" ", "x" * 121, "a\0b")),
        *(("name", {"fish": [{"site": s, "fish": f, "species": COD}]}) for s, f in [(-1, "0"), (0, "6"), (0, "-1")]),
        *(("add", {"site": 0, "frame_row": frame_row, "box": [9, 9, 9, 9], "species": COD}) for frame_row in (-1, 100)),
        *(
            ("add", {"site": 0, "frame_row": 1, "box": box, "species": COD})
            for box in ([900, 9, 9, 9], [9, 9, -5, 9], [9])
        ),
        ("audit", {"site": 3, "frame_row": 0}),
        ("undo", {}),
        ("teach", {}),
    ],
)
def test_a_bad_request_is_refused_with_a_reason_and_saves_nothing(tab, survey, path, body):
    answer = tab.send(path, **body)
    assert answer.is_client_error and answer.json()["error"]
    assert not (survey.path / LOG).exists()


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://elsewhere.test"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "elsewhere.test:8000", "origin": "http://elsewhere.test:8000", "sec-fetch-site": "same-origin"},
    ],
)
def test_other_sites_can_neither_read_nor_write(tab, survey, headers):
    assert tab.client.get("/api/survey", headers=headers).status_code == 403
    assert tab.send("name", headers, fish=[{"site": 0, "fish": "0", "species": COD}]).status_code == 403
    assert not (survey.path / LOG).exists()


@pytest.mark.parametrize("path", ["/%2e%2e/app.py", "/..%2fapp.py", "/survey.json", "/docs", "/openapi.json"])
def test_no_other_file_is_served(tab, path):
    assert tab.client.get(path).status_code == 404


def played(tab, **how):
    pictures, playing = [], {"name": uuid.uuid4().hex, "site": 0, "start_s": 0} | how
    while not (pictures and pictures[-1].get("is_end")):
        pictures += tab.post("play", **playing)
    return pictures[:-1]


@pytest.mark.parametrize(("suffix", "codec"), [(".avi", "mpeg4"), (".flv", "flv"), (".mkv", "ffv1")])
def test_any_codec_is_shown_and_played_across_chapters(tmp_path, suffix, codec):
    def chapter(number):
        frames = ((n / 10, np.full((64, 96, 3), 6 * (20 * number + n) + 2, np.uint8)) for n in range(20))
        return encode(tmp_path / f"{number}{suffix}", frames, codec=codec, options={"qmin": "1", "qmax": "1"})

    def frame_in(jpeg):
        return round(decode_picture(jpeg).mean() / 6)

    survey = plant_survey(tmp_path / "survey", {"reef": [hover(HUMBUG, 10, 14)]}, {"reef": [chapter(0), chapter(1)]})
    tab = Tab(survey.path)
    assert frame_in(tab.ask("still", site=0, frame_row=27).content) == 27
    clip = played(tab)
    assert [frame_in(base64.b64decode(line["jpeg"])) for line in clip][:32] == list(range(32))
    assert [number for number, line in enumerate(clip) if line["fish"]] == [10, 11, 12, 13, 14]
    assert [line["frame_row"] for line in played(tab, start_s=0.5, skips_empty=True)] in (
        list(range(5, 24)),
        list(range(5, 25)),
    )
    fast = played(tab, speed=16)
    assert len(fast) < 10 and sum(line["wait_s"] for line in fast) == pytest.approx(fast[-1]["time_s"] / 16)


def test_footage_that_is_gone_is_named(tab):
    assert "reef.mp4: it has moved" in tab.ask("still", site=0, frame_row=0).json()["error"]
    assert "reef.mp4: it has moved" in played(tab)[0]["error"]


def test_the_audit_draws_from_the_window_and_counts_what_was_added(tmp_path):
    fish = [hover(HUMBUG, 0, 99, x) for x in (20, 60, 100, 140)]
    tab = Tab(plant_survey(tmp_path, {"reef": fish}, samplings={"reef": SamplingSettings(start_s=3, end_s=4)}).path)
    tab.name([3], NOT_FISH)
    seen = []
    while "frame_row" in (view := tab.get("audit")):
        seen.append(frame_row := view["frame_row"])
        if frame_row % 2:
            tab.post("add", site=0, frame_row=frame_row, box=[200, 90, 20, 20], species=COD)
        tab.post("audit", site=0, frame_row=frame_row)
    assert sorted(seen) == list(range(30, 40)) != seen
    assert [view["audit"][name] for name in ("frames", "fish", "missed")] == [10, 35, 5]
    write_results(Survey(tmp_path))
    assert "missed 5 of 35 fish" in (tmp_path / "report.html").read_text()
    tab.name([one["fish"] for one in tab.get("check", site=0, frame_row=31)["fish"] if one["species"] == COD], NOT_FISH)
    assert tab.get("audit")["audit"]["missed"] == Survey(tmp_path).audit.missed == 4
    plant_survey(tmp_path, {"reef": fish[:2]})
    assert Tab(tmp_path).get("audit")["audit"]["frames"] == 0


def test_the_audits_interval_is_wilsons_and_a_school_does_not_narrow_it():
    singles = estimate_from([(1, int(number < 2)) for number in range(20)])
    schools = estimate_from([(50, 50 * (number < 2)) for number in range(20)])
    assert singles[3:] == pytest.approx((0.0279, 0.3010), abs=1e-4) == schools[3:]


def test_groups_are_pure_and_large_however_many_tracks_there_are():
    sizes = [1500, 600, 90, 3, 1]
    kinds = np.repeat(range(len(sizes)), sizes)
    group = group_alike(strangers(kind, size) for kind, size in enumerate(sizes))[0]
    assert len(set(zip(group, kinds, strict=True))) == len(set(group)) < 25
    assert np.bincount(group).max() <= LARGEST_GROUP
    assert np.bincount(group_alike([np.ones((1000, 4))])[0]).max() <= LARGEST_GROUP


def test_naming_a_group_and_teaching_renames_the_rest_and_can_be_undone(tmp_path):
    reef, bay = [*shoal(1, 12, 0, 50), *shoal(2, 8, 0, 20)], [*shoal(1, 3, 0, 9, 1), *shoal(3, 2, 0, 9)]
    tab = Tab(plant_survey(tmp_path, {"reef": reef, "bay": bay}).path)
    groups = tab.get("gallery")["groups"]
    assert [(group["tracks"], group["deployments"]) for group in groups] == [(15, 2), (8, 1), (2, 1)]
    tab.name([one["fish"] for one in groups[0]["fish"] if one["site"] == 0], COD)
    tab.name([one["fish"] for one in tab.get("gallery")["groups"][0]["fish"]], LING)
    assert tab.get("gallery", checked=True)["names"] == {COD: 12, LING: 8}
    assert tab.post("teach")["said"] == "Taught your species. Unchecked tracks: 3 named."
    assert tab.max_n(site=1) == {COD: 3, UNIDENTIFIED: 2}
    assert tab.get("lesson")["lesson"]["changes"] == [[UNIDENTIFIED, COD, 3]]
    tab.post("undo")
    assert (tab.max_n(site=1), tab.get("lesson")["lesson"]) == ({UNIDENTIFIED: 5}, None)
    assert not (tmp_path / "taught-model").exists()
    tab.post("redo")
    assert tab.max_n(site=1) == {COD: 3, UNIDENTIFIED: 2}
    assert Model.load(tmp_path / "taught-model").species == sorted([COD, LING, *Model.load().species])


def test_the_frame_shown_is_the_clearest_of_the_same_fish(tmp_path):
    entering = Planted(HUMBUG, {frame: (0, 80, min(3 * frame, 30), 20) for frame in range(1, 60)})
    tab = Tab(plant_survey(tmp_path, {"reef": [entering, hover(HUMBUG, 0, 6)]}).path)
    assert [(peak["frame_row"], peak["fish"]) for peak in tab.get("next-check")["peaks"]] == [(6, 2)]


@pytest.mark.parametrize("failed", [False, True], ids=["no fish", "failed"])
def test_a_survey_with_nothing_in_it_opens(tmp_path, failed):
    survey = plant_survey(tmp_path, {"sand": []})
    if failed:
        Survey.save(tmp_path, survey.settings, [replace(survey.records["sand"], analysis=None)], [])
    tab = Tab(tmp_path)
    assert (tab.get("next-check"), tab.get("gallery")["groups"], tab.get("lesson")["totals"]) == (None, [], [])
    assert ("frame_row" in tab.get("audit")) == ("cells" in tab.get("counts")["rows"][0]) == (not failed)
    assert failed or tab.get("check", site=0)["fish"] == []


def test_the_command_refuses_a_wrong_folder_or_a_taken_port_in_one_line(survey, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(["review", str(survey.path), "--port", str(taken.getsockname()[1])]) == 2
    assert run(["review", str(tmp_path)]) == 2
    port, folder = capsys.readouterr().err.splitlines()
    assert "already in use" in port and "not a fishcount survey" in folder


def test_the_gallery_lists_every_checked_track_also_those_that_only_a_mark_makes(tab, survey):
    tab.name(range(6), COD)
    plant_survey(survey.path, {"reef": REEF[:2]})
    tab = Tab(survey.path)
    view = tab.get("gallery", checked=True)
    assert view["names"] == {COD: 6}
    tab.name([view["groups"][0]["fish"][0]["fish"]], LING)
    assert tab.get("gallery", checked=True)["names"] == {COD: 5, LING: 1}


@pytest.mark.parametrize(
    ("path", "body", "counts"),
    [("place", {"fish": "0"}, {COD: 1}), ("place", {}, {COD: 1, CLOWN: 1}), ("drop", {}, {CLOWN: 1})],
    ids=["on a fish", "as her own box", "dropped"],
)
def test_a_correction_that_found_no_place_is_placed_or_dropped_and_that_is_undone(tab, survey, path, body, counts):
    tab.name([5], COD)
    plant_survey(survey.path, {"reef": [hover(CLOWN, 15, 30, 168)]})
    tab = Tab(survey.path)
    view = tab.get("unplaced")
    assert (tab.get("progress")["unplaced"], view["correction"]["box"]) == (1, [150, 40, 30, 20])
    tab.post(path, correction=view["correction"]["id"], **body)
    assert (tab.max_n(), tab.get("unplaced")["total"], Survey(survey.path).unplaced) == (counts, 0, [])
    assert tab.send(path, correction=view["correction"]["id"], **body).status_code == 409
    tab.post("undo")
    assert (tab.max_n(), tab.get("unplaced")["total"]) == ({CLOWN: 1}, 1)


def test_a_damaged_line_and_the_marks_of_a_video_that_has_left_can_be_dropped(tab, survey):
    tab.name([0], CLOWN)
    (survey.path / LOG).write_bytes((survey.path / LOG).read_bytes().replace(b'"boxes"', b'"boxes'))
    tab.name([1, 2], COD)
    plant_survey(survey.path, {"sand": []})
    tab = Tab(survey.path)
    for total, reason in ((3, "a line of corrections.jsonl is damaged"), (2, "its video is not in the survey")):
        view = tab.get("unplaced")
        assert view["total"] == total and view["correction"]["reason"].startswith(reason)
        tab.post("drop", correction=view["correction"]["id"], whole_video=True)
    assert not Survey(survey.path).notes
