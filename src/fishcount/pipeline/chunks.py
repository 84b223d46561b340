"""Analysing about a minute of video. Chunks depend on the video alone, so results never depend on who ran them."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from fishcount.geometry import Array, Detections, Picture, crop, size_within
from fishcount.identify import load_identifier
from fishcount.pipeline.analysis import BOX, FRAME, Analysis, box_rows, by_track
from fishcount.pipeline.crops import CropCollector
from fishcount.pipeline.method import Method
from fishcount.track.tracker import Tracker
from fishcount.video.decode import Frame, read_frames
from fishcount.video.scene import sample_scene, spread
from fishcount.video.settle import THUMBNAIL, grey_thumbnail, mark_moving
from fishcount.video.timeline import Timeline

_HELD_PIXELS = 40_000_000
"""A clip this small is decoded once and held, rather than again for its scene."""


def chunk_starts(timeline: Timeline, chunk_s: float) -> Array:
    """The first frame of each chunk: equal parts, an even number of them, at keyframes where one is near."""
    count = math.ceil(timeline.duration_s / chunk_s - 0.05)
    count = count + count % 2 if count > 1 else 1
    starts = np.searchsorted(timeline.times, np.arange(count) * timeline.duration_s / count)
    starts = np.minimum(starts, len(timeline.times) - 1)
    keys = timeline.keyframes[np.searchsorted(timeline.keyframes, starts, side="right") - 1]
    return np.unique(np.where(timeline.times[starts] - timeline.times[keys] < chunk_s / 4, keys, starts))


def analyse_chunk(
    timeline: Timeline, number: int, rate: float | None, method: Method, path: Path, given: Array | None, threads: int
) -> None:
    """Find, follow and embed the fish in one chunk, and save the pieces of their tracks."""
    settings = method.stages.chunks
    first, stop = np.append(chunk_starts(timeline, settings.chunk_s), np.iinfo(np.int64).max)[number : number + 2]
    analysed = timeline.frames_at(rate)
    spans = np.diff(timeline.times[analysed], append=timeline.duration_s)
    # A hole in the timestamps is footage that is not there.
    spans = np.minimum(spans, max(1, 2 / (rate or math.inf), 3 * timeline.frame_s))
    wanted = analysed[(analysed >= first) & (analysed < stop)]
    pixels = settings.classic_pixels
    if method.detector == "network":
        pixels = max(settings.network_pixels, int(method.parameters.get("pixels", 0)))
    size = size_within(timeline.width, timeline.height, pixels)
    scale = np.tile(np.divide((timeline.width, timeline.height), size), 2)
    if given is None:
        seen = _detections(timeline, wanted, method, pixels, threads)
    else:
        given = given[(given["frame"] >= first) & (given["frame"] < stop)]
        given = given[np.argsort(given["frame"], kind="stable")]
        seen = _given_boxes(timeline, given, scale, pixels, threads)
    work = _ChunkResults(method, given)
    for frame, found in seen:
        work.add(frame, found)
    if work.damaged and threads > 1:
        # How a decoder papers over damage depends on its threads.
        return analyse_chunk(timeline, number, rate, method, path, given, 1)
    indices = np.array(work.indices if given is None else np.union1d(wanted, work.indices), int)
    frames = np.zeros(len(indices), FRAME)
    frames["frame"], frames["time_s"] = indices, timeline.times_of(indices)
    frames["span_s"][np.isin(indices, analysed)] = spans[np.isin(analysed, indices)]
    work.save(path, frames, scale, lost=work.damaged + len(np.setdiff1d(wanted, indices)))


def _detections(
    timeline: Timeline, wanted: Array, method: Method, pixels: int, threads: int
) -> Iterator[tuple[Frame, Detections]]:
    frames: Iterable[Frame] = read_frames(timeline, wanted, max_pixels=pixels, threads=threads)
    if not len(wanted):
        return
    settings = method.stages.chunks
    is_whole_clip = len(chunk_starts(timeline, settings.chunk_s)) == 1
    if is_whole_clip and len(wanted) * min(pixels, timeline.width * timeline.height) < _HELD_PIXELS:
        frames = list(frames)
        scene = [frames[row].picture for row in spread(np.arange(len(frames)), settings.scene_pictures)]
    else:
        scene = sample_scene(timeline, timeline.times[wanted].mean(), settings.scene_pictures, pixels, settings.scene_s)
    if scene:
        yield from method.make_detector().detect(frames, scene)


def _given_boxes(
    timeline: Timeline, given: Array, scale: Array, pixels: int, threads: int
) -> Iterator[tuple[Frame, Detections]]:
    """Every labelled frame with its boxes; one that the video lacks has an empty picture."""
    indices, starts = np.unique(given["frame"], return_index=True)
    decoded = read_frames(timeline, indices[indices < len(timeline.times)], max_pixels=pixels, threads=threads)
    coming = next(decoded, None)
    for index, time_s, rows in zip(indices, timeline.times_of(indices), np.split(given, starts[1:]), strict=False):
        frame = Frame(int(index), float(time_s), np.zeros((0, 0, 3), np.uint8), damaged=index < len(timeline.times))
        if coming and coming.index == index:
            frame, coming = coming, next(decoded, None)
        yield frame, np.column_stack([rows["box"] / scale, np.ones(len(rows))])


class _ChunkResults:
    """A chunk's results, as they gather frame by frame."""

    def __init__(self, method: Method, given: Array | None) -> None:
        self.indices: list[int] = []
        self.damaged = 0
        self._given, self._settle, self._tracker = given, method.stages.settle, Tracker(method.stages.tracker)
        self._crops = CropCollector(load_identifier(method.model.method, method.model.path), method.stages.crops)
        self._boxes = [np.zeros(0, BOX)]
        self._thumbnails: list[tuple[float, bool, Array]] = []
        self._has_tracks = given is not None and len(given) > 0 and bool((given["track"] >= 0).all())

    def add(self, frame: Frame, found: Detections) -> None:
        frame_row, picture = len(self.indices), frame.picture
        self.indices.append(frame.index)
        self.damaged += frame.damaged
        if self._given is not None and self._has_tracks:
            pieces = self._given["track"][np.searchsorted(self._given["frame"], frame.index) :][: len(found)]
        else:
            pieces, ended = self._tracker.step(frame.time_s, found, _colours(picture, found))
            self._crops.close(ended.tolist())
        if len(found):
            self._boxes.append(box_rows(frame_row, pieces, found))
            if picture.size:
                self._crops.offer(picture, frame_row, pieces, found)
        if self._given is None and not (self._thumbnails and int(self._thumbnails[-1][0]) == int(frame.time_s)):
            self._thumbnails.append((frame.time_s, False, grey_thumbnail(picture)))

    def save(self, path: Path, frames: Array, scale: Array, lost: int) -> None:
        boxes = np.concatenate(self._boxes)
        boxes["box"] *= scale
        if self._given is not None:
            boxes["box"], boxes["score"] = self._given["box"], self._given["score"]
        pieces, tracks, embeddings, portraits = self._crops.finish(boxes["track"][: 0 if self._given is None else None])
        boxes = boxes[np.isin(boxes["track"], pieces)]
        boxes["track"] = np.searchsorted(pieces, boxes["track"])
        row_of = np.searchsorted(frames["frame"], self.indices)
        boxes["frame_row"], tracks["best_frame_row"] = row_of[boxes["frame_row"]], row_of[tracks["best_frame_row"]]
        thumbnails = np.array(self._thumbnails, THUMBNAIL)
        mark_moving(thumbnails, self._settle)
        Analysis(frames, by_track(boxes), tracks, embeddings).save(
            path,
            thumbnails=thumbnails,
            lost=lost,
            labelled_tracks=pieces if self._has_tracks else np.full(len(pieces), -1),
            portraits=np.frombuffer(b"".join(portraits), np.uint8),
            portrait_starts=np.cumsum([0, *map(len, portraits)]),
        )


def _colours(picture: Picture, found: Detections) -> Array:
    """The mean colour of the middle of each box."""
    if not (picture.size and len(found)):
        return np.zeros((len(found), 3))
    return np.array([cv2.mean(crop(picture, box, -0.25))[:3] for box in found.tolist()])
