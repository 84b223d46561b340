"""Analysing about a minute of video. Chunks depend on the video alone, so results never depend on who ran them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

import cv2
import numpy as np

from fishcount.detect.network import Network
from fishcount.geometry import Array, Detections, Picture, Rows, crop, size_within
from fishcount.pipeline.analysis import FRAME
from fishcount.pipeline.lapse import PLACE, continuity, is_jumpy
from fishcount.pipeline.method import Method
from fishcount.pipeline.resting import without_resting_fish
from fishcount.pipeline.results import ChunkResults
from fishcount.pipeline.scenes import Scenes
from fishcount.pipeline.second_look import SecondLook
from fishcount.track.tracker import Tracker
from fishcount.video.decode import Frame, read_frames
from fishcount.video.scene import median_picture, spread
from fishcount.video.thumbnails import mark_moving
from fishcount.video.timeline import Timeline

_HELD_PIXELS = 40_000_000
"""A clip this small is decoded once and held, rather than again for its scene."""
_PROBED_PLACES, _PROBED_FRAMES = 4, 5
"""Each place costs a jump in the video, and frames in a row cost little more."""


@dataclass(frozen=True)
class Stretch:
    """The frames of a video from `first` up to `stop`, at a rate."""

    timeline: Timeline
    first: int
    stop: int
    rate: float | None

    def frames(self) -> Array:
        """A FRAME row for each that is to be analysed."""
        analysed = self.timeline.frames_at(self.rate)
        frames = np.zeros(len(analysed), FRAME)
        frames["frame"], frames["time_s"] = analysed, self.timeline.times[analysed]
        frames["span_s"] = np.add.reduceat(self.timeline.filmed_s(), np.r_[0, analysed[1:]])
        return frames[(analysed >= self.first) & (analysed < self.stop)]

    def holes(self) -> Array:
        """The start and end of each time that has no frames."""
        times, filmed = self.timeline.times, self.timeline.filmed_s()
        holes = np.column_stack([times + filmed, np.append(times[1:], self.timeline.duration_s)])[
            self.first : self.stop
        ]
        return holes[holes[:, 1] - holes[:, 0] > 1e-3]

    def sound_frames(self, wanted: Rows, pixels: int, threads: int) -> Iterator[Frame]:
        """A frame that the decoder had to invent in part shows smears, which look like fish."""
        frames = read_frames(
            self.timeline, np.setdiff1d(wanted, self.timeline.damaged), max_pixels=pixels, threads=threads
        )
        return (frame for frame in frames if not frame.damaged)

    def scale(self, pixels: int) -> Array:
        """Takes x, y, w and h in a frame that was decoded at this many pixels to the video's own."""
        size = self.timeline.width, self.timeline.height
        return np.tile(np.divide(size, size_within(*size, pixels)), 2)


def chunk_starts(timeline: Timeline, chunk_s: float) -> Array:
    """The first frame of each chunk: equal parts, an even number of them, at keyframes where one is near."""
    count = min(math.ceil(timeline.duration_s / chunk_s - 0.05), len(timeline.times))
    count = count + count % 2 if count > 1 else 1
    starts = np.searchsorted(timeline.times, np.arange(count) * timeline.duration_s / count)
    starts = np.minimum(starts, len(timeline.times) - 1)
    keys = timeline.keyframes[np.searchsorted(timeline.keyframes, starts, side="right") - 1]
    return np.unique(np.where(timeline.times[starts] - timeline.times[keys] < chunk_s / 4, keys, starts))


def analyse_chunk(stretch: Stretch, method: Method, path: Path, threads: int) -> None:
    """Find, follow and embed the fish in one chunk, and save the pieces of their tracks."""
    frames, scale = stretch.frames(), stretch.scale(method.pixels)
    results, tracker = ChunkResults(method), Tracker(method.stages.tracker)
    seen: dict[int, Detections] = {}
    last_second = None
    decoded, scenes = _frames_and_scenes(stretch, frames["frame"], method, threads)
    second_look = _second_look(method)
    for frame, found in _detections(decoded, scenes, method, second_look):
        pieces, ended = tracker.step(frame.time_s, found, box_colours(frame.picture, found))
        results.crops.close(ended.tolist())
        results.add(len(seen), frame.picture, found, pieces, scale)
        if int(frame.time_s) != last_second:
            results.add_thumbnail(len(seen), frame.picture)
        seen[frame.index], last_second = found, int(frame.time_s)
    is_seen = np.isin(frames["frame"], list(seen))
    if threads > 1 and not (is_seen | np.isin(frames["frame"], stretch.timeline.damaged)).all():
        # How a decoder papers over damage depends on its threads.
        return analyse_chunk(stretch, method, path, 1)
    thumbnails = results.thumbnails()
    mark_moving(thumbnails, method.stages.settle.thumbnails)
    lost, staying = frames[~is_seen], _continuity(stretch, seen, scenes, method)
    results.save(
        path,
        frames[is_seen],
        second_look.rescored(results.boxes(), frames["frame"][is_seen]) if second_look else results.boxes(),
        thumbnails=thumbnails,
        lost=lost,
        holes=stretch.holes(),
        continuity=staying,
    )


