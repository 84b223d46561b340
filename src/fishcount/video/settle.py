"""Finding when the camera is at rest, from a tiny grey thumbnail of each second."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from fishcount.geometry import Array, Picture

THUMBNAIL = np.dtype([("time_s", "f8"), ("moving", "?"), ("picture", "u1", (18, 32))])


@dataclass(frozen=True)
class SettleSettings:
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
    shortest_move_s: float = 3.0
    shortest_rest_s: float = 4.0
    surely_deployed_s: float = 20 * 60.0
    """A rest this long counts even if a longer one shows another scene, as when a rig is dragged or night falls."""


def grey_thumbnail(picture: Picture) -> Array:
    coarse = cv2.resize(picture, (128, 72), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY), (32, 18), interpolation=cv2.INTER_AREA)


def mark_moving(thumbnails: Array, settings: SettleSettings) -> None:
    """A thumbnail is moving if its scene holds neither for the seconds before it nor for those after."""
    pictures, lag = thumbnails["picture"], min(settings.lag, len(thumbnails) // 2)
    if lag:
        holds = [_same_scene(one, other, settings) for one, other in zip(pictures, pictures[lag:], strict=False)]
        thumbnails["moving"] = ~(np.r_[holds, [False] * lag].astype(bool) | np.r_[[False] * lag, holds].astype(bool))


def settled_window(thumbnails: Array, duration_s: float, settings: SettleSettings) -> tuple[float, float] | None:
    """From when the camera comes to rest to when it is hauled, or None if it never rests."""
    times = np.append(thumbnails["time_s"], duration_s)
    rests = _rests(thumbnails, times, settings)
    if not rests:
        return None if thumbnails["moving"].sum() >= settings.shortest_move_s else (0.0, duration_s)
    # A shark that fills the lens, or a bump, splits one rest into several of the same scene.
    places = [[rests[0]]]
    for rest in rests[1:]:
        view = _view(thumbnails, rest[:10])
        home = next((p for p in places[:-9:-1] if _same_scene(_view(thumbnails, p[-1][-10:]), view, settings)), None)
        if home is None:
            places.append(home := [])
        home.append(rest)
    lasted = [sum(map(len, place)) for place in places]
    kept = [
        place
        for place, time in zip(places, lasted, strict=True)
        if time >= min(max(lasted), settings.surely_deployed_s)
    ]
    start, end = times[min(place[0][0] for place in kept)], times[max(place[-1][-1] for place in kept) + 1]
    # A moment's upset at either end is a fish at the lens, not a rig on the move.
    return (
        float(start) if start - times[0] >= settings.shortest_move_s else 0.0,
        float(end) if duration_s - end >= settings.shortest_move_s else duration_s,
    )


def _rests(thumbnails: Array, times: Array, settings: SettleSettings) -> list[Array]:
    """The rows of each long enough spell without movement or a cut to another scene."""
    still, pictures = np.flatnonzero(~thumbnails["moving"]), thumbnails["picture"]
    goes_on = [b == a + 1 and _same_scene(pictures[a], pictures[b], settings) for a, b in pairwise(still)]
    spells = np.split(still, np.flatnonzero(np.logical_not(goes_on)) + 1)
    return [rows for rows in spells if len(rows) and times[rows[-1] + 1] - times[rows[0]] >= settings.shortest_rest_s]


def _view(thumbnails: Array, rows: Array) -> Array:
    return np.median(thumbnails["picture"][rows], axis=0)


def _same_scene(one: Array, other: Array, settings: SettleSettings) -> bool:
    """Whether most of the picture is unchanged but for exposure, or all of it is alike but for a sway."""
    one, other = one.astype(np.float32), other.astype(np.float32)
    # Only detail counts: light from above makes any two underwater views alike in outline.
    detail, other_detail = (picture / (cv2.blur(picture, (7, 7)) + 12) for picture in (one + 12, other + 12))
    least_change = settings.noise + settings.change * min(detail.std(), other_detail.std())
    if np.mean(np.abs(detail - other_detail) > least_change) < settings.changed_share:
        return True
    middle = other_detail[settings.sway : -settings.sway, settings.sway : -settings.sway]
    return bool(middle.std() > 1e-3 and cv2.matchTemplate(detail, middle, cv2.TM_CCOEFF_NORMED).max() > settings.alike)
