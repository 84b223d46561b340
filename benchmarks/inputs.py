"""The benchmarks' videos. Each is made once and kept."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path

import av
import cv2
import numpy as np

from fishcount.demo.clip import Swimmer, film
from fishcount.geometry import Picture
from fishcount.storage import replacing
from fishcount.training.data.augment import add_noise
from fishcount.video.scene import median_picture

BUSY, HD, UHD = "hd/limfjord.mp4", (1920, 1080), (3840, 2160)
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
    return in_a_row(source.with_stem(f"{source.stem}-x{times}"), [source] * times)


def in_a_row(path: Path, clips: list[Path]) -> Path:
    """The coded frames of clips of one kind and length. They decode as slowly as new ones, and need no encoding."""
    if not path.exists():
        with replacing(path) as scratch, av.open(scratch, "w") as file:
            for turn, clip in enumerate(clips):
                with av.open(clip) as once:
                    own = once.streams.video[0]
                    stream = file.streams[0] if turn else file.add_stream_from_template(own)
                    packets = [packet for packet in once.demux(own) if packet.size]
                    stamps = sorted(packet.pts for packet in packets)
                    shift = turn * (2 * stamps[-1] - stamps[-2] - stamps[0])
                    for packet in packets:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        file.mux(packet)
    return path


def looped(source: Path, size: tuple[int, int]) -> Iterator[Picture]:
    while True:
        with av.open(source) as file:
            yield from (
                frame.to_ndarray(width=size[0], height=size[1], format="rgb24") for frame in file.decode(video=0)
            )


def noisy(pictures: Iterator[Picture], frames: int) -> Iterator[Picture]:
    """Light noise keeps the bit rate up where a loop of clean frames would need little."""
    rng, first = np.random.default_rng(0), next(pictures)
    height, width = first.shape[:2]
    grain = np.vstack([add_noise(np.full((720, 720, 3), 128, np.uint8), 3, rng) for _ in range(2)])
    grain = np.tile(grain, (height // 720 + 1, width // 720 + 2, 1))
    for picture in islice(chain([first], pictures), frames):
        top, left = rng.integers(720, size=2)
        yield cv2.addWeighted(picture, 1, grain[top : top + height, left : left + width], 1, -128)


def hd_clip(data: Path, work: Path) -> Path:
    """Ten seconds of 1080p30 H.264 at 25 Mbit/s, with two B-frames."""
    return encoded(work / "hd.mp4", noisy(looped(data / BUSY, HD), 300), 30, "libx264", H264)


def quiet_video(data: Path, work: Path) -> Path:
    """Ten minutes of the same kind. That clip is every tenth, and its median picture with the noise is the rest."""

    def still_water() -> Iterator[Picture]:
        yield from repeat(median_picture(list(islice(looped(data / BUSY, HD), 0, 230, 11))))

    water = encoded(work / "water.mp4", noisy(still_water(), 300), 30, "libx264", H264)
    return in_a_row(work / "quiet.mp4", [*[water] * 5, hd_clip(data, work), *[water] * 4] * 6)


def uhd_clip(data: Path, work: Path) -> Path:
    """Twenty seconds of 4K HEVC."""
    return repeated(encoded(work / "4k.mp4", noisy(looped(data / BUSY, UHD), 30), 30, "libx265", HEVC), 20)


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
