"""Going back to a survey's footage for the pictures behind its counts."""

from collections.abc import Iterator

import numpy as np

from fishcount.errors import VideoError
from fishcount.geometry import Array, Picture
from fishcount.pipeline.index import load_timeline
from fishcount.pipeline.records import Video
from fishcount.survey.survey import Survey
from fishcount.video.decode import read_frames
from fishcount.video.timeline import Timeline

_EVERY_CORE = 0


def timeline_of(survey: Survey, video: Video) -> Timeline:
    if not (path := survey.locate(video)):
        raise VideoError(f"{video.path}: it has moved or changed; count again from where it is now")
    return load_timeline(path, survey.store.path_of("index", video.index))


def pictures_of(timeline: Timeline, frames: Array, max_pixels: int) -> Iterator[tuple[int, Picture]]:
    """Those of the frames that the video has and that can be decoded, in order, each with its number."""
    wanted = np.unique(frames[frames < len(timeline.times)])
    for frame in read_frames(timeline, wanted, max_pixels=max_pixels, threads=_EVERY_CORE):
        yield frame.index, frame.picture
