"""Teaching only adds, can be taken back whole, and claims no more than it has shown."""

from dataclasses import replace

import numpy as np
import pytest
from filming import CLOWN, HUMBUG, plant_survey
from reviewing import COD, LING, REEF, Tab, hover, shoal, strangers

import fishcount
from fishcount import Model, Survey
from fishcount.cli import run
from fishcount.identify.lesson import Examples
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.training.teach.fitting import fit_lesson


def named_survey(folder, deployments, names):
    """Each deployment's first tracks get the `names`."""
    tab = Tab(plant_survey(folder, deployments).path)
    for site in range(len(deployments)):
        tab.post("name", fish=[{"site": site, "fish": str(track), "species": name} for track, name in enumerate(names)])
    return tab


def name_of(model, kind):
    verdict = model.head.judge(strangers(kind, 5, seed=99))
    return set(np.where(verdict.is_sure, verdict.likely_species, UNIDENTIFIED).tolist())


def test_a_new_species_joins_those_that_the_survey_had(tmp_path):
    tab = named_survey(tmp_path, {"reef": [*shoal(1, 3, 0, 9), *REEF]}, [COD])
    tab.post("teach")
    assert tab.max_n() == {COD: 3, HUMBUG: 3, CLOWN: 1}
    assert fishcount.train(tmp_path, tmp_path / "alone", replace=True).species == [COD]


def test_a_species_is_told_by_what_its_fish_share_and_not_by_how_they_vary():
    """Two species differ a little, while all their fish vary widely in the same few ways."""
    rng, head = np.random.default_rng(0), Model.load().head
    shared, own, ways = strangers(1, 1), np.vstack([strangers(2, 1), strangers(3, 1)]), rng.normal(size=(12, 256)) / 16
    kinds = np.arange(140) % 2
    fish = shared + 0.2 * own[kinds] + 0.4 * rng.normal(size=(140, 12)) @ ways
    fish, names = fish / np.linalg.norm(fish, axis=1, keepdims=True), np.array([COD, LING])[kinds]
    examples = Examples(fish, names, np.arange(140).astype(str), np.ones(140), np.ones(140, bool), np.full(140, ""))
    verdict = replace(head, lesson=fit_lesson(examples[np.arange(40)], head)).judge(fish[40:])
    assert (verdict.likely_species == names[40:]).mean() > 0.9


def test_a_lesson_on_last_years_model_keeps_last_years_species(tmp_path):
    named_survey(tmp_path / "2025", {"reef": shoal(1, 3, 0, 9)}, [COD] * 3)
    named_survey(tmp_path / "2026", {"bay": shoal(2, 3, 0, 9)}, [LING] * 3)
    last_year = fishcount.train(tmp_path / "2025", tmp_path / "last-year")
    model = fishcount.train(tmp_path / "2026", tmp_path / "this-year", model=last_year.path)
    assert [name_of(model, kind) for kind in (1, 2, 3)] == [{COD}, {LING}, {UNIDENTIFIED}]
    assert set(model.species) == {COD, LING, *Model.load().species}


def test_a_name_that_she_has_since_corrected_is_unlearned(tmp_path):
    tab = named_survey(tmp_path, {"reef": shoal(1, 4, 0, 9)}, [COD] * 2)
    tab.post("teach")
    tab.name([0, 1], LING)
    tab.post("teach")
    assert tab.max_n() == {LING: 4} and COD not in Survey(tmp_path).model.species


def test_rejections_are_shown_and_undoing_brings_back_the_earlier_taught_model(tmp_path):
    tab = named_survey(tmp_path, {"reef": [*shoal(1, 2, 0, 9), *shoal(2, 6, 0, 9)]}, [COD])
    tab.post("teach")
    first = Model.load(tmp_path / "taught-model").digests
    tab.name([2, 3, 4], NOT_FISH)
    assert tab.post("teach")["said"].endswith("3 rejected.")
    tab.post("undo")
    assert (Model.load(tmp_path / "taught-model").digests, tab.max_n()) == (first, {COD: 2, UNIDENTIFIED: 3})


@pytest.mark.parametrize("step", ["model.write_manifest", "survey.lessons._changes", "survey.lessons.append_action"])
@pytest.mark.parametrize("was_taught", [False, True])
def test_a_lesson_that_fails_midway_leaves_nothing_changed(tmp_path, monkeypatch, step, was_taught):
    def state():
        files = {path.name: path.read_bytes() for path in tmp_path.glob("taught-model/*")}
        return files, (tmp_path / "taught-model").exists(), Survey(tmp_path).settings, Survey(tmp_path).log_content

    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    tab = named_survey(tmp_path, {"reef": [*shoal(1, 2, 0, 9), *shoal(2, 2, 0, 9)]}, [COD])
    if was_taught:
        tab.post("teach")
    tab.name([2], LING)
    before = state()
    monkeypatch.setattr(f"fishcount.{step}", full_disk)
    assert "No space left" in tab.send("teach").json()["error"]
    assert state() == before


def test_sixty_tracks_of_one_fish_are_one_individual_and_too_few_to_tell(tmp_path, capsys):
    visits = [hover(UNIDENTIFIED, frame, frame, embedding=look) for frame, look in enumerate(strangers(1, 60))]
    named_survey(tmp_path, {"reef": visits}, [COD] * 60)
    assert run(["train", str(tmp_path), "-o", str(tmp_path / "model")]) == 0
    row = Model.load(tmp_path / "model").made["lesson"]["species"][COD]
    assert (row["examples"], row["individuals"], row["needs_more"]) == (60, 1, True)
    assert "too few individuals to tell" in (shown := capsys.readouterr().out) and "100%" not in shown


def test_the_test_scores_the_names_that_would_be_given_and_has_an_interval(tmp_path):
    """Two of the three species look the same, so their names would be right half of the time, and are withheld."""
    deployments = {f"site {n}": [*shoal(1, 2, 0, 9, n), *shoal(2, 4, 0, 9, n)] for n in range(12)}
    named_survey(tmp_path, deployments, [COD, COD, LING, LING, "Lota lota", "Lota lota"])
    lesson = fishcount.train(tmp_path, tmp_path / "model").made["lesson"]
    cod = lesson["species"][COD]
    assert (cod["individuals"], cod["named"], cod["right"], cod["too_few_to_tell"]) == (24, 1, 1, False)
    assert cod["interval"] == pytest.approx([0.862, 1], abs=1e-3)
    assert lesson["named"] < 0.45 and lesson["accuracy"] < 0.8
