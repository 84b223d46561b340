"""The examples in docs/formats.md and docs/deployments.md run."""

import re
import shlex
from pathlib import Path

from filming import CLOWN
from surveys import blank_video, named_survey, school

import fishcount
from fishcount.cli import run


def examples(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (Path(__file__).parents[1] / "docs" / page).read_text("utf-8"))


def run_commands(page):
    return [run(shlex.split(line)[1:]) for block in examples(page, "sh") for line in block.splitlines()]


def test_formats(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fish = school(CLOWN, 2) + school("salmon", 1, frame=1) + school("wrasse", 1, frame=2)
    named_survey("survey", {"D": fish}, videos={"D": [blank_video(tmp_path / "footage/dive.mp4", range(3))]})
    Path("survey/species.csv").write_text(*examples("formats.md", "csv"))
    assert run_commands("formats.md") == [0, 0, 0, 0]
    exec(*examples("formats.md", "python"), {})
    assert capsys.readouterr().out.endswith("\n0.0\n")
    count = fishcount.export("survey", "checkem", "checkem")[0].read_text()
    assert "Salmonidae,Salmo,salar,1" in count
    assert "Labridae,Unknown,spp,1" in count


def test_deployments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("north/GX010007.MP4", "south/00001.MOV"):
        blank_video(tmp_path / "footage" / name, range(3))
    Path("drops.csv").write_text(*examples("deployments.md", "csv"), "utf-8")
    assert run_commands("deployments.md") == [1], "these clips end before their windows start"
    assert fishcount.Survey("survey").deployments["deployment", "start_s", "start_time", "depth_m", "bait"].rows() == [
        ("North-01", 120, "2024-03-25T09:05:00+08:00", 31.5, "pilchard"),
        ("South-01", 90, "2024-03-25T14:16:00+08:00", 28, "squid"),
    ]
