"""Counts in the templates that ecologists deliver to."""

import csv
from dataclasses import replace

import openpyxl
import pytest
from filming import CLOWN, HUMBUG, Planted, plant_survey
from surveys import ODD_NAME, named_survey, school

import fishcount
from fishcount import Model
from fishcount.corrections.deployments import watched_note
from fishcount.corrections.log import append_action
from fishcount.corrections.make import confirming_marks
from fishcount.corrections.marks import Action
from fishcount.pipeline.records import Record, Video
from fishcount.survey.export import WRITERS
from fishcount.survey.survey import Survey
from fishcount.video.deployments import SamplingSettings

TANG = "Zebrasoma scopas"
SOFTWARE = f"fishcount {fishcount.__version__}"
TERMS = "http://rs.tdwg.org/dwc/terms/"


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counts") / "trip"
    deployments = {
        "clear": school(HUMBUG, 3) + school("salmon", 2, 5),
        "murky": school(CLOWN, 1) + school("unidentified", 4) + school(ODD_NAME, 1) + school("{=1}", 1),
        "genus": school("Dascyllus sp", 1),
        "empty": [],
        "cut": school(HUMBUG, 1),
        "drifting": school(CLOWN, 2),
    }
    listed = SamplingSettings(species=[HUMBUG, CLOWN, TANG, "Salmo salar"])
    samplings = dict.fromkeys(deployments, listed) | {"clear": replace(listed, start_time="2024-03-25T09:05:00+08:00")}
    columns = {"clear": {"latitude": -22.5, "longitude": 113.25, "depth_m": 12.0, "Status": "No-take", "Site": "a\tb"}}
    made = named_survey(folder, deployments, samplings=samplings, columns=columns)
    records = made.records | {"lost": Record("lost", [Video("/footage/lost.mp4", "failed")], SamplingSettings(), {})}
    for name, settled in (("cut", [0, 10]), ("drifting", None)):
        records[name] = replace(
            records[name], videos=[replace(records[name].videos[0], status="partial")], settled=settled
        )
    (folder / "species.csv").write_text(
        "species,scientific_name,family,lsid\nsalmon,Salmo salar,Salmonidae,urn:lsid:1\nDascyllus sp,,Pomacentridae,\n"
    )
    salmon = [mark for track in (3, 4) for mark in confirming_marks(made.tracks("clear"), track, 5)]
    append_action(folder, Action(salmon))
    for name in ("empty", "cut"):
        append_action(folder, Action(notes=watched_note(records[name])))
    return Survey.save(folder, made.settings, list(records.values()), [])


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def archive_of(survey, path):
    reader = pytest.importorskip("dwca.read")
    with reader.DwCAReader(str(fishcount.export(survey, "darwin-core", path)[0])) as archive:
        assert archive.metadata.find("dataset/title").text == survey.path.name

        def terms(row):
            return {term.removeprefix(TERMS): value for term, value in row.data.items()}

        return {row.id: (terms(row), [terms(one) for one in row.extensions]) for row in archive}


def test_checkem(survey, tmp_path, caplog):
    count, metadata = map(rows_of, fishcount.export(survey, "checkem", tmp_path))
    rows = [tuple(row[key] for key in ("opcode", "family", "genus", "species", "count")) for row in count]
    assert rows[:2] == [
        ("clear", "Pomacentridae", "Dascyllus", "aruanus", "3"),
        ("clear", "Salmonidae", "Salmo", "salar", "2"),
    ]
    assert ("murky", "Unknown", "Unknown", "spp", "4") in rows
    assert ("murky", "Unknown", "Unknown", "'" + ODD_NAME, "1") in rows
    assert [row["successful_count"] for row in metadata] == ["Yes"] * 4 + ["No"] * 3
    cells = ["latitude_dd", "longitude_dd", "date_time", "status", "depth_m"]
    assert [metadata[0][key] for key in cells] == ["-22.5", "113.25", "2024-03-25T09:05:00+08:00", "No-take", "12.0"]
    assert [metadata[1][key] for key in cells] == [""] * 5
    assert "latitude_dd is blank where the deployments table gives no latitude: murky, genus" in caplog.text
    assert f"gives no family for: {ODD_NAME}" in caplog.text
    assert "failed, and so have no counts: lost" in caplog.text


def test_darwin_core_has_absences_only_where_they_mean_something(survey, tmp_path):
    events = archive_of(survey, tmp_path / "obis.zip")
    absent = {
        name: [row["scientificName"] for row in rows if row["occurrenceStatus"] == "absent"]
        for name, (_, rows) in events.items()
    }
    none = {"murky": [], "cut": [], "drifting": []}
    assert absent == {"clear": [CLOWN, TANG], "genus": [CLOWN, TANG], "empty": [CLOWN, HUMBUG, TANG]} | none
    assert events["murky"][0]["eventRemarks"] == "MaxN of unidentified fish: 4."
    identifiers = [row["occurrenceID"] for _, rows in events.values() for row in rows]
    assert len(set(identifiers)) == len(identifiers)


