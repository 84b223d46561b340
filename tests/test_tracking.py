import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fishcount.detect.votes import LevelAnswer, cell_votes, merge_boxes
from fishcount.pipeline import assemble
from fishcount.pipeline.analysis import box_rows
from fishcount.pipeline.method import STAGES
from fishcount.track.doubles import is_double
from fishcount.track.link import link_pieces
from fishcount.track.tidy import tidy_track
from fishcount.track.tracker import Tracker

RATE, STRIDE = 5, 8


def tracks_of(*fish, looks=None):
    """Each fish maps frames to its x and y. Returns, for each, the set of tracks that its boxes end up in."""
    tracker, rows = Tracker(STAGES.tracker), []
    frames = 1 + max(max(one) for one in fish)
    for frame_row in range(frames):
        present = [number for number, one in enumerate(fish) if frame_row in one]
        found = np.array([(*fish[number][frame_row], 40, 20, 0.8) for number in present]).reshape(-1, 5)
        pieces, _ = tracker.step(frame_row / RATE, found, np.zeros((len(found), 3)))
        rows += [(piece, frame_row, number, *box) for piece, number, box in zip(pieces, present, found, strict=True)]
    rows = np.array(sorted(rows))
    piece, frame_row, owner = rows[:, :3].astype(int).T
    embeddings = np.zeros((tracker.pieces, 2))
    embeddings[piece] = np.eye(2)[np.array(looks or [0] * len(fish))[owner]]
    track = link_pieces(piece, frame_row, np.arange(frames) / RATE, rows[:, 3:], embeddings, STAGES.link)[piece]
    return [set(track[owner == number].tolist()) for number in range(len(fish))]


def swimming(frames, x, y, dx, dy=0):
    return {frame_row: (x + dx * frame_row, y + dy * frame_row) for frame_row in frames}


@given(st.floats(-50, 50), st.floats(-25, 25))
def test_a_fish_is_one_track_at_five_frames_a_second_and_any_usual_speed(dx, dy):
    assert tracks_of(swimming(range(12), 0, 0, dx, dy)) == [{0}]


def test_fish_that_cross_keep_their_own_tracks():
    assert tracks_of(swimming(range(20), 0, 50, 20), swimming(range(20), 390, 56, -20)) == [{0}, {1}]


def test_a_fish_that_stops_and_darts_off_is_one_track():
    xs = [0, 25, 50, *[60] * 30, 85, 120, 160]
    assert tracks_of({frame_row: (x, 50) for frame_row, x in enumerate(xs)}) == [{0}]


@given(st.integers(1, 7))
def test_a_short_occlusion_does_not_break_a_track(hidden):
    assert tracks_of(swimming([*range(8), *range(8 + hidden, 25)], 0, 50, 15)) == [{0}]


@given(st.integers(-1, 2), st.integers(-1, 2), st.integers(2, 6))
def test_a_gap_that_another_piece_fills_is_not_jumped(first_step, second_step, length):
    middle = range(9 + first_step, 11 + first_step + length)
    spans = [range(10), middle, range(middle[-1] + second_step, 30)]
    piece, frame_row = np.array([(number, frame) for number, span in enumerate(spans) for frame in span]).T
    boxes = np.column_stack([15 * frame_row, 50 + 9 * (piece == 1), np.tile((90, 40, 0.8), (len(piece), 1))])
    assert link_pieces(piece, frame_row, np.arange(30) / RATE, boxes, np.ones((3, 2)), STAGES.link).tolist() == [0] * 3


def test_a_fish_of_other_looks_does_not_take_over_a_track():
    assert tracks_of(swimming(range(8), 0, 50, 15), swimming(range(13, 20), 0, 50, 15), looks=[0, 1]) == [{0}, {1}]


def test_a_school_keeps_its_number():
    school = [swimming(range(10), 60 * column, 30 * row, 9) for row in range(8) for column in range(8)]
    assert tracks_of(*school) == [{number} for number in range(64)]


def tidied(frame_row, score=0.8, dx=10):
    found = np.array([(dx * frame, 0, 40, 20, score) for frame in frame_row], float)
    return tidy_track(np.array(frame_row), found, np.arange(100) / RATE, STAGES.tidy)


@pytest.mark.parametrize("frame_row", [[4], [4, 5]])
def test_a_frame_or_two_are_no_fish(frame_row):
    assert len(tidied(frame_row, score=0.99)[0]) == 0


