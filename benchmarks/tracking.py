"""HOTA (Luiten et al. 2021) on made-up sequences whose tracks are known, as no real footage here has track ids.

python benchmarks/tracking.py [--only PART ...] [--model MODEL]

The fish are cut out of the reef's dev videos, and swim over the backgrounds of the dev clips of three seas.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from common import parser_for, show
from inputs import encoded
from scipy.optimize import linear_sum_assignment

import fishcount
from fishcount.geometry import Array, Picture, areas, clip, iou, resize
from fishcount.pictures import overlay
from fishcount.training.data.augment import add_noise
from fishcount.training.data.effects import add_bars
from fishcount.training.data.footage import load_footage
from fishcount.training.data.pasting import sprite_of
from fishcount.training.data.sources import gather
from fishcount.training.data.specimens import Specimen, labelled_specimens
from fishcount.training.recipe import Source
from fishcount.video.scene import spread

WIDTH, HEIGHT, RATE, FRAMES, CLIPS_A_SEA = 640, 384, 10, 120, 2
SEAS = ("lifeclef2015/test_set", "deepfish/dev", "noaa/dev")


class Scene(NamedTuple):
    fish: int
    has_bars: bool = False
    resting_share: float = 0.0
    """Of the clip, for which each fish lies still."""


SCENES = {"crossings": Scene(8), "bars": Scene(8, has_bars=True), "rests": Scene(5, False, 0.6), "crowds": Scene(40)}


def hota(true: pl.DataFrame, found: pl.DataFrame) -> Array:
    """HOTA and its parts for detection and association, each the mean over overlaps from 0.05 to 0.95."""
    (true_ids, true_sizes), (found_ids, found_sizes) = (
        np.unique(table["track"], return_inverse=True, return_counts=True)[1:] for table in (true, found)
    )
    true_boxes, found_boxes = (table.select(*"xywh").to_numpy() for table in (true, found))
    either, together, frames = true_sizes[:, None] + found_sizes, np.zeros((len(true_sizes), len(found_sizes))), []
    for frame in true["frame"].unique():
        here, there = (np.flatnonzero(table["frame"] == frame) for table in (true, found))
        overlap, pairs = iou(true_boxes[here], found_boxes[there]), np.ix_(true_ids[here], found_ids[there])
        together[pairs] += overlap / np.maximum(overlap.sum(0) + overlap.sum(1)[:, None] - overlap, 1e-9)
        frames.append((overlap, pairs))
    alignment, matches = together / (either - together), []
    for overlap, pairs in frames:
        rows, columns = linear_sum_assignment(alignment[pairs] * overlap, maximize=True)
        matches += zip(pairs[0][rows, 0], pairs[1][0, columns], overlap[rows, columns], strict=True)
    scores = []
    for least in np.arange(0.05, 0.96, 0.05):
        matched = np.zeros_like(together)
        for one, other, overlap in matches:
            matched[one, other] += overlap >= least
        detection = matched.sum() / (len(true) + len(found) - matched.sum())
        association = (matched**2 / (either - matched)).sum() / max(matched.sum(), 1)
        scores.append(((detection * association) ** 0.5, detection, association))
    return np.mean(scores, axis=0)


def path_of(scene: Scene, rng: np.random.Generator) -> Array:
    """A fish's place in each frame. It weaves from one side towards the other."""
    pace = np.ones(FRAMES)
    pace[(start := rng.integers(15, 35)) : start + round(scene.resting_share * FRAMES)] = 0
    swum = np.cumsum(pace) / pace.sum()
    across = rng.uniform(-0.15, 0.25) + swum * rng.uniform(0.6, 1.1)
    down = np.interp(swum, (0, 1), rng.uniform(0.15, 0.8, 2)) + 0.04 * np.sin(swum * rng.uniform(4, 12))
    return np.column_stack([across if rng.random() < 0.5 else 1 - across, down]) * (WIDTH, HEIGHT)


def sequence(scene: Scene, water: Picture, cut_outs: list[Specimen], seed: int) -> tuple[list[Picture], pl.DataFrame]:
    """The frames, and a box for each fish while half of it is in the picture."""
    rng, pictures, rows = np.random.default_rng(seed), [water.copy() for _ in range(FRAMES)], []
    for track, number in enumerate(rng.choice(len(cut_outs), scene.fish)):
        sprite, box = sprite_of(cut_outs[number], rng.uniform(35, 90), water.mean(axis=(0, 1)), rng)
        for frame, place in enumerate(path_of(scene, rng)):
            corner = (place - np.array(sprite.shape[1::-1]) / 2).round().astype(int)
            overlay(pictures[frame], sprite, *corner)
            if areas(seen := clip(box[None] + (*corner, 0, 0), WIDTH, HEIGHT)[0]) > areas(box) / 2:
                rows.append((frame, track, *seen))
    for picture in pictures if scene.has_bars else ():
        add_bars([picture], np.array([WIDTH / 3, HEIGHT / 3, 120, 120]), np.random.default_rng(seed))
    true = pl.DataFrame(rows, ["frame", "track", *"xywh"], orient="row")
    return [add_noise(picture, 2, rng) for picture in pictures], true


def sequences(given: argparse.Namespace) -> Iterator[tuple[str, list[tuple[Path, pl.DataFrame]]]]:
    """For each scene that is asked for, its videos with their true boxes."""
    seas = [
        load_footage(spread(np.array(gather(Source(given.data / sea)).clips), clips).tolist(), given.work / "frames")
        for sea, clips in zip(SEAS, (12, CLIPS_A_SEA, CLIPS_A_SEA), strict=True)
    ]
    cut_outs = [one for footage in seas[0] for one in labelled_specimens(footage) if one.outline is not None]
    waters = [resize(footage.backgrounds[0], WIDTH, HEIGHT) for sea in seas for footage in sea[:CLIPS_A_SEA]]
    for name in given.only:
        videos = []
        for seed, water in enumerate(waters):
            pictures, true = sequence(SCENES[name], water, cut_outs, seed)
            path = given.work / "sequences" / f"{name}-{seed}.mp4"
            videos.append((encoded(path, pictures, RATE, "libx264", {"crf": "20", "preset": "veryfast"}), true))
        yield name, videos


if __name__ == "__main__":
    parser = parser_for(__doc__, SCENES)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    for name, videos in sequences(options):
        paths, output = [path for path, _ in videos], options.work / f"tracking-{name}"
        boxes = fishcount.count(paths, output, model=options.model, rate="all", settle=False).boxes
        scores = np.mean([hota(true, boxes.filter(video=str(path))) for path, true in videos], axis=0)
        tracks = f"{boxes['track'].n_unique()} for {sum(true['track'].n_unique() for _, true in videos)}"
        show(f"{name}: HOTA; detection; association; tracks", "; ".join([*map("{:.3f}".format, scores), tracks]))
