"""Single fish cut from the training material, with some of their surroundings and, if they moved, their outline."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from fishcount.geometry import Array, Picture, areas, resize, shared_area, size_within
from fishcount.species import NOT_FISH
from fishcount.training.data.footage import Footage
from fishcount.training.data.sources import CROWD
from fishcount.video.scene import spread

CROP_GROUP, DRAWN_GROUP = "", "drawn"
"""The groups of loose crops, whose recording is unknown, and of drawn fish."""
_MARGIN = 0.3
_STORED_PIXELS = 200 * 200
_MOST_PER_CLIP = 1700
_SMALLEST_AREA = 10 * 10


@dataclass(frozen=True)
class Specimen:
    picture: Picture
    box: Array
    species: str
    group: str
    """The recording that it comes from. Specimens of one group may be one fish."""
    outline: Array | None = None
    """8-bit opacity of the fish."""
    water: Array | None = None
    """The mean colour behind the fish."""
    is_mistake: bool = False
    """No fish, though a detector took it for one."""

    @classmethod
    def of_crop(cls, picture: Picture, species: str, group: str) -> Specimen:
        picture = resize(picture, *size_within(picture.shape[1], picture.shape[0], _STORED_PIXELS))
        return cls(picture, fish_in_crop(picture), species, group)


def labelled_specimens(footage: Footage) -> Iterator[Specimen]:
    usable = np.flatnonzero((footage.species != CROWD) & (areas(footage.boxes) >= _SMALLEST_AREA))
    for row in spread(usable, _MOST_PER_CLIP):
        frame, box = footage.box_frames[row], footage.boxes[row]
        alone = shared_area(footage.boxes[footage.box_frames == frame], box).sum() < 1.05 * areas(box)
        yield cut_specimen(footage, frame, box, footage.species[row], outlined=alone and bool(footage.backgrounds))


def scenery_specimens(footage: Footage, rng: np.random.Generator) -> Iterator[Specimen]:
    """Patches with no fish in them: of the background, and of whatever moves where every fish is labelled."""
    height, width = footage.frames.shape[1:3]
    for _ in range(round(4 * len(footage.labelled) ** 0.6)):
        frame = int(footage.labelled[rng.integers(len(footage.labelled))])
        size = np.exp(rng.uniform(np.log(14), np.log(0.6 * height))) * np.exp(
            rng.uniform(-0.6, 0.6) * np.array([1, -1])
        )
        size = np.minimum(size, (width, height))
        middle = rng.uniform(0, (width, height))
        if not footage.only_clear_fish and footage.backgrounds and rng.random() < 0.7:
            middle = moving_spot(footage.frames[frame], footage.backgrounds[0], rng)
        box = np.array([*np.clip(middle - size / 2, 0, (width, height) - size), *size])
        if footage.only_clear_fish and footage.backgrounds:
            yield cut_specimen(footage, None, box, NOT_FISH, outlined=False)
        elif not shared_area(footage.boxes[footage.box_frames == frame], box).any():
            yield cut_specimen(footage, frame, box, NOT_FISH, outlined=False)


def moving_spot(frame: Picture, background: Picture, rng: np.random.Generator) -> Array:
    """An x and y, drawn by how much the frame differs from the background there."""
    change = frame[::6, ::6, 1].astype(np.float32) - background[::6, ::6, 1]
    weights = np.cumsum(np.abs(change - cv2.blur(change, (9, 9))).astype(float) ** 3 + 1e-3)
    row, column = divmod(int(np.searchsorted(weights, rng.random() * weights[-1])), change.shape[1])
    return np.array([column, row]) * 6.0


def cut_specimen(footage: Footage, frame: int | None, box: Array, species: str, outlined: bool) -> Specimen:
    left, top = np.maximum(box[:2] - _MARGIN * box[2:], 0).astype(int)
    right, bottom = np.ceil(box[:2] + (1 + _MARGIN) * box[2:]).astype(int)
    around = (footage.backgrounds[0] if frame is None else footage.frames[frame])[top:bottom, left:right]
    size = size_within(around.shape[1], around.shape[0], _STORED_PIXELS)
    picture, inner = resize(around, *size).copy(), (box - (left, top, 0, 0)) * size[0] / around.shape[1]
    group = str(footage.path)
    whole = (box[:2] > 1).all() and (box[:2] + box[2:] < np.array(footage.frames.shape[2:0:-1]) - 1).all()
    if not (outlined and whole and areas(box) >= 20 * 20):
        return Specimen(picture, inner, species, group)
    behind = resize(footage.backgrounds[0][top:bottom, left:right], *size)
    return Specimen(picture, inner, species, group, _outline(picture, behind, inner), behind.mean(axis=(0, 1)))


def _outline(picture: Picture, behind: Picture, box: Array) -> Array | None:
    """The fish's opacity, if its difference from the background is one clean shape that fills the box."""
    change = cv2.GaussianBlur(cv2.absdiff(picture, behind).max(axis=2), (0, 0), 0.8)
    level = max(0.7 * cv2.threshold(change, 0, 255, cv2.THRESH_OTSU)[0], 7)
    reach = max(3, round(box[2:].min() / 8) | 1)
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    mask = cv2.morphologyEx((change > level).astype(np.uint8), cv2.MORPH_CLOSE, kernel)
    shapes = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not shapes:
        return None
    shape = max(shapes, key=cv2.contourArea)
    bounds, area = np.array(cv2.boundingRect(shape), float), cv2.contourArea(shape)
    fits = shared_area(bounds, box) > 0.66 * max(areas(bounds), areas(box))
    if not (fits and 0.3 < area / areas(box) < 0.85 and area > 0.75 * cv2.contourArea(cv2.convexHull(shape))):
        return None
    return cv2.GaussianBlur(cv2.drawContours(np.zeros_like(mask), [shape], 0, 255, cv2.FILLED), (0, 0), 0.7)


def fish_in_crop(picture: Picture) -> Array:
    """The fish's box. Some crops are tight and some leave half a fish of water all round; colour tells which."""
    small = resize(picture, 32, 32).astype(np.float32)
    ring = np.maximum(*np.abs(np.mgrid[:32, :32] - 15.5)) / 16
    between, middle, rim = small[(ring > 0.55) & (ring < 0.7)], small[ring < 0.25], small[ring > 0.9][::2]
    to_fish, to_water = (np.sort(np.abs(between[:, None] - part).sum(axis=2))[:, 5] for part in (middle, rim))
    inset = 0.23 if np.mean(to_fish < to_water) < 0.13 and min(picture.shape[:2]) > 60 else 0.06
    return np.array([inset, inset, 1 - 2 * inset, 1 - 2 * inset]) * np.tile(picture.shape[1::-1], 2)
