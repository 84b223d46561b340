"""From a call of `count` or `identify` to a finished survey."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fishcount.batch import notes
from fishcount.batch.inputs import Footage, find_footage, with_inputs
from fishcount.batch.job import Batch, Job
from fishcount.batch.plan import plan_deployments, without_videos
from fishcount.batch.pool import Pool
from fishcount.batch.scheduler import Progress, Scheduler
from fishcount.batch.settings import as_options, updated
from fishcount.batch.stills_job import StillsJob
from fishcount.batch.video_job import VideoJob
from fishcount.errors import DamagedError, FishcountError
from fishcount.geometry import Array
from fishcount.model import Model
from fishcount.paths import absolute
from fishcount.pictures import is_picture
from fishcount.pipeline.method import STAGES, Method
from fishcount.pipeline.records import Video
from fishcount.survey.manifest import Manifest, Settings, check_survey_folder, holds_work
from fishcount.survey.store import Store
from fishcount.survey.survey import Survey, places_of
from fishcount.video.deployments import Deployment, group_recordings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workers:
    pool: Pool
    progress: Progress | None


@dataclass(frozen=True)
class Request:
    """What a call of `count` gives. Whatever is None or absent, the survey keeps."""

    inputs: Sequence[Path]
    model: Path | None
    table: Path | None
    is_table_a_file: bool
    """False for one that was written from a data frame, and will not be there next time."""
    settings: Mapping[str, Any]
    forget: Sequence[Path]
    reset: Sequence[str]


def count_into(output: Path, request: Request, workers: Workers) -> Survey:
    with _held(output) as (store, earlier):
        before = _remembered(earlier, store.survey)
        if before.labels:
            if not request.inputs:
                raise FishcountError(f"{output}: its boxes were given; run identify again, or give footage to count")
            before, earlier = Settings(model=before.model, is_taught=before.is_taught), replace(earlier, deployments=())
        known = [video for record in earlier.deployments for video in record.videos]
        settings = updated(before, request.settings, request.reset)
        settings = with_inputs(settings, request.inputs, request.forget, [video.path for video in known])
        footage = find_footage(settings, request.inputs, [video for video in known if video.digest])
        if not footage.videos:
            raise FishcountError(f"{output}: it would have no videos" if known else "no videos were given")
        settings = _with_moves(settings, footage)

        table, said = _table(request, settings, store)
        deployments, hints = plan_deployments(footage, settings, table)
        model = _chosen_model(request.model, settings, store)
        # All is checked, so from here on the survey changes.
        _remember(earlier, earlier.unfinished, store)
        if table and (request.table or table == Path(settings.deployments or "")):
            settings = replace(settings, table_copy=store.keep_table(table), fixed=())
        if request.table:
            settings = replace(settings, deployments=str(absolute(table or "")) if request.is_table_a_file else None)
        settings = _with_model(settings, store.keep_model(model) if model else None)
        _tell_what_is_kept(before, settings, request, store)
        said += [*hints, *notes.on_footage(footage), *notes.on_manifest(earlier)]
        return _run(deployments, settings, earlier, footage.now_at, store, workers, said, footage.passed_over)


def identify_into(
    output: Path, inputs: Sequence[Path], labels: Path, model_path: Path | None, table: Path | None, workers: Workers
) -> Survey:
    from fishcount.formats.reading import read_labels
    from fishcount.survey.given import footage_for, given_boxes

    read = read_labels(labels)
    videos = footage_for(read, inputs)
    read = read.for_videos(list(map(str, videos)))
    labelled = set(read.videos)
    unlabelled = [video for video in videos if str(video) not in labelled]
    said = notes.counted("Videos without labels were left out", unlabelled)
    if table:
        planned, understood = plan_deployments(Footage(videos), Settings(), table)
        deployments, said = without_videos(planned, set(map(str, unlabelled))), [*said, *understood]
        if not deployments:
            raise FishcountError(f"{table}: none of the videos that it counts has labels in {labels}")
    else:
        deployments = group_recordings([video for video in videos if str(video) in labelled])
    with _held(output) as (store, earlier):
        before = _remembered(earlier, store.survey)
        known = {video.path for record in earlier.deployments for video in record.videos}
        said += notes.counted("Videos of the earlier count left the tables", sorted(known - labelled))
        settings = Settings(model=before.model, is_taught=before.is_taught, rate="all", settle=False)
        model = _chosen_model(model_path, settings, store)
        _remember(earlier, earlier.unfinished, store)
        settings = _with_model(
            replace(settings, labels=str(absolute(labels))), store.keep_model(model) if model else None
        )
        now_at = {path: path for path in known & labelled}
        return _run(deployments, settings, earlier, now_at, store, workers, said, {}, given_boxes(read, store))


@contextmanager
def _held(output: Path) -> Iterator[tuple[Store, Manifest]]:
    """The survey, kept from other runs. A new folder in which nothing was counted is removed again."""
    check_survey_folder(output)
    store, is_new = Store(output.absolute()), not output.exists()
    output.mkdir(parents=True, exist_ok=True)
    try:
        with store.running():
            earlier = Manifest()
            if (output / "survey.json").exists() or holds_work(output):
                try:
                    earlier = Manifest.read(store.survey)
                except DamagedError:
                    earlier = Manifest(notes=[notes.REBUILT])
            yield store, earlier
    finally:
        if is_new and not (output / "survey.json").exists():
            with suppress(OSError):
                (output / ".running").unlink(missing_ok=True)
                output.rmdir()


def _remember(earlier: Manifest, unfinished: Settings | None, store: Store) -> None:
    """Note what is being counted, so that a run that is stopped can go on without being told again."""
    replace(earlier, unfinished=unfinished, folder=earlier.folder or str(store.survey)).write(store.survey)


def _remembered(earlier: Manifest, survey: Path) -> Settings:
    """The last settings. Inputs that have moved together with the survey are followed."""
    settings = earlier.unfinished or earlier.settings or Settings()

    def followed(path: str) -> str:
        return next((str(place) for place in places_of(path, earlier.folder, survey) if place.exists()), path)

    inputs, forgotten = (list(map(followed, paths)) for paths in (settings.inputs, settings.forgotten))
    return replace(
        settings,
        inputs=inputs,
        forgotten=forgotten,
        deployments=settings.deployments and followed(settings.deployments),
    )


def _with_moves(settings: Settings, footage: Footage) -> Settings:
    fixed = [replace(one, videos=[footage.now_at.get(path, path) for path in one.videos]) for one in settings.fixed]
    inputs = [path for path in settings.inputs if footage.now_at.get(path, path) == path]
    return replace(settings, inputs=inputs, fixed=fixed)


def _table(request: Request, settings: Settings, store: Store) -> tuple[Path | None, list[str]]:
    """The deployments table to read, and a note if that is the survey's copy of it."""
    if request.table or not settings.table_copy:
        return request.table, []
    if settings.deployments and Path(settings.deployments).is_file():
        return Path(settings.deployments), []
    said = [f"{settings.deployments} is out of reach, so the survey's copy of it was read."]
    return store.table_path(settings.table_copy), said if settings.deployments else []


