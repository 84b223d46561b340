"""Corrections: what they do to counts, and how they outlive the analysis they were made on."""

from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from filming import CLOWN, HUMBUG, Planted, plant_survey, shoot
from hypothesis import given
from hypothesis import strategies as st

from fishcount import Survey
from fishcount.cli import run
from fishcount.corrections.apply import apply_marks
from fishcount.corrections.log import append_action
from fishcount.corrections.make import mark_for_missed, marks_for
from fishcount.corrections.marks import Action, Mark, PlacedMark, standing
from fishcount.counts.sampled import SampledTracks
from fishcount.counts.tally import tally
from fishcount.geometry import iou
from fishcount.review.deployment import DeploymentState
from fishcount.species import NOT_FISH, UNIDENTIFIED

COD = "Gadus morhua"


def swim(species, frames, y=20, shift=0):
    return Planted(species, {frame: (2 * frame + shift, y + shift, 30, 20) for frame in frames})


def correct(survey, *marks):
    append_action(survey.path, Action([mark for some in marks for mark in some]))
    return Survey(survey.path)


def column(survey, name="max_n"):
    return {species: value for species, value in survey.counts.select("species", name).iter_rows() if value}


FISH = [swim(HUMBUG, range(10, 50)), swim(HUMBUG, range(30, 70), y=60), swim(CLOWN, range(60, 90), y=100)]


@pytest.fixture
def survey(tmp_path):
    return plant_survey(tmp_path, {"reef": FISH})


def test_renaming_rejecting_and_adding_change_the_counts(survey):
    corrected = survey.tracks("reef")
    missed = mark_for_missed(corrected, {35: (200, 120, 30, 20)}, COD)
    corrected = correct(survey, marks_for(corrected, 0, COD), marks_for(corrected, 2, NOT_FISH), [missed])
    assert column(corrected) == {COD: 2, HUMBUG: 1}
    assert not column(corrected, "max_n_checked")
    assert dict(corrected.boxes.group_by("checked").len().iter_rows()) == {True: 41, False: 40}
    assert corrected.uncorrected("reef")[1].species.tolist() == [HUMBUG, HUMBUG, CLOWN]


def test_undoing_an_undo_brings_the_action_back():
    first, second = Action(), Action()
    undo = Action(undoes=first.id)
    assert standing([first, second, undo]) == [second]
    assert standing([first, second, undo, Action(undoes=undo.id)]) == [first, second]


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
    correct(survey, marks_for(survey.tracks("reef"), 0, COD))
    again = plant_survey(survey.path, {"reef": found})
    assert column(again, "boxes") == expected
    assert column(again)[COD] == 1


def test_marks_survive_another_rate(survey):
    corrected = survey.tracks("reef")
    missed = mark_for_missed(corrected, {33: (200, 120, 30, 20)}, COD)
    correct(survey, marks_for(corrected, 0, COD), marks_for(corrected, 1, NOT_FISH), [missed])
    found = [swim(HUMBUG, range(10, 50, 5)), swim(HUMBUG, range(30, 70, 5), y=60)]
    assert column(plant_survey(survey.path, {"reef": found}, every=5)) == {COD: 2}


def test_two_marked_fish_that_become_one_track_keep_their_names(tmp_path):
    survey = plant_survey(tmp_path, {"reef": [swim(HUMBUG, range(30)), swim(HUMBUG, range(30, 50))]})
    corrected = survey.tracks("reef")
    correct(survey, marks_for(corrected, 0, COD), marks_for(corrected, 1, CLOWN))
    assert column(plant_survey(tmp_path, {"reef": [swim(HUMBUG, range(50))]}), "boxes") == {COD: 30, CLOWN: 20}


@pytest.mark.parametrize("found", [[], [swim(CLOWN, range(10, 50), shift=2)]], ids=["missed", "found"])
def test_a_carried_mark_can_be_overruled(survey, found):
    correct(survey, marks_for(survey.tracks("reef"), 0, COD))
    again = plant_survey(survey.path, {"reef": found})
    assert column(correct(again, marks_for(again.tracks("reef"), 0, HUMBUG)), "boxes") == {HUMBUG: 40}


def test_a_renumbered_analysis_under_the_same_name_moves_no_mark_to_another_fish(survey):
    corrected = correct(survey, marks_for(survey.tracks("reef"), 2, NOT_FISH), marks_for(survey.tracks("reef"), 0, COD))
    renumbered = plant_survey(survey.path / "other", {"reef": FISH[::-1]})
    renumbered.uncorrected("reef")[0].save(survey.store.path_of("analysis", survey.records["reef"].analysis))
    again = Survey(survey.path)
    assert again.boxes.drop("track").sort(pl.all()).equals(corrected.boxes.drop("track").sort(pl.all()))
    assert column(correct(again, marks_for(again.tracks("reef"), 2, CLOWN))) == {HUMBUG: 1, CLOWN: 1}


