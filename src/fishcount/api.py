"""The Python API. Each command is a thin call of the function of the same name.

A function imports what it needs when it is called, which keeps `--help` and the workers quick to start.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from fishcount.errors import FishcountError
from fishcount.paths import PathLike, as_paths

if TYPE_CHECKING:
    from fishcount.evaluation.results import Scores
    from fishcount.formats.tabular.frames import Table
    from fishcount.model import Model
    from fishcount.survey.survey import Survey
    from fishcount.training.siani.tuning import Tuned

Paths = PathLike | Iterable[PathLike]


def count(
    inputs: Paths = (),
    output: PathLike | None = None,
    *,
    model: PathLike | None = None,
    detector: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    rate: float | str | None = None,
    deployments: Table | None = None,
    by_folder: bool | None = None,
    settle: bool | None = None,
    snapshot_s: float | None = None,
    interval_s: float | None = None,
    ignore: Sequence[Sequence[float]] | None = None,
    line: Sequence[float] | None = None,
    species: Sequence[str] | None = None,
    clear_only: bool | None = None,
    forget: Paths = (),
    reset: str | Iterable[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Survey:
    """Count the fish in videos or stills into a survey.

    An existing survey keeps its inputs, its model and every setting that is left at None. Whatever it has analysed in
    the same way is not analysed again, so a call that was stopped resumes.

    Parameters
    ----------
    inputs
        Videos, stills, or folders that are searched all the way down. They are added to those that the survey has.
    output
        The survey's folder.
    model
        A model's folder. A new survey has the one that ships.
    detector
        "network" (the default), "fast", "backproj" or "gmm".
    parameters
        The detector's parameters, by name.
    rate
        Frames analysed each second, "all", or "auto" (the default): all up to 640 x 480, and five a second above.
    deployments
        A CSV or xlsx file, or a Polars or pandas data frame, of each deployment's files, window and position.
    by_folder
        Make one deployment of each folder's files. By default each recording is one.
    settle
        Count only while the camera is at rest (the default).
    snapshot_s
        Take MeanCount over one frame in each so many seconds. This and the next four hold for each deployment that
        the table gives none for.
    interval_s
        The true time between the frames of a time-lapse, or between stills.
    ignore
        Areas to ignore, each as x, y, w, h in pixels or in shares of the picture.
    line
        Count passage over the line x1, y1, x2, y2.
    species
        The species that can occur.
    clear_only
        Count a fish only in the frames where it is clear enough for a person to name.
    forget
        Videos or folders to leave out from now on. Their corrections are kept, and return with them.
    reset
        The names of settings to return to their defaults, such as "model" or "line".
    jobs
        Worker processes; by default one for each core.
    scheduler
        The address of a Dask scheduler whose workers see the same files.
    progress
        Called with the share of the work that is done.
    """
    from fishcount.batch.pool import open_pool

    if output is None:
        raise FishcountError("count needs an output: the survey's folder")
    given: dict[str, Any] = {
        "detector": detector,
        "parameters": parameters,
        "rate": rate,
        "by_folder": by_folder,
        "settle": settle,
        "clear_only": clear_only,
    }
    given |= {"snapshot_s": snapshot_s, "interval_s": interval_s, "ignore": ignore, "line": line, "species": species}
    to_reset = [reset] if isinstance(reset, str) else list(reset)
    with open_pool(jobs, scheduler) as pool:
        from fishcount.batch.counting import Request, Workers, count_into
        from fishcount.formats.tabular.frames import as_file, is_path
        from fishcount.report.files import write_results

        with as_file(deployments, "deployments") as table:
            request = Request(
                as_paths(inputs), _path(model), table, is_path(deployments), given, as_paths(forget), to_reset
            )
            survey = count_into(Path(output), request, Workers(pool, progress))
    write_results(survey)
    return survey


def identify(
    inputs: Paths,
    labels: Table,
    output: PathLike,
    *,
    model: PathLike | None = None,
    deployments: Table | None = None,
    jobs: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Survey:
    """Name the fish in boxes that you already have, and keep every box.

    Parameters
    ----------
    inputs
        Videos or stills, or folders of them.
    labels
        A file or folder of boxes in any format that fishcount reads, or a data frame with the columns video, frame,
        x, y, w and h. Its species are not looked at.
    output
        The survey's folder.
    model
        A model's folder, instead of the survey's own or the one that ships.
    deployments
        A table of each deployment's files, window and position, as for `count`.
    jobs
        Worker processes; by default one for each core.
    progress
        Called with the share of the work that is done.
    """
    from fishcount.batch.counting import Workers, identify_into
    from fishcount.batch.pool import open_pool
    from fishcount.formats.tabular.frames import as_file
    from fishcount.report.files import write_results

    with as_file(labels, "labels") as file, as_file(deployments, "deployments") as table, open_pool(jobs) as pool:
        survey = identify_into(Path(output), as_paths(inputs), file, _path(model), table, Workers(pool, progress))
    write_results(survey)
    return survey


def correct(
    survey: Survey | PathLike, labels: Table | None = None, *, keep_unlabelled: bool = False, undo: bool = False
) -> Survey:
    """Take a person's labels as corrections, in one action, and return the survey as it then stands.

    What was changed, left out or guessed is logged.

    Parameters
    ----------
    survey
        The survey or its folder.
    labels
        Boxes in any format that fishcount reads, EventMeasure's points, or a data frame of boxes.
    keep_unlabelled
        Keep the fish that the labels lack, as when only some species were labelled.
    undo
        Instead, take back the labels that were last taken in.
    """
    from fishcount.formats.tabular.frames import as_file
    from fishcount.report.files import write_results
    from fishcount.survey.correct import correct_survey, undo_labels
    from fishcount.survey.survey import Survey

    if undo == (labels is not None):
        raise FishcountError("correct takes either labels or undo")
    path = survey.path if isinstance(survey, Survey) else survey
    with as_file(labels, "labels") as file:
        if undo:
            undo_labels(Survey(path))
        else:
            correct_survey(Survey(path), file, keep_unlabelled)
    write_results(corrected := Survey(path))
    return corrected


def evaluate(
    survey: Survey | PathLike, labels: Table, *, plot: PathLike | None = None, species_table: PathLike | None = None
) -> Scores:
    """Score a survey, with its corrections, against labelled boxes, or a lab's own MaxN counts or crossings.

    The result is a dictionary, whose `kind` is "boxes", "counts" or "passage"; docs/scores.md defines its scores.

    Parameters
    ----------
    survey
        The survey or its folder.
    labels
        A file or folder in any format that fishcount reads, or a data frame of boxes, counts or crossings.
    plot
        Where to write the agreement plot of counts, instead of `agreement.svg` in the survey.
    species_table
        A table that gives your species' scientific names and synonyms.
    """
    from fishcount.evaluation.evaluate import score_survey
    from fishcount.formats.tabular.frames import as_file

    with as_file(labels, "labels") as file:
        return score_survey(_opened(survey), file, _path(plot), _path(species_table))


def export(
    survey: Survey | PathLike | Iterable[Survey | PathLike],
    format: str,
    output: PathLike,
    *,
    species_table: PathLike | None = None,
    cut: str | None = None,
) -> list[Path]:
    """Write one survey or several, with their corrections, for another tool, and return the files written.

    Whatever the export lacks or leaves out is logged as a warning.

    Parameters
    ----------
    survey
        The survey or its folder, or a list of them.
    format
        One of those in docs/formats.md, such as "csv", "viame" or "matrix".
    output
        The file or folder to write. Only an unchanged earlier export in that format is replaced.
    species_table
        A table that gives your species' families and scientific names, as does a `species.csv` in the survey.
    cut
        With "video": a short clip of each "max-n", or of each of the "crossings".
    """
    from fishcount.survey.export import export_surveys

    surveys = survey if isinstance(survey, Iterable) and not isinstance(survey, str) else [survey]
    return export_surveys(list(map(_opened, surveys)), format, Path(output), _path(species_table), cut)


def train(
    sources: Paths,
    output: PathLike,
    *,
    method: Literal["network", "siani"] = "network",
    full: bool = False,
    model: PathLike | None = None,
    replace: bool = False,
    steps: int | None = None,
    minutes: float | None = None,
    descriptors: Sequence[str] | None = None,
    kernel: Literal["linear", "rbf"] | None = None,
    components: int | None = None,
) -> Model:
    """Make a model that names the sources' species. What was measured on the way is in its `made`.

    By default only the last step is learned, which takes seconds, and any survey among the sources is renamed by it.

    Parameters
    ----------
    sources
        Reviewed surveys, folders with a subfolder of crops for each species, footage with its labels, or a recipe.
    output
        The new model's folder.
    method
        "network", or "siani" for texture descriptors and SVMs.
    full
        Also fine-tune the networks. Needs the train extra; call it again to resume.
    model
        The model whose species to add to, instead of the survey's.
    replace
        Keep only the sources' species, as is done with crops and labels if no model is given.
    steps
        With `full`: training steps for each network.
    minutes
        With `full`: how long the detectors may learn. On reviewed surveys it is 15 by default.
    descriptors
        With "siani": descriptors and their grids, such as "ltp:1x1".
    kernel
        With "siani": the second SVM's kernel.
    components
        With "siani": principal components to keep, or 0 for no PCA.
    """
    from fishcount.training.train import Options, train_model

    siani: dict[str, Any] = {"descriptors": descriptors, "kernel": kernel, "components": components}
    siani = {name: value for name, value in siani.items() if value is not None}
    options = Options(method, full, _path(model), replace, steps, minutes, siani)
    return train_model(as_paths(sources), Path(output), options)


def tune(sources: Paths, detector: str, *, trials: int = 40, fixed: Mapping[str, Any] | None = None) -> Tuned:
    """Search for the parameters with which a classic detector does best on labelled videos.

    Parameters
    ----------
    sources
        Folders of videos with their labels.
    detector
        "fast", "backproj" or "gmm".
    trials
        How many settings to try.
    fixed
        Parameters to keep as given, by name.
    """
    from fishcount.training.recipe import recipe_of
    from fishcount.training.siani import tuning

    return tuning.tune(recipe_of(as_paths(sources)).sources, detector, trials=trials, fixed=fixed)


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _opened(survey: Survey | PathLike) -> Survey:
    from fishcount.report.files import catch_up
    from fishcount.survey.survey import Survey

    opened = survey if isinstance(survey, Survey) else Survey(survey)
    catch_up(opened.path)
    return opened
