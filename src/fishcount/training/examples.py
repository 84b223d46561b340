"""The grey squares that the SIANI classifiers learn from: a capped spread of each species' crops and labelled boxes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.labels import BOX
from fishcount.geometry import Array, Picture, clip, crop
from fishcount.identify.descriptors import SIDE, grey_squares
from fishcount.pictures import is_picture, read_picture
from fishcount.species import NOT_FISH, UNIDENTIFIED, spellings
from fishcount.training.sources import CROWD, Material
from fishcount.video.decode import read_frames
from fishcount.video.scene import spread
from fishcount.video.timeline import read_timeline

NO_CLIP = -1


@dataclass(frozen=True)
class Examples:
    greys: Array
    species: Array
    """UNIDENTIFIED stands for strangers, and NOT_FISH for what is not a fish."""
    clips: Array
    """The number of the video or still that each was cut from, or NO_CLIP for a ready-made crop."""

    def __getitem__(self, rows: Array) -> "Examples":
        return Examples(self.greys[rows], self.species[rows], self.clips[rows])

    def __len__(self) -> int:
        return len(self.species)


def collect(materials: Sequence[Material], max_per_species: int | None = None) -> Examples:
    """Under a cap, crops and boxes get equal shares. Unreadable crops and boxes off their footage are passed over."""
    clips = [item for material in materials for item in material.clips]
    paths = [path for material in materials for path, _ in material.crops]
    table = _candidates(materials)
    kept = [
        group[_capped(group["clip"].to_numpy() == NO_CLIP, max_per_species or len(group))]
        for group in table.partition_by("species")
    ]
    greys, species, numbers = [], [], []
    for wanted in pl.concat([table.clear(), *kept]).sort("clip", "row").partition_by("clip"):
        number, rows, names = wanted["clip"][0], wanted["row"].to_list(), wanted["species"].to_list()
        if number == NO_CLIP:
            pictures = _read_crops([paths[row] for row in rows])
        else:
            pictures = cut_boxes(clips[number].path, clips[number].boxes[rows])
        for place, picture in pictures:
            greys.append(grey_squares([picture])[0])
            species.append(names[place])
            numbers.append(number)
    return Examples(np.array(greys, np.uint8).reshape(-1, SIDE, SIDE), np.array(species, str), np.array(numbers, int))


def _candidates(materials: Sequence[Material]) -> pl.DataFrame:
    """The species and clip of every labelled fish, and its row among that clip's boxes or among all crops."""
    crops = [(label, material.source.names) for material in materials for _, label in material.crops]
    rows = [(label, named, NO_CLIP, row) for row, (label, named) in enumerate(crops)]
    clips = [(item, material.source.names) for material in materials for item in material.clips]
    for number, (item, named) in enumerate(clips):
        rows += [(label, named, number, row) for row, label in enumerate(item.boxes["species"])]
    table = pl.DataFrame(rows, {"species": str, "named": bool, "clip": int, "row": int}, orient="row")
    species = pl.col("species")
    return (
        table.with_columns(species.replace(spellings(table["species"].unique(maintain_order=True))))
        .filter(~species.is_in([CROWD, UNIDENTIFIED]))
        .with_columns(pl.when(pl.col("named") | (species == NOT_FISH)).then(species).otherwise(pl.lit(UNIDENTIFIED)))
    )


def _capped(is_crop: Array, most: int) -> Array:
    """The rows to keep. Where one kind is short, the other makes up the number."""
    fewer, more = sorted((np.flatnonzero(is_crop), np.flatnonzero(~is_crop)), key=len)
    kept = spread(fewer, most // 2)
    return np.sort(np.concatenate([kept, spread(more, most - len(kept))]))


def cut_boxes(footage: Path, boxes: pl.DataFrame) -> Iterator[tuple[int, Picture]]:
    """Each box's row and crop, for those that lie on the video or still."""
    if is_picture(footage):
        frames, pictures = np.zeros(len(boxes), int), iter([(0, read_picture(footage))])
    else:
        timeline = read_timeline(footage)
        frames = timeline.frames_of(boxes["frame"].to_numpy(), boxes["time_s"].to_numpy())
        decoded = read_frames(timeline, np.unique(frames[frames < len(timeline.times)]))
        pictures = ((frame.index, frame.picture) for frame in decoded)
    places = boxes.select(BOX).to_numpy()
    for index, picture in pictures:
        rows = np.flatnonzero(frames == index)
        shown = clip(places[rows], picture.shape[1], picture.shape[0])[:, 2:].min(axis=1) >= 1
        yield from ((int(row), crop(picture, places[row])) for row in rows[shown])


def _read_crops(paths: Sequence[Path]) -> Iterator[tuple[int, Picture]]:
    for row, path in enumerate(paths):
        with suppress(FormatError):
            yield row, read_picture(path)
