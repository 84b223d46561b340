"""The scene behind the fish: a few pictures spread over the minutes around a stretch of video."""

from collections.abc import Sequence

import numpy as np

from fishcount.geometry import Array, Picture


def spread(values: Array, count: int) -> Array:
    """At most `count` of the values, evenly spaced."""
    return values[np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)]


def median_picture(pictures: Sequence[Picture]) -> Picture:
    """The per-pixel median (the upper one of an even number)."""
    # Bubbling whole pictures past each other is many times quicker than np.median's pixel-by-pixel sort.
    rest = [picture.copy() for picture in pictures]
    for _ in range((len(pictures) + 1) // 2):
        largest = rest.pop()
        for number, other in enumerate(rest):
            rest[number] = np.minimum(largest, other)
            np.maximum(largest, other, out=largest)
    return largest
