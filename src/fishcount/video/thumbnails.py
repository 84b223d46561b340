"""A tiny grey picture of each second of footage, which shows darkness, movement and a change of place."""

from dataclasses import dataclass

import cv2
import numpy as np

from fishcount.geometry import Array, Picture

THUMBNAIL = np.dtype([("frame_row", "i4"), ("dark", "?"), ("moving", "?"), ("picture", "u1", (18, 32))])
"""It speaks for the analysed frames from its own up to the next thumbnail's."""


@dataclass(frozen=True)
class ThumbnailSettings:
    lag: int = 3
    """Thumbnails between the two that are compared; a slow descent hardly shows in one second."""
    sway: int = 3
    """Pixels of a thumbnail by which a rig may sway and still be at rest."""
    noise: float = 0.012
    change: float = 0.25
    """A pixel has changed if its detail moves by `noise` plus this share of the picture's."""
    changed_share: float = 0.5
    """Of the pixels, up to which the scene is the same."""
    alike: float = 0.62
    """The correlation from which it is the same but for a sway."""
    black: int = 22
    """A picture whose brightest parts are under this level of 255 is dark."""
    dim: int = 50
    flat: int = 6
    """So is one under `dim` whose levels span no more than this: a camera's gain turned up on nothing."""


def grey_thumbnail(picture: Picture) -> Array:
    coarse = cv2.resize(picture, (128, 72), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY), (32, 18), interpolation=cv2.INTER_AREA)


def is_dark(thumbnail: Array, settings: ThumbnailSettings) -> bool:
    # The top and bottom rows are left out, as a burned-in clock stays bright all night.
    levels = np.sort(thumbnail[2:-2], axis=None).astype(int)
    lowest, highest = levels[len(levels) // 50], levels[-len(levels) // 50]
    return bool(highest < settings.black or (highest < settings.dim and highest - lowest <= settings.flat))


def mark_moving(thumbnails: Array, settings: ThumbnailSettings) -> None:
    """A lit thumbnail is moving if its scene holds neither for the seconds before it nor for those after."""
    lit = np.flatnonzero(~thumbnails["dark"])
    pictures, lag = thumbnails["picture"][lit], min(settings.lag, len(lit) // 2)
    if lag:
        holds = [same_scene(one, other, settings) for one, other in zip(pictures, pictures[lag:], strict=False)]
        thumbnails["moving"][lit] = ~(
            np.r_[holds, [False] * lag].astype(bool) | np.r_[[False] * lag, holds].astype(bool)
        )


def same_scene(one: Array, other: Array, settings: ThumbnailSettings) -> bool:
    """Whether most of the picture is unchanged but for exposure, or all of it is alike but for a sway."""
    one, other = one.astype(np.float32), other.astype(np.float32)
    # Only detail counts: light from above makes any two underwater views alike in outline.
    detail, other_detail = (picture / (cv2.blur(picture, (7, 7)) + 12) for picture in (one + 12, other + 12))
    least_change = settings.noise + settings.change * min(detail.std(), other_detail.std())
    if np.mean(np.abs(detail - other_detail) > least_change) < settings.changed_share:
        return True
    middle = other_detail[settings.sway : -settings.sway, settings.sway : -settings.sway]
    return bool(middle.std() > 1e-3 and cv2.matchTemplate(detail, middle, cv2.TM_CCOEFF_NORMED).max() > settings.alike)
