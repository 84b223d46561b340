"""Random changes of water, light and camera, shared by both networks' training."""

from functools import cache

import cv2
import numpy as np

from fishcount.geometry import Array, Picture

_LUMA = np.array([0.299, 0.587, 0.114])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_water(rng: np.random.Generator, *, cast: float, grey: float) -> Array:
    """A 3 x 4 matrix for cv2.transform: saturation, colour cast, exposure and haze, or with chance `grey` no colour."""
    saturation = log_uniform(rng, 0.55, 1.4)
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA + rng.normal(0, cast / 4, (3, 3))
    mix *= np.exp(rng.normal(0, cast, (3, 1))) * log_uniform(rng, 0.65, 1.25)
    haze = rng.uniform(0, 0.5) * (rng.random() < 0.4)
    veil = haze * rng.uniform((30, 90, 80), (140, 200, 200)) + rng.uniform(-14, 8)
    matrix = np.column_stack([mix * (1 - haze), veil])
    return np.tile(_LUMA @ matrix, (3, 1)) if rng.random() < grey else matrix


def add_noise(picture: Picture, strength: float, rng: np.random.Generator) -> Picture:
    bank = _noise_bank(int(rng.integers(3)))
    top, left = rng.integers(0, np.subtract(bank.shape[:2], picture.shape[:2]))
    noise = bank[top : top + picture.shape[0], left : left + picture.shape[1]]
    return cv2.addWeighted(picture, 1, noise, strength / 32, -4 * strength)


@cache
def _noise_bank(coarseness: int) -> Picture:
    """Mostly grey noise around 128 with a spread of 32; a codec leaves it coarser than a sensor does."""
    rng = np.random.default_rng(coarseness)
    side = 768 >> coarseness
    noise = rng.standard_normal((side, side, 1), np.float32) + 0.35 * rng.standard_normal((side, side, 3), np.float32)
    return np.clip(128 + 32 * cv2.resize(noise, (768, 768), interpolation=cv2.INTER_CUBIC), 0, 255).astype(np.uint8)


def oval(width: int, height: int, reach: float = 1.0) -> Array:
    """Float opacity that is one in the middle and fades out at `reach` of the way to the edges."""
    across, down = (np.linspace(-1, 1, side, dtype=np.float32) for side in (width, height))
    return np.clip((reach - np.hypot(across[None], down[:, None])) * 5, 0, 1)
