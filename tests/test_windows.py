"""What Windows does otherwise, with stand-ins: locked files, Excel, the registry's file types, and DirectML."""

import mimetypes
import threading
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import polars as pl
import pytest
from fastapi.testclient import TestClient
from filming import CLOWN, HUMBUG, plant_survey
from surveys import school

import fishcount
from fishcount import FishcountError, runtime
from fishcount.review.app import make_app


@pytest.fixture
def open_in_excel(monkeypatch):
    """The names of the files that cannot be replaced."""
    names, replace = set(), Path.replace

    def refusing(scratch, target):
        if Path(target).name in names:
            raise PermissionError(13, "Access is denied", str(scratch))
        return replace(scratch, target)

    monkeypatch.setattr(Path, "replace", refusing)
    return names


def test_a_table_that_is_open_is_named_and_caught_up_with(tmp_path, open_in_excel):
    survey = plant_survey(tmp_path / "s", {"D": school(HUMBUG, 2)})
    fishcount.export(survey, "matrix", tmp_path / "m.csv")
    open_in_excel |= {"counts.csv", "m.csv"}
    with pytest.raises(FishcountError, match=r"counts\.csv: out of date.*beside it as counts\.newer\.csv"):
        fishcount.correct(survey, survey.boxes.with_columns(species=pl.lit(CLOWN)))
    assert all(CLOWN in (survey.path / name).read_text("utf-8") for name in ("counts.newer.csv", "report.html"))
    with pytest.raises(FishcountError, match=r"m\.csv: open in another program"):
        fishcount.export(survey.path, "matrix", tmp_path / "m.csv")
    open_in_excel.clear()
    fishcount.export(survey.path, "matrix", tmp_path / "m.csv")
    assert CLOWN in (survey.path / "counts.csv").read_text("utf-8")
    assert sorted(path.name for path in survey.path.glob("*.csv")) == ["counts.csv", "deployments.csv", "videos.csv"]


def test_excel_pandas_and_polars_all_read_accents(tmp_path):
    survey = plant_survey(tmp_path / "s", {"Île aux Cygnes": school(HUMBUG, 1)})
    tables = [survey.path / "counts.csv", *fishcount.export(survey, "matrix", tmp_path / "m.csv")]
    for path in [*tables, *fishcount.export(survey, "csv", tmp_path / "boxes.csv")]:
        assert path.read_bytes().startswith(b"\xef\xbb\xbf")
        assert pd.read_csv(path)["deployment"][0] == pl.read_csv(path)["deployment"][0] == "Île aux Cygnes"


def test_scripts_are_served_as_scripts_whatever_the_registry_says(tmp_path):
    mimetypes.add_type("text/plain", ".js")
    page = TestClient(make_app(plant_survey(tmp_path / "s", {"D": []}).path), "http://127.0.0.1")
    assert page.get("/main.js").headers["content-type"].startswith("text/javascript")


@pytest.mark.parametrize(("provider", "do_meet"), [("DmlExecutionProvider", False), ("CPUExecutionProvider", True)])
def test_direct_ml_gets_one_call_at_a_time(tmp_path, monkeypatch, provider, do_meet):
    meeting, met = threading.Barrier(2), []

    def run(*_):
        try:
            meeting.wait(30 if do_meet else 0.2)
            met.append(True)
        except threading.BrokenBarrierError:
            met.append(False)

    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: [provider])
    monkeypatch.setattr("onnxruntime.InferenceSession", lambda *_, **__: Mock(run=run))
    monkeypatch.setattr(runtime, "_threads", 2)
    (tmp_path / "net.onnx").touch()
    session = runtime.session_of(tmp_path / "net.onnx")
    list(runtime.in_threads(lambda _: session.run(None, {}), range(2)))
    assert met == [do_meet] * 2
