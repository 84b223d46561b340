"""Sparing the network the empty water, without losing a fish."""

import numpy as np
import pytest
from filming import SIZE, crossing

from fishcount.demo.clip import film
from fishcount.detect import network
from fishcount.detect.looks import Shot, bursts
from fishcount.detect.settings import LookSettings
from fishcount.model import Model
from fishcount.video.decode import Frame

LOOKS = LookSettings()


def sizes_of_bursts(times):
    shots = [Shot(Frame(index, time_s, None), None, None, None) for index, time_s in enumerate(times)]
    groups = list(bursts(shots, LOOKS))
    assert [shot for group in groups for shot in group] == shots
    return list(map(len, groups))


@pytest.mark.parametrize(("rate", "frames"), [(1, 1), (2, 2), (5, 3), (10, 3), (20, 4), (25, 5), (60, 5)])
def test_a_burst_is_no_longer_than_the_shortest_track(rate, frames):
    assert set(sizes_of_bursts(np.arange(60) / rate)) == {frames}


def test_no_burst_spans_a_hole_in_the_video():
    assert sizes_of_bursts([0, 0.1, 5, 5.1, 5.2, 5.3]) == [2, 3, 1]


def detected(cast, look, monkeypatch):
    """The boxes of each frame, and the share of all pixels that the network was shown."""
    pictures = [picture for _, picture in film(cast, 3, 25, SIZE, 0)]
    frames, shown, levels = [Frame(n, n / 25, picture) for n, picture in enumerate(pictures)], [], network._levels
    with monkeypatch.context() as patch:
        patch.setattr(
            network, "_levels", lambda session, planes: shown.append(planes[..., 0].size) or levels(session, planes)
        )
        found = list(network.Network(**Model.load().detectors, look=look).detect(frames, pictures[::7]))
    assert [frame.index for frame, _ in found] == list(range(len(frames)))
    return [boxes[boxes[:, 4] > 0.5] for _, boxes in found], sum(shown) / (len(frames) * np.prod(SIZE))


def test_empty_water_is_seen_once_a_burst(monkeypatch):
    found, share = detected([], "near-fish", monkeypatch)
    assert not any(map(len, found))
    assert share < 0.3


@pytest.mark.parametrize("start", [0, 0.44, 0.88, 1.32, 1.76])
def test_a_quick_fish_has_the_boxes_that_it_has_when_every_frame_is_seen(start, monkeypatch):
    cast = [crossing(start=start, end=start + 0.8)]
    (near, share), (always, all_of_it) = (detected(cast, look, monkeypatch) for look in ("near-fish", "always"))
    same = [np.array_equal(one, other) for one, other in zip(near, always, strict=True) if len(other)]
    assert len(same) > 12
    assert same.count(False) <= 2
    assert share < 0.6 < all_of_it