@pytest.mark.parametrize("every", [1, 3], ids=["another analysis", "another rate"])
def test_a_duplicate_stays_rejected(tmp_path, every):
    def fish(every):
        return [swim(HUMBUG, range(0, 60, every)), swim(HUMBUG, range(0, 30, every), shift=5)]

    survey = plant_survey(tmp_path, {"reef": fish(1)})
    correct(survey, marks_for(survey.tracks("reef"), 1, NOT_FISH, basis="duplicate"))
    again = plant_survey(tmp_path, {"reef": fish(every)[::-1]}, every=every)
    assert (column(again, "boxes"), again.unplaced) == ({HUMBUG: 60 // every}, [])
    without = plant_survey(tmp_path, {"reef": fish(every)[:1]}, every=every)
    assert (column(without, "boxes"), without.unplaced) == ({HUMBUG: 60 // every}, [])


def test_a_name_does_not_run_on_to_a_fish_that_a_new_analysis_joins_to_it(tmp_path):
    survey = plant_survey(tmp_path, {"reef": [swim(HUMBUG, range(30)), swim(CLOWN, range(33, 80))]})
    correct(survey, marks_for(survey.tracks("reef"), 0, COD))
    boxes = plant_survey(tmp_path, {"reef": [swim(CLOWN, range(80))]}).boxes
    assert set(boxes.filter(pl.col("frame") < 30).select("species", "checked").rows()) == {(COD, True)}
    assert set(boxes.filter(pl.col("frame") >= 33).select("species", "checked").rows()) == {(CLOWN, False)}


def test_a_name_skips_the_frame_in_which_its_track_borrows_the_box_of_a_passing_fish(tmp_path):
    resting = Planted(HUMBUG, dict.fromkeys(range(21), (40, 28, 30, 20)))
    passing = Planted(CLOWN, {frame: (10 * frame - 66, 20, 30, 20) for frame in range(7, 14)})
    survey = plant_survey(tmp_path, {"reef": [resting, passing]})
    correct(survey, marks_for(survey.tracks("reef"), 0, COD))
    borrowing = resting._replace(boxes=resting.boxes | {0: (41, 28, 30, 20), 10: passing.boxes[10]})
    boxes = plant_survey(tmp_path, {"reef": [borrowing]}).boxes
    assert boxes.filter(frame=10).sort("y").select("y", "checked").rows() == [(20, False), (28, True)]


def test_a_fish_drawn_behind_another_stays_a_second_fish(survey):
    correct(survey, [mark_for_missed(survey.tracks("reef"), {20: (43, 22, 30, 20)}, COD)])
    for again in (Survey(survey.path), plant_survey(survey.path, {"reef": FISH[:1]})):
        assert (column(again, "boxes")[HUMBUG] % 40, column(again, "boxes")[COD]) == (0, 1)


@pytest.mark.parametrize("species", [COD, NOT_FISH])
def test_a_mark_that_fits_no_box_well_is_reported_and_touches_none(survey, species):
    correct(survey, marks_for(survey.tracks("reef"), 0, species))
    again = plant_survey(survey.path, {"reef": [swim(CLOWN, range(10, 50), shift=8)]})
    assert (column(again, "boxes"), column(again, "checked_tracks")) == ({CLOWN: 40}, {})
    assert [one.mark.species for one in again.unplaced] == [species]
    assert "Corrections that could not be placed: 1 " in (survey.path / "report.html").read_text()


def test_marks_of_a_video_that_has_left_are_reported_by_every_command_and_return_with_it(survey, capsys, caplog):
    correct(survey, marks_for(survey.tracks("reef"), 0, COD))
    other = plant_survey(survey.path, {"bay": FISH})
    assert COD not in column(other)
    correct(other, marks_for(other.tracks("bay"), 0, CLOWN))
    boxes = str(survey.path / "boxes.csv")
    for command in (["export", "-o", boxes], ["evaluate", "--labels", boxes], ["train", "-o", survey.path / "model"]):
        caplog.clear()
        assert run([command[0], str(survey.path), *map(str, command[1:])]) == 0
        assert "could not be placed: 1 (1 as its video is not in the survey)" in caplog.text
    assert column(plant_survey(survey.path, {"reef": FISH}))[COD] == 1


def test_an_open_survey_does_not_see_later_corrections(survey):
    opened = Survey(survey.path)
    correct(survey, marks_for(survey.tracks("reef"), 0, COD))
    assert COD not in column(opened) and COD not in opened.boxes["species"]


@given(st.integers(0, 10_000), st.sampled_from([1, 2, 5]))
def test_in_a_crowd_analysed_anew_no_mark_lands_on_another_fish(tmp_path_factory, seed, every):
    """Fish cross each other's paths. The new analysis has other boxes, and breaks, misses and swaps tracks."""
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("crowd")
    starts, speeds = rng.uniform(0, (200, 130), (8, 2)), rng.uniform((-2.5, -1), (2.5, 1), (8, 2))
    truth = np.dstack([*(starts + speeds * np.arange(60)[:, None, None]).transpose(2, 0, 1), *np.full((2, 60, 8), 26)])

    def track(fish_by_frame, jitter):
        return Planted(HUMBUG, {n: truth[n, fish] + rng.uniform(-jitter, jitter, 4) for n, fish in fish_by_frame})

    survey = plant_survey(folder, {"reef": [track([(n, fish) for n in range(60)], 0) for fish in range(8)]})
    said = {0: "fish 0", 1: "fish 1", 2: "fish 2", 3: NOT_FISH}
    correct(survey, *(marks_for(survey.tracks("reef"), fish, name) for fish, name in said.items()))
    found, swapped, cut = [], rng.permutation(8), rng.integers(10, 50)
    for fish in rng.permutation(8)[:7]:
        route = [(n, fish if n < cut else swapped[fish]) for n in range(0, 60, every)]
        found += [track(part, 1.5) for part in (route[:4], route[4:]) if part]
    again = plant_survey(folder, {"reef": found}, every=every)
    boxes = next(again.box_tables(everything=True))[1]
    left = {one.mark.species for one in again.unplaced}
    for frame, *box, species, checked in boxes.select("frame", *"xywh", "species", "checked").iter_rows():
        overlaps = iou(np.array([box]), truth[frame])[0]
        # Of two fish that all but coincide, either box may be either's, or be left unchecked.
        could_be = [said.get(fish, HUMBUG) for fish in np.flatnonzero(overlaps > 0.45).tolist()]
        assert species in could_be or (not checked and (len(could_be) > 1 or could_be[0] in left))
    assert boxes.group_by("frame").len()["len"].max() <= 8


def test_adding_marks_one_by_one_and_counting_what_changed_equals_doing_all_afresh(survey):
    record, names = survey.records["reef"], st.sampled_from([COD, HUMBUG, CLOWN, UNIDENTIFIED, NOT_FISH])

    @given(st.lists(st.tuples(st.integers(-2, 8), names), max_size=8))
    def check(steps):
        state = DeploymentState(survey, 0, record)
        for number, (track, name) in enumerate(steps):
            if track == -1:
                new = [mark_for_missed(state.tracks, {35: (200, 120, 30, 20)}, name)]
            else:
                new = marks_for(state.tracks, track % len(state.tracks.species), name)
            state.set_marks(state.marks[:-1] if track == -2 else [*state.marks, PlacedMark(str(number), 0, new[0])])
            afresh = tally(SampledTracks.of(apply_marks(record, *survey.uncorrected("reef"), state.marks)))
            assert (state.tally.counts, state.tally.all_fish_max_n) == (afresh.counts, afresh.all_fish_max_n)
            assert np.array_equal(state.tally.all_fish_over_time, afresh.all_fish_over_time)
            assert not state.tracks.unplaced

    check()


@pytest.mark.parametrize("tag", ["mirrored", "anamorphic"])
def test_a_mark_made_before_pixel_shape_and_mirroring_were_applied_moves_with_its_fish(tmp_path, tag):
    def prepare(_, stream):
        if tag == "mirrored":
            stream.set_display_rotation(0, hflip=True)
        else:
            stream.codec_context.sample_aspect_ratio = Fraction(2)

    video = shoot(tmp_path / "a.mp4", seconds=1, prepare=prepare)
    # Release 0.1.0 took the mirror for half a turn, and so showed the picture upside down.
    now = (10, 120, 30, 20) if tag == "mirrored" else (20, 20, 60, 20)
    fish = [Planted(HUMBUG, dict.fromkeys(range(10), box)) for box in ((10, 20, 30, 20), now)]
    survey = plant_survey(tmp_path / "survey", {"reef": fish}, {"reef": [video]})
    made_then = Mark(
        survey.records["reef"].videos[0].digest, str(video), COD, [[0, 10, 20, 30, 20], [9, 10, 20, 30, 20]], "old", 0
    )
    assert correct(survey, [made_then]).tracks("reef").species.tolist() == [HUMBUG, COD]
