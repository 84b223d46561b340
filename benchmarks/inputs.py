"""The benchmarks' videos. Each is made once and kept."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from fishcount.demo.clip import Swimmer, film
from fishcount.geometry import Picture
from fishcount.storage import replacing
from fishcount.training.data.augment import add_noise

H264 = {"b": "25M", "bf": "2", "g": "30", "preset": "veryfast", "x264-params": "b-adapt=0:scenecut=0"}
HEVC = {"b": "40M", "preset": "ultrafast", "x265-params": "log-level=none:keyint=30:bframes=2"}


def encoded(path: Path, pictures: Iterable[Picture], rate: int, codec: str, options: dict[str, str]) -> Path:
    if not path.exists():
        with replacing(path) as scratch, av.open(scratch, "w") as file:
            stream = file.add_stream(codec, rate, options)
            stream.codec_context.thread_type = "AUTO"
            for picture in pictures:
                if not stream.codec_context.is_open:
                    stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            file.mux(stream.encode())
    return path


def repeated(source: Path, times: int) -> Path:
    """The same coded frames over and over, which decode as slowly as new ones and need no encoding."""
    path = source.with_stem(f"{source.stem}-x{times}")
    if not path.exists():
        with replacing(path) as scratch, av.open(scratch, "w") as file:
            for turn in range(times):
                with av.open(source) as once:
                    own = once.streams.video[0]
                    stream = file.streams[0] if turn else file.add_stream_from_template(own)
                    shift = turn * round(own.frames / Fraction(own.average_rate) / own.time_base)
                    for packet in (packet for packet in once.demux(own) if packet.size):
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        file.mux(packet)
    return path


def noisy(source: Path, frames: int, size: tuple[int, int]) -> Iterable[Picture]:
    """Light noise keeps the bit rate up where a loop of clean frames would need little."""
    rng, (width, height) = np.random.default_rng(0), size
    grain = np.vstack([add_noise(np.full((720, 720, 3), 128, np.uint8), 3, rng) for _ in range(2)])
    grain = np.tile(grain, (height // 720 + 1, width // 720 + 2, 1))

    def decoded() -> Iterable[av.VideoFrame]:
        while True:
            with av.open(source) as file:
                yield from file.decode(video=0)

    for frame in islice(decoded(), frames):
        top, left = rng.integers(720, size=2)
        picture = frame.to_ndarray(width=width, height=height, format="rgb24")
        yield cv2.addWeighted(picture, 1, grain[top : top + height, left : left + width], 1, -128)


def hd_clip(data: Path, work: Path) -> Path:
    """Ten seconds of 1080p30 H.264 at 25 Mbit/s, with two B-frames."""
    return encoded(work / "hd.mp4", noisy(data / "hd" / "limfjord.mp4", 300, (1920, 1080)), 30, "libx264", H264)


def uhd_clip(data: Path, work: Path) -> Path:
    """Twenty seconds of 4K HEVC."""
    pictures = noisy(data / "hd" / "limfjord.mp4", 30, (3840, 2160))
    return repeated(encoded(work / "4k.mp4", pictures, 30, "libx265", HEVC), 20)


def drawn(path: Path, cast: list[Swimmer], seconds: float, rate: int, size: tuple[int, int], seed: int = 0) -> Path:
    pictures = (picture for _, picture in film(cast, seconds, rate, size, seed))
    return encoded(path, pictures, rate, "libx264", {"preset": "ultrafast", "crf": "22", "g": "30"})


def school(work: Path) -> Path:
    """Twenty seconds at 720p with 200 drawn fish in view all the time."""
    places = [(50 + 58 * column + 20 * (row % 2), 40 + 68 * row) for row in range(10) for column in range(20)]
    sway = [(time_s, 30 * np.sin(time_s), 12 * np.cos(time_s / 2)) for time_s in np.arange(0, 20.5, 0.5)]
    cast = [Swimmer("Dascyllus aruanus", 42, [(t, x + dx, y + dy) for t, dx, dy in sway]) for x, y in places]
    return drawn(work / "school.mp4", cast, 20, 10, (1280, 720))


def tiny_clips(work: Path, count: int) -> Path:
    """Half a second each, all different, with one fish."""
    cast = [Swimmer("Dascyllus aruanus", 40, [(0, 30, 40), (0.5, 120, 45)])]
    for seed in range(count):
        drawn(work / f"tiny-{count}" / f"clip {seed}.mp4", cast, 0.5, 10, (160, 96), seed)
    return work / f"tiny-{count}"
