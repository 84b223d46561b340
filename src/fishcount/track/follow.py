"""Following a fish that the detector does not see, by its looks, from a box that a person drew."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from fishcount.geometry import Array, Picture, clip, lengths, widened


@dataclass(frozen=True)
class FollowSettings:
    side: int = 28
    """Pixels of the fish's length at which it is compared. More is slower, and minds a turn of its body more."""
    lengths_per_s: float = 2.0
    least_reach: float = 0.1
    """Of its length: how far from where it is expected a fish is looked for, however soon."""
    change_gain: float = 2.0
    """How much more what differs from the background counts, so that the box does not stay behind on a rock."""
    like_last: float = 0.65
    like_first: float = 0.5
    """The correlations with its last and first look under which it is lost."""
    least_change: float = 0.7
    """The share of its first difference from the background that it must keep."""


def follow(
    first: Picture,
    box: Array,
    later: Iterable[tuple[float, Picture]],
    background: Picture,
    settings: FollowSettings = FollowSettings(),
) -> Iterator[Array]:
    """Its box in each picture until it is lost. `later` may run backwards, and has the seconds from the one before."""
    length = float(lengths(box))
    scale, size = min(settings.side / length, 2.0), first.shape[1::-1]

    def look(picture: Picture, area: Array) -> tuple[Array, Array]:
        """The area's emphasised picture, and its difference from the background."""
        shape = np.maximum(np.rint(area[2:] * scale), 2).astype(int)
        whole, centre = np.maximum(np.rint(area[2:]), 2).astype(int), area[:2] + area[2:] / 2
        now, empty = (
            cv2.resize(
                cv2.getRectSubPix(one, whole.tolist(), centre.tolist()), shape.tolist(), interpolation=cv2.INTER_AREA
            )
            for one in (picture, background)
        )
        change = now.astype(np.float32) - empty
        return now + settings.change_gain * change, change

    area = box.astype(float)
    first_look, first_change = look(first, area)
    last_look, velocity = first_look, np.zeros(2)
    for step_s, picture in later:
        reach = length * min(settings.least_reach + settings.lengths_per_s * step_s, 1.5)
        around = widened(area + np.r_[velocity * step_s, 0, 0], reach)
        scene = look(picture, around)[0]
        like_last, like_first = (cv2.matchTemplate(scene, one, cv2.TM_CCOEFF_NORMED) for one in (last_look, first_look))
        row, column = np.unravel_index((like_last + like_first).argmax(), like_last.shape)
        moved = around[:2] + np.array([column, row]) * around[2:] / scene.shape[1::-1] - area[:2]
        area[:2] += moved
        last_look, change = look(picture, area)
        found = clip(area[None], *size)[0]
        if (
            like_last[row, column] < settings.like_last
            or like_first[row, column] < settings.like_first
            or change.std(axis=(0, 1)).mean() < settings.least_change * first_change.std(axis=(0, 1)).mean()
            or found[2] * found[3] < box[2] * box[3] / 2
        ):
            return
        velocity = (velocity + moved / step_s) / 2
        yield found
