"""Ticks, splits, joins and duplicates, drawn settings, added fish and the species list, through the review's server."""

import base64

import numpy as np
import polars as pl
import pytest
from filming import CLOWN, HUMBUG, Planted, crossing, plant_survey, shoot
from reviewing import COD, LING, REEF, Tab, hover

from fishcount import Survey
from fishcount.geometry import overlap
from fishcount.report.files import write_results
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.video.deployments import SamplingSettings


def opened(folder, fish, **how):
    return Tab(plant_survey(folder, {"reef": fish}, **how).path)


def row_of(folder, species, *columns):
    return Survey(folder).counts.filter(deployment="reef", species=species).select(columns).row(0)


def tracks_in(folder):
    """The first and last frame and the species of each track."""
    tracks = (
        Survey(folder).boxes.group_by("track").agg(pl.min("frame"), pl.max("frame").alias("last"), pl.first("species"))
    )
    return sorted(tracks.drop("track").rows())


def swimmer(frames, species=HUMBUG, y=20, **more):
    return Planted(species, {frame: (5 * frame, y, 30, 15) for frame in frames}, **more)


def test_naming_fish_in_other_frames_does_not_tick_the_frame_where_they_meet(tmp_path):
    tab = opened(tmp_path, [hover(HUMBUG, 0, 12), hover(HUMBUG, 10, 21, x=25)])
    tab.confirm(HUMBUG, frame_row=0)
    tab.confirm(HUMBUG, frame_row=21)
    assert row_of(tmp_path, HUMBUG, "max_n", "max_n_checked", "checked_tracks") == (2, False, 2)


def test_the_tables_and_the_report_tick_the_frame_that_she_confirmed(tmp_path):
    tab = opened(tmp_path, REEF)
    tab.confirm(HUMBUG, frame_row=17)
    assert row_of(tmp_path, HUMBUG, "max_n_frame", "max_n_time_s", "max_n_checked") == (17, 1.7, True)
    assert tab.get("check", site=0, species=HUMBUG)["frame_row"] == 17
    report = tab.client.get("/report.html").text
    assert "MaxN 3 ✓</b><small>00:01 · reef.mp4, frame 17" in report and "<dd>1 of 2<" in report


@pytest.mark.parametrize(("shift", "is_checked"), [(2, True), (14, False)])
def test_a_tick_outlasts_a_new_count_only_with_the_boxes_that_she_saw(tmp_path, shift, is_checked):
    opened(tmp_path, [hover(HUMBUG, 5, 20)]).confirm(HUMBUG)
    plant_survey(tmp_path, {"reef": [hover(HUMBUG, 5, 20, 20 + shift)]})
    assert row_of(tmp_path, HUMBUG, "max_n", "max_n_checked") == (1, is_checked)


def test_a_duplicate_goes_only_where_it_overlaps_and_never_both_boxes(tmp_path):
    tab = opened(tmp_path, [hover(HUMBUG, 0, 87), hover(HUMBUG, 40, 45, x=30)])
    assert tab.post("duplicate", site=0, frame_row=42, fish="0")["said"].startswith("Removed 6 of a track's 88 boxes")
    assert row_of(tmp_path, HUMBUG, "max_n", "boxes") == (1, 88)
    for frame_row, fish in ((42, "1"), (10, "0")):
        assert "no duplicate" in tab.send("duplicate", site=0, frame_row=frame_row, fish=fish).json()["error"]


@pytest.mark.parametrize("at", [5, 20, 35])
@pytest.mark.parametrize("named", [0, 39])
def test_each_part_of_a_split_track_is_named_alone_and_stays_so_in_a_new_count(tmp_path, at, named):
    tab = opened(tmp_path, [swimmer(range(40))])
    tab.post("split", site=0, frame_row=at, fish="0")
    assert tracks_in(tmp_path) == [(0, at - 1, HUMBUG), (at, 39, HUMBUG)]
    assert row_of(tmp_path, HUMBUG, "checked_tracks") == (0,)
    tab.name([tab.get("check", site=0, frame_row=named)["fish"][0]["fish"]], COD)
    expected = [(0, at - 1, HUMBUG if named else COD), (at, 39, COD if named else HUMBUG)]
    assert tracks_in(tmp_path) == expected
    plant_survey(tmp_path, {"reef": [swimmer(range(40), y=21)]})
    assert tracks_in(tmp_path) == expected


