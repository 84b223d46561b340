"""A survey keeps its settings, inputs and results from one count to the next."""

import logging
import os
import shutil
from dataclasses import fields, replace

import pandas as pd
import polars as pl
import pytest
from filming import CLOWN, HUMBUG, changed_model, crossing, max_n, shoot, tables_of

import fishcount
from fishcount import FishcountError, Survey
from fishcount.cli import run
from fishcount.corrections.log import append_action
from fishcount.corrections.make import marks_for
from fishcount.corrections.marks import Action
from fishcount.pipeline import chunks
from fishcount.pipeline.method import STAGES

COD = "Gadus morhua"
pytestmark = pytest.mark.usefixtures("workers")


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    shoot(folder / "one/a.mp4", [crossing()], container_options={"movflags": "faststart"})
    shoot(folder / "one/b.mp4", [crossing(), crossing(CLOWN, y=110)], seed=1)
    shoot(folder / "two/c.mp4", [crossing(CLOWN)], seed=2)
    return folder


@pytest.fixture(autouse=True)
def here(filmed, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(filmed, tmp_path / "here"))
    return tmp_path / "here"


def count(*options):
    assert run(["count", *map(str, options), "-o", "out"]) == 0
    return Survey("out")


def name_first_fish(deployment):
    survey = Survey("out")
    append_action(survey.path, Action(marks_for(survey.tracks(deployment), 0, COD)))


def cod_boxes(survey):
    return len(survey.boxes.filter(species=COD, checked=True))


def test_a_plain_rerun_keeps_every_setting_and_says_so(here, workers, caplog):
    (here / "drops.csv").write_text("deployment,files,start_s,end_s,habitat\nfirst,a.mp4,0.5,2,kelp\n")
    options = "--deployments drops.csv --rate 5 --snapshot 1 --line 0.5,0,0.5,1 --ignore 0,0.9,1,0.1 --no-settle"
    first = count("one", *options.split(), "--model", changed_model(here / "model").path, "--set", "pixels=30000")
    before, workers.done = [*tables_of(first.path), first.passage.write_csv()], []
    shutil.rmtree("model")
    for inputs in (["one"], []):
        with caplog.at_level(logging.INFO):
            again = count(*inputs)
        assert [*tables_of(again.path), again.passage.write_csv()] == before
        assert (again.model.digests, workers.done) == (first.model.digests, [])
    assert all(word in caplog.text for word in (*options.split(), "pixels=30000", "its model"))


def test_a_setting_is_replaced_when_given_and_returns_to_its_default_when_reset():
    fresh = tables_of(fishcount.count("one", "fresh").path)
    count("one", "--by-folder", "--line", "0.5,0,0.5,1", "--rate", "5", "--detector", "fast", "--set", "gap=3")
    assert list(count("--line", "9,0,9,99", "--detector", "network").records["one"].sampling.line) == [9, 0, 9, 99]
    assert tables_of(count("--reset", "line", "--reset", "by-folder", "--reset", "RATE").path) == fresh
    assert not os.path.exists("out/passage.csv")  # noqa: PTH110
    with pytest.raises(FishcountError, match="no setting is called 'lines'"):
        fishcount.count(output="out", reset="lines")


