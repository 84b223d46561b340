"""Scenes that fool motion detectors, through the default model."""

import cv2
import numpy as np
import pytest
from filming import CLOWN, HUMBUG, SIZE, crossing, encode, max_n

import fishcount
from fishcount.demo.clip import Swimmer, film

RATE = 5


def filmed(cast, seconds, change=lambda time_s, picture: picture):
    return ((time_s, change(time_s, picture)) for time_s, picture in film(cast, seconds, RATE, SIZE))


def flicker(time_s, picture):
    rng = np.random.default_rng(round(time_s * RATE))
    dapples = cv2.resize(rng.normal(1, 0.06, (5, 8)), SIZE, interpolation=cv2.INTER_CUBIC)[..., None]
    return np.clip(picture * dapples * rng.uniform(0.85, 1.15), 0, 255).astype(np.uint8)


def exposure_jumps(time_s, picture):
    return cv2.convertScaleAbs(picture, alpha=(1, 0.45, 1.5, 0.8)[int(time_s / 2) % 4])


def clock(time_s, picture):
    return cv2.putText(picture, f"12:07:{time_s:04.1f}", (8, 24), cv2.FONT_HERSHEY_DUPLEX, 0.6, (255, 255, 255))


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    hovering = Swimmer(HUMBUG, 44, [(0, -22, 60), (3, 120, 60), (63, 121, 60), (66, 280, 60)])
    glitch = [Swimmer(CLOWN, 44, [(1.95, x, 110), (2.05, x, 110)]) for x in (50, 120, 200)]
    scenes = {
        "hovering": filmed([hovering], 67),
        "giant": filmed([Swimmer(HUMBUG, 175, [(0, -90, 80), (8, 350, 80)])], 10),
        "glitch": filmed([crossing(end=4), *glitch], 4),
        "grey": filmed([crossing(end=4)], 4, lambda _, picture: picture[..., [1, 1, 1]]),
        **{change.__name__: filmed([], 10, change) for change in (flicker, exposure_jumps, clock)},
    }
    for name, frames in scenes.items():
        encode(folder / f"{name}.mp4", frames, RATE)
    return fishcount.count(folder, tmp_path_factory.mktemp("survey"))


def test_a_fish_that_hovers_for_a_minute_stays_counted(survey):
    boxes = survey.boxes.filter(deployment="hovering")
    assert boxes["track"].n_unique() == 1
    assert boxes["time_s"].is_between(3, 63, closed="left").sum() == 60 * RATE


@pytest.mark.parametrize("scene", ["giant", "glitch", "grey"])
def test_one_fish_is_one_fish(survey, scene):
    assert max_n(survey)[scene] == 1


@pytest.mark.parametrize("scene", ["flicker", "exposure_jumps", "clock"])
def test_changes_of_light_and_a_clock_make_no_fish(survey, scene):
    assert max_n(survey)[scene] == 0
