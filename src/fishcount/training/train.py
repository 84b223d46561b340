"""`train` and `tune`: choosing how to learn from the sources."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from fishcount.errors import FishcountError
from fishcount.model import Model, check_model_folder
from fishcount.survey.counting import PathLike, as_paths
from fishcount.training.recipe import Recipe, Source, read_recipe

if TYPE_CHECKING:
    from fishcount.training.siani.tuning import Tuned


def train(
    sources: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    method: Literal["network", "siani"] = "network",
    full: bool = False,
    model: PathLike | None = None,
    steps: int | None = None,
    descriptors: Sequence[str] | None = None,
    kernel: Literal["linear", "rbf"] | None = None,
    components: int | None = None,
) -> Model:
    """Make a model of the sources' species in the folder `output`. What was measured on the way is in its `made`.

    By default only the head is learned, which takes seconds, and any survey among the sources is renamed by it.
    `full` first fine-tunes both networks, for `steps` each. The last three settings are those of `method="siani"`.
    """
    recipe, folder = _recipe(as_paths(sources)), Path(output)
    base = None if model is None else Model.load(Path(model))
    siani: dict[str, Any] = {"descriptors": descriptors, "kernel": kernel, "components": components}
    siani = {name: value for name, value in siani.items() if value is not None}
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


def tune(
    sources: PathLike | Iterable[PathLike], detector: str, *, trials: int = 40, fixed: Mapping[str, Any] | None = None
) -> "Tuned":
    """Search for the parameters with which a classic detector does best on labelled videos, but for `fixed` ones."""
    from fishcount.training.siani import tuning

    return tuning.tune(_recipe(as_paths(sources)).sources, detector, trials=trials, fixed=fixed)


def _recipe(paths: Sequence[Path]) -> Recipe:
    if not paths:
        raise FishcountError("no sources were given")
    if len(paths) == 1 and paths[0].suffix.lower() == ".toml":
        return read_recipe(paths[0])
    return Recipe(tuple(Source(path.absolute()) for path in paths))
