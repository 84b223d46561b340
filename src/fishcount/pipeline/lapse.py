"""Noticing a time-lapse that is stored as ordinary video: its fish are somewhere else in every frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fishcount.geometry import Array, Detections, Mask, centres, lengths
from fishcount.video.scene import spread


@dataclass(frozen=True)
class LapseSettings:
    apart_s: float = 1.5
    """Between pictures further apart than this, no fish is followed."""
    lowest_score: float = 0.4
    """What a box needs to count in such a picture, where no track speaks for it."""
    neighbours: int = 6
    """How many pictures of the same scene make its background."""
    slowest_playback: float = 9.5
    """Frames a second. At a lower rate, real fish too may jump from frame to frame."""
    sure_score: float = 0.5
    step: float = 0.6
    """Body lengths within which a sure box must have another in the next frame to have stayed."""
    fewest_places: int = 10
    staying_share: float = 0.7
    beyond_chance: float = 0.2
    """In a time-lapse, under `staying_share` of the boxes stay, and at most this share more than by chance."""
    doubt: float = 0.15
    """Where the frames that a rate picks come within this of those shares, a few frames in a row are looked at too."""


PLACE = np.dtype([("box", "f4", 4), ("stayed", "f4"), ("by_chance", "f4")])
"""Where sure boxes were seen, and the shares of them that have a box there in the next frame, and in a far one."""
_MOST_PLACES = 5000


def continuity(pairs: Sequence[tuple[int, int]], seen: Mapping[int, Detections], settings: LapseSettings) -> Array:
    """The PLACE rows of the pairs' first frames."""

    def stay(boxes: Detections, later: Detections) -> Mask:
        # Faint boxes are left out, as a fish in the neighbouring frame leaves a ghost in this one.
        later = later[later[:, 4] >= settings.lowest_score]
        distances = np.linalg.norm(centres(boxes)[:, None] - centres(later), axis=2)
        return (distances < settings.step * lengths(boxes)[:, None]).any(axis=1)

    places: list[tuple[Array, bool, bool]] = []
    for number in range(0, len(pairs), 1 + len(pairs) // 100):
        (first, second), (_, far) = pairs[number], pairs[number - len(pairs) // 2]
        sure = seen[first][seen[first][:, 4] >= settings.sure_score]
        places += zip(sure[:, :4], stay(sure, seen[second]), stay(sure, seen[far]), strict=True)
    return _merged(np.array(places, PLACE), settings)


def is_time_lapse(chunks: Sequence[Array], settings: LapseSettings) -> bool:
    """`chunks` has the PLACE rows of each chunk of a video."""
    places = _merged(np.concatenate(chunks), settings)
    return len(places) >= settings.fewest_places and is_jumpy(places, settings)


def is_jumpy(places: Array, settings: LapseSettings, benefit: float = 0.0) -> bool:
    most = min(settings.staying_share * len(places), places["by_chance"].sum() + settings.beyond_chance * len(places))
    return bool(places["stayed"].sum() < most + benefit * len(places))


def _merged(places: Array, settings: LapseSettings) -> Array:
    """Boxes at one place are together worth one, as weed flickers at the same few places all through a video."""
    places, merged = spread(places, _MOST_PLACES), []
    while len(places):
        boxes = places["box"]
        is_here = np.linalg.norm(centres(boxes) - centres(boxes[0]), axis=1) <= settings.step * lengths(boxes[0])
        here, places = places[is_here], places[~is_here]
        merged.append((boxes[0], here["stayed"].mean(), here["by_chance"].mean()))
    return np.array(merged, PLACE)
