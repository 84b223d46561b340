"""What annotated video says in its corner: the clock, and the counts of the deployment up to each frame."""

from datetime import timedelta

import numpy as np
import polars as pl

from fishcount.formats.results import InDeployment
from fishcount.species import UNIDENTIFIED

_ROUNDING_S = 1e-3


class RunningCount:
    def __init__(self, deployment: InDeployment) -> None:
        self._deployment = deployment
        fish = deployment.boxes.group_by("species", "time_s").len().sort("species", "time_s")
        self._most = {
            str(name): (own["time_s"].to_numpy(), own.select(pl.col("len").cum_max()).to_series().to_numpy())
            for (name,), own in fish.partition_by("species", as_dict=True).items()
        }
        self._passes = [
            np.array([one.time_s for one in deployment.crossings if one.direction == way]) for way in (1, -1)
        ]

    def lines_at(self, frame: int) -> list[tuple[str, str]]:
        """Each line of text, with the species whose colour it has. The most numerous come first."""
        deployment = self._deployment
        time_s = float(deployment.times[frame]) + _ROUNDING_S
        since = timedelta(seconds=int(time_s))
        clock = f" / {deployment.started + since:%Y-%m-%d %H:%M:%S}" if deployment.started else ""
        lines = [(f"{since}{clock} / {deployment.name}", UNIDENTIFIED)]
        if deployment.line:
            forward, backward = (times.searchsorted(time_s) for times in self._passes)
            lines.append((f"{forward} forward, {backward} backward", UNIDENTIFIED))
        so_far = {
            name: int(most[times.searchsorted(time_s) - 1])
            for name, (times, most) in self._most.items()
            if times[0] < time_s
        }
        return lines + [
            (f"{name}: MaxN {so_far[name]} so far", name) for name in sorted(so_far, key=lambda n: -so_far[n])
        ]
