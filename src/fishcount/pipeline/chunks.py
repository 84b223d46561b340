"""Analysing about a minute of video. Chunks depend on the video alone, so results never depend on who ran them."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from fishcount.detect import make_detector
from fishcount.geometry import Array, Picture, crop, size_within
from fishcount.identify import load_identifier
from fishcount.pipeline.analysis import BOX, FRAME, Analysis, box_rows, by_track
from fishcount.pipeline.method import Method
from fishcount.pipeline.portraits import Album
from fishcount.track.follow import Follower
from fishcount.track.tidy import LOWEST_PEAK
from fishcount.video.decode import Frame, read_frames
from fishcount.video.scene import sample_scene, spread
from fishcount.video.settle import GLIMPSE, glimpse_of, mark_moving
from fishcount.video.timeline import Timeline

_CHUNK_S = 60.0
_SCENE_PICTURES = 11
_NETWORK_PIXELS, _CLASSIC_PIXELS = 960 * 544, 640 * 480
_HELD_PIXELS = 40_000_000
"""A clip this small is decoded once and held, rather than again for its scene."""


def chunk_starts(timeline: Timeline) -> Array:
    """The first frame of each chunk: equal parts, an even number of them, at keyframes where one is near."""
    count = math.ceil(timeline.duration_s / _CHUNK_S - 0.05)
    count = count + count % 2 if count > 1 else 1
    starts = np.searchsorted(timeline.times, np.arange(count) * timeline.duration_s / count)
    starts = np.minimum(starts, len(timeline.times) - 1)
    keys = timeline.keyframes[np.searchsorted(timeline.keyframes, starts, side="right") - 1]
    return np.unique(np.where(timeline.times[starts] - timeline.times[keys] < _CHUNK_S / 4, keys, starts))


def analyse_chunk(
    timeline: Timeline, number: int, rate: float | None, method: Method, path: Path, given: Array | None, threads: int
) -> None:
    """Find, follow and embed the fish in one chunk, and save the pieces of their tracks."""
    first, stop = np.append(chunk_starts(timeline), np.iinfo(np.int64).max)[number : number + 2]
    analysed = timeline.frames_at(rate)
    spans = np.diff(timeline.times[analysed], append=timeline.duration_s)
    # A hole in the timestamps is footage that is not there.
    spans = np.minimum(spans, max(1, 2 / (rate or math.inf), 3 * timeline.frame_s))
    wanted = analysed[(analysed >= first) & (analysed < stop)]
    pixels = _CLASSIC_PIXELS
    if method.detector == "network":
        pixels = max(_NETWORK_PIXELS, int(method.parameters.get("pixels", 0)))
    size = size_within(timeline.width, timeline.height, pixels)
    scale = np.tile(np.divide((timeline.width, timeline.height), size), 2)
    if given is None:
        seen = _detections(timeline, wanted, method, pixels, threads)
    else:
        given = given[(given["frame"] >= first) & (given["frame"] < stop)]
        given = given[np.argsort(given["frame"], kind="stable")]
        seen = _given_boxes(timeline, given, scale, pixels, threads)
    work = _Work(Album(load_identifier(method.identifier, method.model)), given)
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
) -> Iterator[tuple[Frame, Array]]:
    frames: Iterable[Frame] = read_frames(timeline, wanted, max_pixels=pixels, threads=threads)
    if not len(wanted):
        return
    if len(chunk_starts(timeline)) == 1 and len(wanted) * min(pixels, timeline.width * timeline.height) < _HELD_PIXELS:
        frames = list(frames)
        scene = [frames[row].picture for row in spread(np.arange(len(frames)), _SCENE_PICTURES)]
    else:
        scene = sample_scene(timeline, timeline.times[wanted].mean(), _SCENE_PICTURES, pixels)
    if scene:
        yield from make_detector(method.detector, method.parameters, method.weights).detect(frames, scene)


def _given_boxes(
    timeline: Timeline, given: Array, scale: Array, pixels: int, threads: int
) -> Iterator[tuple[Frame, Array]]:
    """Every labelled frame with its boxes; one that the video lacks has an empty picture."""
    indices, starts = np.unique(given["frame"], return_index=True)
    decoded = read_frames(timeline, indices[indices < len(timeline.times)], max_pixels=pixels, threads=threads)
    coming = next(decoded, None)
    for index, time_s, rows in zip(indices, timeline.times_of(indices), np.split(given, starts[1:]), strict=False):
        frame = Frame(int(index), float(time_s), np.zeros((0, 0, 3), np.uint8), damaged=index < len(timeline.times))
        if coming and coming.index == index:
            frame, coming = coming, next(decoded, None)
        yield frame, np.column_stack([rows["box"] / scale, np.ones(len(rows))])


class _Work:
    """A chunk's results, as they gather frame by frame."""

    def __init__(self, album: Album, given: Array | None) -> None:
        self.indices: list[int] = []
        self.damaged = 0
        self._album, self._given, self._follower = album, given, Follower()
        self._boxes = [np.zeros(0, BOX)]
        self._glimpses: list[tuple[float, bool, Array]] = []
        self._has_tracks = given is not None and len(given) > 0 and bool((given["track"] >= 0).all())

    def add(self, frame: Frame, found: Array) -> None:
        at, picture = len(self.indices), frame.picture
        self.indices.append(frame.index)
        self.damaged += frame.damaged
        if self._given is not None and self._has_tracks:
            pieces = self._given["track"][np.searchsorted(self._given["frame"], frame.index) :][: len(found)]
        else:
            pieces, ended = self._follower.step(frame.time_s, found, _colours(picture, found))
            self._album.close(ended.tolist())
        if len(found):
            self._boxes.append(box_rows(at, pieces, found))
            if picture.size:
                self._album.offer(picture, at, pieces, found, LOWEST_PEAK)
        if self._given is None and not (self._glimpses and int(self._glimpses[-1][0]) == int(frame.time_s)):
            self._glimpses.append((frame.time_s, False, glimpse_of(picture)))

    def save(self, path: Path, frames: Array, scale: Array, lost: int) -> None:
        boxes = np.concatenate(self._boxes)
        boxes["box"] *= scale
        if self._given is not None:
            boxes["box"], boxes["score"] = self._given["box"], self._given["score"]
        pieces, tracks, embeddings, portraits = self._album.finish(boxes["track"][: 0 if self._given is None else None])
        boxes = boxes[np.isin(boxes["track"], pieces)]
        boxes["track"] = np.searchsorted(pieces, boxes["track"])
        row_of = np.searchsorted(frames["frame"], self.indices)
        boxes["at"], tracks["best_at"] = row_of[boxes["at"]], row_of[tracks["best_at"]]
        glimpses = np.array(self._glimpses, GLIMPSE)
        mark_moving(glimpses)
        Analysis(frames, by_track(boxes), tracks, embeddings).save(
            path,
            glimpses=glimpses,
            lost=lost,
            labelled_tracks=pieces if self._has_tracks else np.full(len(pieces), -1),
            portraits=np.frombuffer(b"".join(portraits), np.uint8),
            portrait_starts=np.cumsum([0, *map(len, portraits)]),
        )


def _colours(picture: Picture, found: Array) -> Array:
    """The mean colour of the middle of each box."""
    if not (picture.size and len(found)):
        return np.zeros((len(found), 3))
    return np.array([cv2.mean(crop(picture, box, -0.25))[:3] for box in found.tolist()])
