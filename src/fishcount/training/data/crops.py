"""A capped spread of each species' crops and labelled boxes, for the methods that need no more than that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.boxes.labels import BOX_COLUMNS
from fishcount.geometry import Array, Picture, clip, crop
from fishcount.pictures import is_picture, read_picture
from fishcount.species import NOT_FISH, UNIDENTIFIED, spellings
from fishcount.training.data.sources import CROWD, Material
from fishcount.training.data.specimens import fish_in_crop
from fishcount.video.decode import read_frames
from fishcount.video.indexing import read_timeline
from fishcount.video.scene import spread

NO_CLIP = -1


def chosen_crops(
    materials: Sequence[Material], max_per_species: int | None, margin: float = 0.0
) -> Iterator[tuple[Picture, str, int]]:
    """Each crop with its species and the number of its video or still, which is NO_CLIP for a ready-made crop.

    Under a cap, crops and boxes get equal shares. Unreadable crops and boxes off their footage are passed over.
    With a margin, ready-made crops are cut down to their fish and that margin.
    """
    clips = [(material, item) for material in materials for item in material.clips]
    candidates: list[tuple[Material, str, int, Any]] = [
        (material, label, NO_CLIP, path) for material in materials for path, label in material.crops
    ]
    for number, (material, item) in enumerate(clips):
        candidates += [(material, label, number, row) for row, label in enumerate(item.boxes["species"])]
    spelt = spellings(dict.fromkeys(label for _, label, *_ in candidates))
    by_species, chosen = defaultdict(list), defaultdict(list)
    for material, label, number, where in candidates:
        if label != CROWD and spelt[label] != UNIDENTIFIED:
            species = spelt[label] if material.source.names or label == NOT_FISH else UNIDENTIFIED
            by_species[species].append((number, where))
    for species, members in by_species.items():
        for row in capped(np.array([number == NO_CLIP for number, _ in members]), max_per_species or len(members)):
            chosen[members[row][0]].append((members[row][1], species))
    for number, wanted in sorted(chosen.items()):
        places, species_of = zip(*wanted, strict=True)
        if number == NO_CLIP:
            pictures = _read_crops(places, margin)
        else:
            pictures = cut_boxes(clips[number][1].path, clips[number][1].boxes[list(places)], margin)
        yield from ((picture, species_of[row], number) for row, picture in pictures)


def capped(is_crop: Array, most: int) -> Array:
    """The rows to keep. Where one kind is short, the other makes up the number."""
    fewer, more = sorted((np.flatnonzero(is_crop), np.flatnonzero(~is_crop)), key=len)
    kept = spread(fewer, most // 2)
    return np.sort(np.concatenate([kept, spread(more, most - len(kept))]))


def cut_boxes(footage: Path, boxes: pl.DataFrame, margin: float = 0.0) -> Iterator[tuple[int, Picture]]:
    """Each box's row and crop, for those that lie on the video or still."""
    if is_picture(footage):
        frames, pictures = np.zeros(len(boxes), int), iter([(0, read_picture(footage))])
    else:
        timeline = read_timeline(footage)
        frames = timeline.frames_of(boxes["frame"].to_numpy(), boxes["time_s"].to_numpy())
        decoded = read_frames(timeline, np.unique(frames[frames < len(timeline.times)]))
        pictures = ((frame.index, frame.picture) for frame in decoded)
    places = boxes.select(BOX_COLUMNS).to_numpy()
    for index, picture in pictures:
        rows = np.flatnonzero(frames == index)
        shown = clip(places[rows], picture.shape[1], picture.shape[0])[:, 2:].min(axis=1) >= 1
        yield from ((int(row), crop(picture, places[row], margin)) for row in rows[shown])


def _read_crops(paths: Sequence[Path], margin: float) -> Iterator[tuple[int, Picture]]:
    for row, path in enumerate(paths):
        with suppress(FormatError):
            picture = read_picture(path)
            yield row, crop(picture, fish_in_crop(picture), margin) if margin else picture
