"""The footage with its boxes and names drawn in."""

import colorsys
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from PIL import Image, ImageDraw, ImageFont

from fishcount.formats.boxes.labels import BOX_COLUMNS
from fishcount.formats.results import CountedVideo
from fishcount.geometry import Array, Picture
from fishcount.species import UNIDENTIFIED
from fishcount.video.decode import read_frames
from fishcount.video.encode import write_video

_MAX_PIXELS = 1920 * 1080
_Colour = tuple[int, ...]


def write(video: CountedVideo, path: Path) -> None:
    """Every frame at its own time, in full HD at most, without sound."""
    timeline, boxes_in = video.timeline(), _BoxInterpolator(video)

    def pictures() -> Iterator[tuple[float, Picture]]:
        for frame in read_frames(timeline, np.arange(len(video.times)), max_pixels=_MAX_PIXELS, threads=0):
            scale = frame.picture.shape[1] / video.width
            for box, species, is_checked in boxes_in(frame.index):
                _draw(frame.picture, box * scale, species + " (checked)" * is_checked, _colour_of(species))
            yield frame.time_s, frame.picture

    write_video(path, pictures(), 1 / timeline.frame_s)


class _BoxInterpolator:
    """Between two analysed frames a fish's box glides from one to the next, so that it does not flicker."""

    def __init__(self, video: CountedVideo) -> None:
        place = pl.Series(video.counted.searchsorted(video.boxes["frame"].to_numpy()))
        goes_on = (pl.col("place").shift(-1) == pl.col("place") + 1).over("track")
        boxes = video.boxes.with_columns(place=place)
        onward = boxes.select(pl.when(goes_on).then(pl.col(name).shift(-1).over("track")) for name in BOX_COLUMNS)
        self._counted, self._starts = video.counted, place.to_numpy().searchsorted(np.arange(len(video.counted) + 1))
        self._boxes, self._onward = boxes.select(BOX_COLUMNS).to_numpy(), onward.to_numpy()
        self._names = boxes.select("species", "checked")

    def __call__(self, frame: int) -> Iterator[tuple[Array, str, bool]]:
        place = int(self._counted.searchsorted(frame, "right")) - 1
        if place < 0 or frame > self._counted[-1]:
            return
        since = frame - self._counted[place]
        for row in range(self._starts[place], self._starts[place + 1]):
            box = self._boxes[row]
            if since:
                box = box + (self._onward[row] - box) * since / (self._counted[place + 1] - self._counted[place])
            if np.isfinite(box).all():
                yield box, *self._names.row(row)


def _colour_of(species: str) -> _Colour:
    hue = zlib.crc32(species.encode()) % 360 / 360
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6 * (species != UNIDENTIFIED), 1))


def _draw(picture: Picture, box: Array, text: str, colour: _Colour) -> None:
    height, width = picture.shape[:2]
    x, y, w, h = np.rint(box).astype(int).tolist()
    cv2.rectangle(picture, (x, y), (x + w, y + h), colour, max(1, round(height / 400)))
    tag = _tag(text, colour, max(10, height // 45))[:height, :width]
    top = min(y - len(tag) if y >= len(tag) else max(y + h + 1, 0), height - len(tag))
    left = min(max(x, 0), width - tag.shape[1])
    picture[top : top + len(tag), left : left + tag.shape[1]] = tag


@lru_cache(maxsize=1024)
def _tag(text: str, colour: _Colour, size: int) -> Picture:
    text, font = " ".join(text.split())[:80], ImageFont.load_default(size)
    tag = Image.new("RGB", (round(font.getlength(text)) + size // 2, round(size * 1.3)), colour)
    ImageDraw.Draw(tag).text((size // 4, 0), text, "black", font)
    return np.asarray(tag)
