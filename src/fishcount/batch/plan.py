"""Sorting a run's footage into deployments, as the settings and the deployments table say."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fishcount.batch.inputs import Footage
from fishcount.batch.notes import counted
from fishcount.paths import absolute
from fishcount.pictures import is_picture
from fishcount.survey.manifest import Settings
from fishcount.video.deployments import Deployment, SamplingSettings, group_videos, grouping_hints
from fishcount.video.files import is_video


def plan_deployments(footage: Footage, settings: Settings, table: Path | None) -> tuple[list[Deployment], list[str]]:
    """The deployments, and notes on how the footage was understood. The other camera's files are passed over."""
    defaults = SamplingSettings(
        snapshot_s=settings.snapshot_s,
        ignore=settings.ignore,
        line=settings.line,
        species=settings.species,
        interval_s=settings.interval_s,
    )
    forgotten = [path for path in map(Path, settings.forgotten) if is_video(path) or is_picture(path)]
    notes: list[str] = []
    if table:
        from fishcount.formats.deployments import read_deployments

        planned, listed, understood = read_deployments(table, [*footage.videos, *forgotten], defaults)
        notes.append(understood)
        footage.passed_over.pop(absolute(table), None)
    else:
        planned = [_with_defaults(deployment, defaults) for deployment in settings.fixed]
        listed = {Path(video) for deployment in planned for video in deployment.videos}
    planned = without_videos(planned, set(map(str, forgotten)))

    kept = {Path(video) for deployment in planned for video in deployment.videos}
    footage.passed_over |= {
        video: "of the camera that does not count" for video in footage.videos if video in listed and video not in kept
    }
    unlisted = [video for video in footage.videos if video not in listed]
    if table or settings.fixed:
        name = settings.deployments or "the deployments table"
        notes += counted(f"Videos that {name} does not list were counted too", unlisted)
    rest = group_videos(unlisted, settings.by_folder, [deployment.name for deployment in planned])
    return [*planned, *(replace(one, sampling=defaults) for one in rest)], [*notes, *grouping_hints(rest)]


def _with_defaults(deployment: Deployment, defaults: SamplingSettings) -> Deployment:
    own = {name: value for name, value in vars(deployment.sampling).items() if value or value == 0}
    return replace(deployment, sampling=replace(defaults, **own))


def without_videos(deployments: Sequence[Deployment], videos: set[str]) -> list[Deployment]:
    left = (replace(one, videos=[video for video in one.videos if video not in videos]) for one in deployments)
    return [deployment for deployment in left if deployment.videos]