def box_colours(picture: Picture, found: Detections) -> Array:
    """The mean colour of the middle of each box."""
    if not (picture.size and len(found)):
        return np.zeros((len(found), 3))
    return np.array([cv2.mean(crop(picture, box, -0.25))[:3] for box in found.tolist()])


def _frames_and_scenes(stretch: Stretch, wanted: Rows, method: Method, threads: int) -> tuple[Iterable[Frame], Scenes]:
    timeline, settings = stretch.timeline, method.stages.chunks
    frames: Iterable[Frame] = stretch.sound_frames(wanted, method.pixels, threads)
    is_whole_clip = stretch.first == 0 and stretch.stop >= len(timeline.times)
    held: list[Frame] | None = None if len(wanted) else []
    if is_whole_clip and len(wanted) * min(method.pixels, timeline.width * timeline.height) < _HELD_PIXELS:
        held = frames = list(frames)

    def sample(count: int) -> list[Picture]:
        if held is not None:
            return [held[row].picture for row in spread(np.arange(len(held)), count)]
        around = timeline.frames_around(float(timeline.times[wanted].mean()), settings.scene_s)
        return [frame.picture for frame in stretch.sound_frames(spread(around, count), method.pixels, 1)]

    scenes = Scenes(sample, settings.scene_pictures, method.stages.settle.thumbnails)
    if method.detector == "network" and scenes.pictures:
        others = [held[0], held[-1]] if held else _other_times(stretch, wanted, method)
        detector, pictures = method.make_detector(), [frame.picture for frame in others]
        scenes.pictures = [
            without_resting_fish(place, pictures, detector, method.stages.rests) for place in scenes.pictures
        ]
    return frames, scenes


def _other_times(stretch: Stretch, wanted: Rows, method: Method) -> list[Frame]:
    """A keyframe from long before the chunk and one from long after it, or from the video's ends."""
    timeline, apart_s = stretch.timeline, method.stages.rests.longest_s
    times = timeline.times[wanted].mean() + np.array([-apart_s, apart_s])
    rows = np.searchsorted(timeline.times[timeline.keyframes], times).clip(max=len(timeline.keyframes) - 1)
    keys = np.unique(timeline.keyframes[rows])
    return [frame for key in keys for frame in stretch.sound_frames(key[None], method.pixels, 1)]


def _second_look(method: Method) -> SecondLook | None:
    detector = method.make_detector()
    if isinstance(detector, Network) and detector.takes_second_look:
        return SecondLook(detector, method.stages.second_look)
    return None


def _detections(
    frames: Iterable[Frame], scenes: Scenes, method: Method, second_look: SecondLook | None = None
) -> Iterator[tuple[Frame, Detections]]:
    detector = method.make_detector()
    if scenes.pictures:
        for number, own in groupby(frames, scenes.scene_of):
            scene = scenes.pictures[number]
            detected = detector.detect(own, scene)
            yield from second_look.watch(detected, median_picture(scene)) if second_look else detected


def _continuity(stretch: Stretch, seen: dict[int, Detections], scenes: Scenes, method: Method) -> Array:
    """How far fish stay in place from one stored frame to the next, which tells a video from a time-lapse."""
    settings, frames = method.stages.lapse, list(seen)
    if stretch.timeline.frame_s * settings.slowest_playback >= 1:
        return np.zeros(0, PLACE)
    measured = continuity(list(pairwise(frames)), seen, settings)
    if not (is_jumpy(measured, settings, benefit=settings.doubt) and np.diff(frames).max() > 1):
        return measured
    # Quick fish jump between the frames that a rate picks, so look at frames that really follow each other.
    parts = np.array_split(frames[:-1], min(_PROBED_PLACES, len(frames) - 1))
    fullest = np.array([max(part, key=lambda frame: len(seen[frame])) for part in parts])
    fullest = fullest[[len(seen[frame]) > 0 for frame in fullest]]
    wanted = np.intersect1d(fullest[:, None] + np.arange(_PROBED_FRAMES), np.arange(frames[-1] + 1))
    decoded = stretch.sound_frames(wanted, method.pixels, 1)
    probed = {frame.index: found for frame, found in _detections(decoded, scenes, method)}
    return continuity([(frame, frame + 1) for frame in probed if frame + 1 in probed], probed, settings)
