"""Embedding boxes that were given rather than found, for `identify`."""

from pathlib import Path

import numpy as np

from fishcount.geometry import Array
from fishcount.pipeline.analysis import FRAME
from fishcount.pipeline.chunks import Stretch, box_colours
from fishcount.pipeline.method import Method
from fishcount.pipeline.results import ChunkResults
from fishcount.track.tracker import Tracker
from fishcount.video.decode import read_frames


def analyse_given(stretch: Stretch, given: Array, method: Method, path: Path) -> None:
    """Every box is kept, also on a frame that the video lacks."""
    timeline, scale, counted = stretch.timeline, stretch.scale(method.pixels), stretch.frames()
    given = given[(given["frame"] >= stretch.first) & (given["frame"] < stretch.stop)]
    given = given[np.argsort(given["frame"], kind="stable")]
    labelled, starts = np.unique(given["frame"], return_index=True)
    frames = np.zeros(len(numbers := np.union1d(counted["frame"], labelled)), FRAME)
    frames["frame"], frames["time_s"] = numbers, timeline.times_of(numbers)
    frames["span_s"][numbers.searchsorted(counted["frame"])] = counted["span_s"]

    results, tracker, lost = ChunkResults(method), Tracker(method.stages.tracker), []
    has_tracks = len(given) > 0 and bool((given["track"] >= 0).all())
    decoded = read_frames(timeline, labelled[labelled < len(timeline.times)], max_pixels=method.pixels)
    coming = next(decoded, None)
    for frame_row, rows in zip(numbers.searchsorted(labelled).tolist(), np.split(given, starts[1:]), strict=False):
        picture, is_sound = np.zeros((0, 0, 3), np.uint8), numbers[frame_row] >= len(timeline.times)
        if coming and coming.index == numbers[frame_row]:
            picture, is_sound, coming = coming.picture, not coming.damaged, next(decoded, None)
        lost += [] if is_sound else [frame_row]
        found, pieces = np.column_stack([rows["box"] / scale, np.ones(len(rows))]), rows["track"]
        if not has_tracks:
            pieces, ended = tracker.step(frames["time_s"][frame_row], found, box_colours(picture, found))
            results.crops.close(ended.tolist())
        results.add(frame_row, picture, found, pieces, scale)
    boxes = results.boxes()
    boxes["box"], boxes["score"] = given["box"], given["score"]
    results.save(path, frames, boxes, keep_all=True, has_tracks=has_tracks, lost=frames[lost], holes=stretch.holes())
