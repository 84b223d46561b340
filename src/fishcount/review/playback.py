"""Playing a deployment across its files, as JPEG pictures that the page fetches a few at a time."""

import base64
import time
from collections.abc import Iterator
from threading import Lock
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from fishcount.counts.sampled import SampledTracks
from fishcount.errors import VideoError
from fishcount.geometry import Array, Mask
from fishcount.pictures import encode_jpeg
from fishcount.pipeline.records import Video
from fishcount.survey.footage import pictures_of, timeline_of
from fishcount.survey.survey import Survey
from fishcount.video.timeline import Timeline

_PIXELS = 1280 * 720
_PICTURES_PER_S, _FAST_PICTURES_PER_S, _FEWEST_PER_S = 25, 12, 4
"""On screen: at most, at most when sped up, and the fewest at which keyframes alone will do."""
_LONGEST_WAIT_S = 0.5
"""Of footage: stills, gaps between clips and skipped stretches each take this long."""
_AROUND_FISH_S = 1.0
_BOXES_LAST_S = 0.15
"""A frame that was not analysed shows the boxes of one that was, if that is this near or stands for it."""
_BATCH_S, _MOST_IN_BATCH, _MOST_OPEN = 0.15, 25, 4


class Playing(BaseModel):
    name: str = Field(max_length=64)
    """The same name goes on where the last batch ended, with its decoder still open."""
    site: int
    start_s: FiniteFloat
    end_s: FiniteFloat = 1e12
    speed: Annotated[FiniteFloat, Field(ge=0.1, le=16)] = 1
    skips_empty: bool = False


class Playbacks:
    def __init__(self) -> None:
        self._open: dict[str, Iterator[dict[str, Any]]] = {}
        self._lock = Lock()

    def batch(self, survey: Survey, corrected: SampledTracks, playing: Playing) -> list[dict[str, Any]]:
        """As many pictures as are decoded in a moment. The last of all is followed by a mark of the end."""
        with self._lock:
            pictures = self._open.pop(playing.name, None) or _pictures(survey, corrected, playing)
        batch, until = [], time.monotonic() + _BATCH_S
        for picture in pictures:
            batch.append(picture)
            if time.monotonic() > until or len(batch) == _MOST_IN_BATCH:
                with self._lock:
                    self._open = dict([*self._open.items(), (playing.name, pictures)][-_MOST_OPEN:])
                return batch
        return [*batch, {"is_end": True}]


def _pictures(survey: Survey, corrected: SampledTracks, playing: Playing) -> Iterator[dict[str, Any]]:
    last_s, fish_s = (
        playing.start_s,
        np.unique(corrected.analysis.frame_times[corrected.analysis.boxes["frame_row"][corrected.counted]]),
    )
    for video in corrected.record.videos:
        if not (
            video.frames and video.start_s <= playing.end_s and playing.start_s <= video.start_s + video.duration_s
        ):
            continue
        try:
            timeline = timeline_of(survey, video).on_interval(video.interval_s)
            frames, clock = _frames_to_show(timeline, video, playing.speed), video.start_s + timeline.times
            is_wanted = clock[frames] >= max(playing.start_s, video.start_s + video.repeated_s) - 1e-6
            is_wanted &= clock[frames] <= playing.end_s
            if playing.skips_empty:
                is_wanted &= _is_near(clock[frames], fish_s)
            for frame, picture in pictures_of(timeline, frames[is_wanted], _PIXELS):
                wait_s, last_s = (
                    min(clock[frame] - last_s, _longest_wait_s(video, playing)) / playing.speed,
                    clock[frame],
                )
                shown = {"time_s": last_s, "wait_s": wait_s, "size": [video.width, video.height]}
                yield (
                    shown | _boxes_at(corrected, last_s) | {"jpeg": base64.b64encode(encode_jpeg(picture, 80)).decode()}
                )
        except VideoError as error:
            yield {"error": str(error)}


def _longest_wait_s(video: Video, playing: Playing) -> float:
    return _LONGEST_WAIT_S if video.is_apart else max(_LONGEST_WAIT_S, playing.speed / _FEWEST_PER_S)


def _frames_to_show(timeline: Timeline, video: Video, speed: float) -> Array:
    """No more than the eye takes in. Keyframes need no others decoded, so they serve where they are close enough."""
    if video.is_apart:
        return timeline.frames_at(None)
    if speed > 2 and len(timeline.keyframes) >= _FEWEST_PER_S * timeline.duration_s / speed:
        ticks = np.floor(timeline.times[timeline.keyframes] * _PICTURES_PER_S / speed)
        return timeline.keyframes[np.unique(ticks, return_index=True)[1]]
    return timeline.frames_at((_FAST_PICTURES_PER_S if speed > 2 else _PICTURES_PER_S) / speed)


def _is_near(times: Array, fish_s: Array) -> Mask:
    return fish_s.searchsorted(times - _AROUND_FISH_S) < fish_s.searchsorted(times + _AROUND_FISH_S, "right")


def _boxes_at(corrected: SampledTracks, time_s: float) -> dict[str, Any]:
    """The nearest analysed frame, at which a pause stops, and its counted boxes."""
    times = corrected.analysis.frame_times
    after = corrected.analysis.frame_row_from(time_s)
    frame_row = min((max(after - 1, 0), min(after, len(times) - 1)), key=lambda row: abs(times[row] - time_s))
    rows = corrected.analysis.frame_index.boxes_in(np.array([frame_row]))[1]
    is_near = abs(times[frame_row] - time_s) <= max(_BOXES_LAST_S, corrected.analysis.frames["span_s"][frame_row] / 2)
    boxes = corrected.analysis.boxes[rows[corrected.counted[rows] & is_near]]
    fish = [
        {"track": int(one["track"]), "species": corrected.species[one["track"]], "box": one["box"].tolist()}
        for one in boxes
    ]
    return {"frame_row": frame_row, "fish": fish}