def test_a_missed_frame_is_filled_and_a_long_absence_is_not():
    frame_row, found = tidied([0, 1, 2, 4, 5, 15, 16, 17])
    assert frame_row.tolist() == [0, 1, 2, 3, 4, 5, 15, 16, 17]
    assert found[3, 0] == pytest.approx(30)


def test_a_doubtful_track_counts_only_if_it_travels():
    assert [len(tidied(range(10), score, dx)[0]) for score, dx in ((0.55, 10), (0.55, 0), (0.8, 0))] == [10, 0, 10]


def test_a_tail_is_a_double_and_a_passing_fish_or_a_cleaner_is_not():
    frames = np.arange(20)
    tracks = [
        [(10 * frame_row, 0, 200, 80) for frame_row in frames],
        [(10 * frame_row - 10, 10, 60, 60) for frame_row in frames],
        [(700 - 60 * frame_row, 10, 60, 40) for frame_row in frames],
        [(10 * frame_row + 100, 30, 24, 10) for frame_row in frames],
    ]
    track = np.arange(4).repeat(20)
    doubles = is_double(
        track, np.tile(frames, 4), np.vstack(tracks).astype(float), np.where(track, 0.6, 0.9), STAGES.tidy
    )
    assert (doubles == (track == 1)).all()


def test_two_tracks_that_hand_over_one_fish_never_count_it_twice():
    frame_row, track = np.r_[0:10, 8:14], np.repeat([0, 1], [10, 6])
    boxes = np.where(track[:, None], (0, 0, 300, 140), (60, 30, 240, 100)).astype(float)
    assert sorted(frame_row[~is_double(track, frame_row, boxes, np.full(16, 0.7), STAGES.tidy)]) == list(range(14))


def counted_tracks(*fish):
    """Each is its frames and its box in frame 0, from where it swims right. Returns the frames of each track left."""
    rows = [
        box_rows(np.array(frames), track, np.array([(x + 20 * frame, y, w, h, 0.8, 1) for frame in frames]))
        for track, (frames, (x, y, w, h)) in enumerate(fish)
    ]
    boxes, _ = assemble.tidied(np.concatenate(rows), np.arange(100) / RATE, STAGES.tidy)
    return [boxes["frame_row"][boxes["track"] == track].tolist() for track in np.unique(boxes["track"])]


@pytest.mark.parametrize("together", [1, 4, 15])
def test_a_fish_that_is_boxed_by_its_tail_then_whole_then_by_its_head_is_one_track(together):
    tail, whole, head = (0, 0, 100, 60), (10, 0, 400, 100), (320, 20, 100, 60)
    relay = (range(20 + together), tail), (range(20, 50 + together), whole), (range(50, 80), head)
    assert counted_tracks(*relay) == [list(range(80))]


def test_a_fish_that_swims_beside_another_and_outlasts_it_is_a_second_fish():
    first, beside = (range(30), (0, 0, 100, 60)), (range(20, 50), (10, 40, 100, 60))
    assert counted_tracks(first, beside) == [list(range(30)), list(range(20, 50))]


def test_of_two_fish_that_come_out_from_behind_one_only_one_takes_its_track():
    front = range(22), (0, 0, 200, 120)
    upper, lower = ((range(20, 50), (50, y, 80, 40)) for y in (0, 70))
    assert counted_tracks(front, upper, lower) == [list(range(50)), list(range(20, 50))]


def boxes_seen(*boxes):
    """What a perfect network says: the cells near each box's middle see that box."""
    scores, sides = np.zeros((30, 40), np.float32), np.ones((4, 30, 40), np.float32)
    ys, xs = (np.mgrid[:30, :40] + 0.5) * STRIDE
    for x, y, w, h, score in boxes:
        near = np.hypot(xs - x - w / 2, ys - y - h / 2) < 9
        scores[near], sides[:, near] = score, np.array([xs - x, ys - y, x + w - xs, y + h - ys])[:, near]
    return merge_boxes(cell_votes(LevelAnswer(scores, sides), 40 * STRIDE, 0.2, STAGES.network), 0.2, STAGES.network)


def test_cells_give_each_fish_once_and_its_tail_never():
    large, small, tail = (40, 40, 160, 80, 0.9), (150, 50, 24, 14, 0.7), (42, 50, 50, 60, 0.6)
    assert boxes_seen(large, small, tail) == pytest.approx(np.array([large, small]), abs=0.01)
    assert boxes_seen().shape == (0, 5)
