"""The gallery: look-alike tracks of the whole survey, with the groups that matter most to the counts first."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fishcount.geometry import Array
from fishcount.review.desk import Desk
from fishcount.review.frames import track_view
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.survey.sample import Sample

PAGE, PREVIEW = 8, 12
_REJECTED_DOUBT, _LEAST_DOUBT = 0.05, 0.01


class Gallery:
    """Columns with a row for each of the model's tracks. Likeness never changes; names and checks follow the desk."""

    def __init__(self, edition: str, samples: Sequence[Sample]) -> None:
        from fishcount.review.likeness import group_alike  # SciPy would hold up the first view.

        self.edition = edition
        sizes = [len(sample.species) for sample in samples]
        self._starts, self._site = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), sizes)
        embeddings = [sample.analysis.embeddings for sample in samples]
        self._group, self._typical = group_alike(np.vstack(embeddings) if samples else np.zeros((0, 1)))
        self._name, self._weight = np.zeros(len(self._site), int), np.zeros(len(self._site))
        self._checked = np.zeros(len(self._site), bool)
        self._codes: dict[str, int] = {}
        self._followed: list[Sample | None] = [None] * len(samples)

    def _follow(self, desk: Desk) -> None:
        for site, followed, start, stop in zip(
            desk.sites, self._followed, self._starts, self._starts[1:], strict=False
        ):
            if (sample := site.sample) is not followed:
                self._followed[site.number], own = sample, slice(stop - start)
                names = sample.species[own].tolist()
                for name in set(names):
                    self._codes.setdefault(name, len(self._codes))
                self._name[start:stop] = codes = np.fromiter(map(self._codes.__getitem__, names), int, len(names))
                self._checked[start:stop] = sample.checked[own]
                doubt = np.maximum(1 - sample.species_score[own], _LEAST_DOUBT)
                doubt[codes == self._codes.get(UNIDENTIFIED)] = 1
                doubt[codes == self._codes.get(NOT_FISH)] = _REJECTED_DOUBT
                self._weight[start:stop] = doubt * sample.boxes_in_view[own]

    def view(self, desk: Desk, species: str | None, checked: bool, place: int) -> dict[str, Any]:
        """A page of groups, each of one present name. The group at `place` is whole, and the rest are previews."""
        self._follow(desk)
        rows = np.flatnonzero((self._weight > 0) & (self._checked == checked))
        tracks = np.bincount(self._name[rows], minlength=len(self._codes))
        if species is not None:
            rows = rows[self._name[rows] == self._codes.get(species)]
        group = np.unique(self._group[rows] * len(self._codes) + self._name[rows], return_inverse=True)[1]
        order = np.argsort(-np.bincount(group, self._weight[rows]), kind="stable")
        place = max(min(place, len(order) - 1), 0)
        first = place - place % PAGE
        return {
            "groups": [
                self._group_view(desk, rows[group == one], is_whole=number == place)
                for number, one in enumerate(order[first : first + PAGE], first)
            ],
            "first": first,
            "place": place,
            "total": len(order),
            "tracks": len(rows),
            "names": {name: int(tracks[code]) for name, code in sorted(self._codes.items()) if tracks[code]},
        }

    def _group_view(self, desk: Desk, rows: Array, is_whole: bool) -> dict[str, Any]:
        """The least typical come last, so that they can be left out together."""
        shown, fish = rows[np.argsort(-self._typical[rows], kind="stable")][: None if is_whole else PREVIEW], []
        sites = self._site[shown]
        for number, track in zip(sites.tolist(), (shown - self._starts[sites]).tolist(), strict=True):
            site = desk.sites[number]
            at, boxes = site.sample.analysis.tracks["best_at"][track], site.sample.boxes_in_view[track]
            fish.append(track_view(site, track) | {"at": int(at), "boxes": int(boxes)})
        guess, votes = Counter(one["guess"] for one in fish[:PREVIEW]).most_common(1)[0]
        return {
            "species": fish[0]["species"],
            "guess": guess if 2 * votes > min(len(fish), PREVIEW) else None,
            "tracks": len(rows),
            "deployments": len(set(self._site[rows].tolist())),
            "fish": fish,
        }
