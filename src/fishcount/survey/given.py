"""Labelled boxes as the pipeline takes them, for `identify`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from fishcount.formats.boxes.labels import BOX_COLUMNS, Coverage, Labels
from fishcount.formats.names import is_still, match_names
from fishcount.geometry import Array
from fishcount.pictures import is_picture
from fishcount.pipeline.analysis import GIVEN
from fishcount.pipeline.index import load_timeline
from fishcount.pipeline.records import Video
from fishcount.survey.store import Store
from fishcount.video.files import find_videos, is_video
from fishcount.video.timeline import Timeline


def footage_for(labels: Labels, inputs: Sequence[Path]) -> list[Path]:
    """The stills among the inputs if the labels speak of any of them, and otherwise the videos."""
    if not any(map(is_still, labels.videos)):
        return find_videos(inputs)
    footage = find_videos(inputs, lambda path: is_picture(path) or is_video(path))
    stills, videos = ([path for path in footage if is_picture(path) == wanted] for wanted in (True, False))
    return stills if not videos or match_names(labels.videos, list(map(str, stills)), labels.source) else videos


def frames_of(boxes: pl.DataFrame, video: Video, store: Store) -> Array:
    """The frame of each of a video's labelled boxes, also where the labels count in time."""
    if not boxes["frame"].has_nulls():
        return boxes["frame"].to_numpy()
    return _timeline(video, store).frames_of(boxes["frame"].to_numpy(), boxes["time_s"].to_numpy())


def frames_looked_at(coverage: Coverage, video: Video, store: Store) -> Array:
    if isinstance(coverage, Sequence):
        return np.array(coverage[: video.frames] if isinstance(coverage, range) else coverage, int)
    if coverage < video.frame_s / 2:
        return np.arange(video.frames)
    times = np.arange(0, video.duration_s, coverage)
    return _timeline(video, store).frames_of(np.full(len(times), np.nan), times)


def _timeline(video: Video, store: Store) -> Timeline:
    return load_timeline(Path(video.path), store.path_of("index", video.index))


def given_boxes(labels: Labels, store: Store) -> Callable[[Video], Array]:
    by_video = labels.boxes.partition_by("video", as_dict=True)

    def boxes_of(video: Video) -> Array:
        boxes = by_video.get((video.path,), labels.boxes.clear())
        given = np.zeros(len(boxes), GIVEN)
        given["frame"], given["box"] = frames_of(boxes, video, store), boxes.select(BOX_COLUMNS).to_numpy()
        given["score"] = boxes["score"].fill_null(1).to_numpy()
        # Track numbers are used only if they can be right: on every box, and never twice in a frame.
        tracks = boxes["track"].rank("dense").fill_null(0).to_numpy().astype(int) - 1
        is_sound = (tracks >= 0).all() and len(np.unique(np.c_[tracks, given["frame"]], axis=0)) == len(given)
        given["track"] = tracks if is_sound else -1
        return given

    return boxes_of
