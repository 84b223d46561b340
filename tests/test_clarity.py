"""Counting only the fish that are clear enough to name."""

from dataclasses import replace

import pytest
from filming import CLOWN, HUMBUG, Planted, crossing, plant_survey, shoot

import fishcount
from fishcount.corrections.log import append_action
from fishcount.corrections.make import marks_for
from fishcount.corrections.marks import Action
from fishcount.survey.survey import Survey


def rated(x, *clarities):
    return Planted(HUMBUG, {frame: (x, 10, 20, 10, clarity) for frame, clarity in enumerate(clarities)})


@pytest.fixture
def clear_only(tmp_path):
    fish = [rated(0, 0.9, 0.9, 0.1, 0.1), rated(40, 0.1, 0.1, 0.1, 0.9), rated(80, 0.05, 0.2, 0.1, 0.05)]
    survey = plant_survey(tmp_path, {"reef": fish})
    assert survey.counts.filter(species=HUMBUG).select("max_n", "boxes").row(0) == (3, 12)
    return Survey.save(tmp_path, survey.settings, [replace(survey.records["reef"], clear_only=True)])


def test_a_fish_counts_only_in_its_clear_frames(clear_only):
    assert clear_only.counts.filter(species=HUMBUG).select("max_n", "boxes", "tracks").row(0) == (1, 3, 2)
    assert clear_only.boxes.select("frame", "x", "clarity").rows() == [(0, 0, 0.9), (1, 0, 0.9), (3, 40, 0.9)]


def test_a_fish_that_she_names_counts_in_its_clearest_frame(clear_only):
    append_action(clear_only.path, Action(marks_for(clear_only.tracks("reef"), 2, CLOWN)))
    assert Survey(clear_only.path).boxes.filter(species=CLOWN)["frame"].to_list() == [1]


def test_a_detector_that_rates_no_clarity_is_refused(tmp_path):
    clip = shoot(tmp_path / "clip.mp4", [crossing()])
    with pytest.raises(fishcount.FishcountError, match="needs a detector that rates clarity"):
        fishcount.count(clip, tmp_path / "out", detector="fast", clear_only=True)
