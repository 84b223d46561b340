"""A rig is lowered, rests and is hauled. Only what it sees at rest counts."""

import cv2
import numpy as np
import pytest
from filming import CLOWN, SIZE, crossing, encode, max_n

import fishcount
from fishcount.demo.clip import Swimmer, film
from fishcount.drawing import draw_fish
from fishcount.pictures import overlay

RATE = 5


def on_the_move(seconds, seed):
    """A deck or a wall of rock rushing past, with three things in the way that look just like fish."""
    rng = np.random.default_rng(seed)
    world = cv2.resize(rng.integers(30, 230, (120, 16, 3), np.uint8), (SIZE[0], 2400), interpolation=cv2.INTER_CUBIC)
    for number in range(seconds * RATE):
        picture = world[number * 19 :][: SIZE[1]].copy()
        for row in range(3):
            overlay(picture, draw_fish(CLOWN, 46), 20 + 4 * number, 10 + 50 * row)
        yield picture


def at_rest(seconds, cast, sway=0.0):
    for time_s, picture in film(cast, seconds, RATE, SIZE):
        shift = np.array([[1, 0, sway * np.sin(1.7 * time_s)], [0, 1, sway / 2 * np.cos(1.1 * time_s)]])
        yield cv2.warpAffine(picture, shift, SIZE, borderMode=cv2.BORDER_REFLECT)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder, visitor = tmp_path_factory.mktemp("rigs"), [crossing(start=5, end=10)]
    at_the_lens = Swimmer("unidentified", 700, [(6, -350, 80), (12, 600, 80)])
    clips = {
        "dropped": [*on_the_move(8, 1), *at_rest(20, visitor), *on_the_move(6, 2)],
        "swaying": at_rest(16, visitor, sway=7),
        "towed": on_the_move(16, 3),
        "eclipsed": at_rest(20, [at_the_lens]),
    }
    for name, pictures in clips.items():
        encode(folder / f"{name}.mp4", ((n / RATE, picture) for n, picture in enumerate(pictures)), RATE)
    return fishcount.count(folder, tmp_path_factory.mktemp("survey"))


def window(survey, name):
    return survey.deployments.filter(deployment=name).select("start_s", "end_s").row(0)


def test_only_the_time_at_rest_is_counted_and_it_is_recorded(survey):
    assert window(survey, "dropped") == pytest.approx((8, 28), abs=1.1)
    assert max_n(survey)["dropped"] == 1
    assert survey.counts.filter(deployment="dropped")["first_arrival_s"].min() == pytest.approx(5.3, abs=1.2)


def test_a_rig_that_sways_is_counted_throughout(survey):
    assert window(survey, "swaying") == pytest.approx((0, 16))
    assert max_n(survey)["swaying"] == 1


def test_a_fish_that_fills_the_lens_does_not_end_the_window(survey):
    assert window(survey, "eclipsed") == pytest.approx((0, 20))


def test_footage_that_never_settles_never_shows_an_absence(survey):
    assert max_n(survey)["towed"] != 0
    assert survey.counts.filter(deployment="towed", max_n=0).is_empty()
    assert "never settles" in survey.videos.filter(deployment="towed", status="partial")["message"].item()
