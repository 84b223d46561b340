"""The gallery: look-alike tracks of the whole survey, with the groups that matter most to the counts first."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fishcount.arrays import joined
from fishcount.counts.sampled import SampledTracks
from fishcount.geometry import Array
from fishcount.review.deployment import DeploymentState
from fishcount.review.frames import track_view
from fishcount.review.session import ReviewSession
from fishcount.species import NOT_FISH, UNIDENTIFIED

PAGE, PREVIEW = 24, 6
_REJECTED_DOUBT, _LEAST_DOUBT = 0.05, 0.01
_TRACK = np.dtype(
    [
        ("deployment", "i4"),
        ("track", "i4"),
        ("group", "i8"),
        ("typical", "f4"),
        ("name", "i4"),
        ("checked", "?"),
        ("weight", "f8"),
    ]
)
"""`name` is a species' number in the gallery. `weight` is how much the track matters to the counts."""


class Gallery:
    """Likeness is worked out once, for the model's tracks. Names, checks and added tracks follow the session."""

    def __init__(self, edition: str, deployments: Sequence[DeploymentState]) -> None:
        from fishcount.review.likeness import group_alike  # SciPy would hold up the first view.

        self.edition = edition
        self._starts = np.cumsum([0, *(len(state.uncorrected.species) for state in deployments)])
        self._group, self._typical = group_alike(state.embeddings() for state in deployments)
        self._codes: dict[str, int] = {}
        self._tables: dict[int, tuple[SampledTracks, Array]] = {}

    def _table_of(self, state: DeploymentState) -> Array:
        """A row for each of the deployment's tracks that is checked or has a box in view."""
        corrected = state.tracks
        if state.number in self._tables and self._tables[state.number][0] is corrected:
            return self._tables[state.number][1]
        table = np.zeros(len(corrected.species), _TRACK)
        table["deployment"], table["track"], table["checked"] = state.number, np.arange(len(table)), corrected.checked
        # Tracks that the model never saw have no likeness, and form one group for each name.
        has_source = corrected.sources >= 0
        sources = self._starts[state.number] + corrected.sources[has_source]
        table["group"][has_source], table["typical"][has_source] = self._group[sources] + 1, self._typical[sources]
        table["name"] = [self._codes.setdefault(name, len(self._codes)) for name in corrected.species.tolist()]
        doubt = np.maximum(1 - corrected.species_score, _LEAST_DOUBT)
        doubt[corrected.species == UNIDENTIFIED], doubt[corrected.species == NOT_FISH] = 1, _REJECTED_DOUBT
        table["weight"] = doubt * corrected.boxes_in_view
        self._tables[state.number] = corrected, table[(table["weight"] > 0) | table["checked"]]
        return self._tables[state.number][1]

    def view(self, session: ReviewSession, species: str | None, checked: bool, place: int) -> dict[str, Any]:
        """A page of groups, each of one present name. The group at `place` is whole, and the rest are previews."""
        rows = joined([np.zeros(0, _TRACK), *map(self._table_of, session.deployments)])
        is_wanted = rows["checked"] == checked
        tracks = np.bincount(rows["name"][is_wanted], minlength=len(self._codes))
        rows = rows[is_wanted if species is None else is_wanted & (rows["name"] == self._codes.get(species, -1))]
        group = np.unique(rows["group"] * len(self._codes) + rows["name"], return_inverse=True)[1]
        order = np.argsort(-np.bincount(group, rows["weight"]), kind="stable")
        place = max(min(place, len(order) - 1), 0)
        first = place - place % PAGE
        return {
            "groups": [
                self._group_view(session, rows[group == one], is_whole=number == place)
                for number, one in enumerate(order[first : first + PAGE], first)
            ],
            "first": first,
            "place": place,
            "total": len(order),
            "tracks": len(rows),
            "names": {name: int(tracks[code]) for name, code in sorted(self._codes.items()) if tracks[code]},
        }

    def _group_view(self, session: ReviewSession, rows: Array, is_whole: bool) -> dict[str, Any]:
        """The least typical come last, so that they can be left out together."""
        shown, fish = rows[np.argsort(-rows["typical"], kind="stable")][: None if is_whole else PREVIEW], []
        for number, track in shown[["deployment", "track"]].tolist():
            state = session.deployments[number]
            frame_row, boxes = state.tracks.analysis.tracks["best_frame_row"][track], state.tracks.boxes_in_view[track]
            where = {"frame_row": int(frame_row), "time_s": float(state.tracks.analysis.frame_times[frame_row])}
            fish.append(track_view(state, track) | where | {"boxes": int(boxes)})
        guess, votes = Counter(one["guess"] for one in fish).most_common(1)[0]
        return {
            "key": f"{rows['group'][0]}/{fish[0]['species']}",
            "species": fish[0]["species"],
            "guess": guess if 2 * votes > len(fish) else None,
            "tracks": len(rows),
            "deployments": len(set(rows["deployment"].tolist())),
            "fish": fish,
        }
