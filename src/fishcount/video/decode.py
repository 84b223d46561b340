"""Decoding chosen frames, and as few others as the codec allows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from fishcount.geometry import Array, Picture, resize, size_within
from fishcount.pictures import decode_picture, is_picture
from fishcount.video.containers import open_video, packets, stamp_of
from fishcount.video.timeline import MAX_FRAME_PIXELS, Timeline
from fishcount.video.view import View

_MAX_REORDER = 16
"""No codec stores a frame further than this from its place on screen."""
_SKIP_BY_PACKET = {"h264", "hevc", "mpeg2video", "mpeg4"}
"""Decoders that can be told anew for each packet whether to skip. Others keep what they were first told."""


@dataclass(frozen=True)
class Frame:
    index: int
    time_s: float
    picture: Picture
    """Upright, and perhaps smaller than the video."""
    damaged: bool = False
    """The decoder had to invent part of it."""


def read_frames(
    timeline: Timeline, wanted: Array, *, max_pixels: int = MAX_FRAME_PIXELS, threads: int = 1
) -> Iterator[Frame]:
    """Yield the `wanted` frames (ascending indices). Any that cannot be decoded are left out."""
    width, height = size_within(timeline.width, timeline.height, max_pixels)
    if is_picture(timeline.path):
        picture = decode_picture(timeline.path.read_bytes()) if 0 in wanted else None
        yield from [] if picture is None else [Frame(0, 0.0, resize(picture, width, height))]
        return
    reformatter, view = VideoReformatter(), View(width, height, timeline.is_mirrored, timeline.quarter_turns)
    view = view._replace(width=height, height=width) if view.quarter_turns % 2 else view
    with open_video(timeline.path) as (file, stream):
        stream.codec_context.thread_count = threads
        stream.codec_context.thread_type = "AUTO"
        for run in _runs(timeline, np.asarray(wanted, int), threads):
            for index, frame in _decode_run(timeline, file, stream, run):
                picture = _shown(reformatter, frame, view)
                yield Frame(index, float(timeline.times[index]), picture, frame.is_corrupt)


def _runs(timeline: Timeline, wanted: Array, threads: int) -> list[Array]:
    """Split where jumping to a keyframe is quicker than decoding up to it."""
    if not timeline.seekable:
        return [wanted] if len(wanted) else []
    starts = timeline.keyframes[np.searchsorted(timeline.keyframes, wanted, side="right") - 1]
    # A jump idles a threaded decoder, and frames that are counted need a run-up.
    worth_it = starts[1:] - wanted[:-1] > (2 if threads == 1 and timeline.stamps_name_frames else 8)
    return [run for run in np.split(wanted, np.flatnonzero(worth_it) + 1) if len(run)]


def _decode_run(
    timeline: Timeline, file: InputContainer, stream: VideoStream, run: Array
) -> Iterator[tuple[int, av.VideoFrame]]:
    if not timeline.stamps_name_frames:
        yield from _counted_run(timeline, file, stream, run)
        return
    key = int(np.searchsorted(timeline.keyframes, run[0], side="right")) - 1
    # A stream that refreshes its picture a strip at a time shows nothing for a while after each of its keyframes.
    for earlier in (0, 1, 3):
        frames = _stamped_run(timeline, file, stream, run, int(timeline.keyframes[max(key - earlier, 0)]))
        first = next(frames, None)
        if (first and first[0] == run[0]) or key <= earlier or earlier == 3:
            yield from chain([first] if first else [], frames)
            return


def _stamped_run(
    timeline: Timeline, file: InputContainer, stream: VideoStream, run: Array, start: int
) -> Iterator[tuple[int, av.VideoFrame]]:
    source = _packets_from(timeline, file, stream, start)
    index_of = dict(zip(timeline.stamps[run].tolist(), run.tolist(), strict=True))
    horizon = timeline.stamps[min(run[-1] + 2 * _MAX_REORDER, len(timeline.stamps) - 1)]
    for frame in _decode(stream, _needed(source, stream, set(index_of), horizon)):
        if frame.pts in index_of:
            yield index_of.pop(frame.pts), frame


def _counted_run(
    timeline: Timeline, file: InputContainer, stream: VideoStream, run: Array
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Without stamps to go by, count frames, and set the count right at each keyframe."""

    def numbered() -> Iterator[av.Packet]:
        for number, packet in enumerate(_packets_from(timeline, file, stream, start), start):
            packet.pts = packet.dts = number
            yield packet

    # Frames shown before the first keyframe may be dropped, so the count holds only from the second.
    reorders = stream.codec_context.has_b_frames
    key = np.searchsorted(timeline.keyframes, run[0] - _MAX_REORDER * reorders, side="right") - 1 - reorders
    start = int(timeline.keyframes[max(key, 0)])
    awaited, index, latest = set(run.tolist()), start - 1, start
    for frame in _decode(stream, numbered()):
        latest = max(latest, frame.pts or 0)
        index = latest if frame.key_frame else index + 1
        if index in awaited:
            awaited.remove(index)
            yield index, frame
        if index >= run[-1]:
            return


def _packets_from(timeline: Timeline, file: InputContainer, stream: VideoStream, start: int) -> Iterator[av.Packet]:
    if not timeline.seekable:
        yield from (packet for number, packet in enumerate(packets(file, stream)) if number >= start)
        return
    stamp = int(timeline.stamps[start])
    if start == 0 and not stream.codec_context.is_open:
        yield from packets(file, stream)
        return
    # Some demuxers land past the keyframe asked for, so step back until it is met.
    for back_s in (0, 1, 10, timeline.times[start] + 10):
        file.seek(max(stamp - round(back_s / (stream.time_base or 1)), min(stamp, 0)), stream=stream)
        source = packets(file, stream)
        for packet in source:
            if stamp_of(packet) == stamp or (start == 0 and back_s > 0):
                yield packet
                yield from source
                return
            if packet.is_keyframe and (stamp_of(packet) or 0) > stamp:
                break


def _needed(source: Iterator[av.Packet], stream: VideoStream, awaited: set[int], horizon: int) -> Iterator[av.Packet]:
    """Packets up to the last awaited one. The decoder passes over those that are neither awaited nor referred to."""
    for packet in source:
        if packet.pts is not None and packet.pts > horizon:
            return
        if stream.codec_context.name in _SKIP_BY_PACKET:
            stream.codec_context.skip_frame = "DEFAULT" if packet.pts is None or packet.pts in awaited else "NONREF"
        awaited.discard(packet.pts)
        yield packet
        if not awaited and not stream.codec_context.field_order > 1:
            return


def _decode(stream: VideoStream, source: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
    """Decode past damaged packets, then drain the decoder."""
    for group in (source, [None]):
        for packet in group:
            try:
                yield from stream.decode(packet)
            except av.FFmpegError:
                continue


def _shown(reformatter: VideoReformatter, frame: av.VideoFrame, view: View) -> Picture:
    width, height = view.width, view.height
    if frame.interlaced_frame:
        # The two fields show a moving fish in two places, so keep one.
        picture = resize(reformatter.reformat(frame, format="rgb24").to_ndarray()[::2], width, height)
    else:
        picture = reformatter.reformat(frame, width, height, "rgb24", interpolation="AREA").to_ndarray()
    return view.oriented(picture)
