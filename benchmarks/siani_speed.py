"""Time the descriptors against scikit-image, and Fast against MOG2, on one thread.

python benchmarks/siani_speed.py [LIFECLEF_FOLDER]

The folder holds `training_set` and `test_set`; by default it is $FISHCOUNT_DATA/lifeclef2015.
"""

import argparse
import os
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import hog, local_binary_pattern
from threadpoolctl import threadpool_limits

from fishcount.detect.fast import Fast
from fishcount.identify.descriptors import describe
from fishcount.training.data.sources import gather
from fishcount.training.recipe import Source
from fishcount.training.siani.examples import collect
from fishcount.training.siani.train import SUBMITTED
from fishcount.training.siani.tuning import scene_of_stretch
from fishcount.video.decode import read_frames
from fishcount.video.files import find_videos
from fishcount.video.indexing import read_timeline
from fishcount.video.scene import spread


def seconds(work: Callable[[], object]) -> float:
    """The least CPU time of three runs, which leaves out compiling."""
    return min(timeit.repeat(work, timer=time.process_time, repeat=3, number=1))


def report(name: str, count: int, ours_s: float, theirs_s: float | None = None) -> None:
    peer = f"{count / theirs_s:,.0f} | {theirs_s / ours_s:.1f}" if theirs_s else " | "
    print(f"| {name} | {count / ours_s:,.0f} | {peer} |")


def time_descriptors(folder: Path) -> None:
    crops = collect([gather(Source(folder))], max_per_species=80).greys
    peers = {
        "lbp:1x1": lambda crop: np.bincount(local_binary_pattern(crop, 8, 1).astype(np.uint8).ravel(), minlength=256),
        "hog:3x3": lambda crop: hog(crop, pixels_per_cell=(21, 21), cells_per_block=(1, 1), block_norm="L2"),
    }
    for name, peer in peers.items():
        ours, theirs = seconds(lambda n=name: describe(crops, n)), seconds(lambda p=peer: [p(crop) for crop in crops])
        report(f"{name}, against scikit-image", len(crops), ours, theirs)
    report("The six fused descriptors", len(crops), seconds(lambda: describe(crops, *SUBMITTED)))


def time_detectors(folder: Path) -> None:
    """Both get the same decoded frames at Fast's working size. Fast's time includes making its background."""
    fast, clips = Fast(), []
    for video in spread(np.array(find_videos([folder])), 6):
        timeline = read_timeline(video)
        frames = list(read_frames(timeline, timeline.frames_at(None)[:300], max_pixels=fast.max_pixels))
        clips.append((frames, scene_of_stretch(timeline, 0, fast.max_pixels)))

    def masks() -> None:
        for frames, _ in clips:
            mixture = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
            for frame in frames:
                mixture.apply(frame.picture)

    ours = seconds(lambda: [list(fast.detect(frames, scene)) for frames, scene in clips])
    report(
        "Fast from frame to boxes, against MOG2's mask", sum(len(frames) for frames, _ in clips), ours, seconds(masks)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(os.getenv("FISHCOUNT_DATA", ""), "lifeclef2015"))
    folder = parser.parse_args().folder
    if not (folder / "training_set").is_dir():
        parser.error(f"{folder} holds no training_set; give the LifeCLEF 2015 folder or set FISHCOUNT_DATA")
    cv2.setNumThreads(1)
    print("| Work | Crops or frames a second | The peer's | Ratio |\n|---|---|---|---|")
    with threadpool_limits(1):
        time_descriptors(folder / "training_set" / "species_samples")
        time_detectors(folder / "test_set")


if __name__ == "__main__":
    main()
