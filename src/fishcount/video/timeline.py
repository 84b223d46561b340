"""When each frame of a video is shown, read from its packets without decoding them."""

import zlib
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from fishcount.errors import VideoError
from fishcount.geometry import Array
from fishcount.storage import key_of

MAX_FRAME_PIXELS = 8192 * 8192
_TEXT_AS_VIDEO = {"ansi", "bintext", "idf", "xbin"}


@dataclass(frozen=True)
class Timeline:
    """A video's frames in the order shown. `frame` everywhere is an index into `times`."""

    path: Path
    width: int
    """Of the upright picture, as is `height`."""
    height: int
    quarter_turns: int
    """Anticlockwise turns that make the stored picture upright."""
    times: Array
    """Seconds from the first frame."""
    stamps: Array
    """The container's own timestamps of the same frames."""
    keyframes: Array
    """The frames at which decoding can start."""
    is_reordered: Array
    """Frames stored after a later one. Few others depend on them, so they are the cheapest to skip."""
    digest: str
    """Of the coded pictures: the same wherever the file is, and whatever it is called."""
    stamps_name_frames: bool
    """False where decoded frames must be counted instead: AVI, MPG, or a clock that restarts within the file."""
    seekable: bool
    stated_duration_s: float
    """What the header promises; more than `duration_s` in a file that was cut short."""
    openings: Sequence[int] | Array = ()
    """Checksums of the first 1, 2, 4, 8... coded pictures. A part-copied file shares them with the whole one."""

    @property
    def frame_s(self) -> float:
        """The usual time between frames."""
        return float(np.median(np.diff(self.times[:2000]))) if len(self.times) > 1 else 0.04

    @property
    def duration_s(self) -> float:
        return float(self.times[-1]) + self.frame_s

    def frames_at(self, rate: float | None) -> Array:
        """One frame in each 1/rate seconds, or every frame."""
        if rate is None:
            return np.arange(len(self.times))
        # The slack keeps timestamps that were rounded to milliseconds in their own interval.
        interval = np.floor((self.times + 0.0015) * rate)
        by_choice = np.lexsort((self.is_reordered, interval))
        return by_choice[np.unique(interval[by_choice], return_index=True)[1]]

    def times_of(self, frames: Array) -> Array:
        """When frames are shown; the clock runs on for any past the last."""
        last = len(self.times) - 1
        return self.times[np.minimum(frames, last)] + np.maximum(frames - last, 0) * self.frame_s

    def frames_of(self, frames: Array, times: Array) -> Array:
        """Labels' frame numbers; where one is NaN, the frame shown nearest to the label's time."""
        halfway = (self.times + np.append(self.times[1:], self.duration_s)) / 2
        beyond = np.rint(np.maximum(times - self.duration_s, 0) / self.frame_s)
        return np.where(np.isnan(frames), np.searchsorted(halfway, times) + beyond, frames).astype(int)


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Open the main video stream; any failure inside becomes a VideoError that names the file."""
    try:
        if path.stat().st_size == 0:
            raise VideoError(f"{path}: the file is empty")
        # The whitelist keeps a playlist that poses as a video off the network.
        with av.open(path, options={"protocol_whitelist": "file"}) as file:
            stream = file.streams.best("video")
            codec = stream.codec_context if stream else None
            if not isinstance(stream, VideoStream) or not codec or codec.name in _TEXT_AS_VIDEO:
                raise VideoError(f"{path}: the file holds no video")
            yield file, stream
    except av.FFmpegError as error:
        raise VideoError(f"{path}: not a readable video ({error.strerror})") from error
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error


def packets(file: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """The stream's packets, up to the end or to damage that the demuxer cannot pass."""
    try:
        yield from (packet for packet in file.demux(stream) if packet.size)
    except av.InvalidDataError:
        return


def stamp_of(packet: av.Packet) -> int | None:
    return packet.dts if packet.pts is None else packet.pts


def read_timeline(path: Path) -> Timeline:
    with open_video(path) as (file, stream):
        width, height = stream.codec_context.width, stream.codec_context.height
        if width * height > MAX_FRAME_PIXELS:
            raise VideoError(f"{path}: frames of {width} x {height} are over the limit of 8192 x 8192")
        tick = float(stream.time_base or 1)
        step = max(1, round(1 / float(stream.average_rate or stream.guessed_rate or 25) / tick))
        stamps, is_key, openings = array("q"), array("b"), list[int]()
        first, all_stamped, checksum = None, True, 0
        for packet in packets(file, stream):
            first = first or _first_frame(stream, packet)
            checksum = zlib.crc32(memoryview(packet), checksum)
            if not packet.is_discard:
                stamp = stamp_of(packet)
                all_stamped &= packet.pts is not None
                stamps.append(stamp if stamp is not None else stamps[-1] + step if stamps else 0)
                is_key.append(packet.is_keyframe)
                if len(stamps) == 2 ** len(openings):
                    openings.append(checksum)
        first = first or _first_frame(stream, None)
        if first is None or not stamps:
            raise VideoError(f"{path}: no frame can be decoded")
        stamped, keys = np.array(stamps), np.array(is_key, bool)
        if first.interlaced_frame and _holds_single_fields(stamped, tick, stream):
            stamped, keys = stamped[::2], keys[::2]
        # Reordering moves a frame by a few places only; a longer step back is a clock that restarted.
        steady = bool(np.all(np.diff(stamped) > -max(32 * step, 1 / tick)) and len(np.unique(stamped)) == len(stamped))
        # An MPEG program stream stamps only some frames, and after a seek the others are guessed wrongly.
        seekable = steady and file.format.name != "mpeg"
        named = seekable and all_stamped and file.format.name != "avi"
        order = np.argsort(stamped) if named else np.arange(len(stamped))
        ticks = np.sort(stamped) - stamped.min() if steady else np.arange(len(stamped)) * step
        turns = round(first.rotation / 90) % 4
        width, height = (first.height, first.width) if turns % 2 else (first.width, first.height)
        keyframes = np.union1d([0], np.flatnonzero(keys[order]))
        stated = _stated_duration(file, stream, int(stamped.min()) * tick)
        return Timeline(
            path,
            width,
            height,
            turns,
            times=ticks * tick,
            stamps=stamped[order],
            keyframes=keyframes,
            is_reordered=(stamped < np.maximum.accumulate(stamped))[order] & named,
            digest=key_of(checksum, zlib.crc32((ticks * tick).tobytes()), width, height, turns),
            stamps_name_frames=named,
            seekable=seekable,
            stated_duration_s=stated,
            openings=openings,
        )


def _first_frame(stream: VideoStream, packet: av.Packet | None) -> av.VideoFrame | None:
    try:
        return next(iter(stream.decode(packet)), None)
    except av.FFmpegError:
        return None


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
