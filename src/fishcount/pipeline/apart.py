"""Analysing pictures that are far apart in time: stills and time-lapse. Each box is a track of its own."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fishcount.errors import VideoError
from fishcount.geometry import Array, Picture, resize, size_within
from fishcount.pictures import decode_picture
from fishcount.pipeline.analysis import FRAME
from fishcount.pipeline.chunks import Stretch
from fishcount.pipeline.method import Method
from fishcount.pipeline.results import ChunkResults
from fishcount.runtime import in_threads
from fishcount.video.stills import NEARBY, scene_fingerprint, scene_neighbours


class _Still(NamedTuple):
    number: int
    """Its place among the chunk's pictures. Those before the first and after the last serve only as neighbours."""
    picture: Picture
    scale: Array


def analyse_stills(paths: Sequence[Path | None], first: int, count: int, method: Method, path: Path) -> None:
    """Analyse `count` of the pictures, from the `first` on. Each is a video of its own, with no time yet."""

    def stills() -> Iterator[_Still]:
        for number, file in enumerate(paths, -first):
            try:
                picture = decode_picture(file.read_bytes()) if file else None
            except OSError as error:
                raise VideoError(f"{file}: {error.strerror}") from error
            if picture is not None:
                size = picture.shape[1], picture.shape[0]
                shown = size_within(*size, method.pixels)
                yield _Still(number, resize(picture, *shown), np.tile(np.divide(size, shown), 2))

    frames = np.zeros(count, FRAME)
    frames["video"] = np.arange(count)
    _analyse(stills(), frames, method, path)


def analyse_lapse(stretch: Stretch, method: Method, path: Path) -> None:
    analysed, frames = stretch.timeline.frames_at(stretch.rate), stretch.frames()
    first, scale = int(analysed.searchsorted(stretch.first)), stretch.scale(method.pixels)
    decoded = stretch.sound_frames(analysed[max(first - NEARBY, 0) : first + len(frames) + NEARBY], method.pixels, 1)
    stills = (_Still(int(analysed.searchsorted(frame.index)) - first, frame.picture, scale) for frame in decoded)
    _analyse(stills, frames, method, path, holes=stretch.holes())


def _analyse(stills: Iterable[_Still], frames: Array, method: Method, path: Path, **more: Any) -> None:
    results, detector, settings = ChunkResults(method), method.make_detector(), method.stages.lapse
    own = (pair for pair in _with_neighbours(stills) if 0 <= pair[0].number < len(frames))
    detected = in_threads(
        lambda pair: (pair[0], detector.detect_still(pair[0].picture, pair[1][: settings.neighbours])), own
    )
    seen, boxes = list[int](), 0
    for still, found in detected:
        results.add_faint(len(seen), found[found[:, 4] < settings.lowest_score], still.scale)
        found = found[found[:, 4] >= settings.lowest_score]
        pieces, boxes = boxes + np.arange(len(found)), boxes + len(found)
        results.add(len(seen), still.picture, found, pieces, still.scale)
        results.crops.close(pieces.tolist())
        results.add_thumbnail(len(seen), still.picture)
        seen.append(still.number)
    results.save(path, frames[seen], results.boxes(), is_apart=True, lost=np.delete(frames, seen), **more)


def _with_neighbours(stills: Iterable[_Still]) -> Iterator[tuple[_Still, list[Picture]]]:
    """Each still with the nearby ones of its scene, nearest first. Only those are held in memory."""
    window: deque[tuple[_Still, Array]] = deque(maxlen=2 * NEARBY + 1)

    def at(place: int) -> tuple[_Still, list[Picture]]:
        still, fingerprints = window[place][0], np.array([fingerprint for _, fingerprint in window])
        others = (window[other][0].picture for other in scene_neighbours(fingerprints, place))
        return still, [other for other in others if other.shape == still.picture.shape]

    for still in stills:
        window.append((still, scene_fingerprint(still.picture)))
        if len(window) > NEARBY:
            yield at(len(window) - NEARBY - 1)
    yield from map(at, range(max(len(window) - NEARBY, 0), len(window)))