def test_joined_tracks_are_one_fish_that_crosses_once_and_takes_one_name(tmp_path):
    fish = [swimmer(range(17)), swimmer(range(15, 40), y=22), swimmer(range(10), CLOWN, y=100)]
    tab = opened(tmp_path, fish, samplings={"reef": SamplingSettings(line=[95, 0, 95, 160])})
    assert "two fish" in tab.send("join", site=0, fish="0", other="2").json()["error"]
    assert Survey(tmp_path).crossings.is_empty()
    tab.post("join", site=0, fish="0", other="1")
    tab.name([tab.get("check", site=0, frame_row=0)["fish"][0]["fish"]], COD)
    assert tracks_in(tmp_path) == [(0, 9, CLOWN), (0, 39, COD)]
    assert (row_of(tmp_path, COD, "max_n", "boxes"), len(Survey(tmp_path).crossings)) == ((1, 40), 1)


def test_tracks_are_joined_across_chapters(tmp_path):
    chapters = [shoot(tmp_path / f"{number}.avi", seconds=2, seed=number, codec="mpeg4") for number in range(2)]
    tab = opened(tmp_path / "survey", [swimmer(range(10)), swimmer(range(5, 9), video=1)], videos={"reef": chapters})
    tab.post("join", site=0, fish="0", other="1")
    tab.name([0], COD)
    assert row_of(tmp_path / "survey", COD, "tracks", "boxes") == (1, 14)


def test_each_crossing_is_checked_on_its_own(tmp_path):
    there_and_back = Planted(HUMBUG, {frame: (10 * min(frame, 30 - frame), 20, 30, 15) for frame in range(31)})
    tab = opened(tmp_path, [there_and_back], samplings={"reef": SamplingSettings(line=[140, 0, 140, 160])})
    tab.confirm(HUMBUG)
    view = tab.get("crossing", unchecked=True)
    tab.post("confirm-crossing", site=0, frame_row=view["frame_row"], species=HUMBUG, fish={"0": HUMBUG})
    assert Survey(tmp_path).crossings.select("direction", "checked").rows() == [("forward", True), ("backward", False)]
    view = tab.get("crossing", unchecked=True)
    tab.post("split", site=0, frame_row=view["frame_row"], fish=view["crossing"]["fish"])
    assert Survey(tmp_path).crossings.select("direction", "checked").rows() == [("forward", True)]


def test_a_drawn_window_area_and_line_count_until_a_later_option_replaces_them(tmp_path):
    deployments = {"reef": [*REEF, swimmer(range(40), y=100)], "bay": [swimmer(range(40), y=100)]}
    tab = Tab(plant_survey(tmp_path, deployments).path)
    tab.post("line", site=0, shape=[128, 0, 128, 160], everywhere=True)
    tab.post("ignore", site=0, shape=[0, 0, 100, 80])
    tab.post("window", site=0, end_s=5)
    tab.post("window", site=0, start_s=1)
    assert tab.send("window", site=0, start_s=6).status_code == 400
    write_results(survey := Survey(tmp_path))
    assert survey.deployments.select("start_s", "end_s").rows() == [(1, 5), (0, 10)]
    assert pl.read_csv(tmp_path / "crossings.csv")["deployment"].to_list() == ["reef", "bay"]
    assert tab.max_n() == {HUMBUG: 2, CLOWN: 1}
    survey = plant_survey(tmp_path, deployments, samplings={"reef": SamplingSettings(start_s=2)})
    assert (survey.deployments["start_s"][0], len(survey.crossings)) == (2, 2)
    assert "the window of reef" in survey.notes[0]


