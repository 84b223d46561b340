import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from filming import CLOWN, HUMBUG, crossing, encode, shoot
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from fishcount import Survey
from fishcount.cli import run
from fishcount.drawing import draw_fish
from fishcount.errors import FishcountError
from fishcount.identify import load_identifier
from fishcount.identify.fusion import margins
from fishcount.pictures import encode_jpeg, overlay
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.training.data.crops import NO_CLIP
from fishcount.training.data.sources import gather
from fishcount.training.recipe import Source
from fishcount.training.siani.examples import Examples, collect
from fishcount.training.siani.svms import fit_svm
from fishcount.training.siani.train import SUBMITTED, Lesson, calibrated_head, thinned, train_siani

LOOK_OF = {HUMBUG: HUMBUG, CLOWN: CLOWN, "Sardina": UNIDENTIFIED}


def crops_of(species, count, seed):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        fish = draw_fish(LOOK_OF[species], rng.integers(30, 70), rng.uniform(0, 6))[:, :: rng.choice([1, -1])]
        picture = rng.normal(rng.uniform(70, 130), 4, (*np.add(fish.shape[:2], 4), 3)).astype(np.uint8)
        overlay(picture, fish, *rng.integers(0, 5, 2))
        yield picture


def write_crops(folder, counts):
    for species, count in counts.items():
        (folder / species).mkdir(parents=True)
        for number, picture in enumerate(crops_of(species, count, seed=0)):
            (folder / species / f"{number}.jpg").write_bytes(encode_jpeg(picture))
    return Source(folder)


def write_videos(folder, videos, frames=8):
    """In each video a humbug and a clownfish, with a box for each, and one box past the last frame."""
    lines = ["video,frame,x,y,w,h,species"]
    for video in range(videos):
        pictures = np.full((frames, 64, 160, 3), 100, np.uint8)
        for x, species in ((0, HUMBUG), (80, CLOWN)):
            for frame, fish in enumerate(crops_of(species, frames, seed=video)):
                pictures[frame, : len(fish), x : x + fish.shape[1]] = fish
                lines.append(f"{video}.mp4,{frame},{x},0,{fish.shape[1]},{len(fish)},{species.upper()}")
        lines.append(f"{video}.mp4,{frames},0,0,9,9,{HUMBUG}")
        encode(folder / f"{video}.mp4", zip(np.arange(frames) / 10, pictures, strict=True))
    (folder / "boxes.csv").write_text("\n".join(lines))
    return Source(folder)


def judge(model, crops):
    return model.head.judge(load_identifier(model.method, model.path).embed(list(crops)))


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    return write_crops(tmp_path_factory.mktemp("crops"), dict.fromkeys(LOOK_OF, 25))


@pytest.fixture(scope="module")
def model(crops, tmp_path_factory):
    return train_siani([crops], tmp_path_factory.mktemp("model"))


@given(st.integers(2, 5), st.sampled_from(["linear", "rbf"]), st.integers(0, 1000))
def test_an_svm_decides_as_scikit_learns_does(classes, kernel, seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(60) % classes)
    rows, unseen = rng.normal(size=(60, 6)) + np.eye(6)[labels] * 2, rng.normal(size=(30, 6))
    svm = fit_svm(rows, labels, None, kernel, cost=2).svm
    cost = 2 if kernel == "rbf" else 2 / rows.var(axis=0).sum()
    theirs = SVC(C=cost, kernel=kernel, gamma=svm.gamma or 1, decision_function_shape="ovo").fit(rows, labels)
    duels = svm.decide(unseen)
    expected = theirs.decision_function(unseen).reshape(30, -1) * (-1 if classes == 2 else 1)
    np.testing.assert_allclose(duels, expected, atol=0.02)
    clear = margins(duels).max(axis=1) > 0.02
    assert np.array_equal(margins(duels).argmax(axis=1)[clear], theirs.predict(unseen)[clear])


