"""The footage with its boxes, names, clock and running count drawn in."""

import colorsys
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from PIL import Image, ImageDraw, ImageFont

from fishcount.errors import FishcountError
from fishcount.formats.boxes.labels import BOX_COLUMNS
from fishcount.formats.boxes.running_count import RunningCount
from fishcount.formats.names import frame_name
from fishcount.formats.results import CountedVideo, Results, file_safe
from fishcount.geometry import Array, Picture
from fishcount.species import UNIDENTIFIED
from fishcount.video.decode import Frame, read_frames
from fishcount.video.encode import write_video

_MAX_PIXELS = 1920 * 1080
_AROUND_S = 3.0
"""A clip runs this long before and after its moment."""
_MOST_LINES = 8
_WHITE = (255, 255, 255)
_Colour = tuple[int, ...]


def write(video: CountedVideo, path: Path) -> None:
    """Every frame at its own time, in full HD at most, without sound."""
    _Annotator(video).write(path, np.arange(len(video.times)))


def write_clips(moments: str, results: Results, folder: Path) -> None:
    """A clip of each "max-n" or each of the "crossings". It ends early where its file does."""
    clips = 0
    for video in results.counted_videos():
        if own := video.in_deployment().moments[moments]:
            annotator = _Annotator(video)
            (folder / video.name).parent.mkdir(parents=True, exist_ok=True)
            for frame, title in own:
                near = np.flatnonzero(np.abs(video.times - video.times_of(np.array(frame))) <= _AROUND_S)
                annotator.write(folder / f"{frame_name(video.name, frame)}_{file_safe(title)}.mp4", near)
            clips += len(own)
    if not clips:
        raise FishcountError(f"{results.name}: it has no {moments.replace('max-n', 'fish')} to cut video to")


class _Annotator:
    def __init__(self, video: CountedVideo) -> None:
        self._video, self._timeline, self._deployment = video, video.timeline(), video.in_deployment()
        self._boxes_in, self._count = _BoxInterpolator(video), RunningCount(self._deployment)

    def write(self, path: Path, frames: Array) -> None:
        start_s = self._timeline.times[frames[0]]
        decoded = read_frames(self._timeline, frames, max_pixels=_MAX_PIXELS, threads=0)
        write_video(
            path, ((frame.time_s - start_s, self._drawn(frame)) for frame in decoded), 1 / self._timeline.frame_s
        )

    def _drawn(self, frame: Frame) -> Picture:
        picture, scale = frame.picture, frame.picture.shape[1] / self._video.width
        if self._deployment.line:
            x1, y1, x2, y2 = (round(scale * value) for value in self._deployment.line)
            cv2.line(picture, (x1, y1), (x2, y2), _WHITE, max(1, round(len(picture) / 400)))
        top = 0
        for text, species in self._count.lines_at(frame.index)[:_MOST_LINES]:
            tag = _tag(text, _colour_of(species), _text_size(picture))[: len(picture) - top, : picture.shape[1]]
            picture[top : top + len(tag), : tag.shape[1]] = tag
            top += len(tag)
        for box, track, species, is_checked in self._boxes_in(frame.index):
            _draw(picture, box * scale, f"{track} {species}" + " (checked)" * is_checked, _colour_of(species))
        return picture


class _BoxInterpolator:
    """Between two analysed frames a fish's box glides from one to the next, so that it does not flicker."""

    def __init__(self, video: CountedVideo) -> None:
        place = pl.Series(video.counted.searchsorted(video.boxes["frame"].to_numpy()))
        goes_on = (pl.col("place").shift(-1) == pl.col("place") + 1).over("track")
        boxes = video.boxes.with_columns(place=place)
        onward = boxes.select(pl.when(goes_on).then(pl.col(name).shift(-1).over("track")) for name in BOX_COLUMNS)
        self._counted, self._starts = video.counted, place.to_numpy().searchsorted(np.arange(len(video.counted) + 1))
        self._boxes, self._onward = boxes.select(BOX_COLUMNS).to_numpy(), onward.to_numpy()
        self._names = boxes.select("track", "species", "checked")

    def __call__(self, frame: int) -> Iterator[tuple[Array, int, str, bool]]:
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
    tag = _tag(text, colour, _text_size(picture))[:height, :width]
    top = min(y - len(tag) if y >= len(tag) else max(y + h + 1, 0), height - len(tag))
    left = min(max(x, 0), width - tag.shape[1])
    picture[top : top + len(tag), left : left + tag.shape[1]] = tag


def _text_size(picture: Picture) -> int:
    return max(10, len(picture) // 45)


@lru_cache(maxsize=1024)
def _tag(text: str, colour: _Colour, size: int) -> Picture:
    text, font = " ".join(text.split())[:80], ImageFont.load_default(size)
    tag = Image.new("RGB", (round(font.getlength(text)) + size // 2, round(size * 1.3)), colour)
    ImageDraw.Draw(tag).text((size // 4, 0), text, "black", font)
    return np.asarray(tag)