def _chosen_model(path: Path | None, settings: Settings, store: Store) -> Model | None:
    """None to keep the survey's own."""
    if path is None and settings.model:
        try:
            Model.load(store.model_path(settings.model))
        except FishcountError as error:
            raise FishcountError(f"{error}; delete that folder, and give --model or --reset model") from error
        return None
    return Model.load(path)


def _with_model(settings: Settings, kept: Model | None) -> Settings:
    if kept is None or kept.path.name == settings.model:
        return settings
    return replace(settings, model=kept.path.name, is_taught=False)


def _tell_what_is_kept(before: Settings, settings: Settings, request: Request, store: Store) -> None:
    given = {name for name, value in request.settings.items() if value is not None and name != "parameters"}
    given |= {"deployments"} if request.table else set()
    kept = [option for name, option in as_options(settings).items() if name in as_options(before).keys() - given]
    if before.model == settings.model and not request.model and "model" not in request.reset:
        model = Model.load(store.model_path(settings.model))
        kept.insert(0, f"its {'taught ' * settings.is_taught}model of {len(model.species)} species")
    named = set(map(str, map(absolute, request.inputs)))
    if inputs := [path for path in settings.inputs if path not in named]:
        kept.append(f"its inputs ({len(inputs)}, as {inputs[0]})")
    if kept:
        log.info("The survey keeps %s.", "; ".join(kept))


def _run(
    deployments: Sequence[Deployment],
    settings: Settings,
    earlier: Manifest,
    now_at: Mapping[str, str],
    store: Store,
    workers: Workers,
    said: Iterable[str],
    passed_over: Mapping[Path, str],
    given: Callable[[Video], Array] | None = None,
) -> Survey:
    known, records = {}, {}
    for record in earlier.deployments:
        named = replace(record, model=record.model or (earlier.settings or settings).model)
        for video in (video for video in record.videos if video.digest and video.path in now_at):
            known[now_at[video.path]], records[now_at[video.path]] = video, named
    model = Model.load(store.model_path(settings.model))
    method = Method(model, settings.detector, settings.parameters, STAGES)
    if settings.clear_only and not getattr(method.make_detector(), "rates_clarity", False):
        raise FishcountError(
            f"{store.survey}: --clear-only needs a detector that rates clarity, and this one does not; "
            "give a --model that has learned it (see docs/training.md), or count with --no-clear-only"
        )
    batch = Batch(store, method, settings, known, records, given)
    jobs = [_job_for(deployment, batch) for deployment in deployments]
    _remember(earlier, settings, store)
    Scheduler(jobs, workers.pool, store.survey).run(workers.progress)
    said = [*said, *notes.on_results(jobs, known), *notes.on_species(deployments, model)]
    return Survey.save(
        store.survey,
        settings,
        [job.record for job in jobs],
        said,
        {str(path): why for path, why in passed_over.items()},
    )


def _job_for(deployment: Deployment, batch: Batch) -> Job:
    kinds = {is_picture(Path(path)) for path in deployment.videos if Path(path).is_absolute()}
    if len(kinds) > 1:
        raise FishcountError(f"{deployment.name}: it has both videos and stills; make a deployment of each")
    # Given boxes belong to single files, so there each still is taken as a video of one frame.
    return StillsJob(deployment, batch) if kinds == {True} and not batch.given else VideoJob(deployment, batch)
