"""Reading a video's timeline from its packets, without decoding them."""

import zlib
from array import array
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from fishcount.errors import VideoError
from fishcount.geometry import Array, Mask
from fishcount.pictures import is_picture
from fishcount.storage import key_of
from fishcount.video.clocks import time_in_tag
from fishcount.video.containers import first_frame, is_zeroed, open_video, packets, stamp_of
from fishcount.video.stills import still_timeline
from fishcount.video.timeline import Timeline, check_frame_size
from fishcount.video.view import View


@dataclass
class _Packets:
    """What one pass over a stream gathers, in the order in which its frames are stored."""

    stamps: array = field(default_factory=lambda: array("q"))
    is_key: array = field(default_factory=lambda: array("b"))
    is_damaged: array = field(default_factory=lambda: array("b"))
    openings: list[int] = field(default_factory=list)
    checksum: int = 0
    stamped: int = 0
    """How many have a timestamp of their own."""
    first: av.VideoFrame | None = None


def read_timeline(path: Path) -> Timeline:
    if is_picture(path):
        return still_timeline(path)
    with open_video(path) as (file, stream):
        check_frame_size(path, stream.codec_context.width, stream.codec_context.height)
        tick = float(stream.time_base or 1)
        # A bare stream has no clock, and FFmpeg's usual rate for one overrides the rate that its codec states.
        is_bare = bool(file.format.flags & av.format.Flags.no_timestamps.value)
        rate = (is_bare and stream.codec_context.framerate) or stream.average_rate or stream.guessed_rate or 25
        step = max(1, round(1 / float(rate) / tick))
        found = _read_packets(file, stream, step)
        if found.first is None or not found.stamps:
            raise VideoError(f"{path}: no frame can be decoded")
        stamps, is_key, is_damaged = (
            np.array(found.stamps),
            np.array(found.is_key, bool),
            np.array(found.is_damaged, bool),
        )
        # Reordering moves a frame by a few places only; a longer step back is a clock that restarted.
        restarts = np.flatnonzero(np.diff(stamps) <= -max(32 * step, 1 / tick)) + 1
        if found.first.interlaced_frame and _holds_single_fields(np.split(stamps, restarts)[0], tick, stream):
            stamps, is_key, is_damaged = (
                stamps[::2],
                is_key[::2],
                np.logical_or.reduceat(is_damaged, range(0, len(stamps), 2)),
            )
        is_steady = not (is_bare or len(restarts)) and len(np.unique(stamps)) == len(stamps)
        # An MPEG program stream stamps only some frames, and after a seek the others are guessed wrongly.
        seekable = is_steady and file.format.name != "mpeg"
        named = seekable and found.stamped == len(found.stamps) and file.format.name != "avi"
        order = np.argsort(stamps) if named else np.arange(len(stamps))
        times = (np.sort(stamps) - stamps.min() if is_steady else np.arange(len(stamps)) * step) * tick
        view, unshaped = _views(found.first, stream)
        taken = time_in_tag(file.metadata.get("creation_time"))
        return Timeline(
            path,
            *view.size,
            view.quarter_turns,
            times=times,
            stamps=stamps[order],
            keyframes=np.union1d([0], np.flatnonzero(is_key[order])),
            is_reordered=(stamps < np.maximum.accumulate(stamps))[order] & named,
            digest=key_of(found.checksum, zlib.crc32(times.tobytes()), *unshaped.size, unshaped.quarter_turns),
            stamps_name_frames=named,
            seekable=seekable,
            stated_duration_s=_stated_duration(file, stream, int(stamps.min()) * tick) if not len(restarts) else 0.0,
            openings=found.openings,
            is_mirrored=view.is_mirrored,
            damaged=np.flatnonzero(_until_next_key(is_damaged, is_key)[order]),
            taken=taken.isoformat() if taken else "",
            from_unshaped=()
            if view == unshaped
            else (view.placement() @ np.linalg.inv(unshaped.placement()))[:2].ravel(),
        )


def _read_packets(file: InputContainer, stream: VideoStream, step: int) -> _Packets:
    found, codec = _Packets(), stream.codec_context.name
    for packet in packets(file, stream):
        content = bytes(packet)
        found.first = found.first or first_frame(stream, packet)
        found.checksum = zlib.crc32(content, found.checksum)
        if not packet.is_discard:
            stamp = stamp_of(packet)
            found.stamped += packet.pts is not None
            found.stamps.append(stamp if stamp is not None else found.stamps[-1] + step if found.stamps else 0)
            found.is_key.append(packet.is_keyframe)
            found.is_damaged.append(is_zeroed(content, codec))
            if len(found.stamps) == 2 ** len(found.openings):
                found.openings.append(found.checksum)
    found.first = found.first or first_frame(stream, None)
    return found


def _views(frame: av.VideoFrame, stream: VideoStream) -> tuple[View, View]:
    """How it is shown, and how it would be by its rotation alone, which is what its digest and older marks go by."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    pixel_shape = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
    view = View.of(
        frame.width, frame.height, pixel_shape, None if matrix is None else np.frombuffer(bytes(matrix), np.int32)
    )
    return view, View(frame.width, frame.height, False, round(frame.rotation / 90) % 4)


def _until_next_key(is_damaged: Mask, is_key: Mask) -> Mask:
    """Later frames are built on a damaged one until a keyframe starts afresh."""
    places = np.arange(len(is_key))
    last_damaged, last_key = (np.maximum.accumulate(np.where(is_so, places, -1)) for is_so in (is_damaged, is_key))
    return (last_damaged >= 0) & (last_damaged >= last_key)


def _holds_single_fields(stamps: Array, tick: float, stream: VideoStream) -> bool:
    """Camcorders may store each field of an interlaced frame as a packet of its own."""
    rate = stream.codec_context.framerate
    return bool(rate) and len(stamps) > 2 and np.ptp(stamps) * tick / (len(stamps) - 1) * float(rate or 0) < 0.6


def _stated_duration(file: InputContainer, stream: VideoStream, start_s: float) -> float:
    if file.format.name == "avi" and stream.frames:
        return float(stream.frames * (stream.time_base or 0))
    if stream.duration:
        return float(stream.duration * (stream.time_base or 0))
    if tag := stream.metadata.get("DURATION"):
        hours, minutes, seconds = map(float, tag.split(":"))
        return hours * 3600 + minutes * 60 + seconds - start_s
    # The container's duration is the video's own only when no sound can outlast it.
    return (file.duration or 0) / av.time_base - start_s if len(file.streams) == 1 else 0.0
