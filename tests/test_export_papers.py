"""What goes from surveys into a paper: several at once, EventMeasure's points, and the methods."""

import csv
import re
import zipfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest
import yaml
from filming import CLOWN, HUMBUG, plant_survey
from surveys import blank_video, named_survey, school

import fishcount
from fishcount.cli import run
from fishcount.corrections.log import append_action
from fishcount.corrections.make import confirming_marks, mark_for_missed
from fishcount.corrections.marks import Action
from fishcount.counts.audit import audit_note
from fishcount.survey.export import WRITERS
from fishcount.video.deployments import SamplingSettings

TRIGGER = "Balistes capriscus"


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    folder = tmp_path_factory.mktemp("years")
    fish = {
        "2023": school(TRIGGER, 2) + school(HUMBUG, 1),
        "2024": school(TRIGGER.lower(), 3) + school("Chromis sp.", 1),
    }
    videos = {year: {"D": [blank_video(folder / year / "clip.mp4", range(int(year) % 10))]} for year in fish}
    return [named_survey(folder / year / "survey", {"D": fish[year]}, videos=videos[year]).path for year in fish]


def test_several_surveys_make_one_matrix_with_one_species_list(years, tmp_path, caplog):
    assert run(["export", *map(str, years), "--format", "matrix", "-o", str(tmp_path / "m.csv")]) == 0
    matrix = pl.read_csv(tmp_path / "m.csv")
    assert matrix.columns == ["survey", "deployment", TRIGGER, "Chromis sp.", HUMBUG, "unidentified"]
    assert matrix.rows() == [("2023/survey", "D", 2, 0, 1, 0), ("2024/survey", "D", 3, 1, 0, 0)]
    assert "cannot name them and nobody did: Chromis sp." in caplog.text


@pytest.mark.parametrize("format", sorted(WRITERS))
def test_every_format_takes_several_surveys_and_keeps_them_apart(years, tmp_path, format):
    files = fishcount.export(years, format, tmp_path / "out")
    if format in ("csv", "parquet"):
        boxes = (pl.read_csv if format == "csv" else pl.read_parquet)(files[0]).filter(species=TRIGGER)
        assert boxes["survey"].to_list() == ["2023/survey"] * 2 + ["2024/survey"] * 3
    elif format == "xlsx":
        assert {sheet["A1"].value for sheet in openpyxl.load_workbook(files[0].rename(tmp_path / "a.xlsx"))} == {
            "survey"
        }
    elif format == "darwin-core":
        events = zipfile.ZipFile(files[0]).read("event.txt").decode().splitlines()
        assert [row.split("\t")[0] for row in events[1:]] == ["2023%2Fsurvey:D", "2024%2Fsurvey:D"]
    else:
        content = b"".join(bytes(file) + file.read_bytes() for file in files)
        assert b"2023/survey" in content
        assert b"2024/survey" in content


def test_binomials_are_split_without_a_species_table(years, tmp_path):
    count = pl.read_csv(fishcount.export(years[1], "checkem", tmp_path)[0])
    assert count["family", "genus", "species"].rows()[0] == ("Pomacentridae", "Chromis", "sp")
    count = pl.read_csv(fishcount.export(years[0], "checkem", tmp_path)[0])
    assert count["family", "genus", "species"].rows()[0] == ("Unknown", "Balistes", "capriscus")


def test_eventmeasure_points_lead_to_each_fish_of_each_max_n(tmp_path):
    videos = [blank_video(tmp_path / f"L{number}.MP4", range(30), 10) for number in (1, 2)]
    fish = school(TRIGGER, 1, frame=2) + [one._replace(video=1) for one in school(TRIGGER, 2, frame=6)]
    samplings = {"7": SamplingSettings(start_s=0.12)}
    survey = named_survey(tmp_path / "s", {"7": fish}, videos={"7": videos}, samplings=samplings)
    (path,) = fishcount.export(survey, "eventmeasure", tmp_path)
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t"))
    keys = ("OpCode", "Filename", "Frame", "Time", "PeriodTime", "ImageRow", "Genus", "Species", "Number")
    assert {tuple(row[key] for key in keys) for row in rows} == {
        ("7", "L2.MP4", "6", "0.06", "0.058", "14.0", "Balistes", "capriscus", "1")
    }
    assert [row["ImageCol"] for row in rows] == ["4.0", "14.0"]
    assert fishcount.evaluate(survey, path)["agreement"]["exact"] == 1


def test_its_columns_are_those_of_a_real_export(data, years, tmp_path):
    real = next((data / "formats/checkem").glob("*_Points.txt")).read_text("latin-1").split("\n")[0].split("\t")
    own = fishcount.export(years[0], "eventmeasure", tmp_path)[0].read_text().split("\n")[0].split("\t")
    assert own == real[: len(own)]


def test_the_methods_say_what_the_survey_did(tmp_path):
    samplings = {"A": SamplingSettings(start_s=2, end_s=6, snapshot_s=2)}
    survey = plant_survey(
        tmp_path / "s", {"A": school(HUMBUG, 1, 30) + school(CLOWN, 2, 40), "B": school(CLOWN, 1)}, samplings=samplings
    )
    assert "No result was checked by a person." in fishcount.export(survey, "methods", tmp_path / "m.txt")[0].read_text(
        "utf-8"
    )
    tracks = survey.tracks("A")
    append_action(survey.path, Action(confirming_marks(tracks, 0, 30)))
    append_action(
        survey.path, Action([mark_for_missed(tracks, {40: (99, 99, 9, 9)}, CLOWN)], audit_note(tracks.record, 40))
    )
    text = fishcount.export(survey.path, "methods", tmp_path / "m.txt")[0].read_text("utf-8")
    for said in (
        f"fishcount {fishcount.__version__} ",
        f"(model {survey.settings.model}) that knew 15 species.",
        "2 videos from 2 deployments. Analysis covered every frame.",
        "set by hand (1 deployment) or the time for which the camera was at rest (1 deployment)",
        "14 s counted, a median of 7 s for each deployment (from 4 s to 10 s)",
        "all analysed frames or one frame every 2 s",
        "the frame of 1 (33%) of the 3 MaxN values",
        "had missed 1 of 3 fish (33%; 95% interval",
    ):
        assert said in text
    assert yaml.safe_load((Path(__file__).parents[1] / "CITATION.cff").read_text("utf-8"))["title"] in text
    report = (survey.path / "report.html").read_text("utf-8")
    assert re.search(r"<p class=methods>Fish were counted with fishcount", report)
