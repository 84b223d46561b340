"""Darkness, movement and other places are left out, and every second is accounted for."""

import numpy as np
import polars as pl
import pytest
from filming import SIZE, encode, max_n
from hypothesis import given
from hypothesis import strategies as st
from reviewing import Tab
from test_settling import RATE, on_the_move

import fishcount
from fishcount.cli import run
from fishcount.demo.clip import Swimmer, film
from fishcount.video.settle import DARK, SettleSettings, settle
from fishcount.video.thumbnails import THUMBNAIL, grey_thumbnail, is_dark, mark_moving

PARTS = ["counted_s", "outside_window_s", "moving_s", "elsewhere_s", "dark_s", "damaged_s", "missing_s", "repeated_s"]
pytestmark = pytest.mark.usefixtures("workers")


def stay(fish, seconds, place=0):
    cast = [Swimmer("Dascyllus aruanus", 44, [(0, 30, y), (seconds, 226, y)]) for y in (30, 80, 125)[:fish]]
    rocks = np.random.default_rng(place).uniform(0.7, 1, (10, 16, 1)).repeat(16, 0).repeat(16, 1) ** (place > 0)
    return [(picture * rocks).astype(np.uint8) for _, picture in film(cast, seconds, RATE, SIZE, place)]


def night(seconds, level=6):
    noise = np.random.default_rng(0).normal(level, 3, (seconds * RATE, SIZE[1], SIZE[0], 1))
    frames = noise.clip(0, 255).astype(np.uint8).repeat(3, 3)
    frames[:, :10, :90] = 255  # A burned-in clock.
    return list(frames)


def counted(folder, pictures, **settings):
    video = encode(folder / "a.mp4", ((n / RATE, picture) for n, picture in enumerate(pictures)), RATE)
    survey = fishcount.count(video, folder / "out", **settings)
    row = survey.videos.row(0, named=True)
    assert sum(row[part] for part in PARTS) == pytest.approx(row["duration_s"], abs=0.01)
    assert row["counted_s"] == pytest.approx(survey.deployments["analysed_s"].item(), abs=0.01)
    return survey, row


@pytest.mark.parametrize("level", [6, 35], ids=["black", "gain turned up"])
@pytest.mark.parametrize(
    "settings", [{}, {"settle": False}, {"deployments": pl.DataFrame({"deployment": "a", "start_s": 0})}]
)
def test_nights_are_left_out_and_every_day_counts(tmp_path, level, settings):
    survey, row = counted(tmp_path, [*stay(2, 6), *night(15, level), *stay(2, 6), *night(9, level)], **settings)
    assert (row["status"], row["counted_s"], row["dark_s"]) == ("ok", 12, 24)
    assert row["left_out"] == "dark 6.0 to 21.0 s; dark 27.0 to 36.0 s"
    assert survey.counts["mean_count"].sum() == pytest.approx(2, abs=0.1)
    assert "Time left out: dark 0:00:24" in (survey.path / "report.html").read_text()


def test_footage_that_is_all_dark_shows_no_absence(tmp_path):
    survey, row = counted(tmp_path, night(6))
    assert (row["status"], max_n(survey), len(survey.counts)) == ("partial", {"a": None}, 0)
    assert "dark throughout" in row["message"]


@pytest.fixture
def two_places(tmp_path):
    return counted(tmp_path, [*stay(3, 12, place=1), *on_the_move(5, 1), *stay(1, 9)])


def test_two_places_that_compete_are_partial_until_a_window_is_given(two_places):
    survey, row = two_places
    assert (row["status"], row["elsewhere_s"], row["moving_s"]) == ("partial", 9, 5)
    for start_s, end_s, fish in ((17, 26, 1), (0, 12, 3)):
        survey = fishcount.count(output=survey.path, deployments=pl.DataFrame({"deployment": "a", "start_s": start_s}))
        assert survey.deployments.select("analysis_status", "end_s", "all_fish_max_n").row(0) == ("ok", end_s, fish)


def test_the_place_is_chosen_on_the_page_and_stays_chosen(two_places):
    path = two_places[0].path
    tab = Tab(path)
    assert [stay["start_s"] for stay in tab.get("check", site=0)["stays"]] == [0, 17]
    tab.post("stay", site=0, stay=1)
    assert sum(tab.max_n().values()) == 1
    assert run(["count", "-o", str(path)]) == 0
    assert max_n(fishcount.Survey(path)) == {"a": 1}
    tab.post("undo")
    assert not fishcount.Survey(path).is_complete


def test_a_short_wait_elsewhere_is_left_out_without_a_doubt(tmp_path):
    survey, row = counted(tmp_path, [*stay(3, 5, place=1), *on_the_move(4, 1), *stay(1, 24)])
    assert (row["status"], row["elsewhere_s"] + row["moving_s"], max_n(survey)) == ("ok", 9, {"a": 1})


@given(
    st.lists(st.tuples(st.integers(5, 40), st.integers(1, 40)), min_size=1, max_size=12), st.sampled_from([1, 2, 10])
)
def test_any_number_of_days_at_one_place_count_whatever_the_time_between_thumbnails(days, step_s):
    settings, rng = SettleSettings(), np.random.default_rng(len(days))
    day, dark = grey_thumbnail(stay(0, 0.2)[0]), grey_thumbnail(night(1)[0])
    pictures = [p for lit, unlit in days for p in [day * rng.uniform(0.5, 1.2)] * lit + [dark] * unlit]
    thumbnails = np.array([(0, is_dark(one, settings.thumbnails), False, one) for one in pictures], THUMBNAIL)
    mark_moving(thumbnails, settings.thumbnails)
    found = settle(thumbnails, step_s * np.arange(len(pictures) + 1.0), np.full(len(pictures), step_s), settings)
    assert found.reasons.tolist() == [reason for lit, unlit in days for reason in [""] * lit + [DARK] * unlit]
    assert (found.window[0], found.stays) == (0, [])


def test_a_longer_stay_wins_though_it_has_fewer_frames():
    views = [grey_thumbnail(stay(0, 0.2, place)[0]) for place in (1, 0)]
    thumbnails = np.array([(0, False, False, view) for view in [views[0]] * 20 + [views[1]] * 12], THUMBNAIL)
    seconds = np.array([1] * 20 + [10] * 12)
    assert settle(thumbnails, np.r_[0, seconds.cumsum()], seconds, SettleSettings()).window == (20, 140)


def test_a_drop_that_is_marked_as_unsuccessful_does_not_fail_the_run(tmp_path, capsys):
    counted(tmp_path, stay(1, 2))
    for said, status in (("No", 0), ("Yes", 1)):
        (tmp_path / "drops.csv").write_text(f"opcode,successful_count,bait\na,Yes,squid\nlost,{said},\n")
        assert run(["count", "-o", str(tmp_path / "out"), "--deployments", str(tmp_path / "drops.csv")]) == status
    said = capsys.readouterr().out
    assert "marks as unsuccessful: 1, as lost" in said
    assert "understood: opcode as deployment, successful_count. Only copied: bait." in said
