"""Noticing a time-lapse that is stored as ordinary video: its fish are somewhere else in every frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fishcount.geometry import Array, Detections, centres, lengths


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
    fewest_boxes: int = 10
    staying_share: float = 0.7
    beyond_chance: float = 0.2
    """In a time-lapse, under `staying_share` of the boxes stay, and at most this share more than by chance."""
    doubt: float = 0.15
    """Where the frames that a rate picks come within this of those shares, a few frames in a row are looked at too."""


def continuity(pairs: Sequence[tuple[int, int]], seen: Mapping[int, Detections], settings: LapseSettings) -> Array:
    """Of the sure boxes of each pair's first frame: how many there are, stay in its second, and "stay" in a far one.

    Boxes at one place are together worth one, as weed flickers at the same few places all through a video.
    """

    def staying(boxes: Detections, later: Detections) -> int:
        # Faint boxes are left out, as a fish in the neighbouring frame leaves a ghost in this one.
        later = later[later[:, 4] >= settings.lowest_score]
        distances = np.linalg.norm(centres(boxes)[:, None] - centres(later), axis=2)
        return int((distances < settings.step * lengths(boxes)[:, None]).any(axis=1).sum())

    counts, all_sure = np.zeros(3), []
    for number in range(0, len(pairs), 1 + len(pairs) // 100):
        (first, second), (_, far) = pairs[number], pairs[number - len(pairs) // 2]
        if len(sure := seen[first][seen[first][:, 4] >= settings.sure_score]):
            counts += len(sure), staying(sure, seen[second]), staying(sure, seen[far])
            all_sure.append(sure)
    return counts * _places_of(np.vstack(all_sure), settings) / counts[0] if all_sure else counts


def _places_of(boxes: Detections, settings: LapseSettings) -> int:
    places = 0
    while len(boxes):
        distances = np.linalg.norm(centres(boxes) - centres(boxes[0]), axis=1)
        boxes, places = boxes[distances >= settings.step * lengths(boxes[0])], places + 1
    return places


def is_jumpy(counts: Array, settings: LapseSettings, benefit: float = 0.0) -> bool:
    boxes, stayed, by_chance = counts.tolist()
    most = min(settings.staying_share * boxes, by_chance + settings.beyond_chance * boxes)
    return boxes >= settings.fewest_boxes and stayed < most + benefit * boxes
