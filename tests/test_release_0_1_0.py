"""Surveys, corrections and a taught model that release 0.1.0 made open whole, under another default model."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from filming import changed_model
from polars.testing import assert_frame_equal
from test_review import Tab

import fishcount
from fishcount import Model, Survey

TAUGHT = ["Sébaste", "Zebra fish"]
pytestmark = pytest.mark.usefixtures("workers")


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    monkeypatch.setattr("fishcount.model.DEFAULT_MODEL", changed_model(tmp_path / "default").path)
    folder = shutil.copytree(Path(__file__).with_name("releases") / "0.1.0", tmp_path / "season")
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
    assert tab.post("undo")["said"].startswith("Undone: Taught")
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