def test_held_out_values_cannot_see_their_own_labels():
    rows, labels = np.random.default_rng(0).normal(size=(200, 30)), np.arange(200) % 2
    svm, held_out = fit_svm(rows, labels, np.arange(200) % 5)
    assert (margins(svm.decide(rows)).argmax(axis=1) == labels).mean() > 0.99
    assert (margins(held_out).argmax(axis=1) == labels).mean() < 0.62


def test_the_submitted_fusion_names_new_fish(model):
    assert (model.made["descriptors"], model.made["kernel"]) == (list(SUBMITTED), "rbf")
    assert model.species == sorted(LOOK_OF)
    for species in LOOK_OF:
        assert set(judge(model, crops_of(species, 10, seed=1)).likely_species) == {species}
    assert len(judge(model, []).likely_species) == 0


def test_blank_water_and_noise_get_no_name(model):
    noise = np.random.default_rng(0).integers(0, 256, (5, 40, 50, 3), np.uint8)
    verdict = judge(model, [np.full((30, 40, 3), 90, np.uint8), np.zeros((1, 1, 3), np.uint8), *noise])
    assert verdict.species_score.max() < model.head.naming_score


@pytest.mark.parametrize(("kernel", "components"), [("linear", None), ("linear", 3), ("rbf", 0)])
def test_other_configurations_train_too(crops, tmp_path, kernel, components):
    model = train_siani([crops], tmp_path, descriptors=["WLD", "hog:4x2"], kernel=kernel, components=components)
    assert (model.made["descriptors"], model.made["components"]) == (["wld:1x1", "hog:4x2"], components or None)
    assert set(judge(model, crops_of(CLOWN, 10, seed=1)).likely_species) == {CLOWN}


