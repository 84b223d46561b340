"""A fish that holds still for minutes must not become part of the background, and a rock must not become a fish."""

from types import SimpleNamespace

import numpy as np
import pytest
from filming import HUMBUG, shoot

import fishcount
from fishcount.demo.clip import Swimmer
from fishcount.pipeline.resting import RestSettings, without_resting_fish

REEF = np.random.default_rng(0).integers(90, 160, (100, 160, 3), np.uint8)


def with_fish(picture, x):
    picture = picture.copy()
    picture[40:60, x : x + 30] = 10
    return picture


def seeing(boxes_in):
    """A detector whose boxes depend on the picture alone."""
    return SimpleNamespace(
        detect=lambda frames, scene: ((frame, np.reshape(boxes_in(frame.picture), (-1, 5))) for frame in frames)
    )


def dark_fish(picture):
    columns = np.flatnonzero(picture[50, :, 0] < 30)
    return [columns[0], 40, 30, 20, 0.8] if len(columns) else []


@pytest.mark.parametrize("light", [0.7, 1, 1.4])
def test_the_reef_behind_a_resting_fish_is_taken_from_another_time(light):
    earlier = (REEF * light).round().astype(np.uint8)
    [mended] = without_resting_fish([with_fish(REEF, 60)], [earlier], seeing(dark_fish), RestSettings())
    assert np.abs(mended - REEF.astype(int)).max() <= 3


def test_a_fish_of_the_other_time_is_not_taken_in():
    background = with_fish(REEF, 60)
    [mended] = without_resting_fish([background], [with_fish(REEF, 85)], seeing(dark_fish), RestSettings())
    assert np.array_equal(mended, background)


def test_a_rock_that_looks_like_a_fish_stays_when_the_rig_has_shifted():
    rock = seeing(lambda picture: [60, 40, 30, 20, 0.8] if np.array_equal(picture, REEF) else [])
    assert np.array_equal(without_resting_fish([REEF], [np.roll(REEF, 5, 1)], rock, RestSettings()), [REEF])


def test_a_fish_that_rests_for_five_minutes_is_one_track_throughout(tmp_path, workers):
    fish = Swimmer(HUMBUG, 40, [(0, 25, 110), (4, 110, 110), (304, 110, 110), (310, 230, 110)])
    survey = fishcount.count(shoot(tmp_path / "rest.mp4", [fish], seconds=310, rate=1), tmp_path / "out")
    assert survey.counts["tracks"].sum() == 1
    assert survey.counts["mean_count"].sum() > 0.95
