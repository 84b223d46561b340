"""How sure a figure is that was measured on a few fish or deployments."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

_DRAWS, _FEWEST_RESAMPLED = 2000, 3


def wilson_interval(share: float, observations: float) -> tuple[float, float]:
    """A 95% interval. `observations` counts those that are independent, and need not be whole."""
    from scipy.stats import binomtest  # It is slow to load, and most commands have no use for it.

    # The test takes whole numbers, so each is rounded the way that widens the interval.
    trials = max(int(observations), 1)
    hits = round(share * trials, 9)
    low = binomtest(math.floor(hits), trials).proportion_ci(method="wilson").low
    high = binomtest(math.ceil(hits), trials).proportion_ci(method="wilson").high
    return float(low), float(high)


def resampled_interval(score: Callable[..., Any], *columns: Sequence[float]) -> list[float] | None:
    """A 95% interval for a score of deployments, from drawing them again at random; None if they are too few.

    `columns` have a value for each deployment. `score` takes them with a row for each draw, and gives a value for each.
    """
    count = len(columns[0])
    if count < _FEWEST_RESAMPLED:
        return None
    rng, values = np.random.default_rng(0), [np.asarray(column, float) for column in columns]
    with np.errstate(divide="ignore", invalid="ignore"):
        blocks = (rng.integers(count, size=(_DRAWS // 20, count)) for _ in range(20))
        scores = np.concatenate([score(*(column[draws] for column in values)) for draws in blocks])
    scores = scores[np.isfinite(scores)]
    return np.quantile(scores, [0.025, 0.975]).tolist() if len(scores) else None


def ratio_interval(parts: Sequence[float], wholes: Sequence[float]) -> list[float] | None:
    """For the sum of the deployments' parts over the sum of their wholes."""
    return resampled_interval(lambda part, whole: part.sum(axis=1) / whole.sum(axis=1), parts, wholes)
