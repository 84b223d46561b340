"""What is done to a patch so that it stands for more footage: motion, bars, distractions, other water and cameras."""

from collections.abc import Sequence

import cv2
import numpy as np

from fishcount.detect.motion import Light, Moment, motion_planes
from fishcount.geometry import Array, Picture, centres
from fishcount.pictures import overlay
from fishcount.training.data.augment import add_noise, log_uniform, oval, random_water
from fishcount.training.data.views import Showing


def add_motion(moment: Moment, boxes: Array, hovers: bool, rng: np.random.Generator) -> None:
    """Shift most fish a little in the neighbouring frames. Fish that hover show in the background too."""
    height, width = moment.frame.shape[:2]
    # Scenery quivers too, or quivering alone would give a fish away.
    count = 2 + len(boxes) // 3
    scenery = np.hstack([rng.uniform(0, (width, height), (count, 2)), np.exp(rng.uniform(2.5, 4.4, (count, 2)))])
    for box in [*scenery, *boxes[rng.random(len(boxes)) < 0.75]]:
        left, top = np.maximum(box[:2] - 0.25 * box[2:], 0).astype(int)
        right, bottom = np.maximum(box[:2] + 1.25 * box[2:], 0).astype(int)
        fish = moment.frame[top:bottom, left:right]
        if min(fish.shape[:2]) <= 3:
            continue
        sprite = np.dstack([fish, (255 * oval(fish.shape[1], fish.shape[0], 1.05)).astype(np.uint8)])
        step = rng.normal(0, (1, 0.5)) * (0.5 + box[2:].min() * rng.uniform(0, 0.07 if hovers else 0.25))
        shifts = [(moment.before, -step), (moment.after, step * rng.uniform(0.3, 1.3))]
        if hovers:
            shifts.append((moment.background, rng.normal(0, 1.5, 2) * step))
        for picture, shift in shifts:
            overlay(picture, sprite, *np.round((left, top) + shift).astype(int))


def add_bars(pictures: Sequence[Picture], fish: Array, rng: np.random.Generator) -> Array:
    """Put a rig's bars or ropes in front of a fish. Returns the mask of what they hide."""
    height, width = pictures[0].shape[:2]
    hidden = np.zeros((height, width), np.uint8)
    angle = rng.normal(0, 0.15) if rng.random() < 0.75 else rng.uniform(0, np.pi)
    along, thickness = np.array([np.sin(angle), np.cos(angle)]), max(2, int(fish[2:].max() * rng.uniform(0.04, 0.2)))
    first, spacing = centres(fish) + rng.uniform(-0.3, 0.3, 2) * fish[2:], thickness * rng.uniform(3.5, 9)
    for number in range(rng.integers(1, 4)):
        through = first + number * spacing * along[::-1] * (1, -1)
        start, end = ((through + side * along * (width + height)).astype(int).tolist() for side in (-1, 1))
        cv2.line(hidden, start, end, 255, thickness)
    shading = cv2.resize(rng.normal(1, 0.2, (4, 12)).astype(np.float32), (width, height))
    colour = np.array(cv2.mean(pictures[0])[:3], np.float32) * log_uniform(rng, 0.15, 1.8)
    paint: Picture = np.clip(shading[..., None] * colour, 0, 255).astype(np.uint8)
    bars = np.dstack([paint, cv2.GaussianBlur(hidden, (0, 0), rng.uniform(0.5, 2))])
    for picture in pictures:
        overlay(picture, bars, 0, 0)
    return hidden


def add_distractions(moment: Moment, rng: np.random.Generator) -> None:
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


def photograph(moment: Moment, thumbnails: Moment, showing: Showing, rng: np.random.Generator) -> Array:
    """The motion planes of a moment seen through other water and another camera."""
    water = random_water(rng, cast=0.16, grey=0.15)
    if rng.random() < 0.15:
        water = water[rng.permutation(3)]
    jump = 0.25 if rng.random() < 0.12 else 0.004
    exposures = [water * np.exp(rng.normal(0, jump)) + (0, 0, 0, rng.normal(0, 20 * jump)) for _ in moment]
    pictures = list(map(cv2.transform, moment, exposures, strict=True))
    if rng.random() < 0.12:
        blur = rng.uniform(0.5, 1.2)
        pictures = [cv2.GaussianBlur(picture, (5, 5), blur) for picture in pictures]
    light = Light.of(Moment(*map(cv2.transform, thumbnails, exposures, strict=True)))
    noise = light.contrast * log_uniform(rng, 0.004, 0.04)
    pictures = [add_noise(p, noise * share, rng) for p, share in zip(pictures, (1, 0.4, 1, 1), strict=True)]
    mean, contrast = light.mean + rng.normal(0, 0.15 * light.contrast), light.contrast * log_uniform(rng, 0.7, 1.4)
    # In counting, a still stands in for the pictures that it lacks, so it differs from those in nothing.
    own = {"alone": 1, "time-lapse": 2}.get(showing, 4)
    gains = np.where(np.arange(1, 4) < own, light.gains, 1)
    return motion_planes(Moment(*pictures[:own], *pictures[:1] * (4 - own)), Light(mean, contrast, gains))
