"""What to train on, and for how long."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fishcount.errors import FishcountError, FormatError

_DETECTORS = ("strong", "fast")


@dataclass(frozen=True)
class Source:
    """A folder of crops, of videos or stills with their labels, or of several of these."""

    path: Path
    labels: Path | None = None
    """Labels kept outside the folder."""
    only: tuple[str, ...] = ("*",)
    """Patterns for the names of the videos to use."""
    share: float = 1.0
    """Its weight among the detector's training patches."""
    names: bool = True
    """Whether the model names its species. If not they only shape the embedding and count as strangers."""
    not_fish: tuple[str, ...] = ()
    """Patterns for labels that are not fish."""
    crowds: tuple[str, ...] = ()
    """Patterns for labels whose one box holds many fish; such areas are neither fish nor water."""
    clarity: bool = False
    """Whether its labellers boxed just the fish that were clear enough to name, so that it can teach `clarity`."""


@dataclass(frozen=True)
class Recipe:
    sources: tuple[Source, ...]
    backbone: str | None = None
    """A timm model to start from. Without one, training starts from the weights of an existing model."""
    strong_backbone: str | None = None
    """A timm model to start the strong detector from, instead of an existing model's."""
    detectors: tuple[str, ...] = _DETECTORS
    """Those that learn. The strong one teaches the fast one either way."""
    detector_steps: int = 3000
    identifier_steps: int = 2000
    mosaics: int = 2
    """New ones in each step of the detectors."""
    echo: bool = False
    """Whether each mosaic is shown again later, mirrored. A GPU learns from them faster than the cores make them."""
    crops: int = 48
    """In each step of the identifier."""
    learning_rate: float = 0.0005
    hold_out_share: float = 0.15
    """The share of videos and crops that the identifier does not see, to measure it on."""
    hold_out: tuple[str, ...] = ()
    """Patterns for the names of further such videos."""
    leave_out: tuple[str, ...] = ()
    """Patterns for species that the identifier does not see, to measure how it treats strangers."""
    stranger_bar: float = 0.4
    """The cosine to its prototype that a species must pass. Higher names fewer strangers, and fewer known fish."""
    least_likeness: float = 0.77
    naming_score: float = 0.8
    sharpness: float = 1.5
    clear_score: float = 0.55
    not_fish_lead: float = 2.8
    """Added to the logits of what is not a fish. Its few prototypes are outnumbered, and it is rare in training."""
    drawn_fish: bool = False
    """Whether the demo's drawn fish are mixed in."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mosaics < 1 or self.crops < 2:
            raise ValueError("a step needs at least one mosaic and two crops")
        if not (self.detectors and set(self.detectors) <= set(_DETECTORS)):
            raise ValueError(f"detectors must list one or both of {' and '.join(_DETECTORS)}")


def recipe_of(paths: Sequence[Path]) -> Recipe:
    """The recipe that is given, or one with the default settings for the sources that are."""
    if not paths:
        raise FishcountError("no sources were given")
    if len(paths) == 1 and paths[0].suffix.lower() == ".toml":
        return read_recipe(paths[0])
    return Recipe(tuple(Source(path.absolute()) for path in paths))


def read_recipe(path: Path) -> Recipe:
    """Read a TOML recipe. Paths may hold environment variables, and are relative to the recipe.

    `like` names a recipe beside it that gives whatever this one does not.
    """
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
        if "like" in settings:
            settings = tomllib.loads((path.parent / settings.pop("like")).read_text("utf-8-sig")) | settings
        sources = tuple(Source(**_typed(source, path.parent)) for source in settings.pop("source"))
        return Recipe(sources, **_typed(settings, path.parent))
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise FormatError(f"{path}: not a training recipe ({error})") from error


def _typed(settings: dict, folder: Path) -> dict:
    paths = {key: folder / os.path.expandvars(settings[key]) for key in ("path", "labels") if key in settings}
    return {key: tuple(value) if isinstance(value, list) else value for key, value in settings.items()} | paths
