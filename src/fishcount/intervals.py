"""How sure a share is that was measured on a few fish."""

import math


def wilson_interval(share: float, observations: float) -> tuple[float, float]:
    """A 95% interval. `observations` counts those that are independent, and need not be whole."""
    from scipy.stats import binomtest  # It is slow to load, and most commands have no use for it.

    # The test takes whole numbers, so each is rounded the way that widens the interval.
    trials = max(int(observations), 1)
    hits = round(share * trials, 9)
    low = binomtest(math.floor(hits), trials).proportion_ci(method="wilson").low
    high = binomtest(math.ceil(hits), trials).proportion_ci(method="wilson").high
    return float(low), float(high)
