"""Frames as JPEG, which every browser shows whatever the camera's codec. Only the survey's own videos are opened."""

import base64
import json
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from fishcount.counts.sampled import SampledTracks
from fishcount.errors import VideoError
from fishcount.geometry import crop
from fishcount.identify.framing import CROP_MARGIN
from fishcount.pictures import decode_picture, encode_jpeg
from fishcount.survey.footage import pictures_of, timeline_of
from fishcount.survey.survey import Survey

_STILL_PIXELS, _CLIP_PIXELS = 1920 * 1080, 1280 * 720
_AROUND_S, _CLIP_RATE = 2.0, 15
_BOXES_LAST_S = 0.15
"""A frame that was not analysed shows the boxes of one that was, if that is this near."""


def still(survey: Survey, corrected: SampledTracks, frame_row: int) -> bytes:
    video, frame, *_ = corrected.analysis.frames[frame_row].item()
    return _still(survey, corrected.record.name, video, frame)


def portrait_from_footage(survey: Survey, corrected: SampledTracks, track: int) -> bytes:
    """For a track that has no stored portrait, as one that a person added. Empty if its footage is out of reach."""
    middle = corrected.analysis.boxes[(corrected.starts[track] + corrected.starts[track + 1]) // 2]
    try:
        picture = decode_picture(still(survey, corrected, int(middle["frame_row"])))
    except VideoError:
        return b""
    assert picture is not None
    return encode_jpeg(crop(picture, middle["box"] * picture.shape[1] / corrected.size[0], CROP_MARGIN))


@lru_cache(maxsize=64)
def _still(survey: Survey, deployment: str, video: int, frame: int) -> bytes:
    source = survey.records[deployment].videos[video]
    for _, picture in pictures_of(timeline_of(survey, source), np.array([frame]), _STILL_PIXELS):
        return encode_jpeg(picture, 90)
    raise VideoError(f"{source.path}: frame {frame} cannot be decoded")


def clip_lines(survey: Survey, corrected: SampledTracks, frame_row: int) -> Iterator[str]:
    """The seconds around a frame, across chapters: a line of JSON for each picture, sent as soon as it is decoded."""
    times, boxes = corrected.analysis.frames["time_s"], corrected.analysis.boxes
    start, end = times[frame_row] - _AROUND_S, times[frame_row] + _AROUND_S
    near = np.flatnonzero((times >= start) & (times <= end))
    boxes = boxes[(boxes["frame_row"] >= near[0]) & (boxes["frame_row"] <= near[-1]) & corrected.counted]
    for video in corrected.record.videos:
        if not (video.frames and video.start_s <= end and start < video.start_s + video.duration_s):
            continue
        try:
            timeline = timeline_of(survey, video)
            frames, clock = timeline.frames_at(_CLIP_RATE), video.start_s + timeline.times
            frames = frames[(clock[frames] >= start) & (clock[frames] <= end)]
            for frame, picture in pictures_of(timeline, frames, _CLIP_PIXELS):
                nearest = near[np.abs(times[near] - clock[frame]).argmin()]
                own = boxes[(boxes["frame_row"] == nearest) & (abs(times[nearest] - clock[frame]) <= _BOXES_LAST_S)]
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
