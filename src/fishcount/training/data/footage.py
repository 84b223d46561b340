"""Labelled clips, decoded once into files that training reads at random."""

import hashlib
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import loky
import numpy as np

from fishcount.formats.boxes.labels import BOX_COLUMNS
from fishcount.geometry import Array, Picture, clip, resize, size_within
from fishcount.pictures import is_picture, read_picture
from fishcount.training.data.sources import Clip
from fishcount.video.decode import read_frames
from fishcount.video.files import natural_order
from fishcount.video.indexing import read_timeline
from fishcount.video.scene import median_picture, spread
from fishcount.video.stills import scene_fingerprint, scene_neighbours

_STORED_PIXELS = 960 * 544
_MAX_FRAMES = 1200
"""Of a longer video, only frames around a spread of its labelled ones are kept."""
_NEIGHBOURS = np.array([-6, -3, 0, 3, 6])


@dataclass(frozen=True)
class Footage:
    """Frames with their boxes, in the stored frames' own numbering and pixels."""

    path: Path
    frames: Array
    backgrounds: list[Array]
    """Medians over different frames; empty for a still."""
    box_frames: Array
    boxes: Array
    species: Array
    only_clear_fish: bool
    labelled: Array
    """The frames that the labels speak of."""
    neighbours: Sequence[Picture] = ()
    """Of a still: others that show its scene, nearest first."""


def load_footage(clips: Sequence[Clip], cache: Path) -> list[Footage]:
    """A source's videos, then its stills. Decoded videos are kept in `cache`."""
    in_order = sorted(clips, key=lambda clip: natural_order(clip.path))
    with ThreadPoolExecutor(loky.cpu_count()) as pool:
        loaded = list(pool.map(lambda clip: _load(clip, cache), in_order))
    stills = [footage for footage in loaded if not footage.backgrounds]
    fingerprints = np.array([scene_fingerprint(still.frames[0]) for still in stills])
    for number, still in enumerate(stills):
        others = [stills[other].frames[0] for other in scene_neighbours(fingerprints, number)]
        stills[number] = replace(still, neighbours=[other for other in others if other.shape == still.frames[0].shape])
    return [footage for footage in loaded if footage.backgrounds] + stills


def _load(source: Clip, cache: Path) -> Footage:
    if is_picture(source.path):
        picture = read_picture(source.path)
        width, height = picture.shape[1::-1]
        frames, kept = resize(picture, *size_within(width, height, _STORED_PIXELS))[None], np.zeros(1, int)
        labelled, backgrounds = np.zeros(len(source.boxes), int), []
    else:
        timeline = read_timeline(source.path)
        width, height = timeline.width, timeline.height
        labelled = timeline.frames_of(source.boxes["frame"].to_numpy(), source.boxes["time_s"].to_numpy())
        kept = np.arange(len(timeline.times))
        if len(kept) > _MAX_FRAMES:
            wanted = np.unique(labelled) if source.frames is None else source.frames
            middles = spread(wanted if len(wanted) else kept, _MAX_FRAMES // len(_NEIGHBOURS))
            kept = np.intersect1d(kept, middles[:, None] + _NEIGHBOURS)
        key = hashlib.sha256(f"{source.path.resolve()} {source.path.stat().st_size}".encode() + kept.tobytes())
        stored = cache / f"{key.hexdigest()[:20]}.npy"
        if not stored.exists():
            decoded = read_frames(timeline, kept, max_pixels=_STORED_PIXELS)
            _store(stored, ((frame.index, frame.picture) for frame in decoded), kept)
        frames = np.asarray(np.load(stored, mmap_mode="r"))
        choices = (spread(np.arange(start, len(kept)), 15) for start in (0, len(kept) // 30))
        backgrounds = [median_picture(list(frames[choice])) for choice in choices]
    boxes = clip(source.boxes.select(BOX_COLUMNS).to_numpy(), width, height) * frames.shape[2] / width
    usable = np.isin(labelled, kept) & (boxes[:, 2:].min(axis=1) >= 1)
    species = source.boxes["species"].to_numpy()[usable]
    box_frames = np.searchsorted(kept, labelled[usable])
    spoken_of = np.arange(len(kept)) if source.frames is None else np.flatnonzero(np.isin(kept, source.frames))
    labels = box_frames, boxes[usable], species, source.only_clear_fish, spoken_of
    return Footage(source.path, frames, backgrounds, *labels)


def _store(path: Path, pictures: Iterator[tuple[int, Array]], kept: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial, frames = path.with_suffix(f".{uuid.uuid4().hex}.partial"), None
    for index, picture in pictures:
        if frames is None:
            frames = np.lib.format.open_memmap(partial, "w+", np.uint8, (len(kept), *picture.shape))
        frames[np.searchsorted(kept, index)] = picture
    del frames
    partial.replace(path)