def test_an_edited_table_is_read_again_and_a_lost_one_is_remembered(here):
    (here / "drops.csv").write_text("deployment,files\nfirst,a.mp4\nsecond,b.mp4\n")
    count("one", "--deployments", "drops.csv")
    (here / "drops.csv").write_text("deployment,files\nboth,a.mp4;b.mp4\n")
    assert max_n(count()) == {"both": 2}
    (here / "drops.csv").unlink()
    assert max_n(survey := count()) == {"both": 2} and "copy of it was read" in survey.notes[0]
    assert max_n(count("--reset", "deployments")) == {"a": 1, "b": 2}


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_data_frames_serve_as_tables(frame):
    table = frame({"deployment": ["first", "second"], "files": ["a.mp4", "b.mp4"], "end_s": [2.0, None]})
    fishcount.count("one", "out", deployments=table)
    survey = fishcount.count(output="out")
    assert survey.deployments.select("deployment", "end_s").rows() == [("first", 2), ("second", 3)]
    boxes = frame(survey.boxes.to_dict(as_series=False))
    assert fishcount.evaluate(survey, boxes)["detection"]["f1_all_frames"] == 1
    assert len(fishcount.identify("one", boxes, "named").boxes) == len(boxes)
    scores = fishcount.evaluate(survey, frame({"deployment": ["second"], "species": [CLOWN], "max_n": [3]}))
    assert (scores["kind"], scores["agreement"]["per_species"][CLOWN]["bias"]) == ("counts", -2)
    with pytest.raises(FishcountError, match=r"^the data frame of deployments: .*deployment"):
        fishcount.count(output="out", deployments=frame({"place": ["x"]}))
    with pytest.raises(FishcountError, match="must be a path, or a Polars or pandas data frame, not dict"):
        fishcount.count(output="out", deployments={})


def test_inputs_add_up_and_an_unplugged_drive_keeps_its_results(here):
    count("one")
    (here / "one").rename("unplugged")
    assert max_n(survey := count("two")) == {"a": 1, "b": 2, "c": 1}
    assert "out of reach keep their results: 2" in survey.notes[0]
    assert max_n(count("--by-folder")) == {"one": 2, "two": 1}


def test_footage_out_of_reach_keeps_its_analysis_and_its_model_until_it_is_back(here):
    before = count("one", "two").counts.filter(pl.col("max_n") > 0, deployment="b")
    (here / "one").rename("unplugged")
    survey = count("--rate", "5", "--model", changed_model(here / "model").path)
    assert survey.counts.filter(pl.col("max_n") > 0, deployment="b").equals(before)
    assert set(survey.boxes.filter(deployment="c")["species"]) == {f"New {CLOWN}"}
    assert "keep the analysis of an earlier model, detector, rate or release: 2" in survey.notes[1]
    with pytest.raises(FishcountError, match=r"a\.mp4: out of reach.*--forget"):
        fishcount.count(output="out", by_folder=True)
    (here / "unplugged").rename("one")
    survey = count("--no-by-folder")
    assert (set(survey.boxes["species"]), survey.notes) == ({f"New {CLOWN}", f"New {HUMBUG}"}, [])


@pytest.mark.parametrize("keeps_the_old", [False, True], ids=["moved", "backed up"])
def test_the_same_footage_in_another_place_is_not_counted_twice(here, keeps_the_old):
    count("one")
    name_first_fish("a")
    shutil.copytree("one", "backup", copy_function=shutil.copyfile)
    if not keeps_the_old:
        shutil.rmtree("one")
    for inputs in (["backup"], []):
        survey = count(*inputs)
        assert max_n(survey) == {"a": 1, "b": 2} and cod_boxes(survey)
        assert survey.videos.drop_nulls("deployment")["video"].to_list() == [
            str(here / "backup" / name) for name in ("a.mp4", "b.mp4")
        ]


def test_a_survey_that_moves_with_its_footage_finds_it_again(here, monkeypatch):
    count("one")
    monkeypatch.chdir(here.rename(here.with_name("there")))
    shutil.copy("two/c.mp4", "one")
    assert (max_n(survey := count()), survey.notes) == ({"a": 1, "b": 2, "c": 1}, [])


def test_what_is_forgotten_stays_out_and_returns_with_its_corrections(here):
    (here / "drops.csv").write_text("deployment\na\nb\nc\n")
    count("one", "two", "--deployments", "drops.csv")
    name_first_fish("a")
    assert list(count("--forget", "one/a.mp4", "--forget", "two").records) == ["b"]
    assert list((survey := count("one")).records) == ["b"] and len(survey.unplaced) == 1
    assert list((survey := count("one/a.mp4", "two")).records) == ["a", "b", "c"]
    assert cod_boxes(survey) and not survey.unplaced
    with pytest.raises(FishcountError, match="typo: not among the survey's inputs"):
        fishcount.count(output="out", forget="typo")


