"""Surveys, corrections and a taught model that release 0.1.0 made open whole, under another default model."""

import hashlib
import json
import shutil
import zlib
from pathlib import Path

import av
import numpy as np
import polars as pl
import pytest
from filming import SIZE, changed_model, crossing
from polars.testing import assert_frame_equal
from releases.make_0_1_0 import CLIPS, shoot
from reviewing import Tab

import fishcount
from fishcount import Model, Survey
from fishcount.demo.clip import film
from fishcount.detect.motion import Light, Moment, motion_planes
from fishcount.runtime import session_of
from fishcount.storage import load_arrays, save_arrays
from fishcount.survey.store import Store

TAUGHT = ["Sébaste", "Zebra fish"]
pytestmark = pytest.mark.usefixtures("workers")


def key(*parts):
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def as_0_1_0_knew(path, changed_ns):
    """A video's digest, size and index name, worked out apart from today's code, which must agree."""
    with av.open(path) as file:
        stream = file.streams.video[0]
        packets = [packet for packet in file.demux(stream) if packet.size]
        stamps = np.sort([packet.pts for packet in packets])
        times = (stamps - stamps[0]) * float(stream.time_base)
        size = stream.codec_context.width, stream.codec_context.height
        digest = key(zlib.crc32(b"".join(map(bytes, packets))), zlib.crc32(times.tobytes()), *size, 0)
    content = path.read_bytes()
    sample = hashlib.sha256(content[:65536] + content[len(content) // 2 :][:65536] + content[-65536:]).hexdigest()
    return {"digest": digest, "stat": [len(content), changed_ns], "index": key(len(content), changed_ns, sample)}


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """The released files, with their footage drawn again.

    Another encoder gives other bytes, so each survey gets the names that the release would have made of those.
    """
    folder = shutil.copytree(Path(__file__).with_name("releases") / "0.1.0", tmp_path_factory.mktemp("old") / "season")
    for seed, clip in enumerate(CLIPS):
        shoot(folder / clip, seed)
    for store in (Store(folder / "reviewed"), Store(folder / "plain")):
        manifest = json.loads((store.survey / "survey.json").read_bytes())
        for video in (video for deployment in manifest["deployments"] for video in deployment["videos"]):
            new = as_0_1_0_knew(folder / video["path"].removeprefix("/season/"), video["stat"][1])
            index = load_arrays(store.path_of("index", video["index"]))
            save_arrays(store.path_of("index", new["index"]), **index | {"digest": new["digest"]})
            for log in store.survey.glob("corrections.jsonl"):
                log.write_bytes(log.read_bytes().replace(video["digest"].encode(), new["digest"].encode()))
            video.update(new)
        (store.survey / "survey.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture(autouse=True)
def released(season, tmp_path, monkeypatch):
    monkeypatch.setattr("fishcount.model.DEFAULT_MODEL", changed_model(tmp_path / "default").path)
    folder = shutil.copytree(season, tmp_path / "season")
    for model in folder.rglob("model.json"):
        shutil.copytree(folder / "networks", model.parent, dirs_exist_ok=True)
    monkeypatch.chdir(folder)


def checked(survey):
    rows = survey.counts.filter(pl.col("checked_tracks") > 0)
    return sorted(rows.select("deployment", "species", "checked_tracks").rows())


@pytest.mark.parametrize("name", ["reviewed", "plain"])
def test_a_survey_gives_the_tables_and_boxes_that_it_gave_then_and_is_not_changed(name):
    files = {path: path.read_bytes() for path in Path(name).rglob("*") if path.is_file()}
    survey = Survey(name)
    for table in ("counts", "deployments", "videos", "passage", "boxes"):
        path = Path(f"{name}-boxes.csv" if table == "boxes" else f"{name}/{table}.csv")
        if table != "passage" or name == "reviewed":
            now = getattr(survey, table)
            then = pl.read_csv(path, schema_overrides=now.schema)
            assert_frame_equal(now.select(then.columns), then)
    assert not survey.unplaced
    assert files == {path: path.read_bytes() for path in Path(name).rglob("*") if path.is_file()}


def test_its_review_goes_on_where_it_stopped():
    tab = Tab(Path("reviewed"))
    assert tab.get("audit")["audit"]["missed"] == 1
    assert tab.ask("portrait", site=0, fish="0").content.startswith(b"\xff\xd8")
    assert tab.ask("still", site=1, frame_row=15).content.startswith(b"\xff\xd8")
    assert tab.post("undo")["said"].startswith("Undone, from another tab or visit: Taught")
    assert len(Survey("reviewed").model.species) == 15


@pytest.mark.parametrize("name", ["reviewed", "plain"])
@pytest.mark.parametrize("inputs", [[], ["footage"], None], ids=["no inputs", "its folder", "unplugged"])
def test_a_rerun_keeps_its_deployments_windows_line_model_and_corrections(name, inputs):
    before, columns = Survey(name), ["deployment", "start_s", "end_s", "^habitat$"]
    if inputs is None:
        shutil.rmtree("footage")
    after = fishcount.count(inputs or [], name)
    assert after.deployments.select(columns).equals(before.deployments.select(columns))
    assert (after.model.digests, after.settings.rate) == (before.model.digests, before.settings.rate)
    assert (checked(after), len(after.passage) > 0, after.unplaced) == (checked(before), name == "reviewed", [])


def test_its_taught_model_keeps_its_species():
    survey = fishcount.count("footage/bay", "new", model="reviewed/taught-model")
    assert Model.load("reviewed/taught-model").species == TAUGHT
    assert set(survey.boxes["species"]) == set(TAUGHT)


def test_it_is_taught_again_on_the_new_networks_from_the_same_corrections():
    before = checked(Survey("reviewed"))
    assert checked(fishcount.count(output="reviewed", reset="model")) == before
    model = fishcount.train("reviewed", "taught-again")
    assert set(TAUGHT) <= set(model.species)
    assert model.digests_of("identifier") == Model.load().digests_of("identifier")


def test_its_networks_train_on_from_what_they_had_learned():
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from fishcount.training.networks.detector import with_coarse_levels
    from fishcount.training.networks.identifier_training import kept_identifier
    from fishcount.training.networks.weights import saved_detectors

    folder = Survey("plain").model.path
    shutil.copy(Path(__file__).with_name("releases") / "0.1.0-weights.npz", folder / "weights.npz")
    model = Model.load(folder)
    [water, _, before, now, after] = [picture for _, picture in film([crossing(end=0.5)], 0.5, 10, SIZE, 0)]
    moment = Moment(now, water, before, after)
    planes = motion_planes(moment, Light.of(moment.thumbnails()))[None]
    scores = session_of(folder / "detector.onnx").run(None, {"planes": planes})[0]
    detector = saved_detectors(model)["fast"]
    with torch.no_grad():
        for net in (detector, with_coarse_levels(detector).eval()):
            assert net(torch.from_numpy(planes))[0].fish.sigmoid().numpy() == pytest.approx(scores, abs=0.15)
        crops = np.ascontiguousarray(now[None, :112, :112])
        embedding = kept_identifier(model).network.eval()(torch.from_numpy(crops)).numpy()
    assert scores.max() > 0.5
    assert embedding[0] @ session_of(folder / "identifier.onnx").run(None, {"crops": crops})[0][0] > 0.9
