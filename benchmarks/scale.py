"""Memory against a video's length and for many stills, the tables of a very large survey, and labels.

python benchmarks/scale.py [--only PART ...]
"""

import argparse
import shutil
from datetime import datetime, timedelta

import inputs
import numpy as np
import polars as pl
from common import cost_of, parser_for, show
from review_speed import plant
from speed import count

from fishcount.demo.clip import CAST
from fishcount.geometry import resize
from fishcount.model import Model
from fishcount.pictures import encode_jpeg, read_picture
from fishcount.pipeline.analysis import FRAME, TRACK, Analysis, box_rows
from fishcount.pipeline.records import Record, Video
from fishcount.storage import save_arrays
from fishcount.survey.manifest import Settings
from fishcount.survey.store import Store
from fishcount.survey.survey import Survey
from fishcount.video.deployments import SamplingSettings

DEPLOYMENTS, FRAMES, TRACKS, BOXES_A_TRACK = 1000, 18_000, 400, 50
WRITE_RESULTS = "import fishcount.report.files as f, sys; f.write_results(f.Survey(sys.argv[1]))"


def memory(given: argparse.Namespace) -> None:
    clip = inputs.drawn(given.work / "fish-720p.mp4", list(CAST), 12, 5, (1280, 720))
    peaks = [count(given, inputs.repeated(clip, turns), "--rate", "1")[0].megabytes for turns in (10, 100)]
    show("Peak MB for 2 and for 20 minutes of 720p", f"{peaks[0]:.0f}; {peaks[1]:.0f}")
    show("Their ratio", peaks[1] / peaks[0])


def stills(given: argparse.Namespace) -> None:
    """The pictures are OzFish's, enlarged, and come round again every 64, so only the first and last need analysing."""
    shutil.rmtree(folder := given.work / "stills", ignore_errors=True)
    (folder / "rig").mkdir(parents=True)
    for number, source in enumerate(sorted(given.data.glob("ozfish/dev/images/*"))[:64]):
        (folder / f"{number}.jpg").write_bytes(encode_jpeg(resize(read_picture(source), 1920, 1080)))
    for first, total in ((0, 256), (256, 10_000)):
        for number in range(first, total):
            time = datetime(2026, 3, 14) + timedelta(minutes=number)
            (folder / f"rig/{time:%Y%m%d-%H%M%S}.jpg").write_bytes((folder / f"{number % 64}.jpg").read_bytes())
        cost = cost_of("count", folder / "rig", "-o", folder / "survey")
        show(f"{total:,} HD stills", f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
    shutil.rmtree(folder)


def plant_hours(store: Store) -> None:
    """Each deployment is an hour at five frames a second."""
    model, rng, records = store.keep_model(Model.load()), np.random.default_rng(0), []
    frames = np.zeros(FRAMES, FRAME)
    frames["frame"], frames["time_s"], frames["span_s"] = 6 * np.arange(FRAMES), np.arange(FRAMES) / 5, 0.2
    portrait = np.frombuffer(encode_jpeg(rng.integers(0, 255, (60, 90, 3), np.uint8)), np.uint8)
    save_arrays(store.path_of("chunk", "all"), portraits=portrait, portrait_starts=[0, len(portrait)])
    prototypes = model.head.typical[: len(model.species)]
    prototypes = (prototypes / np.linalg.norm(prototypes, axis=1, keepdims=True)).astype(np.float16)
    for name in map("{:04d}".format, range(DEPLOYMENTS)):
        tracks = np.full(TRACKS, np.array((0, 1, 40, 5, (0, 0)), TRACK))
        tracks["best_frame_row"] = np.sort(rng.integers(FRAMES - BOXES_A_TRACK, size=TRACKS))
        frame_row = (tracks["best_frame_row"][:, None] + np.arange(BOXES_A_TRACK)).ravel()
        found = rng.uniform((0, 0, 30, 20, 0.5), (1800, 1000, 120, 80, 1), (len(frame_row), 5))
        boxes = box_rows(frame_row, np.arange(TRACKS).repeat(BOXES_A_TRACK), found)
        Analysis(frames, boxes, tracks, rng.choice(prototypes, TRACKS)).save(store.path_of("analysis", name))
        video = Video(f"/footage/{name}.mp4", "ok", "", 0, 3600, 3600, 3600, 1920, 1080, 6 * FRAMES, 1 / 30, 1, name)
        records.append(Record(name, [video], SamplingSettings(), {}, name, ["all"], [0, 3600]))
    Survey.save(store.survey, Settings(model=model.path.name), records)


def tables(given: argparse.Namespace) -> None:
    shutil.rmtree(folder := given.work / "thousand", ignore_errors=True)
    plant_hours(Store(folder))
    cost = cost_of("-c", WRITE_RESULTS, folder, module=None)
    title = f"Tables and report of {DEPLOYMENTS:,} deployments and {DEPLOYMENTS * TRACKS * BOXES_A_TRACK:,} boxes"
    show(title, f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
    shutil.rmtree(folder)


def labels(given: argparse.Namespace) -> None:
    """An hour's boxes go out, and come back with a tenth of the tracks renamed, a tenth moved and a tenth deleted."""
    clip, edit = min((given.data / "lifeclef2015" / "test_set" / "videos").iterdir()), pl.col("track") % 10
    for tracks in (400, 4000):
        shutil.rmtree(folder := given.work / "labels", ignore_errors=True)
        folder.mkdir(parents=True)
        boxes, table = plant(folder, clip, 1, tracks, 1).boxes, given.work / "edited.csv"
        costs = {"export": cost_of("export", folder, "--format", "viame", "-o", folder / "viame")}
        renamed = pl.when(edit == 1).then(pl.lit("Gadus morhua")).otherwise("species")
        boxes.filter(edit != 0).with_columns(species=renamed, x=pl.col("x") + 4 * (edit == 2)).write_csv(table)
        costs |= {command: cost_of(command, folder, "--labels", table) for command in ("evaluate", "correct")}
        for command, cost in costs.items():
            show(f"{command} of {len(boxes):,} boxes", f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")


PARTS = {part.__name__: part for part in (memory, stills, tables, labels)}

if __name__ == "__main__":
    arguments = parser_for(__doc__, PARTS).parse_args()
    for chosen in arguments.only:
        PARTS[chosen](arguments)
