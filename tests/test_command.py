import subprocess
import sys

import polars as pl
import pytest
from filming import CLOWN, HUMBUG, crossing, shoot

import fishcount
from fishcount.cli import run


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return shoot(tmp_path_factory.mktemp("clip") / "clip.mp4", [crossing()])


def test_the_demo_counts_the_planted_fish_and_says_that_they_are_drawn(tmp_path, capsys):
    assert run(["demo", "-o", str(tmp_path)]) == 0
    assert "synthetic" in capsys.readouterr().out
    counts = pl.read_csv(tmp_path / "counts.csv")
    assert dict(counts.select("species", "max_n").iter_rows()) == {HUMBUG: 3, CLOWN: 2, "unidentified": 0}
    contract = "deployment species max_n max_n_time_s likely_max_n mean_count first_arrival_s tracks boxes"
    assert counts.columns[:9] == contract.split()
    videos = pl.read_csv(tmp_path / "videos.csv")
    assert videos.columns[:6] == ["video", "deployment", "status", "duration_s", "analysed_s", "message"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("count missing.mp4 -o out", "missing.mp4: no such file or folder"),
        ("count full -o out", "full: no videos in this folder"),
        ("count CLIP -o full", "full: holds something other than a fishcount survey"),
        ("count CLIP -o full/thesis.txt", "a file is in the way"),
        ("count CLIP", "--output"),
        ("count CLIP -o out --rate fast", "the rate must be"),
        ("count CLIP -o out --rate 0", "the rate must be"),
        ("count CLIP -o out --jobs 0", "jobs must be 1 or more"),
        ("count CLIP -o out --detector yolo", "no detector is called 'yolo'"),
        ("count CLIP -o out --set pixels=many", "pixels must be a whole number"),
        ("count CLIP -o out --line 1,2,3", "the counting line must be"),
        ("count CLIP -o out --model full", "full: not a fishcount model"),
        ("count CLIP -o out --deployments none.csv", "none.csv"),
        ("identify CLIP --labels broken.xml -o out", "broken.xml"),
        ("evaluate full --labels broken.xml", "full: not a fishcount survey"),
        ("review nowhere", "nowhere: no such folder"),
        ("train full -o out", "full: no labelled videos"),
        ("demo -o full", "full: holds something other than a fishcount survey"),
    ],
)
def test_a_wrong_call_gets_one_line_and_changes_nothing(clip, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "thesis.txt").write_text("years of work")
    (tmp_path / "broken.xml").write_text('<video><frame id="1"><object x="1"')
    before = sorted(tmp_path.rglob("*"))
    assert run([str(clip) if word == "CLIP" else word for word in arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert (sorted(tmp_path.rglob("*")), (tmp_path / "full" / "thesis.txt").read_text()) == (before, "years of work")


def test_progress_rises_to_one(clip, tmp_path):
    shares = []
    fishcount.count(clip, tmp_path, progress=shares.append)
    assert (shares, shares[-1]) == (sorted(shares), 1)


def test_a_survey_from_a_later_release_is_left_alone(clip, tmp_path):
    (tmp_path / "survey.json").write_text('{"format": "fishcount survey", "version": 99}')
    with pytest.raises(fishcount.FishcountError, match="made by a newer fishcount"):
        fishcount.count(clip, tmp_path)


def test_help_loads_no_heavy_library():
    script = "import sys, fishcount.cli; fishcount.cli.run(['--help']); print(*sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "count" in shown
    assert not {"numpy", "polars", "av", "cv2", "onnxruntime", "torch"} & set(shown)
