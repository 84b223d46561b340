"""Drawn fish and reefs, for the demo, for tests, and for recipes whose model must know them."""

from typing import NamedTuple

import cv2
import numpy as np

from fishcount.geometry import Array, Picture, resize
from fishcount.species import UNIDENTIFIED

Colour = tuple[int, int, int]


class Look(NamedTuple):
    depth: float
    """Height as a share of length."""
    body: Colour
    tail: Colour
    bar: Colour
    bars: tuple[tuple[float, float], ...]
    """Where each bar starts and ends, from tail (0) to snout (1)."""


LOOKS = {
    "Dascyllus aruanus": Look(
        0.68, (232, 236, 230), (200, 215, 215), (18, 20, 26), ((0.24, 0.38), (0.52, 0.66), (0.8, 0.93))
    ),
    "Amphiprion clarkii": Look(0.55, (44, 32, 24), (238, 200, 60), (228, 240, 246), ((0.47, 0.56), (0.76, 0.83))),
    UNIDENTIFIED: Look(0.36, (176, 190, 200), (120, 140, 152), (0, 0, 0), ()),
}


def draw_fish(species: str, length: int, beat: float = 0.0) -> Array:
    """An RGBA fish that faces right and fills its picture. `beat` is the tail's phase in radians."""
    look = LOOKS[species]
    along, across = np.meshgrid(np.linspace(0, 1, 192), np.linspace(-1, 1, round(192 * look.depth)))
    outline = 0.8 * np.clip(1 - ((along - 0.6) / 0.4) ** 2, 0, 1) ** 0.62
    body = (np.abs(across) < np.maximum(outline, 0.17 * (np.abs(along - 0.25) < 0.1))) & (along > 0.15)
    fins = np.abs(across + 0.06) < 0.95 * np.clip(1 - ((along - 0.5) / 0.27) ** 2, 0, 1) ** 0.5
    fan = np.abs(across - 0.5 * np.sin(beat) * (0.2 - along)) < 0.15 + (0.2 - along) * (2.3 + 0.3 * np.cos(beat))
    tail = fan & (along < 0.2) & (along > 0.07 - 0.13 * np.abs(across))
    colour = np.where((along < 0.22)[..., None], look.tail, look.body).astype(np.float32)
    for start, end in look.bars:
        bent = along + 0.04 * across**2
        colour[(bent > start) & (bent < end)] = look.bar
    rays = 0.78 + 0.08 * np.sin(along * 130 + across * 20)
    colour *= np.where(body, 1 - 0.22 * across**2 + 0.06 * across, rays)[..., None]
    from_eye = np.hypot(along - 0.885, (across + 0.12) * look.depth / 2)
    colour[from_eye < 0.03], colour[from_eye < 0.02] = (170, 170, 150), (8, 8, 10)
    fish = np.dstack([colour, 255 * (body | fins | tail)]).clip(0, 255).astype(np.uint8)
    return resize(fish, length, max(2, round(length * look.depth)))


def draw_reef(width: int, height: int, rng: np.random.Generator) -> Picture:
    """Blue water over a lumpy bed of coral."""

    def lumps(cells: int, channels: int = 1) -> Array:
        coarse = rng.standard_normal((max(2, cells * height // width), cells, channels), np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC).reshape(height, width, channels)

    depth = np.linspace(0, 1, height)[:, None, None]
    water = (1 - depth) * (70, 175, 205) + depth * (15, 90, 130) + 3 * lumps(5)
    relief = 1 + 0.13 * lumps(14) + 0.1 * lumps(45) + 0.07 * lumps(130)
    coral = (np.array([112, 118, 104]) + 11 * lumps(9, 3)) * relief
    bed = np.clip((depth - 0.7 + 0.06 * lumps(6)[:1] + 0.012 * lumps(40)) * 70, 0, 1)
    return (water * (1 - bed) + coral * bed).clip(0, 255).astype(np.uint8)
