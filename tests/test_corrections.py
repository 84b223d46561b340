"""Corrections: the log on disk, what they do to counts, and how they outlive the analysis they were made on."""

import numpy as np
import pytest
from filming import CLOWN, HUMBUG, Planted, plant_survey
from hypothesis import given
from hypothesis import strategies as st

from fishcount import FishcountError, Survey
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.survey.corrections import LOG, Action, append_action, read_actions, standing
from fishcount.survey.tally import tally

COD = "Gadus morhua"


def swim(species, frames, y=20, shift=0):
    return Planted(species, {frame: (2 * frame + shift, y + shift, 30, 20) for frame in frames})


def correct(survey, *marks):
    append_action(survey.path, Action([mark for some in marks for mark in some]))
    return Survey(survey.path)


def column(survey, name="max_n"):
    return {species: value for species, value in survey.counts.select("species", name).iter_rows() if value}


@pytest.fixture
def survey(tmp_path):
    fish = [swim(HUMBUG, range(10, 50)), swim(HUMBUG, range(30, 70), y=60), swim(CLOWN, range(60, 90), y=100)]
    return plant_survey(tmp_path, {"reef": fish})


def test_renaming_rejecting_and_adding_change_the_counts(survey):
    sample = survey.sample("reef")
    missed = sample.mark_for_missed(35, (200, 120, 30, 20), COD)
    corrected = correct(survey, sample.marks_for(0, COD), sample.marks_for(2, NOT_FISH), [missed])
    assert column(corrected) == {COD: 2, HUMBUG: 1}
    assert column(corrected, "max_n_checked") == {COD: True}
    assert dict(corrected.boxes.group_by("checked").len().iter_rows()) == {True: 41, False: 40}
    assert corrected.uncorrected("reef").species.tolist() == [HUMBUG, HUMBUG, CLOWN]


def test_undoing_an_undo_brings_the_action_back():
    first, second = Action(), Action()
    undo = Action(undoes=first.id)
    assert standing([first, second, undo]) == [second]
    assert standing([first, second, undo, Action(undoes=undo.id)]) == [first, second]


def test_a_write_cut_off_anywhere_costs_no_other_action(survey):
    first, cut, last = (Action(survey.sample("reef").marks_for(track, COD)) for track in range(3))
    append_action(survey.path, first)
    start = (survey.path / LOG).stat().st_size
    append_action(survey.path, cut)
    whole = (survey.path / LOG).read_bytes()
    for end in [*range(start, len(whole), 37), len(whole) - 1]:
        (survey.path / LOG).write_bytes(whole[:end])
        offset = read_actions(survey.path)[1]
        append_action(survey.path, last)
        assert [action.id for action in read_actions(survey.path)[0]] == [first.id, last.id]
        assert [action.id for action in read_actions(survey.path, offset)[0]] == [last.id]


def test_a_damaged_line_is_refused_rather_than_dropped(survey):
    correct(survey, survey.sample("reef").marks_for(0, COD))
    (survey.path / LOG).write_bytes((survey.path / LOG).read_bytes().replace(b'"boxes"', b'"boxes'))
    with pytest.raises(FishcountError, match=r"corrections\.jsonl.*damaged"):
        Survey(survey.path).sample("reef")


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ([swim(CLOWN, range(10, 50), shift=3)], {COD: 40}),
        ([swim(CLOWN, range(10, 28)), swim(UNIDENTIFIED, range(32, 50))], {COD: 40}),
        ([swim(CLOWN, range(5, 60))], {COD: 55}),
        ([], {COD: 40}),
        ([swim(CLOWN, range(10, 50), y=100)], {COD: 40, CLOWN: 40}),
    ],
    ids=["shifted", "split", "longer", "missed", "another fish"],
)
def test_a_name_outlives_its_analysis(survey, found, expected):
    correct(survey, survey.sample("reef").marks_for(0, COD))
    again = plant_survey(survey.path, {"reef": found})
    assert column(again, "boxes") == expected
    assert column(again)[COD] == 1


def test_marks_survive_another_rate(survey):
    sample = survey.sample("reef")
    missed = sample.mark_for_missed(33, (200, 120, 30, 20), COD)
    correct(survey, sample.marks_for(0, COD), sample.marks_for(1, NOT_FISH), [missed])
    found = [swim(HUMBUG, range(10, 50, 5)), swim(HUMBUG, range(30, 70, 5), y=60)]
    assert column(plant_survey(survey.path, {"reef": found}, every=5)) == {COD: 2}


def test_two_marked_fish_that_become_one_track_keep_their_names(tmp_path):
    survey = plant_survey(tmp_path, {"reef": [swim(HUMBUG, range(30)), swim(HUMBUG, range(30, 50))]})
    sample = survey.sample("reef")
    correct(survey, sample.marks_for(0, COD), sample.marks_for(1, CLOWN))
    assert column(plant_survey(tmp_path, {"reef": [swim(HUMBUG, range(50))]}), "boxes") == {COD: 30, CLOWN: 20}


@pytest.mark.parametrize("found", [[], [swim(CLOWN, range(10, 50), shift=2)]], ids=["missed", "found"])
def test_a_carried_mark_can_be_overruled(survey, found):
    correct(survey, survey.sample("reef").marks_for(0, COD))
    again = plant_survey(survey.path, {"reef": found})
    assert column(correct(again, again.sample("reef").marks_for(0, HUMBUG)), "boxes") == {HUMBUG: 40}


def test_counting_only_what_changed_equals_counting_afresh(survey):
    plain, names = survey.uncorrected("reef"), st.sampled_from([COD, HUMBUG, CLOWN, UNIDENTIFIED, NOT_FISH])

    @given(st.lists(st.tuples(st.integers(-2, 8), names), max_size=8))
    def check(steps):
        marks, sample, counted = [], plain, tally(plain)
        for track, name in steps:
            if track == -2:
                marks = marks[:-1]
            elif track == -1:
                marks = [*marks, (0, sample.mark_for_missed(35, (200, 120, 30, 20), name))]
            else:
                marks = [*marks, *((0, mark) for mark in sample.marks_for(track % len(sample.species), name))]
            after = plain.corrected(marks)
            sample, counted = after, tally(after, (sample, counted))
            afresh = tally(survey.uncorrected("reef").corrected(marks))
            assert (counted.counts, counted.all_fish_max_n) == (afresh.counts, afresh.all_fish_max_n)
            assert np.array_equal(counted.all_fish_over_time, afresh.all_fish_over_time)

    check()
