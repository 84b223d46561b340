"""Writing video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av

from fishcount.geometry import Picture, resize

_TICK = Fraction(1, 90000)


def write_video(path: Path, pictures: Iterable[tuple[float, Picture]], rate: float, quality: int = 20) -> None:
    """Write pictures, each at its time in seconds, as H.264. A lower `quality` number is better, and larger."""
    with av.open(path, "w") as file:
        options = {"crf": str(quality), "preset": "veryfast"}
        stream = file.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        codec = stream.codec_context
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
        for time_s, picture in pictures:
            if not codec.is_open:
                codec.height, codec.width = (side + side % 2 for side in picture.shape[:2])
            frame = av.VideoFrame.from_ndarray(resize(picture, codec.width, codec.height), "rgb24")
            frame.pts, frame.time_base = round(time_s / _TICK), _TICK
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
