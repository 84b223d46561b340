"""The detector's training examples: patches of labelled footage, with fish pasted in and the world made worse."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fishcount.demo.drawing import LOOKS, draw_fish, overlay
from fishcount.detect.motion import Light, Moment, motion_planes
from fishcount.geometry import Array, areas, centres, clip, resize
from fishcount.species import NOT_FISH
from fishcount.training.augment import add_noise, log_uniform, oval, random_water
from fishcount.training.footage import Footage
from fishcount.training.sources import CROWD
from fishcount.training.specimens import Specimen, moving_spot

_USUAL_PIXELS = 720 * 405
_SMALLEST_SIDE = 5.5


@dataclass(frozen=True)
class Patch:
    planes: Array
    boxes: Array
    unsure: Array
    """Boxes that are neither fish nor water: crowds, specks, and fish mostly outside the patch."""
    only_clear_fish: bool


class PatchMaker:
    def __init__(self, sources: Sequence[tuple[float, list[Footage]]], specimens: Sequence[Specimen]) -> None:
        """`sources` pairs each share of the patches with the footage that fills it."""
        self._footage = [footage for _, clips in sources for footage in clips]
        weights = []
        for share, clips in sources:
            worth = np.array([len(footage.frames) ** 0.4 * (1 if len(footage.boxes) else 0.6) for footage in clips])
            weights += list(share * worth / worth.sum())
        self._weights = np.cumsum(weights) / np.sum(weights)
        by_group: dict[tuple[str, str], list[Specimen]] = {}
        for specimen in specimens:
            if specimen.outline is not None and specimen.species != NOT_FISH:
                by_group.setdefault((specimen.group, specimen.species), []).append(specimen)
        self._cutouts = [group for group in by_group.values() if len(group) > 2]

    def make(self, width: int, height: int, rng: np.random.Generator) -> Patch:
        footage = self._footage[np.searchsorted(self._weights, rng.random())]
        fish_rows = np.flatnonzero(footage.species != NOT_FISH)
        on_fish = len(fish_rows) > 0 and rng.random() < 0.75
        labelled = len(fish_rows) > 0 and (on_fish or footage.only_clear_fish)
        row = rng.choice(fish_rows) if labelled else None
        frame = int(rng.integers(len(footage.frames)) if row is None else footage.box_frames[row])
        whole = _moment(footage, frame, rng)
        view = _view(whole, footage.boxes[row] if on_fish else None, width, height, rng)
        moment = Moment(*(_warp(picture, view, width, height, rng, shaken) for picture, shaken in _shaken(whole, rng)))
        rows = fish_rows[footage.box_frames[fish_rows] == frame]
        boxes = _through(view, footage.boxes[rows])
        crowd = footage.species[rows] == CROWD
        if rng.random() < (0.12 if footage.backgrounds else 0.4):
            # Scenery quivers too, or quivering alone would give a fish away.
            scenery = np.hstack([rng.uniform(0, (width, height), (2, 2)), rng.uniform(12, 70, (2, 2))])
            for box in [*boxes[~crowd & (rng.random(len(boxes)) < 0.7)][:8], *scenery]:
                _hover(moment, box, rng)
        pasted = [self._paste(moment, boxes, rng) for _ in range(rng.poisson(0.25 if on_fish else 0.7))]
        boxes = np.vstack([boxes, *pasted])
        crowd = np.append(crowd, np.zeros(len(boxes) - len(crowd), bool))
        _distract(moment, rng)
        seen = clip(boxes, width, height)
        sure = ~crowd & (areas(seen) > 0.25 * areas(boxes)) & (areas(seen) > _SMALLEST_SIDE**2)
        planes = _photograph(moment, whole.thumbnails(), rng)
        return Patch(planes, seen[sure], seen[~sure & (areas(seen) > 0)], footage.only_clear_fish)

    def _paste(self, moment: Moment, taken: Array, rng: np.random.Generator) -> Array:
        """Add a fish that swims, hovers, or has left and shows only in the background. Returns its box, if any."""
        height, width = moment.frame.shape[:2]
        length = log_uniform(rng, 14, 90) if rng.random() < 0.8 else rng.uniform(0.4, 1) * width
        middle = rng.uniform(0, (width, height))
        water = moment.frame[int(middle[1]), int(middle[0])] * 0.5 + 0.5 * np.array(cv2.mean(moment.frame)[:3])
        sprite, box = self._sprite(length, water, rng)
        corner = middle - np.array(sprite.shape[1::-1]) / 2
        box = box + (*corner.astype(int), 0, 0)
        if (np.abs(centres(taken) - middle) < 0.4 * np.maximum(taken[:, 2:], box[2:])).all(axis=1).any():
            return np.empty((0, 4))
        kind = rng.choice(["swims", "hovers", "left"], p=[0.72, 0.14, 0.14])
        stride = rng.normal(0, (1, 0.4)) * (length * log_uniform(rng, 0.03, 0.8) if kind == "swims" else 1)
        if kind != "swims":
            overlay(moment.background, sprite, *(corner + rng.normal(0, 1, 2)).astype(int))
        if kind == "left":
            return np.empty((0, 4))
        for picture, step in ((moment.frame, 0), (moment.before, -1), (moment.after, rng.uniform(0.3, 1.3))):
            overlay(picture, sprite, *(corner + step * stride).astype(int))
        return box[None]

    def _sprite(self, length: float, water: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        if not self._cutouts or rng.random() < 0.1:
            sprite = draw_fish(str(rng.choice(list(LOOKS))), 96, rng.uniform(0, 7))
            box = np.array([0, 0, *sprite.shape[1::-1]], float)
        else:
            group = self._cutouts[rng.integers(len(self._cutouts))]
            fish = group[rng.integers(len(group))]
            assert fish.outline is not None and fish.water is not None
            # The fish keeps its contrast with the water, less whatever distance takes from it.
            clarity, own_colour = rng.uniform(0.55, 1.15), rng.uniform(0, 0.6)
            offset = (1 - own_colour) * water + (own_colour - clarity) * fish.water
            colour = cv2.transform(fish.picture, np.column_stack([clarity * np.eye(3), offset]))
            sprite, box = np.dstack([colour, fish.outline]), fish.box
        stretch = np.array([1, log_uniform(rng, 0.6, 1.2)]) * length / box[2:].max()
        size = np.maximum(np.round(sprite.shape[1::-1] * stretch), 2).astype(int)
        box, sprite = box * np.tile(size / sprite.shape[1::-1], 2), resize(sprite, *size)
        if rng.random() < 0.5:
            return sprite[:, ::-1], np.array([size[0] - box[0] - box[2], *box[1:]])
        return sprite, box


def _moment(footage: Footage, frame: int, rng: np.random.Generator) -> Moment:
    now = footage.frames[frame]
    if not footage.backgrounds or (rng.random() < 0.05 and not footage.only_clear_fish):
        return Moment(now, now, now, now)
    gap, last = round(log_uniform(rng, 1, 8)), len(footage.frames) - 1
    before, after = frame - gap if frame >= gap else frame + gap, frame + gap if frame + gap <= last else frame - gap
    background = footage.backgrounds[rng.integers(len(footage.backgrounds))]
    return Moment(now, background, *(footage.frames[np.clip(index, 0, last)] for index in (before, after)))


def _view(whole: Moment, fish: Array | None, width: int, height: int, rng: np.random.Generator) -> Array:
    """The affine map from the frame to a patch that lies inside it, and that shows the fish if one is given."""
    size, patch = np.array(whole.frame.shape[1::-1]), np.array([width, height])
    scale = min(1, (_USUAL_PIXELS / size.prod()) ** 0.5) * log_uniform(rng, 0.7, 1.5)
    if fish is None:
        spot = moving_spot(whole.frame, whole.background, rng) if rng.random() < 0.6 else rng.uniform(0, size)
    else:
        spot, length = centres(fish), fish[2:].max()
        if rng.random() < width / 1600:
            scale = min(rng.uniform(0.35, 1.1) * width / length, 3.5)
        elif length * scale < 20 and rng.random() < 0.6:
            scale = min(log_uniform(rng, 16, 50) / length, 2.8)
        scale = min(scale, 1.3 * width / length)
    zoom = scale * np.exp(rng.uniform(-0.1, 0.1) * np.array([1, -1]))
    zoom *= max(1, (patch / size / zoom).max())
    corner = np.clip(spot * zoom - rng.uniform(0.08, 0.92, 2) * patch, 0, np.maximum(size * zoom - patch, 0))
    flip = np.where(rng.random(2) < (0.5, 0.08), -1, 1)
    return np.column_stack([np.diag(zoom * flip), np.where(flip < 0, corner + patch, -corner)])


def _through(view: Array, boxes: Array) -> Array:
    size = boxes[:, 2:] * np.abs(np.diag(view))
    return np.hstack([centres(boxes) * np.diag(view) + view[:, 2] - size / 2, size])


def _shaken(whole: Moment, rng: np.random.Generator) -> list[tuple[Array, float]]:
    """Each picture with how far, in pixels, a swaying rig has moved it."""
    sway = log_uniform(rng, 0.2, 6) if rng.random() < 0.2 else 0.04
    return list(zip(whole, (0, sway, sway / 2, sway / 2), strict=True))


def _warp(picture: Array, view: Array, width: int, height: int, rng: np.random.Generator, sway: float) -> Array:
    # OpenCV puts whole numbers at pixel centres, and boxes put them at pixel edges.
    matrix = np.column_stack([view[:, :2], view[:, 2] + (np.diag(view) - 1) / 2 + rng.normal(0, 1, 2) * sway])
    return cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _hover(moment: Moment, box: Array, rng: np.random.Generator) -> None:
    """Make a fish hold nearly still: it shows in the background and the neighbouring frames too."""
    left, top = np.maximum(box[:2] - 0.2 * box[2:], 0).astype(int)
    right, bottom = np.maximum(box[:2] + 1.2 * box[2:], 0).astype(int)
    fish = moment.frame[top:bottom, left:right]
    if min(fish.shape[:2]) > 3:
        sprite = np.dstack([fish, (255 * oval(fish.shape[1], fish.shape[0], 1.05)).astype(np.uint8)])
        drift = 0.4 + box[2:].min() * rng.uniform(0, 0.07)
        for picture, reach in zip(moment[1:], (2 * drift, drift, drift), strict=True):
            overlay(picture, sprite, *np.round((left, top) + rng.normal(0, reach, 2)).astype(int))


def _distract(moment: Moment, rng: np.random.Generator) -> None:
    """Add things that change and are not fish: a burned-in clock, drifting specks, dappled light."""
    height, width = moment.frame.shape[:2]
    if rng.random() < 0.06:
        place, size = rng.integers((-20, 10), (width - 30, height)).tolist(), log_uniform(rng, 0.3, 1.1)
        shade, font, digits = (int(rng.choice([0, 255, 255])),) * 3, int(rng.integers(5)), rng.integers(10, 60, 3)
        for picture in moment:
            digits[rng.integers(1, 3) :] = rng.integers(10, 60)
            cv2.putText(picture, ":".join(map(str, digits)), place, font, size, shade, 1 + (size > 0.6), cv2.LINE_AA)
    if rng.random() < 0.06:
        for picture in (moment.frame, moment.before, moment.after):
            for x, y in rng.integers(0, (width, height), (rng.integers(2, 12), 2)).tolist():
                shade = np.minimum(picture[y, x] + rng.uniform(20, 90), 255).tolist()
                cv2.circle(picture, (x, y), int(rng.integers(1, 4)), shade, cv2.FILLED, cv2.LINE_AA)
    if rng.random() < 0.1:
        cells, strength = round(log_uniform(rng, 2, 16)), log_uniform(rng, 1.5, 14)
        for picture in (moment.frame, moment.before, moment.after):
            coarse = np.clip(rng.normal(128, strength, (cells, cells, 1)), 0, 255).astype(np.uint8).repeat(3, axis=2)
            cv2.multiply(picture, cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), picture, 1 / 128)


def _photograph(moment: Moment, thumbnails: Moment, rng: np.random.Generator) -> Array:
    """Pass the moment through other water and another camera."""
    water = random_water(rng, cast=0.16, grey=0.15)
    if rng.random() < 0.15:
        water = water[rng.permutation(3)]
    jump = 0.25 if rng.random() < 0.12 else 0.004
    exposures = [water * np.exp(rng.normal(0, jump)) + (0, 0, 0, rng.normal(0, 20 * jump)) for _ in moment]
    pictures = list(map(cv2.transform, moment, exposures))
    if rng.random() < 0.2:
        blur = rng.uniform(0.5, 1.4)
        pictures = [cv2.GaussianBlur(picture, (5, 5), blur) for picture in pictures]
    light = Light.of(Moment(*map(cv2.transform, thumbnails, exposures)))
    noise = light.contrast * log_uniform(rng, 0.006, 0.05)
    pictures = [add_noise(p, noise * share, rng) for p, share in zip(pictures, (1, 0.4, 1, 1), strict=True)]
    light = Light(
        light.mean + rng.normal(0, 0.15 * light.contrast), light.contrast * log_uniform(rng, 0.7, 1.4), light.gains
    )
    return motion_planes(Moment(*pictures), light)
