"""The strong detector sees the fullest frames, and what it says there holds for whole pieces of track."""

from types import SimpleNamespace

import numpy as np
import pytest

from fishcount.detect.settings import NetworkSettings
from fishcount.pipeline.analysis import box_rows
from fishcount.pipeline.assemble import tidied
from fishcount.pipeline.method import STAGES, SecondLookSettings
from fishcount.pipeline.second_look import SecondLook
from fishcount.video.decode import Frame

FISH, ITS_HEAD, ROCK = [100, 50, 80, 30], [150, 45, 50, 40], [300, 200, 40, 30]


def looked_at(pieces, strong, frames=40, **settings):
    """`pieces` are a box, its score and its frames. Returns the BOX rows, and the frames of each strong look.

    A picture is its frame's number, and `strong` gives the strong detector's boxes for that.
    """
    looks = []

    def find(moment):
        looks.append((moment.before, moment.frame, moment.after))
        return np.reshape(strong(moment.frame), (-1, 5))

    network = SimpleNamespace(find=find, settings=NetworkSettings())
    second_look = SecondLook(network, SecondLookSettings(**settings))
    in_view = [[n for n, (_, _, own) in enumerate(pieces) if frame in own] for frame in range(frames)]
    found = [np.reshape([[*pieces[n][0], pieces[n][1]] for n in own], (-1, 5)) for own in in_view]
    detected = [(Frame(frame, frame / 10, frame), found[frame]) for frame in range(frames)]
    passed = list(second_look.watch(detected, None))
    assert [(frame, id(boxes)) for frame, boxes in passed] == [(frame, id(boxes)) for frame, boxes in detected]
    boxes = np.concatenate([box_rows(frame, in_view[frame], found[frame]) for frame in range(frames)])
    return second_look.rescored(boxes, np.arange(frames)), looks


def counted(boxes):
    return set(tidied(boxes, np.arange(40) / 10, STAGES.tidy)[0]["track"].tolist())


def test_a_rock_that_only_the_fast_detector_takes_for_a_fish_is_not_counted():
    pieces = [(FISH, 0.7, range(40)), (ROCK, 0.7, range(40))]
    assert counted(looked_at(pieces, lambda _: [*FISH, 0.7])[0]) == {0}
    assert counted(looked_at(pieces, lambda _: [[*FISH, 0.7], [*ROCK, 0.7]])[0]) == {0, 1}


def test_a_faint_fish_that_the_strong_detector_is_sure_of_is_counted():
    pieces = [(FISH, 0.45, range(40))]
    assert counted(looked_at(pieces, lambda _: [*FISH, 0.45])[0]) == set()
    assert counted(looked_at(pieces, lambda _: [*FISH, 0.85])[0]) == {0}


def test_one_strong_box_speaks_for_one_fast_box():
    boxes, _ = looked_at([(FISH, 0.7, range(40)), (ITS_HEAD, 0.7, range(40))], lambda _: [110, 48, 80, 34, 0.7])
    assert boxes["score"][boxes["track"] == 0] == pytest.approx(0.7)
    assert boxes["score"][boxes["track"] == 1].max() < 0.45


def test_only_the_fullest_frame_of_each_stretch_is_looked_at_and_water_never():
    pieces = [(FISH, 0.9, range(5, 30)), (ROCK, 0.5, [17]), (FISH, 0.6, [93]), (ROCK, 0.25, range(40, 80))]
    assert looked_at(pieces, lambda _: [], frames=120)[1] == [(15, 17, 19), (91, 93, 95)]


@pytest.mark.parametrize("seed", range(5))
def test_detectors_that_agree_change_nothing(seed):
    rng = np.random.default_rng(seed)
    pieces = [
        ([60 * n, 0, 40, 20], rng.uniform(0.25, 0.99), range(*sorted(rng.integers(90, size=2)))) for n in range(9)
    ]
    boxes, looks = looked_at(pieces, lambda frame: [[*box, score] for box, score, own in pieces if frame in own], 90)
    assert looks
    assert boxes["score"] == pytest.approx([pieces[n][1] for n in boxes["track"]], abs=1e-5)


def test_between_two_looks_the_nearer_one_weighs_more():
    pieces = [(FISH, 0.6, range(20))]
    boxes, _ = looked_at(pieces, lambda frame: [*FISH, 0.9 if frame < 10 else 0.3], frames=20, every=10)
    assert (np.diff(boxes["score"][:11]) < 0).all()
    assert boxes["score"][0] > 0.6 > boxes["score"][-1]
