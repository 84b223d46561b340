"""The commands that learn from labels."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import fishcount
from fishcount.cli.counting import Output, Pairs, values_of


def train(
    sources: list[Path],
    /,
    *,
    output: Output,
    method: Literal["network", "siani"] = "network",
    full: Annotated[bool, Parameter(negative=())] = False,
    model: Path | None = None,
    replace: Annotated[bool, Parameter(negative=())] = False,
    steps: int | None = None,
    minutes: float | None = None,
    descriptors: str | None = None,
    kernel: Literal["linear", "rbf"] | None = None,
    components: int | None = None,
) -> None:
    """Teach a model your own species.

    Parameters
    ----------
    sources
        Reviewed surveys, folders with a subfolder of crops for each species, footage with its labels, or a recipe.
    output
        The new model's folder.
    method
        network, or siani for texture descriptors and SVMs.
    full
        Also fine-tune both networks. Needs the train extra; run it again to resume.
    model
        The model whose species to add to, instead of the survey's.
    replace
        Keep only the sources' species, as is done with crops and labels if no model is given.
    steps
        With --full: training steps for each network.
    minutes
        With --full: how long the detectors may learn. On reviewed surveys it is 15 by default.
    descriptors
        With siani: descriptors and their grids, as ltp:1x1,hog:3x3.
    kernel
        With siani: the second SVM's kernel.
    components
        With siani: principal components to keep, or 0 for no PCA.
    """
    from fishcount.cli.lesson import show_lesson

    chosen = descriptors.split(",") if descriptors else None
    trained = fishcount.train(
        sources,
        output,
        method=method,
        full=full,
        model=model,
        replace=replace,
        steps=steps,
        minutes=minutes,
        descriptors=chosen,
        kernel=kernel,
        components=components,
    )
    show_lesson(trained)


def tune(
    sources: list[Path], /, *, detector: Literal["fast", "backproj", "gmm"], trials: int = 40, fixed: Pairs = ()
) -> None:
    """Search for a classic detector's best parameters on labelled videos.

    Parameters
    ----------
    sources
        Folders of videos with their labels.
    detector
        The detector to tune.
    trials
        How many settings to try.
    fixed
        A parameter to keep as given, as NAME=VALUE. May be repeated.
    """
    best = fishcount.tune(sources, detector, trials=trials, fixed=values_of(fixed))
    print(f"F1 on these videos is {best.f1:.3f}, against {best.default_f1:.3f} by default, with:")
    print(f"--detector {detector}", *(f"--set {name}={value}" for name, value in best.parameters.items()))
