"""What a run tells the user about whatever it left out, kept or could not do."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fishcount.batch.inputs import Footage
from fishcount.batch.job import Job
from fishcount.batch.video_job import VideoJob
from fishcount.model import Model
from fishcount.pictures import is_picture
from fishcount.pipeline.records import Record, Video
from fishcount.species import spellings
from fishcount.survey.manifest import RESTORED, Manifest
from fishcount.video.deployments import Deployment

REBUILT = (
    "survey.json was missing or damaged, and was made again. The corrections are kept. The earlier inputs, settings "
    "and model were not known, so give them again if this run lacks any."
)


def counted(what: str, items: Sequence[object], advice: str = "") -> list[str]:
    """A note with how many there are and the first of them, or no note if there are none."""
    return [f"{what}: {len(items)}, as {items[0]}. {advice}".strip()] if items else []


def on_manifest(earlier: Manifest) -> list[str]:
    was_rebuilt = REBUILT in earlier.notes and earlier.settings is None
    return [REBUILT] if was_rebuilt else ["survey.json was restored from its spare copy."] * (RESTORED in earlier.notes)


def on_footage(footage: Footage) -> list[str]:
    return counted("Videos that are out of reach keep their results", footage.out_of_reach, "--forget leaves them out.")


def on_results(jobs: Sequence[Job], known: Mapping[str, Video]) -> list[str]:
    videos = [video for job in jobs for video in job.record.videos]
    changed = [video.path for video in videos if known.get(video.path, video).digest != video.digest]
    lapses = [video.path for video in videos if video.looks_like_lapse]
    untimed = [job.record.name for job in jobs if _has_untimed_stills(job.record)]
    by_tags = [job.record.name for job in jobs if isinstance(job, VideoJob) and job.record.videos[0].clock == "tags"]
    unfollowed = [job.record.name for job in jobs if job.record.sampling.line and not job.record.shows_passage]
    kept = [job.record.name for job in jobs if job.is_kept]
    return [
        *counted("Videos that have changed since the last count, and whose results were replaced", changed),
        *counted(
            "Deployments that keep the analysis of an earlier model, detector, rate or release",
            kept,
            "Count again when their footage is within reach.",
        ),
        *counted(
            "Videos that look like a time-lapse, and whose frames were counted one by one",
            lapses,
            "--interval gives the true time between their frames.",
        ),
        *counted("Folders of stills without times, which were taken to be a second apart", untimed, "See --interval."),
        *counted("Deployments whose files were placed by the times in their tags", by_tags),
        *counted("Deployments whose pictures are too far apart to show passage", unfollowed),
    ]


def _has_untimed_stills(record: Record) -> bool:
    first = record.videos[0]
    return len(record.videos) > 1 and is_picture(Path(first.path)) and not (first.clock or record.sampling.interval_s)


def on_species(deployments: Sequence[Deployment], model: Model) -> list[str]:
    listed = {name for deployment in deployments for name in deployment.sampling.species}
    unknown = sorted(set(spellings(listed, model.species).values()) - set(model.species))
    return [f"The model cannot name these listed species until it is taught them: {', '.join(unknown)}."] * bool(
        unknown
    )
