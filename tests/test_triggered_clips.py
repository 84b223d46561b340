"""Clips that motion triggers make one record, each at its own time."""

from datetime import datetime

import polars as pl
import pytest
from filming import SIZE, crossing, encode, shoot

import fishcount
from fishcount.cli import run
from fishcount.demo.clip import film
from fishcount.video.clocks import time_in_name

TIMES = ["2025-08-14T22:36:47", "2025-08-14T03:43:38", "2025-08-15T00:59:59"]
LINE = [0.5, 0, 0.5, 1]
pytestmark = pytest.mark.usefixtures("workers")


@pytest.mark.parametrize("source", ["names", "tags", "table"])
def test_each_clip_is_placed_at_its_own_time(tmp_path, source, capsys):
    table = "deployment,file,date_time\n"
    for number, time in enumerate(TIMES):
        name = f"{number}_{time.replace(':', '-').replace('T', '_')}.mp4" if source == "names" else f"clip {number}.mp4"
        tags = {"creation_time": time + "Z"} if source == "tags" else {}
        cast = [crossing(leftwards=number == 1)]
        shoot(
            tmp_path / "weir" / name, cast, seed=number, prepare=lambda file, _, tags=tags: file.metadata.update(tags)
        )
        table += f"weir,{name},{time}\n"
    (tmp_path / "clips.csv").write_text(table)
    how = ["--deployments", str(tmp_path / "clips.csv")] if source == "table" else ["--by-folder"]
    assert run(["count", str(tmp_path / "weir"), "-o", str(tmp_path / "out"), "--line", "0.5,0,0.5,1", *how]) == 0
    assert ["Dascyllus", "aruanus", "2", "1", "1"] in map(str.split, capsys.readouterr().out.splitlines())

    passage = pl.read_csv(tmp_path / "out/passage.csv").filter(species="Dascyllus aruanus")
    assert passage.select("hour_start", "net", "analysed_s").rows() == [
        ("2025-08-14T03:00:00", -1, 3),
        ("2025-08-14T22:00:00", 1, 3),
        ("2025-08-15T00:00:00", 0, 1),
        ("2025-08-15T01:00:00", 1, 2),
    ]
    survey, crossings = fishcount.Survey(tmp_path / "out"), pl.read_csv(tmp_path / "out/crossings.csv")
    assert crossings["clock_time"].to_list() == ["2025-08-14T03:43:39", "2025-08-14T22:36:48", "2025-08-15T01:00:00"]
    assert crossings["direction"].to_list() == ["backward", "forward", "forward"]
    assert len(crossings.join(survey.boxes, on=["video", "frame", "track", "species", "checked"])) == 3
    assert survey.deployments["not_filmed_s"].item() == 76_581 - 6


def test_seconds_that_two_clips_both_hold_are_counted_once(tmp_path):
    frames = list(film([crossing(start=3, end=6)], 9, 10, SIZE))
    for start in (0, 3):
        own = ((time - start, picture) for time, picture in frames[10 * start :][:60])
        encode(tmp_path / f"weir/20250814_12000{start}.mp4", own)
    survey = fishcount.count(tmp_path / "weir", tmp_path / "out", by_folder=True, line=LINE)
    assert (len(survey.crossings), survey.videos["repeated_s"].to_list(), survey.is_complete) == (1, [0, 3], True)
    assert survey.deployments["analysed_s"].item() == pytest.approx(9)


def test_parts_that_share_the_time_in_their_names_follow_on(tmp_path):
    for seed, name in enumerate(["20250814_1200_a", "20250814_1200_b", "20250814_1300_a", "20250814_1300_b"]):
        shoot(tmp_path / f"weir/{name}.mp4", seconds=2, seed=seed)
    survey = fishcount.count(tmp_path / "weir", tmp_path / "out", by_folder=True)
    assert survey.videos["start_s"].to_list() == [0, 2, 3600, 3602]


def test_tags_that_would_lay_files_on_each_other_are_not_believed(tmp_path):
    for number in range(2):
        tags = {"creation_time": f"2025-08-14T12:00:0{number}Z"}
        shoot(
            tmp_path / f"drop/{number}.mp4", seed=number, prepare=lambda file, _, tags=tags: file.metadata.update(tags)
        )
    assert fishcount.count(tmp_path / "drop", tmp_path / "out", by_folder=True).videos["start_s"].to_list() == [0, 3]


@pytest.mark.parametrize(
    "name",
    [
        "1_2025-08-14_22-36-47.mp4",
        "VID_20250814_223647.mp4",
        "20250814T223647Z.jpg",
        "DJI_20250814223647_0001_D.MP4",
        "cam 2025.08.14 22.36.47 b.avi",
        "2025-08-14/22-36-47.mp4",
    ],
)
def test_times_in_names(name):
    assert time_in_name(name) == datetime(2025, 8, 14, 22, 36, 47)


@pytest.mark.parametrize(
    "name", ["GX010007.MP4", "07-08-19_15-33.mp4", "20251340_223647.mp4", "2025-08-14.mp4", "20250814/0001.jpg"]
)
def test_names_without_a_clear_time(name):
    assert time_in_name(name) is None


def test_real_clips_put_the_salmon_in_its_own_hour(data, tmp_path):
    (tmp_path / "weir").mkdir()
    for time in ("03-43-38", "14-48-29", "22-36-47"):
        (tmp_path / f"weir/1_2025-08-14_{time}.mp4").symlink_to(data / f"fishway/1_2025-08-14_{time}.mp4")
    survey = fishcount.count(tmp_path / "weir", tmp_path / "out", by_folder=True, line=[0.4, 0, 0.4, 1])
    assert survey.passage.filter(pl.col("net") > 0)["hour_start"].str.slice(11, 2).to_list() == ["03", "22"]
