from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fishcount.detect import make_detector
from fishcount.detect.backproj import commonness
from fishcount.detect.fast import Fast
from fishcount.errors import FishcountError
from fishcount.geometry import iou
from fishcount.video.decode import Frame

CLASSIC = ["fast", "backproj", "gmm"]
BARE = {"speck": 0, "gap": 0, "min_area": 0, "padding": 0}


def water(boxes=(), scale=1, seed=0):
    """Noisy water of 320 x 240 pixels times `scale`, with a dark fish in each box."""
    picture = np.random.default_rng(seed).integers(-2, 3, (240, 320, 3)) + (100, 150, 190)
    for x, y, w, h in boxes:
        picture[y : y + h, x : x + w] = (20, 30, 40)
    return picture.astype(np.uint8).repeat(scale, axis=0).repeat(scale, axis=1)


def boxes_in(name, pictures, scene, rate=5, **parameters):
    frames = (Frame(number, number / rate, picture) for number, picture in enumerate(pictures))
    return [boxes for _, boxes in make_detector(name, parameters).detect(frames, scene)]


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("name", CLASSIC)
def test_planted_fish_are_found_in_the_frames_own_pixels(name, scale):
    fish = [np.array([(25 * step, 30, 44, 30), (270 - 25 * step, 150, 50, 36)]) for step in range(11)]
    pictures = [water(boxes, scale, seed) for seed, boxes in enumerate(fish)]
    for planted, found in zip(fish, boxes_in(name, pictures, pictures, padding=1), strict=True):
        assert len(found) == 2
        assert iou(planted * scale, found).max(axis=1).min() > 0.8
        assert ((found[:, 4] >= 0.5) & (found[:, 4] <= 1)).all()


@pytest.mark.parametrize("name", CLASSIC)
def test_noise_specks_and_a_flash_are_no_fish(name):
    scene = [water(seed=seed) for seed in range(11)]
    pictures = [water(seed=20), water([(50, 50, 6, 6), (0, 100, 300, 1)]), np.full_like(scene[0], 255)]
    assert [found.shape for found in boxes_in(name, pictures, scene)] == [(0, 5)] * 3


@pytest.mark.parametrize("name", CLASSIC)
def test_no_frames_or_no_scene_is_no_error(name):
    assert boxes_in(name, [], [water()]) == []
    assert [len(found) for found in boxes_in(name, [water(), water([(9, 9, 40, 40)])], [])] == [0, 1]


@given(st.integers(0, 2**32 - 1), st.integers(0, 60000))
def test_fast_thresholds_the_squared_distance_from_the_median_or_mean(seed, threshold):
    picture, *scene = np.random.default_rng(seed).integers(0, 256, (6, 9, 13, 3), np.uint8)
    for background, still in (("median", np.median(scene, axis=0)), ("mean", np.mean(scene, axis=0).round())):
        mask = Fast(threshold=threshold, restless=0, background=background).masker(scene)(picture, 0)
        assert np.array_equal(mask != 0, np.square(picture - still).sum(axis=2) > threshold)


def test_backproj_scores_a_value_by_the_mass_that_is_no_more_common():
    levels = np.repeat(np.array([0, 64, 128], np.uint8), [1, 3, 1])
    samples = np.ascontiguousarray(np.broadcast_to(levels[:, None, None], (5, 1, 3)))
    assert commonness(samples, 4)[0, 0].tolist() == [102, 255, 102, 0]


def test_one_histogram_for_the_scene_misses_a_fish_of_a_rocks_colour():
    rock, fish = (0, 120, 320, 120), (100, 20, 40, 30)
    pictures, scene = [water([rock, fish])], [water([rock])] * 3
    assert boxes_in("backproj", pictures, scene, padding=0)[0][:, :4].tolist() == [list(fish)]
    assert len(boxes_in("backproj", pictures, scene, histogram="scene")[0]) == 0
    assert len(boxes_in("backproj", [water([fish])], [water()], histogram="scene")[0]) == 1


def test_gmm_forgets_a_still_fish_after_the_same_seconds_at_any_frame_rate():
    scene, picture = [water(seed=seed) for seed in range(4)], water([(100, 100, 40, 30)])
    quick = {"learning_rate": 0.5, "background_ratio": 0.64}
    seen_s = [sum(map(len, boxes_in("gmm", [picture] * 2 * rate, scene, rate, **quick))) / rate for rate in (5, 25)]
    assert 0.5 < seen_s[0] < 1.6
    assert seen_s[0] == pytest.approx(seen_s[1], abs=0.4)


def test_cleaning_joins_a_striped_fish_and_keeps_padding_in_the_frame():
    mask = np.zeros((100, 100), np.uint8)
    mask[:20, :10] = mask[:20, 13:30] = 1
    assert len(Fast(**BARE).boxes(mask)) == 2
    assert Fast(**BARE | {"gap": 2, "padding": 3}).boxes(mask).tolist() == [[0, 0, 33, 23, 1]]


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("fast", "threshold", "-1"),
        ("fast", "background", "mode"),
        ("fast", "padding", "nan"),
        ("backproj", "bins", "1"),
        ("gmm", "components", "0"),
        ("gmm", "background_ratio", "2"),
    ],
)
def test_a_senseless_parameter_is_named(name, key, value):
    with pytest.raises(FishcountError, match=f"{name} detector's {key} must be"):
        make_detector(name, {key: value})


@pytest.mark.parametrize("name", CLASSIC)
def test_the_manual_lists_every_parameter_with_its_default(name):
    page = (Path(__file__).parents[1] / "docs" / "classic.md").read_text("utf-8")
    rows = [line.split("|")[1:5] for line in page.split("| Parameter |")[1].split("\n\n")[0].splitlines()[2:]]
    listed = {key.strip(" `"): value for key, *values in rows if (value := values[CLASSIC.index(name)].strip())}
    assert listed == {key: str(value) for key, value in asdict(make_detector(name, {})).items()}
