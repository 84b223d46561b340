"""Choosing the part of a frame that a patch shows, and cutting it from the frame and from those it is compared with."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from fishcount.detect.motion import Moment, moment_of_still, thumbnail
from fishcount.geometry import Array, Picture, centres
from fishcount.training.data.augment import log_uniform
from fishcount.training.data.footage import Footage
from fishcount.training.data.specimens import moving_spot

Showing = Literal["video", "hovering", "time-lapse", "alone"]
"""What the detector is shown beside the frame. Stills are also shown as video, and video as stills."""
_SHOWINGS: dict[str, dict[Showing, float]] = {
    "video": {"video": 0.78, "hovering": 0.1, "time-lapse": 0.05, "alone": 0.07},
    "still with neighbours": {"video": 0.24, "hovering": 0.1, "time-lapse": 0.42, "alone": 0.24},
    "still": {"hovering": 0.35, "alone": 0.65},
}
_COUNTED_PIXELS = 960 * 544
_MOST_NEIGHBOURS = 5


@dataclass(frozen=True)
class View:
    """The affine map from a frame to a patch."""

    matrix: Array
    width: int
    height: int

    @property
    def zoom(self) -> Array:
        return np.abs(np.diag(self.matrix))

    def boxes(self, boxes: Array) -> Array:
        size = boxes[:, 2:] * self.zoom
        return np.hstack([centres(boxes) * np.diag(self.matrix) + self.matrix[:, 2] - size / 2, size])

    def cut(self, picture: Picture, shift: Array | float = 0.0) -> Picture:
        # OpenCV puts whole numbers at pixel centres, and boxes put them at pixel edges.
        matrix = np.column_stack([self.matrix[:, :2], self.matrix[:, 2] + (np.diag(self.matrix) - 1) / 2 + shift])
        return cv2.warpAffine(picture, matrix, (self.width, self.height), borderMode=cv2.BORDER_REPLICATE)


def choose_view(
    footage: Footage, frame: int, box: Array | None, width: int, height: int, rng: np.random.Generator
) -> View:
    """A patch that lies inside the frame, at about the scale that counting uses, and shows the box if one is given."""
    picture = footage.frames[frame]
    size, patch = np.array(picture.shape[1::-1]), np.array([width, height])
    scale = log_uniform(rng, 0.7, 1.35)
    if rng.random() < 0.45:
        # Small footage also stands for the same scene filmed with more pixels.
        scale *= log_uniform(rng, 1, np.clip((_COUNTED_PIXELS / size.prod()) ** 0.5, 1, 2.2))
    if box is not None:
        spot, length = centres(box), box[2:].max()
        if length > 40 and rng.random() < (width / 1000) ** 2:
            scale = min(rng.uniform(0.4, 1.1) * width / length, 3.5)
        scale = max(min(scale, 1.2 * width / length), 0.45)
    elif footage.backgrounds and rng.random() < 0.6:
        spot = moving_spot(picture, footage.backgrounds[0], rng)
    else:
        spot = rng.uniform(0, size)
    zoom = scale * np.exp(rng.uniform(-0.12, 0.12) * np.array([1, -1]))
    zoom *= max(1, (patch / size / zoom).max())
    corner = np.clip(spot * zoom - rng.uniform(0.12, 0.88, 2) * patch, 0, np.maximum(size * zoom - patch, 0))
    flip = np.where(rng.random(2) < (0.5, 0.05), -1, 1)
    return View(np.column_stack([np.diag(zoom * flip), np.where(flip < 0, corner + patch, -corner)]), width, height)


def choose_showing(footage: Footage, rng: np.random.Generator) -> Showing:
    chances = _SHOWINGS["video" if footage.backgrounds else "still with neighbours" if footage.neighbours else "still"]
    return list(chances)[rng.choice(len(chances), p=list(chances.values()))]


def cut_moment(
    footage: Footage, frame: int, view: View, showing: Showing, rng: np.random.Generator
) -> tuple[Moment, Moment]:
    """The patch of a frame and of its three companions, and thumbnails of the whole four."""
    now, count = footage.frames[frame], len(footage.frames)
    # A swaying rig moves the whole scene between pictures.
    sway = log_uniform(rng, 0.2, 6) if rng.random() < 0.15 else 0.04

    def cut_all(others: list[Picture]) -> tuple[list[Picture], list[Picture]]:
        patches = [view.cut(now), *(view.cut(other, rng.normal(0, sway, 2)) for other in others)]
        return patches, [thumbnail(picture) for picture in (now, *others)]

    if footage.backgrounds and showing != "time-lapse":
        gap = round(log_uniform(rng, 1, 8))
        before = frame - gap if frame >= gap else frame + gap
        after = frame + gap if frame + gap < count else frame - gap
        background = footage.backgrounds[rng.integers(len(footage.backgrounds))]
        patches, thumbnails = cut_all([background, *footage.frames[np.clip([before, after], 0, count - 1)]])
        return Moment(*patches), Moment(*thumbnails)
    others: list[Picture] = []
    if footage.backgrounds:
        others = [footage.frames[other] for other in rng.integers(count, size=rng.integers(1, 4))]
    elif showing in ("video", "time-lapse"):
        rows = rng.permutation(len(footage.neighbours))[: rng.choice([1, 2, 3, _MOST_NEIGHBOURS, _MOST_NEIGHBOURS])]
        others = [footage.neighbours[row] for row in rows]
    patches, thumbnails = cut_all(others)
    moment, small = moment_of_still(patches, thumbnails), moment_of_still(thumbnails, thumbnails)
    return Moment(*(picture.copy() for picture in moment)), small
