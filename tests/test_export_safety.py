"""An export replaces nothing but an unchanged earlier one of its kind."""

import pytest
from filming import CLOWN
from surveys import blank_video, named_survey, school

import fishcount
from fishcount import FishcountError
from fishcount.cli import run


@pytest.fixture
def survey(tmp_path):
    video = blank_video(tmp_path / "in/clip.mp4", range(3))
    return named_survey(tmp_path / "survey", {"D": school(CLOWN, 1)}, videos={"D": [video]})


def content_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_nothing_else_is_ever_overwritten(survey, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/mine.csv").write_text("video,frame\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "nowhere")
    fishcount.export(survey, "csv", tmp_path / "boxes.csv")
    fishcount.export(survey, "mot", tmp_path / "mot")
    (edited,) = fishcount.export(survey, "viame", tmp_path / "viame")
    edited.write_text(edited.read_text().replace(CLOWN, "shark"))
    before = content_of(tmp_path)
    for format, output, cause in [
        ("video", "in/clip.mp4", "the survey's footage is there"),
        ("video", "in", "the survey's footage is there"),
        ("csv", "survey/counts.csv", "the survey's own"),
        ("csv", "survey/passage.csv", "the survey's own"),
        ("csv", "notes/../survey/corrections.jsonl", "the survey's own"),
        ("mot", "survey/store/new", "the survey's own"),
        ("mot", "survey", "a survey's folder"),
        ("csv", "notes/mine.csv", "exists and is not an earlier csv export"),
        ("csv", "link.csv", "a link is in the way"),
        ("mot", "notes", "holds mine.csv, which is not an earlier mot export"),
        ("mot", "boxes.csv", "in the way of the export's folder"),
        ("matrix", "boxes.csv", "not an earlier matrix export"),
        ("cvat", "mot", "not an earlier cvat export"),
        ("viame", "viame", "changed since it was exported"),
        ("shapefile", "new", "no format is called 'shapefile'; there are csv"),
    ]:
        with pytest.raises(FishcountError, match=cause):
            fishcount.export(survey, format, tmp_path / output)
    assert content_of(tmp_path) == before


@pytest.mark.parametrize(("format", "output"), [("csv", "survey/boxes.csv"), ("mot", "out"), ("cvat", "out.xml")])
def test_an_earlier_export_is_replaced_whole(survey, tmp_path, format, output):
    old = fishcount.export(named_survey(tmp_path / "other", {"old": school("shark", 1)}), format, tmp_path / output)
    new = fishcount.export(survey, format, tmp_path / output)
    assert not any(path.exists() for path in set(old) - set(new))
    assert not (tmp_path / "out/old").exists()
    assert CLOWN in "".join(path.read_text() for path in new)


def test_an_export_that_fails_leaves_all_as_it_was(survey, tmp_path, capsys):
    fishcount.export(survey, "yolo", tmp_path / "earlier")
    (tmp_path / "in/clip.mp4").unlink()
    before = content_of(tmp_path)
    for output in ("earlier", "new"):
        assert run(["export", str(survey.path), "--format", "yolo", "-o", str(tmp_path / output)]) == 2
        assert "clip.mp4: it has moved or changed" in capsys.readouterr().err
    assert content_of(tmp_path) == before
