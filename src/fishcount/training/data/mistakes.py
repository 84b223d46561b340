"""What an earlier detector takes for fish in fully labelled video. The identifier learns to reject just those."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from fishcount.detect.motion import Moment
from fishcount.detect.network import Network
from fishcount.geometry import areas, shared_area
from fishcount.species import NOT_FISH
from fishcount.training.data.footage import Footage
from fishcount.training.data.specimens import Specimen, cut_specimen
from fishcount.video.scene import spread

_LOWEST_SCORE = 0.1
"""The detector has learned this footage, so its faint doubts here are its mistakes elsewhere."""
_MOST_A_FRAME, _NEIGHBOUR = 4, 2


def mistaken_specimens(footage: Footage, weights: Path) -> Iterator[Specimen]:
    count = len(footage.frames)
    if footage.only_clear_fish or count <= 2 * _NEIGHBOUR:
        return
    network = Network(weights, lowest_score=_LOWEST_SCORE)
    for frame in spread(np.arange(_NEIGHBOUR, count - _NEIGHBOUR), round(count**0.6)):
        before, now, after = footage.frames[[frame - _NEIGHBOUR, frame, frame + _NEIGHBOUR]]
        found = network.find(Moment(now, footage.backgrounds[0], before, after))[:, :4].astype(float)
        # A fish that is labelled a moment earlier or later is no mistake.
        fish = footage.boxes[(np.abs(footage.box_frames - frame) <= 10) & (footage.species != NOT_FISH)]
        wrong = found[~shared_area(found[:, None], fish).any(axis=1) & (areas(found) > 12 * 12)]
        for box in wrong[:_MOST_A_FRAME]:
            yield replace(cut_specimen(footage, frame, box, NOT_FISH, outlined=False), is_mistake=True)
