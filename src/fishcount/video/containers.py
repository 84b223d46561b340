"""Opening a video file, and reading its packets."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from fishcount.errors import VideoError

_TEXT_AS_VIDEO = {"ansi", "bintext", "idf", "xbin"}
_NOT_FOOTAGE = ("concat", "dash", "hls", "image2", "gif", "tty", "_pipe")
"""Playlists, which only point to other files, and single pictures."""
_NEVER_ZEROS = {"h264", "hevc"}
"""These codecs escape runs of zero bytes, so a run is a block that the card or the copy lost."""
_ZEROED = bytes(32)


def holds_video(path: Path) -> bool:
    """Whether FFmpeg decodes moving pictures from a file, whatever it is called."""
    try:
        with open_video(path) as (file, stream):
            if file.format.name.endswith(_NOT_FOOTAGE) or stream.disposition & av.stream.Disposition.attached_pic:
                return False
            start = list(islice(packets(file, stream), 200))
            return len(start) > 1 and any(first_frame(stream, packet) for packet in [*start, None])
    except VideoError:
        return False


def is_zeroed(content: bytes, codec: str) -> bool:
    if codec not in _NEVER_ZEROS or _ZEROED not in content:
        return False
    if not content.startswith((b"\0\0\0\1", b"\0\0\1")):
        return True
    # Where start codes divide a stream, zeros may pad the end of each unit.
    return any(_ZEROED in unit.rstrip(b"\0") for unit in content.split(b"\0\0\1"))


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


def first_frame(stream: VideoStream, packet: av.Packet | None) -> av.VideoFrame | None:
    try:
        return next(iter(stream.decode(packet)), None)
    except av.FFmpegError:
        return None