def test_nobodys_zeros_are_no_absences_and_a_far_fetched_guess_gets_no_column(tmp_path):
    guess = Model.load().head.weights[Model.load().head.classes.index(TANG)] / 100
    deployments = {"reef": [*school(HUMBUG, 1), Planted("unidentified", {5: (9, 9, 9, 9)}, 0, guess)], "sand": []}
    survey = plant_survey(tmp_path / "survey", deployments)
    assert TANG in survey.boxes["likely_species"]
    assert set(survey.counts["species"]) == {HUMBUG, "unidentified"}
    statuses = [row["occurrenceStatus"] for _, rows in archive_of(survey, tmp_path / "a.zip").values() for row in rows]
    assert statuses == ["present"]
    matrix = rows_of(fishcount.export(survey, "matrix", tmp_path / "m.csv")[0])
    assert list(matrix[0]) == ["deployment", HUMBUG, "unidentified"]


def test_darwin_core_says_what_is_known_and_names_what_is_not(survey, tmp_path, caplog):
    events = archive_of(survey, tmp_path / "obis.zip")
    event, (humbug, salmon, clown, _) = events["clear"]
    assert [event[key] for key in ("eventDate", "decimalLatitude", "locality")] == [
        "2024-03-25T09:05:00+08:00",
        "-22.5",
        "a b",
    ]
    keys = ("scientificName", "scientificNameID", "organismQuantity", "identificationVerificationStatus")
    assert [salmon[key] for key in keys] == ["Salmo salar", "urn:lsid:1", "2", "ValidatedByHuman"]
    assert (salmon["identifiedBy"], clown["identifiedBy"]) == (f"{SOFTWARE} | a reviewer", SOFTWARE)
    assert salmon["identificationReferences"].startswith("The fishcount developers")
    assert [clown[key] for key in keys] == [CLOWN, "", "0", "PredictedByMachine"]
    assert (humbug["occurrenceID"], humbug["basisOfRecord"]) == ("clear:Dascyllus_aruanus", "MachineObservation")
    assert [events["genus"][1][0][key] for key in ("scientificName", "taxonRank")] == ["Dascyllus", "genus"]
    assert events["empty"][0]["eventDate"] == events["empty"][0]["decimalLatitude"] == ""
    assert "eventDate is blank where the deployments table gives no start_time: murky" in caplog.text
    assert "add to eml.xml: creator" in caplog.text


def test_the_matrix_has_no_row_whose_zeros_would_mean_nothing(survey, tmp_path, caplog):
    rows = {row.pop("deployment"): row for row in rows_of(fishcount.export(survey, "matrix", tmp_path / "m.csv")[0])}
    assert list(rows) == ["clear", "murky", "genus", "empty", "cut"]
    assert [row.pop("analysis_status") for row in rows.values()] == ["ok"] * 4 + ["partial"]
    assert {name: fish for name, fish in rows["clear"].items() if fish != "0"} == {HUMBUG: "3", "salmon": "2"}
    assert list(rows["murky"].items())[-1] == ("unidentified", "4")
    assert "would mean nothing: drifting" in caplog.text


def test_the_workbook_holds_the_tables_and_text_stays_text(survey, tmp_path):
    book = openpyxl.load_workbook(fishcount.export(survey, "xlsx", tmp_path / "trip.xlsx")[0])
    assert book.sheetnames == ["counts", "matrix", "deployments", "videos", "about"]
    assert list(book["counts"].values) == [tuple(survey.counts.columns), *survey.counts.rows()]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n", "b"}


@pytest.mark.parametrize("format", ["checkem", "darwin-core", "matrix", "xlsx"])
def test_exported_counts_agree_with_their_survey(survey, tmp_path, format):
    fishcount.export(survey, format, tmp_path / "out")
    scores = fishcount.evaluate(survey, tmp_path / "out", plot=tmp_path / "plot.svg")
    assert (scores["agreement"]["exact"], scores["agreement"]["per_species"]["Salmo salar"]["manual"]) == (1, 2)
    assert scores["scope"]["deployments"] == (4 if format == "checkem" else 5)


@pytest.mark.parametrize("format", sorted(WRITERS.keys() - {"video"}))
def test_a_survey_without_fish_is_written_too(tmp_path, format):
    files = fishcount.export(plant_survey(tmp_path / "survey", {"D": []}), format, tmp_path / "out")
    assert any(file.stat().st_size for file in files)


def test_a_survey_shows_itself_in_a_notebook(survey):
    page = survey._repr_html_()
    assert "Deployments: 7." in page
    assert "Videos failed: 1" in page
    assert page.index(CLOWN) < page.index("salmon")
    assert "&lt;b&gt;é&amp;" in page
    assert "<b>é" not in page
