"""Drawn footage with known fish in it, and surveys with planted tracks."""

from collections import namedtuple
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from fishcount.batch import tasks
from fishcount.demo.clip import Swimmer, film
from fishcount.drawing import draw_fish
from fishcount.model import Model
from fishcount.pictures import encode_jpeg
from fishcount.pipeline.analysis import BOX, FRAME, TRACK, Analysis, box_rows
from fishcount.pipeline.index import index_name, index_summary, load_timeline
from fishcount.pipeline.records import Record, Video
from fishcount.report.files import write_results
from fishcount.storage import key_of, save_arrays
from fishcount.survey.manifest import Settings
from fishcount.survey.store import Store
from fishcount.survey.survey import Survey
from fishcount.video.deployments import SamplingSettings

HUMBUG, CLOWN = "Dascyllus aruanus", "Amphiprion clarkii"
SIZE = (256, 160)


def crossing(species=HUMBUG, start=0.0, end=3.0, y=50, length=44, leftwards=False):
    """A fish that swims right across a picture of SIZE."""
    xs = (-length / 2, SIZE[0] + length / 2)[:: -1 if leftwards else 1]
    return Swimmer(species, length, [(start, xs[0], y), (end, xs[1], y)])


def encode(path, frames, rate=10, codec="libx264", pix_fmt="yuv420p", options=None, prepare=None, **open_with):
    """Write (seconds, picture) pairs as a camera might. `prepare(file, stream)` may add streams or tags."""
    path.parent.mkdir(parents=True, exist_ok=True)
    usual = {"preset": "ultrafast", "crf": "20", "g": "10", "bf": "2"} if codec == "libx264" else {}
    with av.open(path, "w", **open_with) as file:
        stream = file.add_stream(codec, Fraction(rate), usual | (options or {}))
        stream.codec_context.pix_fmt, stream.codec_context.thread_count = pix_fmt, 1
        for number, (time_s, picture) in enumerate(frames):
            if number == 0:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                if prepare:
                    prepare(file, stream)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = round(time_s * Fraction(rate)), 1 / Fraction(rate)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def shoot(path, cast=(), seconds=3, rate=10, size=SIZE, seed=0, **how):
    return encode(path, film(cast, seconds, float(rate), size, seed), rate, **how)


Planted = namedtuple("Planted", "species boxes video embedding", defaults=(0, None))
"""`species` may also be "unidentified" or "not a fish".

`boxes` maps frames of the deployment's video to x, y, w, h and perhaps clarity.
"""


def plant_survey(folder, deployments, videos=None, samplings=None, columns=None, frames=100, rate=10.0, every=1):
    """A survey whose deployments hold the Planted tracks, made without running a network.

    `videos` may give a deployment real files, as chapters; otherwise it has one made-up file of `frames` frames.
    Each `every`th frame counts as analysed.
    """
    store = Store(Path(folder).absolute())
    model, records = store.keep_model(Model.load()), []
    for name, fish in deployments.items():
        made_up = Video(f"/footage/{name}.mp4", "ok", "", 0, frames / rate, frames / rate, frames / rate, *SIZE, frames)
        sources, rows, start_s = [], [], 0.0
        for place, path in enumerate((videos or {}).get(name, [None])):
            known, times = vars(made_up) | {"digest": key_of(name), "frame_s": 1 / rate}, np.arange(frames) / rate
            if path:
                index = store.path_of("index", index_name(path))
                tasks.index_video(1, path, index)
                known = index_summary(index) | {"path": str(path), "index": index.stem}
                known |= {"analysed_s": known["duration_s"], "stat": [path.stat().st_size, path.stat().st_mtime_ns]}
                times = load_timeline(path, index).times
            sources.append(video := Video(**known | {"start_s": start_s}))
            rows += [(place, n, start_s + times[n], every * video.frame_s) for n in range(0, len(times), every)]
            start_s += video.duration_s
        key = key_of(name, [(one.species, one.video, list(one.boxes.items())) for one in fish], every)
        _planted(np.array(rows, FRAME), fish, model.head).save(store.path_of("analysis", key))
        portrait = np.frombuffer(encode_jpeg(draw_fish(HUMBUG, 64)[..., :3].copy()), np.uint8)
        save_arrays(store.path_of("chunk", key), portraits=portrait, portrait_starts=[0, len(portrait)])
        sampling, own = (samplings or {}).get(name, SamplingSettings()), (columns or {}).get(name, {})
        records.append(Record(name, sources, sampling, own, key, [key], [0.0, start_s]))
    survey = Survey.save(store.survey, Settings(model=model.path.name), records)
    write_results(survey)
    return survey


def _planted(frames, fish, head):
    row_of = {(video, frame): row for row, (video, frame, *_) in enumerate(frames.tolist())}
    boxes, tracks = [np.zeros(0, BOX)], np.zeros(len(fish), TRACK)
    embeddings = np.zeros((len(fish), head.weights.shape[1]), np.float16)
    for track, one in enumerate(fish):
        frame_row = np.array([row_of[one.video, frame] for frame in sorted(one.boxes)])
        found = [[*box[:4], 0.9, *box[4:]] for _, box in sorted(one.boxes.items())]
        boxes.append(box_rows(frame_row, track, np.array(found)))
        tracks[track] = frame_row[0], 1, 40, 1, (0, 0)
        prototype = (head.typical if one.species in head.species else head.weights)[head.classes.index(one.species)]
        embeddings[track] = prototype / np.linalg.norm(prototype) if one.embedding is None else one.embedding
    return Analysis(frames, np.concatenate(boxes), tracks, embeddings)


def max_n(survey):
    """The MaxN of all fish in each deployment."""
    return dict(survey.deployments.select("deployment", "all_fish_max_n").iter_rows())


def tables_of(folder):
    """A survey's tables and every box, for comparing one run with another."""
    tables = [(folder / f"{name}.csv").read_text() for name in ("counts", "deployments", "videos")]
    return [*tables, Survey(folder).boxes.write_csv()]


def changed_model(folder):
    """The default model as a later release might ship it: other networks, whose species are called "New ..."."""
    model = Model.load()
    classes = tuple(f"New {name}" if name in model.species else name for name in model.head.classes)
    # This adds a comment to each ONNX file, which gives it another checksum.
    files = {name: content + b"\x32\x03new" for name, content in model.files("detector", "identifier").items()}
    return Model.save(folder, model.method, replace(model.head, classes=classes), files, {})
