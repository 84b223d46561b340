"""Descriptors that give each pixel an 8-bit code: LBP, LBPu2, LTP, LGP and LPQ."""

from functools import cache

import numpy as np

from fishcount.geometry import Array
from fishcount.identify.descriptors.grid import Votes
from fishcount.identify.descriptors.neighbourhood import RING, Neighbourhood, pack

_LPQ_CORRELATION = 0.9
_LPQ_DEAD_BAND = 0.01
"""A response that is zero but for rounding must give the same bit on every machine."""


def lbp(around: Neighbourhood) -> Votes:
    """Local binary patterns: which neighbours are at least as bright as the centre."""
    return Votes(pack(around.differences >= 0))


def lbpu2(around: Neighbourhood) -> Votes:
    """Uniform LBP: a bin for each of the 58 codes with at most two bit changes round the ring, and one for the rest."""
    return Votes(uniform_bins().take(lbp(around).bins))


def ltp(around: Neighbourhood, tolerance: int = 5) -> Votes:
    """Local ternary patterns: which neighbours are clearly brighter (bins 0-255) and clearly darker (256-511)."""
    brighter, darker = pack(around.differences >= tolerance), pack(around.differences <= -tolerance)
    return Votes(np.stack([brighter, darker + np.uint16(256)]))


def lgp(around: Neighbourhood) -> Votes:
    """Local gradient patterns: which neighbours differ from the centre by at least the mean of the eight."""
    sizes = np.abs(around.differences)
    return Votes(pack(8 * sizes >= sizes.sum(axis=0, dtype=np.int16)))


def lpq(around: Neighbourhood) -> Votes:
    """Local phase quantisation: the signs of four low frequencies of the 3 x 3 window, decorrelated."""
    # Each filter sums to zero, so differences from the centre give the same response as grey levels.
    filters = (lpq_rotation() @ _fourier_filters())[:, :8].astype(np.float32)
    return Votes(pack(np.tensordot(filters, around.differences.astype(np.float32), axes=1) > _LPQ_DEAD_BAND))


@cache
def uniform_bins() -> Array:
    """The LBPu2 bin of each LBP code."""
    codes = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(codes ^ (codes << 1 | codes >> 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, uniform.sum()).astype(np.uint8)


@cache
def lpq_rotation() -> Array:
    """The 8 x 8 rotation that decorrelates the real, then imaginary, parts at (a, 0), (0, a), (a, a) and (a, -a)."""
    window = np.array([*RING, (0, 0)])
    correlation = _LPQ_CORRELATION ** np.linalg.norm(window[:, None] - window, axis=2)
    # Two pairs of singular values coincide. The scaling parts them, and the sign rule fixes what is still free.
    filters = _fourier_filters() * (1 + 1e-6 * np.arange(7, -1, -1))[:, None]
    vectors = np.linalg.svd(filters @ correlation @ filters.T).Vh
    leading = vectors[np.arange(8), (np.abs(vectors) > 0.1).argmax(axis=1)]
    return vectors * np.sign(leading)[:, None]


@cache
def _fourier_filters() -> Array:
    """8 x 9, over the ring and then the centre."""
    down_and_right = np.array([(0, 1), (1, 0), (1, 1), (-1, 1)]) / 3
    waves = np.exp(-2j * np.pi * down_and_right @ np.array([*RING, (0, 0)]).T)
    return np.vstack([waves.real, waves.imag])
