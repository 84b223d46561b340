"""Usable time: when the camera is at rest and lit, at which place, and what is left out."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fishcount.arrays import runs
from fishcount.geometry import Array, Rows
from fishcount.video.scene import spread
from fishcount.video.thumbnails import ThumbnailSettings, same_scene

DARK, MOVING, ELSEWHERE = "dark", "moving", "at another place"
_VIEWS_OF_REST, _VIEWS_OF_PLACE, _RECENT_PLACES = 5, 20, 8


@dataclass(frozen=True)
class SettleSettings:
    shortest_move_s: float = 3.0
    shortest_rest_s: float = 4.0
    longest_upset_s: float = 120.0
    """Between two rests at one place, anything shorter than this is a bump or a fish at the lens, and counts."""
    rival_share: float = 0.25
    """A place at which the camera stays for this share of its longest stay may be the one that was meant."""
    surely_deployed_s: float = 20 * 60.0
    """A place at which it stays this long counts even if another lasts longer, as when a rig is dragged."""
    thumbnails: ThumbnailSettings = field(default_factory=ThumbnailSettings)


class Settling(NamedTuple):
    window: tuple[float, float] | None
    """From when the camera comes to rest to when it is hauled; None if it never rests in the light."""
    stays: list[tuple[float, float]]
    """Where several places compete, the start and end of the stay at each."""
    reasons: Array
    """For each thumbnail, why its time is left out; empty if it counts."""


def settle(thumbnails: Array, times: Array, seconds: Array, settings: SettleSettings) -> Settling:
    """`times` are the thumbnails' own, and then the footage's end. `seconds` is the footage that each speaks for."""
    reasons = np.where(thumbnails["dark"], DARK, "").astype(object)
    lit = np.flatnonzero(~thumbnails["dark"])
    rests = _rests(thumbnails, seconds, settings)
    if not rests:
        is_restless = seconds[thumbnails["moving"]].sum() >= settings.shortest_move_s
        return Settling(None if is_restless or not len(lit) else _span(lit, times), [], reasons)

    places = _places(thumbnails["picture"], rests, settings.thumbnails)
    lasted = np.array([seconds[rows].sum() for rows in places])
    longest = places[int(lasted.argmax())]
    is_kept = lasted >= min(lasted.max(), settings.surely_deployed_s)
    is_upset = (lasted < settings.longest_upset_s) & [longest[0] < rows[0] < longest[-1] for rows in places]
    is_rival = is_kept | ((lasted >= settings.rival_share * lasted.max()) & ~is_upset)

    place_of = np.full(len(thumbnails), -1)
    for number, rows in enumerate(places):
        place_of[rows] = number
    is_home = (place_of >= 0) & is_kept[place_of]
    counts = is_home.copy()
    for rows in runs(~is_home):
        lit_s = seconds[rows][~thumbnails["dark"][rows]].sum()
        if rows[0] == 0 or rows[-1] == len(thumbnails) - 1:
            # A moment's upset at either end is a fish at the lens, not a rig on the move.
            counts[rows] = lit_s < settings.shortest_move_s
        elif place_of[rows[0] - 1] == place_of[rows[-1] + 1]:
            counts[rows] = (lit_s < settings.longest_upset_s) | ((place_of[rows] < 0) & ~thumbnails["moving"][rows])
    reasons[~counts & ~thumbnails["dark"]] = np.where(place_of >= 0, ELSEWHERE, MOVING)[~counts & ~thumbnails["dark"]]
    stays = [_span(places[number], times) for number in np.flatnonzero(is_rival)]
    return Settling(_span(np.flatnonzero(reasons == ""), times), stays if len(stays) > 1 else [], reasons)


def _span(rows: Rows, times: Array) -> tuple[float, float]:
    return float(times[rows[0]]) if rows[0] else 0.0, float(times[rows[-1] + 1])


def _rests(thumbnails: Array, seconds: Array, settings: SettleSettings) -> list[Rows]:
    """The rows of each long enough spell without darkness, movement or a cut to another scene."""
    still, pictures = np.flatnonzero(~thumbnails["moving"] & ~thumbnails["dark"]), thumbnails["picture"]
    goes_on = [b == a + 1 and same_scene(pictures[a], pictures[b], settings.thumbnails) for a, b in pairwise(still)]
    spells = np.split(still, np.flatnonzero(np.logical_not(goes_on)) + 1)
    return [rows for rows in spells if seconds[rows].sum() >= settings.shortest_rest_s - 1e-3]


def _places(pictures: Array, rests: list[Rows], settings: ThumbnailSettings) -> list[Rows]:
    """The rows of all the rests at each place. A night, a bump or a shark at the lens splits a stay into several."""
    rests_at: list[list[Rows]] = []
    views_of: list[list[Array]] = []
    for rest in rests:
        # One place looks different at dawn and at noon, so any view of a rest may match any earlier one.
        starts = spread(np.arange(0, max(len(rest) - 9, 1), 10), _VIEWS_OF_REST)
        views = [np.median(pictures[rest[start : start + 10]], axis=0) for start in starts]
        for place in reversed(range(len(rests_at))[-_RECENT_PLACES:]):
            if any(same_scene(known, view, settings) for known in reversed(views_of[place]) for view in views):
                rests_at[place].append(rest)
                views_of[place] = list(spread(np.array([*views_of[place], *views]), _VIEWS_OF_PLACE))
                break
        else:
            rests_at.append([rest])
            views_of.append(views)
    return [np.concatenate(own) for own in rests_at]
