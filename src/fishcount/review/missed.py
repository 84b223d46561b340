"""Fish that the model missed: faint candidates in one frame, and the path of one that a person adds."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from fishcount.counts.sampled import SampledTracks
from fishcount.detect.motion import Moment
from fishcount.detect.network import Network
from fishcount.errors import VideoError
from fishcount.geometry import Array, Boxes, Picture, Rows, areas, iou, shared_area
from fishcount.pipeline.method import STAGES
from fishcount.survey.footage import pictures_of, timeline_of
from fishcount.survey.survey import Survey
from fishcount.track.follow import follow
from fishcount.video.scene import median_picture, spread
from fishcount.video.timeline import Timeline

_PIXELS = STAGES.chunks.network_pixels
_SCENE_S, _SCENE_PICTURES = 60.0, 7
_FAINTEST, _MOST_FAINT = 0.1, 8
_FOLLOWED_S, _BLOCK_S = 10.0, 2.5
"""A fish is followed this far each way. Video is decoded a block at a time, as most are lost or found much sooner."""
_COUNTED_ALREADY = 0.3
"""The overlap with a counted box from which another is on the same fish."""


def faint_boxes(survey: Survey, corrected: SampledTracks, frame_row: int) -> list[list[float]]:
    """What the detector takes for a fish with a lower bar, and has no box yet; the likeliest first."""
    video, frame, *_ = corrected.analysis.frames[frame_row].item()
    source = corrected.record.videos[video]
    timeline = timeline_of(survey, source)
    apart = 0 if source.is_apart else int(np.ceil(STAGES.network.neighbour_s / timeline.frame_s))
    pictures = dict(pictures_of(timeline, np.array([max(frame - apart, 0), frame, frame + apart]), _PIXELS))
    if frame not in pictures:
        raise VideoError(f"{source.path}: frame {frame} cannot be decoded")
    now, neighbours = pictures[frame], (pictures.get(frame + way, pictures[frame]) for way in (-apart, apart))
    detector = Network(**survey.model_of(corrected.record).detectors, lowest_score=_FAINTEST)  # type: ignore[arg-type]
    found = (
        detector.find(Moment(now, _background(timeline, frame, now), *neighbours))[:, :4] * source.width / now.shape[1]
    )
    boxed = corrected.analysis.boxes["box"][corrected.rows_in(frame_row)]
    is_part = (shared_area(found[:, None], boxed) > 0.7 * areas(found)[:, None]).any(axis=1)
    return found[~is_part & ~_is_counted(found, boxed)][:_MOST_FAINT].round(1).tolist()


def path_of(survey: Survey, corrected: SampledTracks, frame_row: int, box: Array) -> dict[int, list[float]]:
    """Its box in each frame row of its file, both ways in time until it is lost or the model has it."""
    frames, path = corrected.analysis.frames, {frame_row: box.tolist()}
    video, frame, time_s, _ = frames[frame_row].item()
    if (source := corrected.record.videos[video]).is_apart:
        return path
    near = np.flatnonzero((frames["video"] == video) & (np.abs(frames["time_s"] - time_s) <= _FOLLOWED_S))
    with suppress(VideoError):
        timeline = timeline_of(survey, source)
        for _, first in pictures_of(timeline, np.array([frame]), _PIXELS):
            scale, background = first.shape[1] / source.width, _background(timeline, frame, first)
            for rows in (near[near > frame_row], near[near < frame_row][::-1]):
                later = _in_turn(timeline, frames, frame_row, rows)
                for row, found in zip(rows.tolist(), follow(first, box * scale, later, background), strict=False):
                    here = corrected.analysis.frame_index.boxes_in(np.array([row]))[1]
                    if _is_counted(found[None] / scale, corrected.analysis.boxes["box"][here[corrected.counted[here]]])[
                        0
                    ]:
                        break
                    path[row] = (found / scale).round(1).tolist()
    return path


def _in_turn(timeline: Timeline, frames: Array, start: int, rows: Rows) -> Iterator[tuple[float, Picture]]:
    """The picture of each row with the seconds from the row before, up to the first that cannot be decoded."""
    steps_s = np.abs(np.diff(frames["time_s"][np.r_[start, rows]]))
    blocks = np.cumsum(steps_s) // _BLOCK_S
    for block in np.unique(blocks):
        numbers = frames["frame"][rows[blocks == block]]
        pictures = dict(pictures_of(timeline, numbers, _PIXELS))
        for number, step_s in zip(numbers.tolist(), steps_s[blocks == block].tolist(), strict=True):
            if number not in pictures:
                return
            yield max(step_s, 1e-3), pictures[number]


def _background(timeline: Timeline, frame: int, picture: Picture) -> Picture:
    scene = spread(timeline.frames_around(float(timeline.times[frame]), _SCENE_S), _SCENE_PICTURES)
    return median_picture([other for _, other in pictures_of(timeline, scene, _PIXELS)] or [picture])


def _is_counted(boxes: Boxes, counted: Boxes) -> Array:
    return iou(boxes, counted).max(axis=1, initial=0) >= _COUNTED_ALREADY
