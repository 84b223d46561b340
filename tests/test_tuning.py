import numpy as np
import pytest
from filming import encode

from fishcount.detect import make_detector
from fishcount.errors import FishcountError
from fishcount.pictures import encode_jpeg
from fishcount.training.recipe import Source
from fishcount.training.siani.tuning import maximise, tune


def film_fish(folder, contrast, scale=1):
    """One labelled grey fish that crosses grey water."""
    frames, lines = [], ["video,frame,x,y,w,h,species"]
    for number in range(12):
        x, y, w, h = np.array([10 + 22 * number, 100, 40, 30]) * scale
        picture = np.full((240 * scale, 320 * scale, 3), 150, np.uint8)
        picture[y : y + h, x : x + w] -= contrast
        frames.append((number / 10, picture))
        lines.append(f"clip.mp4,{number},{x},{y},{w},{h},cod")
    encode(folder / "clip.mp4", frames)
    (folder / "boxes.csv").write_text("\n".join(lines))
    return [Source(folder)]


def test_the_search_finds_a_fish_too_faint_for_the_defaults(tmp_path):
    sources = film_fish(tmp_path, contrast=19)
    tuned = tune(sources, "fast")
    assert (tuned.default_f1, tuned.f1) == (0, 1)
    assert tuned.parameters["threshold"] < 3 * 21**2
    assert tune(sources, "fast") == tuned
    assert tune(sources, "fast", trials=1, fixed=tuned.parameters).f1 == 1


@pytest.mark.parametrize("detector", ["fast", "backproj", "gmm"])
def test_tuned_parameters_can_be_typed_back_in(tmp_path, detector):
    tuned = tune(film_fish(tmp_path, contrast=100, scale=2), detector, trials=4)
    assert tuned.f1 >= tuned.default_f1 > 0.9
    typed = {name: str(value) for name, value in tuned.parameters.items()}
    assert make_detector(detector, typed) == make_detector(detector, tuned.parameters)


def test_the_search_gets_nearer_a_planted_peak_than_as_many_blind_trials():
    searched, blind = [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        peak = rng.random(4)
        point, score = maximise(lambda point, peak=peak: -np.linalg.norm(point - peak), 4, 30, seed)
        assert -score == np.linalg.norm(point - peak)
        searched.append(-score)
        blind.append(np.linalg.norm(rng.random((100, 30, 4)) - peak, axis=2).min(axis=1).mean())
    assert np.mean(searched) < 0.75 * np.mean(blind)


def test_with_every_parameter_fixed_there_is_just_a_score(tmp_path):
    fixed = {"restless": 0, "speck": 0, "gap": 0, "min_area": 100, "padding": 0, "threshold": 500}
    tuned = tune(film_fish(tmp_path, contrast=19), "fast", fixed=fixed)
    assert (tuned.parameters, tuned.f1) == (fixed, 1)


def test_fixed_parameters_are_not_searched(tmp_path):
    tuned = tune(film_fish(tmp_path, contrast=19), "fast", trials=15, fixed={"threshold": "5000"})
    assert (tuned.parameters["threshold"], tuned.f1) == (5000, 0)


def test_what_cannot_be_tuned_is_refused(tmp_path):
    (tmp_path / "cod").mkdir()
    (tmp_path / "cod" / "1.jpg").write_bytes(encode_jpeg(np.zeros((8, 8, 3), np.uint8)))
    with pytest.raises(FishcountError, match="needs videos with labelled fish"):
        tune([Source(tmp_path)], "fast")
    with pytest.raises(FishcountError, match="at least 1 trial"):
        tune([Source(tmp_path)], "fast", trials=0)
    with pytest.raises(FishcountError, match="trained, not tuned"):
        tune([Source(tmp_path)], "network")


def test_fasts_defaults_find_real_fish(data):
    assert tune([Source(data / "lifeclef2015" / "training_set")], "fast", trials=1).default_f1 > 0.55
