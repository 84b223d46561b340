"""The identifier's training examples: one fish, or no fish, framed and lit at random."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from fishcount.geometry import Array, Picture, centres, resize
from fishcount.identify.framing import CROP_MARGIN, CROP_SIDE
from fishcount.pictures import decode_picture, encode_jpeg
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.training.data.augment import add_noise, log_uniform, oval, random_water
from fishcount.training.data.specimens import CROP_GROUP, DRAWN_GROUP, Specimen

_SPARE_PROTOTYPES = 8
"""Strangers and things that are not fish each have several, as neither has one look."""
_SHARES = {"named crop": 0.29, "named box": 0.27, "other species": 0.17, UNIDENTIFIED: 0.11, NOT_FISH: 0.06}
_SHARES |= {"mistake": 0.1, DRAWN_GROUP: 0.012}
_REPAINTED = 0.07


class PortraitMaker:
    def __init__(self, specimens: Sequence[Specimen], named: Collection[str]) -> None:
        self.named = sorted(named)
        others = sorted({specimen.species for specimen in specimens} - {*named, UNIDENTIFIED, NOT_FISH})
        self.classes = [*self.named, *others, *[UNIDENTIFIED, NOT_FISH] * _SPARE_PROTOTYPES]
        """What each prototype stands for."""
        self._allowed = {name: np.equal(self.classes, name) for name in self.classes}
        self._allowed[UNIDENTIFIED] = ~np.isin(self.classes, [*self.named, NOT_FISH])
        self._specimens = specimens
        self._weights = np.cumsum(self._balance())
        homes = {specimen.group for specimen in specimens if specimen.species in named}
        self._scenery = [s for s in specimens if s.species == NOT_FISH and s.group in homes]

    def _balance(self) -> Array:
        """Rare species and short recordings are drawn more often than their numbers would have it."""
        tree: dict[str, dict[str, dict[str, list[int]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
        for row, specimen in enumerate(self._specimens):
            kind = specimen.species if specimen.species in _SHARES else "other species"
            if specimen.is_mistake:
                kind = "mistake"
            elif specimen.group == DRAWN_GROUP:
                kind = DRAWN_GROUP
            elif specimen.species in self.named:
                kind = "named crop" if specimen.group == CROP_GROUP else "named box"
            tree[kind][specimen.species][specimen.group].append(row)
        weights = np.zeros(len(self._specimens))
        for kind, by_species in tree.items():
            worth = {name: sum(len(rows) ** 0.5 for rows in groups.values()) for name, groups in by_species.items()}
            total = sum(value**0.6 for value in worth.values())
            for name, groups in by_species.items():
                for rows in groups.values():
                    weights[rows] = _SHARES[kind] * worth[name] ** -0.4 / total / len(rows) ** 0.5
        return weights / weights.sum()

    def batch(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        pictures, species = zip(*(self.make(rng) for _ in range(size)), strict=True)
        return np.stack(pictures), np.stack([self._allowed[name] for name in species])

    def make(self, rng: np.random.Generator) -> tuple[Picture, str]:
        specimen = self._specimens[int(np.searchsorted(self._weights, rng.random()))]
        species = specimen.species if specimen.species in self._allowed else UNIDENTIFIED
        view = _view(specimen.box, rng)
        picture = _warp(specimen.picture, view)
        shape = oval(CROP_SIDE, CROP_SIDE, rng.uniform(0.9, 1.15))
        if specimen.outline is not None:
            shape = _warp(specimen.outline, view).astype(np.float32) / 255
        is_named = species in self.named
        if is_named and rng.random() < _REPAINTED:
            picture, species = cv2.blendLinear(_repaint(picture, rng), picture, shape, 1 - shape), UNIDENTIFIED
        if self._scenery and (species != NOT_FISH or specimen.is_mistake) and rng.random() < (0.3 if is_named else 0.2):
            # Neither a species nor being a stranger may be told from the place.
            place = self._scenery[rng.integers(len(self._scenery))]
            scenery = _warp(place.picture, _view(place.box, rng))
            picture = cv2.blendLinear(picture if is_named else _lit_like(picture, scenery), scenery, shape, 1 - shape)
        water = random_water(rng, cast=0.08 if is_named else 0.11, grey=0.05 if is_named else 0.1)
        return _degrade(cv2.transform(picture, water), rng), species


def _view(box: Array, rng: np.random.Generator) -> Array:
    """The affine map that frames a box as a detector might have: a little off, turned and perhaps mirrored."""
    size = box[2:] * (1 + 2 * CROP_MARGIN) * log_uniform(rng, 0.85, 1.2) * np.exp(rng.normal(0, 0.07, 2))
    angle = rng.normal(0, 0.2 if rng.random() < 0.8 else 0.7)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn @ np.diag(CROP_SIDE / size * np.array([rng.choice([-1, 1]), 1]))
    return np.column_stack([linear, CROP_SIDE / 2 - linear @ (centres(box) + rng.normal(0, 0.06, 2) * size)])


def _warp(picture: Array, view: Array) -> Array:
    return cv2.warpAffine(picture, view, (CROP_SIDE, CROP_SIDE), borderMode=cv2.BORDER_REFLECT)


def _repaint(picture: Picture, rng: np.random.Generator) -> Picture:
    """The same shape with a colour or pattern that no known species has: a stranger from the same reef."""
    kind = rng.integers(3)
    if kind == 0:
        return cv2.transform(picture, np.column_stack([-0.8 * np.eye(3), rng.uniform(170, 250, 3)]))
    colour = cv2.cvtColor(
        np.array([[[rng.integers(180), rng.integers(130, 255), rng.integers(130, 240)]]], np.uint8), cv2.COLOR_HSV2RGB
    )
    if kind == 1:
        return cv2.transform(picture, np.column_stack([np.full((3, 3), 0.1), 0.8 * colour[0, 0]]))
    coarse = rng.standard_normal((int(rng.integers(5, 14)), int(rng.choice([2, 2, 10]))), np.float32)
    marks = np.clip(3 * cv2.resize(coarse, (CROP_SIDE, CROP_SIDE), interpolation=cv2.INTER_CUBIC), 0, 0.85)
    paint = np.full_like(picture, 235 if picture[40:72, 40:72].mean() < 110 else 25) // 2 + colour // 3
    return cv2.blendLinear(paint, picture, marks, 1 - marks)


def _lit_like(picture: Picture, scenery: Picture) -> Picture:
    tint = (np.array(cv2.mean(scenery)[:3]) + 40) / (np.array(cv2.mean(picture)[:3]) + 40)
    return cv2.transform(picture, np.column_stack([np.diag(1.3 * tint**0.7), -0.3 * np.array(cv2.mean(scenery)[:3])]))


def _degrade(picture: Picture, rng: np.random.Generator) -> Picture:
    """As if the fish were further away, partly hidden, or badly compressed."""
    if rng.random() < 0.15:
        left, top, width, height = rng.integers((0, 0, 15, 15), (CROP_SIDE, CROP_SIDE, 55, 55))
        picture[top : top + height, left : left + width] = picture[0, 0]
    if rng.random() < 0.5:
        side = round(log_uniform(rng, 18, 80))
        small = add_noise(resize(picture, side, side), rng.uniform(0, 0.06) * picture[::8, ::8, 1].std(), rng)
        compressed = decode_picture(encode_jpeg(small, int(rng.integers(55, 98))))
        assert compressed is not None
        picture = resize(compressed, CROP_SIDE, CROP_SIDE)
    return picture
