"""The commands that make a survey."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fishcount
from fishcount.errors import FishcountError

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
Pairs = Annotated[tuple[str, ...], Parameter(name="--set", show_default=False)]


def demo(*, output: Output = Path("demo-survey")) -> int:
    """Draw a short synthetic reef clip and count its fish.

    Parameters
    ----------
    output
        The folder for the clip and its results.
    """
    from fishcount.cli import display

    display.say("This clip is synthetic: drawn fish, counted by the real pipeline. It shows use, not accuracy.")
    with display.progress_bar() as progress:
        survey = fishcount.demo(output, progress=progress)
    return display.summarise(survey)


def count(
    inputs: list[Path] | None = None,
    /,
    *,
    output: Output,
    model: Path | None = None,
    detector: str | None = None,
    parameters: Pairs = (),
    rate: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    deployments: Path | None = None,
    by_folder: bool | None = None,
    settle: bool | None = None,
    snapshot: float | None = None,
    interval: float | None = None,
    ignore: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    line: str | None = None,
    species: str | None = None,
    clear_only: bool | None = None,
    forget: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    reset: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
) -> int:
    """Count the fish in videos. A survey keeps its inputs and settings, so a rerun resumes and picks up new files.

    Parameters
    ----------
    inputs
        Videos, stills, or folders that are searched all the way down. They are added to those that the survey has.
    output
        The survey's folder.
    model
        A model's folder, instead of the survey's own or the one that ships.
    detector
        network (the default), fast, backproj or gmm.
    parameters
        One of the detector's parameters, as NAME=VALUE. May be repeated.
    rate
        Frames analysed each second, or all. auto, the default, is every frame up to 640 x 480, and 5 above.
    jobs
        Worker processes; by default one for each core.
    scheduler
        The address of a Dask scheduler whose workers see the same files.
    deployments
        A CSV or xlsx table of each deployment's files, window, position and so on.
    by_folder
        Make one deployment of each folder's files.
    settle
        Count only while the camera is at rest (the default).
    snapshot
        Take MeanCount over one frame in each so many seconds.
    interval
        The true seconds between the frames of a time-lapse, or between stills.
    ignore
        An area to ignore, as X,Y,W,H in pixels or shares of the picture. May be repeated.
    line
        Count passage over the line X1,Y1,X2,Y2.
    species
        The species that can occur, separated by commas.
    clear_only
        Count a fish only in the frames where it is clear enough for a person to name.
    forget
        A video or folder to leave out from now on; its corrections are kept. May be repeated.
    reset
        A setting to return to its default, such as model, line or deployments. May be repeated.
    """
    from fishcount.cli import display

    with display.progress_bar() as progress:
        survey = fishcount.count(
            inputs or (),
            output,
            model=model,
            detector=detector,
            parameters=values_of(parameters),
            rate=rate,
            deployments=deployments,
            by_folder=by_folder,
            settle=settle,
            snapshot_s=snapshot,
            interval_s=interval,
            ignore=[_numbers("--ignore", area) for area in ignore] or None,
            line=_numbers("--line", line) if line else None,
            species=None if species is None else [name.strip() for name in species.split(",") if name.strip()],
            clear_only=clear_only,
            forget=forget,
            reset=reset,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    return display.summarise(survey)


def identify(
    inputs: list[Path],
    /,
    *,
    labels: Path,
    output: Output,
    model: Path | None = None,
    deployments: Path | None = None,
    jobs: int | None = None,
) -> int:
    """Name the fish in boxes that you already have.

    Parameters
    ----------
    inputs
        Videos or stills, or folders of them.
    labels
        A file or folder of boxes, in any format that fishcount reads.
    output
        The survey's folder.
    model
        A model's folder, instead of the survey's own or the one that ships.
    deployments
        A CSV or xlsx table of each deployment's files, window, position and so on.
    jobs
        Worker processes; by default one for each core.
    """
    from fishcount.cli import display

    with display.progress_bar() as progress:
        survey = fishcount.identify(
            inputs, labels, output, model=model, deployments=deployments, jobs=jobs, progress=progress
        )
    return display.summarise(survey)


def values_of(pairs: tuple[str, ...]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise FishcountError(f"--set takes NAME=VALUE, not {wrong[0]!r}")
    return dict(pair.split("=", 1) for pair in pairs)


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise FishcountError(f"{option} takes four numbers separated by commas, not {text!r}") from None
