"""`count` and `identify`: from a user's call to a finished survey."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from fishcount.detect import make_detector
from fishcount.errors import FishcountError
from fishcount.geometry import Array
from fishcount.model import DETECTOR, Model
from fishcount.species import spellings
from fishcount.storage import check_output_folder, write_manifest
from fishcount.survey.batch import Batch, Progress
from fishcount.survey.pool import DaskPool, LocalPool, Pool
from fishcount.survey.records import FORMAT_VERSION, Record, Settings, Video
from fishcount.survey.store import Store
from fishcount.survey.survey import Survey
from fishcount.video.deployments import Deployment, Design, group_videos, grouping_hints
from fishcount.video.files import find_videos

PathLike = str | os.PathLike[str]


def count(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    model: PathLike | None = None,
    detector: str = "network",
    parameters: Mapping[str, Any] | None = None,
    rate: float | Literal["all", "auto"] | str = "auto",
    deployments: PathLike | None = None,
    by_folder: bool = False,
    settle: bool = True,
    snapshot_s: float | None = None,
    ignore: Sequence[Sequence[float]] = (),
    line: Sequence[float] = (),
    species: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Survey:
    """Count the fish in videos, or in folders of them, into the survey folder `output`.

    Whatever an earlier call analysed in the same way is kept, so a call that was stopped resumes. `snapshot_s`,
    `ignore`, `line` and `species` hold for each deployment that the `deployments` table gives none for.
    """
    design = _checked(Design(snapshot_s=snapshot_s, ignore=ignore, line=line, species=species))
    built = asdict(make_detector(detector, parameters or {}, Path(DETECTOR)))  # type: ignore[call-overload]
    built.pop("weights", None)
    settings = Settings(detector, built, _checked_rate(rate), settle)
    videos, notes = find_videos(as_paths(inputs)), []
    planned: list[Deployment] = []
    if deployments is not None:
        from fishcount.formats.deployments import read_deployments

        planned, listed = read_deployments(Path(deployments), videos, design)
        videos = [video for video in videos if video not in listed]
        if videos:
            notes.append(f"Videos that {deployments} does not list were counted too: {len(videos)}, as {videos[0]}.")
    rest = group_videos(videos, by_folder, [deployment.name for deployment in planned])
    planned += [Deployment(one.name, one.videos, design) for one in rest]
    return _run(planned, output, model, settings, [*notes, *grouping_hints(rest)], None, jobs, scheduler, progress)


def identify(
    inputs: PathLike | Iterable[PathLike],
    labels: PathLike,
    output: PathLike,
    *,
    model: PathLike | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Survey:
    """Name the boxes in `labels`, and keep every one. The labels' own species are not looked at."""
    from fishcount.formats.reading import read_labels
    from fishcount.survey.given import footage_for, given_boxes

    read = read_labels(Path(labels))
    videos = footage_for(read, as_paths(inputs))
    read = read.for_videos(list(map(str, videos)))
    notes = []
    if unlabelled := sorted(set(map(str, videos)) - set(read.videos)):
        notes.append(f"Videos without labels were left out: {len(unlabelled)}, as {unlabelled[0]}.")
    planned = group_videos([video for video in videos if str(video) not in set(unlabelled)], by_folder=False)
    settings = Settings(rate="all", settle=False, labels=str(Path(labels).absolute()))
    given = given_boxes(read, Store(Path(output).absolute()))
    return _run(planned, output, model, settings, notes, given, jobs, None, progress)


def as_paths(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))


def _run(
    deployments: Sequence[Deployment],
    output: PathLike,
    model_path: PathLike | None,
    settings: Settings,
    notes: list[str],
    given: Callable[[Video], Array] | None,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress | None,
) -> Survey:
    if jobs is not None and jobs < 1:
        raise FishcountError(f"jobs must be 1 or more, not {jobs}")
    path = Path(output).absolute()
    check_output_folder(Path(output), "survey", FORMAT_VERSION)
    model, store = Model.load(None if model_path is None else Path(model_path)), Store(path)
    pool: Pool = DaskPool(scheduler) if scheduler else LocalPool(jobs)
    path.mkdir(parents=True, exist_ok=True)
    with closing(pool), store.running():
        earlier = None
        if not (path / "survey.json").exists():
            write_manifest(path, "survey", FORMAT_VERSION, {})
        with suppress(FishcountError):
            earlier = Survey(path)
        # What she taught this survey stays, unless she names another model.
        is_taught = bool(earlier and earlier.about["taught"] and model_path is None)
        model = earlier.model if earlier and is_taught else store.keep_model(model)
        listed = {name for deployment in deployments for name in deployment.design.species}
        if unknown := sorted(set(spellings(listed, model.species).values()) - set(model.species)):
            notes.append(f"The model cannot name these listed species until it is taught them: {', '.join(unknown)}.")
        before = list(earlier.records.values()) if earlier else []
        records = Batch(store, model, settings, before, given).run(deployments, pool, progress or (lambda share: None))
        return Survey.save(path, settings, model, records, notes + _gone(before, records), is_taught)


def _gone(before: Sequence[Record], now: Sequence[Record]) -> list[str]:
    """The tables are those of the last call's inputs, which surprises whoever meant to add to them."""
    kept = {name for record in now for video in record.videos for name in (video.path, video.digest) if name}
    gone = [video.path for record in before for video in record.videos if not kept & {video.path, video.digest}]
    advice = "Give them as inputs too to have them back; their analysis and corrections are kept."
    return [f"Videos of the earlier count that left the tables: {len(gone)}, as {gone[0]}. {advice}"] if gone else []


def _checked_rate(rate: float | str) -> float | str:
    with suppress(ValueError):
        if str(rate).lower() in ("all", "auto"):
            return str(rate).lower()
        if 0 < float(rate) < math.inf:
            return float(rate)
    raise FishcountError(f"the rate must be a number of frames a second above 0, or all, not {rate!r}")


def _checked(design: Design) -> Design:
    if design.snapshot_s is not None and not 0 < design.snapshot_s < math.inf:
        raise FishcountError(f"the snapshot interval must be above 0 seconds, not {design.snapshot_s}")
    for area in design.ignore:
        if len(area) != 4 or not all(map(math.isfinite, area)) or min(area[2:]) <= 0:
            raise FishcountError(f"an area to ignore must be x, y and a width and height above 0, not {area}")
    line = list(design.line)
    if line and (len(line) != 4 or not all(map(math.isfinite, line)) or line[:2] == line[2:]):
        raise FishcountError(f"the counting line must be x1, y1, x2, y2 of two different points, not {line}")
    return design
