"""COCO JSON, of stills or, with `videos` as in TAO and MMTracking, of frames."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
import numpy as np
import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.boxes.labels import BOX_COLUMNS, MAX_NUMBER, Labels
from fishcount.formats.file_start import FileStart
from fishcount.formats.names import UNNAMED, is_still
from fishcount.formats.results import Results
from fishcount.formats.tabular.sheet import LINE
from fishcount.formats.text import read_text
from fishcount.species import CROWD, UNIDENTIFIED

_Id = int | str
_Frame = Annotated[int, msgspec.Meta(ge=0, le=MAX_NUMBER)]


class _Named(msgspec.Struct):
    id: _Id
    name: str = UNNAMED
    file_name: str = UNNAMED
    video_id: _Id | None = None
    frame_index: _Frame | None = None
    frame_id: _Frame | None = None
    time_s: float | None = None
    annotation_fps: Annotated[float, msgspec.Meta(gt=0)] | None = None
    """DIVE's: the rate at which a video's frames are numbered here, which need not be its own."""


class _Annotation(msgspec.Struct, gc=False):
    image_id: _Id
    bbox: tuple[float, float, float, float]
    category_id: _Id | None = None
    track_id: _Id | None = None
    instance_id: _Id | None = None
    score: float | None = None
    iscrowd: bool | float | None = None


class _Document(msgspec.Struct):
    images: list[_Named]
    annotations: list[_Annotation]
    categories: list[_Named] = []
    videos: list[_Named] = []


def recognises(start: FileStart) -> bool:
    keys = r'"(images|annotations|categories)"\s*:\s*\['
    return bool(re.match(r"\s*[{\[]", start.text) and (start.is_given or re.search(keys, start.text)))


def read(path: Path) -> Labels:
    try:
        document = msgspec.json.decode(read_text(path), type=_Document, strict=False)
    except msgspec.DecodeError as error:
        raise FormatError(f"{path}: not sound COCO: {error}") from error
    except RecursionError:
        raise FormatError(f"{path}: the JSON is nested hundreds of levels deep, which is over the limit") from None
    videos = {str(video.id): video.name or video.file_name for video in document.videos}
    species = {str(kind.id): kind.name for kind in document.categories} | {"None": UNIDENTIFIED}
    places, coverage = {}, defaultdict(list)
    for number, image in enumerate(document.images):
        frame = image.frame_id if image.frame_index is None or image.time_s is not None else image.frame_index
        if str(image.id) in places:
            raise FormatError(f"{path}: images[{number}] has the id {image.id!r} of an earlier image")
        if str(image.video_id) in videos and frame is not None:
            coverage[videos[str(image.video_id)]].append(frame)
            places[str(image.id)] = videos[str(image.video_id)], frame
        else:
            places[str(image.id)] = image.file_name, 0

    def rows() -> Iterator[tuple]:
        tracks: dict[_Id, int] = {}
        for number, fish in enumerate(document.annotations):
            place, name = places.get(str(fish.image_id)), species.get(str(fish.category_id))
            if place is None or name is None:
                key = "category_id" if place else "image_id"
                raise FormatError(f"{path}: annotations[{number}]: {key} {getattr(fish, key)!r} is not listed")
            track = fish.instance_id if fish.track_id is None else fish.track_id
            track = None if track in (None, -1) else tracks.setdefault(track, len(tracks))  # type: ignore[arg-type]
            yield number, *place, track, *fish.bbox, fish.score, CROWD if fish.iscrowd else name

    schema = {LINE: int, "video": str, "frame": int, "track": int} | dict.fromkeys((*BOX_COLUMNS, "score"), float)
    boxes = pl.DataFrame(rows(), schema | {"species": str}, orient="row")
    # Beside DIVE's `frame_index`, fishcount writes the video's own `frame_id`, which needs no rate.
    exact = {
        str(image.video_id) for image in document.images if image.frame_id is not None and image.time_s is not None
    }
    rates = {
        videos[str(video.id)]: video.annotation_fps
        for video in document.videos
        if video.annotation_fps and str(video.id) not in exact
    }
    rate = pl.col("video").replace_strict(rates, default=None, return_dtype=pl.Float64)
    boxes = boxes.with_columns(time_s=pl.col("frame") / rate, frame=pl.when(rate.is_null()).then("frame"))
    names, looked_at = (name for name, _ in places.values()), coverage | {name: 1 / fps for name, fps in rates.items()}
    labels = Labels.of(path, boxes, names, place="annotations[{}]", coverage=dict(looked_at))
    return labels.or_named() if coverage and labels.videos == (UNNAMED,) else labels.or_frames()


def write(results: Results, path: Path) -> None:
    """Every counted frame is an image, with fish or without. The pictures themselves are not written."""
    classes = dict.fromkeys([*results.species, UNIDENTIFIED])
    videos: list[dict[str, Any]] = []
    images: list[pl.DataFrame] = []

    def annotations() -> Iterator[pl.DataFrame]:
        first_image = first_box = 1
        for video in results.counted_videos():
            frames = pl.DataFrame({"frame_id": video.counted}).cast(pl.Int64).with_row_index("id", first_image)
            names = (
                [video.file_name] if is_still(video.path) else [f"{video.picture_name(n)}.jpg" for n in video.counted]
            )
            frames = frames.with_columns(
                pl.Series("file_name", names, pl.String), width=video.width, height=video.height
            )
            if not is_still(video.path):
                size = {"width": video.width, "height": video.height}
                videos.append({"id": len(videos) + 1, "name": video.file_name, **size, "annotation_fps": video.rate})
                times = video.times_of(video.counted)
                ticks = np.rint(times * video.rate).astype(np.int64)
                frames = frames.with_columns(video_id=len(videos), frame_index=ticks, time_s=times.round(6))
            images.append(frames)
            classes.update(dict.fromkeys(video.boxes["species"].unique().sort()))
            yield video.boxes.with_row_index("id", first_box).select(
                "id",
                image_id=pl.Series(video.counted.searchsorted(video.boxes["frame"].to_numpy()) + first_image),
                category_id=pl.col("species").replace_strict({name: n for n, name in enumerate(classes, 1)}),
                bbox=pl.concat_list(BOX_COLUMNS),
                area=(pl.col("w") * pl.col("h")).round(2),
                iscrowd=0,
                score=pl.col("score").fill_null(1),
                track_id="track",
                checked="checked",
            )
            first_image, first_box = first_image + len(frames), first_box + len(video.boxes)

    with path.open("wb") as file:
        file.write(b'{"info":%s,\n"licenses":[]' % msgspec.json.encode({"description": results.name, **results.about}))
        _write_list(file, "annotations", annotations())
        _write_list(file, "images", images)
        categories = [{"id": number, "name": name, "supercategory": "fish"} for number, name in enumerate(classes, 1)]
        file.write(b',\n"videos":%s,\n"categories":%s}\n' % tuple(map(msgspec.json.encode, (videos, categories))))


def _write_list(file: IO[bytes], key: str, tables: Iterable[pl.DataFrame]) -> None:
    file.write(f',\n"{key}":['.encode())
    for number, table in enumerate(filter(len, tables)):
        file.write(b"," * bool(number) + b"\n" + table.write_ndjson().rstrip().replace("\n", ",\n").encode())
    file.write(b"]")
