"""Teaching from crops and labelled footage, and training both networks."""

import numpy as np
import pytest
from filming import CLOWN, HUMBUG, Planted, crossing, max_n, plant_survey, shoot
from reviewing import Tab

import fishcount
from fishcount.detect.network import Network
from fishcount.drawing import draw_fish, draw_reef
from fishcount.identify import load_identifier
from fishcount.model import DEFAULT_MODEL, Model
from fishcount.pictures import encode_jpeg, overlay

OURS = {"Zebra fish": HUMBUG, "Silver fish": "unidentified"}


def portrait(look, seed):
    rng = np.random.default_rng(seed)
    fish = draw_fish(look, int(rng.integers(40, 70)), rng.uniform(0, 7))
    picture = draw_reef(96, 96, rng)[: len(fish) + 8, : fish.shape[1] + 8].copy()
    overlay(picture, fish, 4, 4)
    return picture


def names(model, look):
    embeddings = load_identifier(model.method, model.path).embed([portrait(look, seed) for seed in range(100, 110)])
    verdict = model.head.judge(embeddings)
    return set(np.where(verdict.is_sure, verdict.likely_species, "unidentified").tolist())


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crops")
    for (name, look), count in zip(OURS.items(), (16, 6), strict=True):
        (folder / name).mkdir()
        for seed in range(count):
            (folder / name / f"{seed}.jpg").write_bytes(encode_jpeg(portrait(look, seed)))
    (folder / "Zebra fish" / "corrupt.png").write_bytes(b"\x89PNG")
    return folder


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    shoot(folder / "clip.mp4", [crossing()])
    rows = [f"clip.mp4,{frame},{10 * frame - 44},35,44,30,Zebra fish" for frame in range(30) if 1 < frame < 29]
    (folder / "boxes.csv").write_text("\n".join(["video,frame,x,y,w,h,species", *rows]))
    return folder


def test_crops_teach_her_species_and_strangers_stay_unidentified(crops, tmp_path):
    model = fishcount.train(crops, tmp_path / "model")
    assert model.species == sorted(OURS)
    assert [names(model, look) for look in (*OURS.values(), CLOWN)] == [{name} for name in (*OURS, "unidentified")]
    lesson = model.made["lesson"]
    assert lesson["accuracy"] == 1
    assert {name: row["examples"] for name, row in lesson["species"].items()} == {"Zebra fish": 16, "Silver fish": 6}
    assert lesson["species"]["Silver fish"]["needs_more"]
    assert fishcount.train(crops, tmp_path / "more", model=DEFAULT_MODEL).species == sorted(
        [*OURS, *Model.load().species]
    )


def test_labelled_video_teaches_a_model_that_counts(labelled, tmp_path):
    model = fishcount.train(labelled, tmp_path / "model")
    clip = shoot(tmp_path / "new.mp4", [crossing(leftwards=True), crossing(CLOWN, y=110)], seed=3)
    counts = fishcount.count(clip, tmp_path / "out", model=model.path).counts
    assert dict(counts.select("species", "max_n").iter_rows()) == {"Zebra fish": 1, "unidentified": 1}


def test_a_damaged_model_is_refused(crops, tmp_path):
    fishcount.train(crops, tmp_path)
    (tmp_path / "identifier.onnx").write_bytes(b"half a download")
    with pytest.raises(fishcount.FishcountError, match=r"identifier\.onnx: damaged"):
        fishcount.Model.load(tmp_path)


def test_full_training_resumes_and_gives_a_model_that_counts(crops, labelled, tmp_path, monkeypatch):
    pytest.importorskip("timm", reason="needs the train extra")
    from fishcount.training.networks import detector_training, identifier_training

    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(detector_training, "RANGE_BATCHES", 3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(identifier_training, "identifier_loss", interrupted)
        fishcount.train([crops, labelled], tmp_path / "model", full=True, steps=3)
    monkeypatch.setattr(detector_training, "detectors_loss", None)
    model = fishcount.train([crops, labelled], tmp_path / "model", full=True, steps=3)
    assert model.species == sorted(OURS)
    assert not set(model.digests.values()) & set(fishcount.Model.load().digests.values())
    assert Network(**model.detectors).takes_second_look
    assert max_n(fishcount.count(labelled, tmp_path / "out", model=model.path)) == {"clip": 1}
    assert names(model, HUMBUG) == {"Zebra fish"}


def test_a_stopped_fit_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from fishcount.training.networks import fit

    def trained(checkpoint, stop_after=None):
        def batch(rng):
            if stop_after is not None and next(steps) == stop_after:
                raise KeyboardInterrupt
            return [rng.random((8, 2), np.float32)]

        def loss(net, x):
            return (net(x)[:, 0] - 3 * x[:, 0] + x[:, 1]).square().mean()

        steps = iter(range(1000))
        torch.manual_seed(0)
        net = torch.nn.Linear(2, 1)
        return (
            fit.fit(net, batch, loss, steps=300, learning_rate=0.1, paces={}, checkpoint=checkpoint, seed=0)[0]
            .weight[0]
            .tolist()
        )

    unbroken = trained(tmp_path / "unbroken")
    monkeypatch.setattr(fit, "_CHECKPOINT_S", 0)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "stopped", stop_after=20)
    monkeypatch.undo()
    assert trained(tmp_path / "stopped") == unbroken == pytest.approx([3, -1], abs=0.3)


@pytest.mark.parametrize("is_better", [True, False])
def test_a_mended_detector_is_kept_only_if_it_does_better_and_no_species_is_lost(
    labelled, tmp_path, monkeypatch, is_better
):
    pytest.importorskip("timm", reason="needs the train extra")
    from fishcount.training.networks import detector_training, mending

    fish = Planted(HUMBUG, {frame: (10 * frame - 44, 35, 44, 30) for frame in range(5, 25)})
    tab = Tab(plant_survey(tmp_path / "survey", {"reef": [fish]}, {"reef": [labelled / "clip.mp4"]}).path)
    tab.name([0], "Zebra fish")
    with pytest.raises(fishcount.FishcountError, match="only 0 frames"):
        fishcount.train(tmp_path / "survey", tmp_path / "model", full=True)
    for frame_row in range(8, 24):
        tab.post("audit", site=0, frame_row=frame_row)

    # One of the two detectors is made blind, which decides the contest.
    tally, blind = mending._tally, iter([is_better, not is_better])
    monkeypatch.setattr(mending, "_tally", lambda *given: mending._Tally(0, 0, 4) if next(blind) else tally(*given))
    monkeypatch.setattr(detector_training, "RANGE_BATCHES", 3)
    model = fishcount.train(tmp_path / "survey", tmp_path / "model", full=True, minutes=0.01)
    assert (
        model.made["mended"]["after" if is_better else "before"]["found"]
        == model.made["mended"]["frames_left_out"]
        == 4
    )
    assert (model.digests_of("detector") != Model.load().digests_of("detector")) == is_better
    assert not (is_better and Network(**model.detectors).takes_second_look)
    assert model.species == sorted(["Zebra fish", *Model.load().species])
