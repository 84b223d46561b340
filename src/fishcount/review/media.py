"""Frames as JPEG, which every browser shows whatever the camera's codec. Only the survey's own videos are opened."""

from functools import lru_cache

import numpy as np

from fishcount.counts.sampled import SampledTracks
from fishcount.errors import VideoError
from fishcount.geometry import crop
from fishcount.identify.framing import CROP_MARGIN
from fishcount.pictures import decode_picture, encode_jpeg
from fishcount.survey.footage import pictures_of, timeline_of
from fishcount.survey.survey import Survey

_STILL_PIXELS = 3840 * 2160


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
