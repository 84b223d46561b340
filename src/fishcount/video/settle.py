"""Finding when the camera is at rest, from a tiny grey glimpse of each second."""

from itertools import pairwise

import cv2
import numpy as np

from fishcount.geometry import Array, Picture

GLIMPSE = np.dtype([("time_s", "f8"), ("moving", "?"), ("picture", "u1", (18, 32))])
_LAG = 3
"""Glimpses between the two that are compared; a slow descent hardly shows in one second."""
_SWAY = 3
"""Pixels of a glimpse by which a rig may sway and still be at rest."""
_CHANGED_SHARE, _ALIKE = 0.5, 0.62
_SHORTEST_MOVE_S, _SHORTEST_REST_S = 3.0, 4.0
_SURELY_DEPLOYED_S = 20 * 60.0
"""A rest this long is counted even if a longer one shows another scene, as when a rig is dragged or night falls."""


def glimpse_of(picture: Picture) -> Array:
    coarse = cv2.resize(picture, (128, 72), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(cv2.cvtColor(coarse, cv2.COLOR_RGB2GRAY), (32, 18), interpolation=cv2.INTER_AREA)


def mark_moving(glimpses: Array) -> None:
    """A glimpse is moving if its scene holds neither for the seconds before it nor for those after."""
    pictures, lag = glimpses["picture"], min(_LAG, len(glimpses) // 2)
    if lag:
        holds = [_same_scene(one, other) for one, other in zip(pictures, pictures[lag:], strict=False)]
        glimpses["moving"] = ~(np.r_[holds, [False] * lag].astype(bool) | np.r_[[False] * lag, holds].astype(bool))


def settled_window(glimpses: Array, duration_s: float) -> tuple[float, float] | None:
    """From when the camera comes to rest to when it is hauled, or None if it never rests."""
    times = np.append(glimpses["time_s"], duration_s)
    rests = _rests(glimpses, times)
    if not rests:
        return None if glimpses["moving"].sum() >= _SHORTEST_MOVE_S else (0.0, duration_s)
    # A shark that fills the lens, or a bump, splits one rest into several of the same scene.
    places = [[rests[0]]]
    for rest in rests[1:]:
        view = _view(glimpses, rest[:10])
        home = next((p for p in places[:-9:-1] if _same_scene(_view(glimpses, p[-1][-10:]), view)), None)
        if home is None:
            places.append(home := [])
        home.append(rest)
    lasted = [sum(map(len, place)) for place in places]
    kept = [place for place, time in zip(places, lasted, strict=True) if time >= min(max(lasted), _SURELY_DEPLOYED_S)]
    start, end = times[min(place[0][0] for place in kept)], times[max(place[-1][-1] for place in kept) + 1]
    # A moment's upset at either end is a fish at the lens, not a rig on the move.
    return (
        float(start) if start - times[0] >= _SHORTEST_MOVE_S else 0.0,
        float(end) if duration_s - end >= _SHORTEST_MOVE_S else duration_s,
    )


def _rests(glimpses: Array, times: Array) -> list[Array]:
    """The rows of each long enough spell without movement or a cut to another scene."""
    still, pictures = np.flatnonzero(~glimpses["moving"]), glimpses["picture"]
    goes_on = [b == a + 1 and _same_scene(pictures[a], pictures[b]) for a, b in pairwise(still)]
    spells = np.split(still, np.flatnonzero(np.logical_not(goes_on)) + 1)
    return [rows for rows in spells if len(rows) and times[rows[-1] + 1] - times[rows[0]] >= _SHORTEST_REST_S]


def _view(glimpses: Array, rows: Array) -> Array:
    return np.median(glimpses["picture"][rows], axis=0)


def _same_scene(one: Array, other: Array) -> bool:
    """Whether most of the picture is unchanged but for exposure, or all of it is alike but for a sway."""
    one, other = one.astype(np.float32), other.astype(np.float32)
    # Only detail counts: light from above makes any two underwater views alike in outline.
    detail, other_detail = (picture / (cv2.blur(picture, (7, 7)) + 12) for picture in (one + 12, other + 12))
    if np.mean(np.abs(detail - other_detail) > 0.012 + 0.25 * min(detail.std(), other_detail.std())) < _CHANGED_SHARE:
        return True
    middle = other_detail[_SWAY:-_SWAY, _SWAY:-_SWAY]
    return bool(middle.std() > 1e-3 and cv2.matchTemplate(detail, middle, cv2.TM_CCOEFF_NORMED).max() > _ALIKE)
