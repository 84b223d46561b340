"""The demo: draw a clip with known fish in it, and count them with the real pipeline and the default model."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fishcount.api import count
from fishcount.batch.scheduler import Progress
from fishcount.drawing import draw_fish, draw_reef
from fishcount.errors import FishcountError
from fishcount.geometry import Picture
from fishcount.paths import PathLike
from fishcount.pictures import overlay
from fishcount.storage import replacing
from fishcount.survey.manifest import Manifest, check_survey_folder, holds_work
from fishcount.survey.survey import Survey
from fishcount.video.encode import write_video

_RATE, _SECONDS, _SIZE = 15, 12, (640, 360)


class Swimmer(NamedTuple):
    species: str
    length: int
    route: Sequence[tuple[float, float, float]]
    """Seconds, and the x and y of its middle then. It is in the picture from the first of these to the last."""


CAST = (
    Swimmer("Dascyllus aruanus", 62, [(0, -40, 90), (9, 680, 120)]),
    Swimmer("Dascyllus aruanus", 54, [(1, -40, 190), (5, 250, 170), (7, 280, 185), (11, 680, 160)]),
    Swimmer("Dascyllus aruanus", 48, [(2, -40, 40), (10, 680, 45)]),
    Swimmer("Amphiprion clarkii", 74, [(0.5, 690, 250), (10, -50, 265)]),
    Swimmer("Amphiprion clarkii", 60, [(3, 690, 320), (12, -40, 325)]),
)


def demo(output: PathLike = "demo-survey", *, progress: Progress | None = None) -> Survey:
    """Count a synthetic clip of three humbug dascyllus and two Clark's anemonefish. It shows use, never accuracy.

    Parameters
    ----------
    output
        The folder for the clip and its results.
    progress
        Called with the share of the work that is done.
    """
    folder = Path(output)
    check_survey_folder(folder)
    clip = folder / "synthetic-reef.mp4"
    earlier = Manifest.read(folder) if (folder / "survey.json").exists() or holds_work(folder) else Manifest()
    if any(record.name != clip.stem for record in earlier.deployments):
        raise FishcountError(f"{folder}: holds a survey of other footage; choose a new folder for the demo")
    if not clip.exists():
        earlier.write(folder)
        with replacing(clip) as scratch:
            write_video(scratch, _captioned(film(CAST, _SECONDS, _RATE, _SIZE)), _RATE)
    return count(clip, folder, progress=progress)


def film(
    cast: Sequence[Swimmer], seconds: float, rate: float, size: tuple[int, int], seed: int = 0
) -> Iterator[tuple[float, Picture]]:
    """Each frame's time and picture."""
    reef = draw_reef(*size, np.random.default_rng(seed))
    for time_s in np.arange(round(seconds * rate)) / rate:
        picture = reef.copy()
        for species, length, route in cast:
            times, xs, ys = np.transpose(route)
            if times[0] <= time_s <= times[-1]:
                fish = _pose(species, length, round(time_s * 12 + length) % 6)[:, :: 1 if xs[-1] >= xs[0] else -1]
                x, y = np.interp(time_s, times, xs), np.interp(time_s, times, ys) + np.sin(2 * time_s + length)
                overlay(picture, fish, round(x - length / 2), round(y - len(fish) / 2))
        yield float(time_s), picture


@lru_cache(maxsize=4096)
def _pose(species: str, length: int, beat: int) -> Picture:
    return draw_fish(species, length, beat)


def _captioned(frames: Iterator[tuple[float, Picture]]) -> Iterator[tuple[float, Picture]]:
    for time_s, picture in frames:
        yield time_s, cv2.putText(picture, "synthetic clip", (8, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255))