def test_a_faint_fish_is_offered_and_an_added_one_is_followed_both_ways(tmp_path):
    clip = shoot(tmp_path / "reef.mp4", [crossing()])
    tab = opened(tmp_path / "survey", [], videos={"reef": [clip]})
    box = tab.get("faint", site=0, frame_row=15)[0]
    assert overlap(np.array(box), np.array([106, 35, 44, 30])) > 0.5
    tab.post("add", site=0, frame_row=15, box=box, species=COD)
    boxes = Survey(tmp_path / "survey").boxes.filter(pl.col("frame").is_between(6, 24))
    assert boxes["x"].to_list() == pytest.approx([box[0] + 10 * (frame - 15) for frame in range(6, 25)], abs=4)
    assert all(other != pytest.approx(box, abs=7) for other in tab.get("faint", site=0, frame_row=15))


def test_an_added_fish_is_followed_only_until_the_model_has_it(tmp_path):
    found = Planted(HUMBUG, {frame: (10 * frame - 44, 35, 44, 30) for frame in range(18, 25)})
    tab = opened(tmp_path / "survey", [found], videos={"reef": [shoot(tmp_path / "reef.mp4", [crossing()])]})
    tab.post("add", site=0, frame_row=15, box=[106, 35, 44, 30], species=HUMBUG)
    assert tab.max_n() == {HUMBUG: 1}
    assert tracks_in(tmp_path / "survey")[0][1] == 17


def test_a_species_is_renamed_or_merged_everywhere_and_its_old_name_is_free_again(tmp_path):
    tab = opened(tmp_path, REEF, samplings={"reef": SamplingSettings(species=[HUMBUG, CLOWN])})
    tab.name([0], "epinephelus Morio")
    tab.confirm("epinephelus Morio")
    for old, new in (("epinephelus Morio", "Epinephelus morio"), (HUMBUG, "Demoiselle à bandes")):
        tab.post("rename", old=old, new=new)
    tab.name([1], "EPINEPHELUS MORIO")
    assert tab.max_n() == {"Epinephelus morio": 2, "Demoiselle à bandes": 2, CLOWN: 1}
    assert tab.post("rename", old=CLOWN, new="demoiselle à BANDES")["said"].startswith("Merged")
    tab.name([3], HUMBUG)
    tab.post("teach")
    tab.post("undo")
    counts = Survey(tmp_path).counts.filter(pl.col("species") != UNIDENTIFIED)
    assert dict(counts.select("species", "max_n").rows()) == {
        "Epinephelus morio": 2,
        "Demoiselle à bandes": 2,
        HUMBUG: 1,
    }
    for _ in range(5):
        tab.post("undo")
    assert row_of(tmp_path, "epinephelus Morio", "max_n", "max_n_checked") == (1, True)


@pytest.mark.parametrize(
    "text",
    [
        f"{COD}\r\n\r\n{LING}\r\n",
        f"Our list\nSPECIES;Common name\n{COD};Cod\n{LING};Ling",
        "Family,Genus,Species\nGadidae,Gadus,morhua\nLotidae,Molva,molva",
        f"code\tScientific name\n1\t{COD}\n2\t{LING}",
    ],
)
def test_her_checklist_completes_names_and_gives_their_spelling(tmp_path, text):
    tab = opened(tmp_path, REEF)
    said = tab.post("checklist", name="list.csv", content=base64.b64encode(text.encode("utf-16")).decode())["said"]
    assert said == "Loaded 2 names from list.csv"
    assert [one["species"] for one in Tab(tmp_path).get("completions")][-3:] == [NOT_FISH, COD, LING]
    tab.name([5], "molva MOLVA")
    assert tab.max_n() == {HUMBUG: 3, LING: 1}
    assert "empty.csv" in tab.send("checklist", name="empty.csv", content="").json()["error"]