def test_a_wrong_call_changes_nothing(here):
    manifest = (count("one").path / "survey.json").read_bytes()
    for wrong in (["absent"], ["--line", "1,1,1,1"], ["two", "--deployments", "absent.csv"], ["--model", "one"]):
        assert run(["count", *wrong, "-o", "out"]) == run(["count", *wrong, "-o", "new"]) == 2
        assert (here / "out/survey.json").read_bytes() == manifest and not (here / "new").exists()


def test_a_stopped_count_goes_on_without_being_told_again(workers):
    workers.killed_after = 2
    assert run(["count", "one", "--by-folder", "-o", "out"]) == 130
    assert max_n(count()) == {"one": 2}


@pytest.mark.parametrize("damage", [b"", b'{"format": "fishcount survey", "version": 2, "settings": 3}', None])
@pytest.mark.parametrize("spare_too", [False, True])
def test_a_lost_manifest_costs_no_correction_and_no_analysis(here, workers, damage, spare_too):
    count("one", "--rate", "5")
    name_first_fish("a")
    before, workers.done = Survey("out").boxes, []
    for path in (here / "out/survey.json", here / "out/store/survey.json")[: 1 + spare_too]:
        path.unlink() if damage is None else path.write_bytes(damage)
    if spare_too:
        with pytest.raises(FishcountError, match="Count the footage into this same folder"):
            Survey("out")
    survey = count("one", "--rate", "5") if spare_too else count()
    assert survey.boxes.equals(before) and "survey.json" in survey.notes[0] and not workers.done


@pytest.mark.parametrize("padding", [0, 1], ids=["cut short", "filled with zeros"])
def test_names_given_in_a_part_copied_file_stay_when_it_is_whole(here, padding):
    whole = (here / "one/a.mp4").read_bytes()
    part = whole[: len(whole) * 3 // 4]
    (here / "one/a.mp4").write_bytes(part.ljust(padding * len(whole), b"\0"))
    fishcount.count("one", "out")
    name_first_fish("a")
    named = cod_boxes(Survey("out"))
    (here / "one/a.mp4").write_bytes(whole)
    survey = count()
    assert set(survey.boxes.filter(deployment="a")["species"]) == {COD}
    assert cod_boxes(survey) > named and not survey.unplaced


def test_other_footage_under_the_same_name_gets_none_of_the_names():
    count("one")
    name_first_fish("a")
    shoot(Survey("out").path.with_name("one") / "a.mp4", [crossing()], seed=5)
    survey = count()
    assert (cod_boxes(survey), survey.unplaced[0].reason) == (0, "its file now holds other footage")


@pytest.mark.parametrize("step", ["read_frames", "chunk_starts"])
def test_nothing_is_kept_of_a_file_that_was_short_for_a_moment(here, monkeypatch, step):
    video, function = here / "one/a.mp4", getattr(chunks, step)
    whole, stat = video.read_bytes(), video.stat()

    def while_short(*arguments, **options):
        video.write_bytes(whole[: len(whole) // 2])
        result = list(function(*arguments, **options))
        video.write_bytes(whole)
        os.utime(video, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        return result

    with monkeypatch.context() as patch:
        patch.setattr(chunks, step, while_short)
        assert "changed while it was being read" in fishcount.count(video, "out").videos["message"].item()
    assert tables_of(count().path) == tables_of(fishcount.count(video, "fresh").path)


@pytest.mark.parametrize("stage", [field.name for field in fields(STAGES)])
def test_a_stage_with_other_settings_never_reuses_an_analysis(monkeypatch, stage):
    before, settings = count("two").records["c"].analysis, getattr(STAGES, stage)
    name = fields(settings)[0].name
    changed = replace(STAGES, **{stage: replace(settings, **{name: 2 * getattr(settings, name)})})
    monkeypatch.setattr("fishcount.batch.counting.STAGES", changed)
    assert count().records["c"].analysis != before
