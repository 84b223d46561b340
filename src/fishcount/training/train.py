"""`train`: choosing how to learn from the sources."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fishcount.errors import FishcountError
from fishcount.model import Model, check_model_folder
from fishcount.training.recipe import recipe_of


def train_model(
    sources: Sequence[Path],
    folder: Path,
    method: str,
    full: bool,
    model: Path | None,
    steps: int | None,
    siani: Mapping[str, Any],
) -> Model:
    """`siani` holds the settings that were given for that method."""
    recipe = recipe_of(sources)
    base = None if model is None else Model.load(model)
    if method not in ("network", "siani"):
        raise FishcountError(f"the method must be network or siani, not {method!r}")
    if (full or base) if method == "siani" else siani:
        raise FishcountError("descriptors, kernel and components go with the siani method; full and model do not")
    if steps is not None and not (full and steps > 0):
        raise FishcountError("steps must be 1 or more, and goes with full")
    check_model_folder(folder)
    if method == "siani":
        from fishcount.training.siani.train import train_siani

        return train_siani(recipe.sources, folder, **siani)
    if not full:
        from fishcount.training.teach.teaching import teach

        return teach(recipe.sources, folder, base)
    try:
        from fishcount.training.networks.full import train_fully
    except ModuleNotFoundError as error:
        raise FishcountError(f"full training needs {error.name}: install fishcount with its train extra") from error
    return train_fully(recipe, folder, base, steps)
