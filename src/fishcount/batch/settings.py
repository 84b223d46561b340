"""A run's settings: those that the survey remembers, less those that are reset, under those that are given."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fishcount.detect import make_detector
from fishcount.errors import FishcountError
from fishcount.survey.manifest import Settings

_FIELDS_OF = {
    "model": ("model", "is_taught"),
    "detector": ("detector", "parameters"),
    "set": ("parameters",),
    "rate": ("rate",),
    "deployments": ("deployments", "table_copy", "fixed"),
    "by-folder": ("by_folder",),
    "settle": ("settle",),
    "snapshot": ("snapshot_s",),
    "interval": ("interval_s",),
    "ignore": ("ignore",),
    "line": ("line",),
    "species": ("species",),
    "clear-only": ("clear_only",),
}
"""Each setting's name on the command line, and the fields that resetting it returns to their defaults."""
_OTHER_NAMES = {"parameters": "set", "snapshot-s": "snapshot", "interval-s": "interval", "no-settle": "settle"}


def updated(settings: Settings, given: Mapping[str, Any], reset: Iterable[str]) -> Settings:
    """A value of None in `given` keeps the setting."""
    for typed in reset:
        name = typed.lower().lstrip("-").replace("_", "-")
        if (name := _OTHER_NAMES.get(name, name)) not in _FIELDS_OF:
            raise FishcountError(f"no setting is called {typed!r}; there are {', '.join(_FIELDS_OF)}")
        settings = replace(settings, **{field: getattr(Settings(), field) for field in _FIELDS_OF[name]})
    given = {name: value for name, value in given.items() if value is not None}
    # One detector's parameters mean nothing to another.
    kept = settings.parameters if given.get("detector", settings.detector) == settings.detector else {}
    return _checked(replace(replace(settings, **given), parameters={**kept, **given.get("parameters", {})}))


def as_options(settings: Settings) -> dict[str, str]:
    """The settings that differ from their defaults, but for the model, each as it would be typed."""

    def numbers(values: Iterable[float]) -> str:
        return ",".join(f"{value:g}" for value in values)

    rate = settings.rate if isinstance(settings.rate, str) else f"{settings.rate:g}"
    has_table = settings.table_copy or settings.fixed
    options = {
        "deployments": has_table and f"--deployments {settings.deployments or '(as given before)'}",
        "by_folder": settings.by_folder and "--by-folder",
        "detector": settings.detector != "network" and f"--detector {settings.detector}",
        "parameters": " ".join(f"--set {name}={value}" for name, value in settings.parameters.items()),
        "rate": rate != "auto" and f"--rate {rate}",
        "settle": not settings.settle and "--no-settle",
        "snapshot_s": settings.snapshot_s and f"--snapshot {settings.snapshot_s:g}",
        "interval_s": settings.interval_s and f"--interval {settings.interval_s:g}",
        "ignore": " ".join(f"--ignore {numbers(area)}" for area in settings.ignore),
        "line": settings.line and f"--line {numbers(settings.line)}",
        "species": settings.species and f'--species "{", ".join(settings.species)}"',
        "clear_only": settings.clear_only and "--clear-only",
    }
    return {name: str(option) for name, option in options.items() if option}


def _checked(settings: Settings) -> Settings:
    """With plain types, whatever was given."""
    detector = make_detector(settings.detector, settings.parameters)
    for name, seconds in (("snapshot interval", settings.snapshot_s), ("interval", settings.interval_s)):
        if seconds is not None and not 0 < seconds < math.inf:
            raise FishcountError(f"the {name} must be above 0 seconds, not {seconds}")
    ignore, line = [list(map(float, area)) for area in settings.ignore], list(map(float, settings.line))
    for area in ignore:
        if len(area) != 4 or not all(map(math.isfinite, area)) or min(area[2:]) <= 0:
            raise FishcountError(f"an area to ignore must be x, y and a width and height above 0, not {area}")
    if line and (len(line) != 4 or not all(map(math.isfinite, line)) or line[:2] == line[2:]):
        raise FishcountError(f"the counting line must be x1, y1, x2, y2 of two different points, not {line}")
    return replace(
        settings,
        parameters={name: getattr(detector, name) for name in settings.parameters},
        rate=_checked_rate(settings.rate),
        settle=bool(settings.settle),
        clear_only=bool(settings.clear_only),
        by_folder=bool(settings.by_folder),
        snapshot_s=settings.snapshot_s and float(settings.snapshot_s),
        interval_s=settings.interval_s and float(settings.interval_s),
        ignore=ignore,
        line=line,
        species=list(settings.species),
    )


def _checked_rate(rate: float | str) -> float | str:
    with suppress(ValueError):
        if str(rate).lower() in ("all", "auto"):
            return str(rate).lower()
        if 0 < float(rate) < math.inf:
            return float(rate)
    raise FishcountError(f"the rate must be a number of frames a second above 0, or all, not {rate!r}")
