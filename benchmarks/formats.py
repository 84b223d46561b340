"""Time a million boxes through each format: `export` from a survey, and reading the result back.

python benchmarks/formats.py [FORMAT ...]

The survey has 10 videos of 5,000 frames with 20 fish in each, and tracks of 50 frames. YOLO's time includes decoding
and saving those 50,000 frames, at 160 x 96.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fishcount
from fishcount.batch.tasks import index_video
from fishcount.formats.reading import read_labels
from fishcount.pipeline.analysis import BOX, FRAME, TRACK, Analysis
from fishcount.pipeline.index import index_name, index_summary
from fishcount.pipeline.records import Record, Video
from fishcount.survey.manifest import Settings
from fishcount.survey.store import Store
from fishcount.video.deployments import SamplingSettings
from fishcount.video.encode import write_video

FORMATS = ("csv", "parquet", "viame", "mot", "cvat", "lifeclef", "coco", "yolo")
VIDEOS, FRAMES, FISH, TRACK_FRAMES, RATE = 10, 5000, 20, 50, 30000 / 1001


def make_survey(folder: Path) -> fishcount.Survey:
    store, rng = Store(folder / "survey"), np.random.default_rng(0)
    model, clip = store.keep_model(fishcount.Model.load()), folder / "clip.mp4"
    write_video(clip, ((frame / RATE, np.zeros((96, 160, 3), np.uint8)) for frame in range(FRAMES)), RATE)
    index_video(1, clip, index := store.path_of("index", index_name(clip)))
    known = index_summary(index)
    frames = np.array([(0, frame, frame / RATE, 1 / RATE) for frame in range(FRAMES)], FRAME)
    boxes, tracks = np.zeros(FRAMES * FISH, BOX), np.zeros(FRAMES * FISH // TRACK_FRAMES, TRACK)
    boxes["frame_row"], boxes["track"] = np.arange(len(boxes)) % FRAMES, np.arange(len(boxes)) // TRACK_FRAMES
    boxes["box"], boxes["score"] = rng.uniform(5, 45, (len(boxes), 4)), rng.uniform(0.3, 1, len(boxes))
    tracks["size"], tracks["crops"] = 40, 1
    species = model.head.typical[np.isin(model.head.classes, model.species)]
    embeddings = rng.choice(species / np.linalg.norm(species, axis=1, keepdims=True), len(tracks))
    Analysis(frames, boxes, tracks, embeddings.astype(np.float16)).save(store.path_of("analysis", "all"))
    records = []
    for name in (f"dive{number}" for number in range(VIDEOS)):
        (path := folder / f"{name}.mp4").hardlink_to(clip)
        video = Video(str(path), analysed_s=known["duration_s"], stat=[path.stat().st_size], index=index.stem, **known)
        records.append(Record(name, [video], SamplingSettings(), {}, "all", [], [0, video.duration_s]))
    return fishcount.Survey.save(store.survey, Settings(labels="made up", model=model.path.name), records)


def timed(work: Callable[[], Any]) -> tuple[Any, str]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, f"{time.perf_counter() - wall:.1f} ({time.process_time() - cpu:.1f})"


def main() -> None:
    print("| Format | Write, s (CPU s) | Read, s (CPU s) | MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        survey = make_survey(Path(scratch))
        for name in sys.argv[1:] or FORMATS:
            files, writing = timed(partial(fishcount.export, survey.path, name, Path(scratch, name)))
            labels, reading = timed(partial(read_labels, Path(scratch, name)))
            assert len(labels.boxes) == VIDEOS * FRAMES * FISH
            print(f"| {name} | {writing} | {reading} | {sum(file.stat().st_size for file in files) / 1e6:.0f} |")


if __name__ == "__main__":
    main()
