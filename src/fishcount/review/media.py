"""Frames as JPEG, which every browser shows whatever the camera's codec. Only the survey's own videos are opened."""

import base64
import json
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from fishcount.errors import VideoError
from fishcount.pictures import encode_jpeg
from fishcount.survey.footage import pictures_of, timeline_of
from fishcount.survey.sample import Sample
from fishcount.survey.survey import Survey

_STILL_PIXELS, _CLIP_PIXELS = 1920 * 1080, 1280 * 720
_AROUND_S, _CLIP_RATE = 2.0, 15
_BOXES_LAST_S = 0.15
"""A frame that was not analysed shows the boxes of one that was, if that is this near."""


def still(survey: Survey, sample: Sample, at: int) -> bytes:
    video, frame, *_ = sample.analysis.frames[at].item()
    return _still(survey, sample.record.name, video, frame)


@lru_cache(maxsize=64)
def _still(survey: Survey, deployment: str, video: int, frame: int) -> bytes:
    source = survey.records[deployment].videos[video]
    for _, picture in pictures_of(timeline_of(survey, source), np.array([frame]), _STILL_PIXELS):
        return encode_jpeg(picture, 90)
    raise VideoError(f"{source.path}: frame {frame} cannot be decoded")


def clip_lines(survey: Survey, sample: Sample, at: int) -> Iterator[str]:
    """The seconds around a frame, across chapters: a line of JSON for each picture, sent as soon as it is decoded."""
    times, boxes = sample.analysis.frames["time_s"], sample.analysis.boxes
    start, end = times[at] - _AROUND_S, times[at] + _AROUND_S
    near = np.flatnonzero((times >= start) & (times <= end))
    boxes = boxes[(boxes["at"] >= near[0]) & (boxes["at"] <= near[-1]) & sample.counted]
    for video in sample.record.videos:
        if not (video.frames and video.start_s <= end and start < video.start_s + video.duration_s):
            continue
        try:
            timeline = timeline_of(survey, video)
            frames, clock = timeline.frames_at(_CLIP_RATE), video.start_s + timeline.times
            frames = frames[(clock[frames] >= start) & (clock[frames] <= end)]
            for frame, picture in pictures_of(timeline, frames, _CLIP_PIXELS):
                nearest = near[np.abs(times[near] - clock[frame]).argmin()]
                own = boxes[(boxes["at"] == nearest) & (abs(times[nearest] - clock[frame]) <= _BOXES_LAST_S)]
                fish = [
                    {"fish": str(track), "box": box.tolist()}
                    for track, box in zip(own["track"], own["box"], strict=True)
                ]
                jpeg = base64.b64encode(encode_jpeg(picture, 80)).decode()
                yield (
                    json.dumps(
                        {"time_s": clock[frame], "size": [video.width, video.height], "fish": fish, "jpeg": jpeg}
                    )
                    + "\n"
                )
        except VideoError as error:
            yield json.dumps({"error": str(error)}) + "\n"
