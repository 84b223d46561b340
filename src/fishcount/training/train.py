"""`train`: choosing how to learn from the sources."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from fishcount.errors import FishcountError
from fishcount.model import Model, check_model_folder
from fishcount.training.data.sources import is_survey
from fishcount.training.recipe import recipe_of


class Options(NamedTuple):
    """As in `fishcount.train`."""

    method: str
    full: bool
    model: Path | None
    replace: bool
    steps: int | None
    minutes: float | None
    siani: Mapping[str, Any]
    """The settings that were given for that method."""


def train_model(sources: Sequence[Path], folder: Path, options: Options) -> Model:
    recipe = recipe_of(sources)
    base = None if options.model is None else Model.load(options.model)
    is_mending = options.full and options.steps is None and all(map(is_survey, sources))
    _check(options)
    check_model_folder(folder)
    if options.method == "siani":
        from fishcount.training.siani.train import train_siani

        return train_siani(recipe.sources, folder, **options.siani)
    if not options.full:
        from fishcount.training.teach.teaching import teach

        return teach(recipe.sources, folder, base, replacing=options.replace)
    if missing := [name for name in ("torch", "timm", "onnx", "onnxscript") if not find_spec(name)]:
        raise FishcountError(f"full training needs {missing[0]}: install fishcount with its train extra")
    if is_mending:
        from fishcount.training.networks.mending import mend_detector

        return mend_detector(recipe.sources, folder, base, options.minutes, options.replace)
    from fishcount.training.networks.full import train_fully

    return train_fully(recipe, folder, base, options.steps, options.minutes, bool(base) and not options.replace)


def _check(options: Options) -> None:
    if options.method not in ("network", "siani"):
        raise FishcountError(f"the method must be network or siani, not {options.method!r}")
    if (options.full or options.model) if options.method == "siani" else options.siani:
        raise FishcountError("descriptors, kernel and components go with the siani method; full and model do not")
    if options.steps is not None and not (options.full and options.steps > 0):
        raise FishcountError("steps must be 1 or more, and goes with full")
    if options.minutes is not None and not (options.full and 0 < options.minutes < float("inf")):
        raise FishcountError("minutes must be above 0, and goes with full")