def test_a_model_runs_without_pickle_scikit_learn_or_torch(model):
    script = f"""
import sys, numpy, pathlib
from fishcount.identify.fusion import Fusion
assert Fusion.load(pathlib.Path({str(model.path)!r})).embed([numpy.zeros((9, 9, 3), "uint8")]).shape == (1, 3)
assert "sklearn" not in sys.modules
import fishcount.training.siani, fishcount.training.siani.tuning
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    with np.load(model.path / "identifier.npz", allow_pickle=False) as saved:
        assert all(saved[name].dtype != object for name in saved)


def test_labelled_videos_train_a_model_that_is_measured_on_unseen_ones(tmp_path):
    model = train_siani([write_videos(tmp_path / "videos", 3)], tmp_path / "model")
    assert model.made["examples"] == {CLOWN: 24, HUMBUG: 24}
    assert (model.made["lesson"]["kept_out"], model.made["lesson"]["accuracy"]) == ("videos", 1)
    assert (judge(model, crops_of(HUMBUG, 5, seed=9)).species_score > model.head.naming_score).all()


def test_one_video_trains_but_measures_nothing(tmp_path):
    assert "lesson" not in train_siani([write_videos(tmp_path / "videos", 1)], tmp_path / "model").made


def test_the_cap_is_shared_between_crops_and_boxes(crops, tmp_path):
    examples = collect([gather(crops), gather(write_videos(tmp_path, 1))], max_per_species=12)
    is_crop = examples.clips == NO_CLIP
    assert [(is_crop & (examples.species == name)).sum() for name in LOOK_OF] == [6, 6, 12]
    assert (~is_crop & (examples.species == CLOWN)).sum() == 6


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(NO_CLIP, 8)), min_size=1, max_size=12))
def test_every_svm_sees_every_species_and_an_unseen_video_is_in_one_fold(groups):
    species, clips = (np.repeat(column, 5) for column in zip(*groups, strict=True))
    lesson = Lesson.of(Examples(np.zeros((len(clips), 4, 4), np.uint8), species, clips))
    for fold in set(lesson.folds):
        assert set(species[lesson.folds != fold]) == set(species)
    for clip in set(clips[lesson.unseen_clip]):
        assert len(set(lesson.folds[lesson.unseen_clip & (clips == clip)])) == 1


@pytest.mark.parametrize(("most", "kept"), [(500, [5, 40, 100]), (105, [5, 40, 60]), (46, [5, 20, 20])])
def test_too_many_examples_are_taken_from_the_commonest_species(most, kept):
    species = np.repeat(list("abc"), [5, 40, 100])
    examples = thinned(Examples(np.zeros((145, 4, 4), np.uint8), species, np.arange(145) % 3 - 1), most)
    assert np.unique(examples.species, return_counts=True)[1].tolist() == kept


@pytest.mark.parametrize(
    ("species", "descriptor", "complaint"), [(101, "hog", "up to 100 species"), (2, "wld:32x32", "coarser grids")]
)
def test_what_would_not_fit_in_memory_is_refused(tmp_path, species, descriptor, complaint):
    picture = encode_jpeg(np.zeros((8, 8, 3), np.uint8))
    for number in range(606):
        (folder := tmp_path / "crops" / f"fish {number % species}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(picture)
    with pytest.raises(FishcountError, match=complaint):
        train_siani([Source(tmp_path / "crops")], tmp_path / "model", descriptors=[descriptor])


def test_calibration_recovers_planted_chances():
    rng = np.random.default_rng(0)
    lead = rng.uniform(0, 2, 4000)
    chance = 1 / (1 + np.exp(-0.8 * lead))
    rows, labels = np.column_stack([lead, -lead]), (rng.random(4000) > chance).astype(int)
    verdict = calibrated_head(("a", "b"), rows, labels).judge(rows)
    assert np.abs(verdict.species_score - chance).max() < 0.04


def test_rare_unnamed_and_unreadable_examples(crops, tmp_path):
    source = write_crops(tmp_path / "some", {HUMBUG: 10, CLOWN: 10, "Sardina": 2})
    (source.path / HUMBUG / "broken.png").write_bytes(b"not a picture")
    others = write_crops(tmp_path / "others", {"Sardina": 10})
    model = train_siani([source, Source(others.path, names=False)], tmp_path / "model")
    assert model.made["too_few_examples"] == ["Sardina"]
    assert model.made["examples"] == {CLOWN: 10, HUMBUG: 10, UNIDENTIFIED: 12}
    assert judge(model, crops_of("Sardina", 5, seed=1)).species_score.max() < 0.3
    model = train_siani([Source(crops.path, not_fish=("Sardina",))], tmp_path / "model")
    assert NOT_FISH in model.head.classes
    assert judge(model, crops_of("Sardina", 5, seed=1)).fish_score.max() < 0.5


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"descriptors": ["sift:1x1"]}, "not a descriptor"),
        ({"descriptors": []}, "at least one descriptor"),
        ({"kernel": "cubic"}, "linear or rbf"),
        ({"components": -1}, "components must be"),
        ({"max_per_species": 2}, "at least 5"),
        ({}, "two species"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(tmp_path, settings, complaint):
    with pytest.raises(FishcountError, match=complaint):
        train_siani([write_crops(tmp_path / "crops", {HUMBUG: 6, CLOWN: 1})], tmp_path / "model", **settings)
    assert not (tmp_path / "model").exists()


def test_the_manuals_commands_count_and_name_planted_fish(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_videos(Path("labelled"), 3)
    shoot(Path("footage/reef.mp4"), [crossing(HUMBUG, length=60)])
    page = (Path(__file__).parents[1] / "docs" / "classic.md").read_text("utf-8")
    commands = [line.split()[1:] for line in page.split("```")[1].splitlines()[1:]]
    assert [run(command) for command in commands] == [0] * 4
    assert Survey("survey").deployments["all_fish_max_n"].to_list() == [1]
    capsys.readouterr()
    run(["evaluate", "named", "--labels", "labelled/boxes.csv", "--json"])
    assert json.loads(capsys.readouterr().out)["naming"]["accuracy"] > 0.9
