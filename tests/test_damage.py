"""Broken files in a batch: each is reported for what it is, and the rest is counted."""

import os
import signal
from pathlib import Path

import av
import numpy as np
import pytest
from filming import SIZE, crossing, encode, max_n, shoot

import fishcount
from fishcount.batch import tasks
from fishcount.cli import run
from fishcount.demo.clip import film

ANALYSE = tasks.analyse


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def end_after(path, frames):
    with av.open(path) as file:
        place = [packet.pos for packet in file.demux(video=0)][frames]
    path.write_bytes(path.read_bytes()[:place])


def scramble(path, first, stop):
    with av.open(path) as file:
        spans = [(packet.pos, packet.size) for packet in file.demux(video=0)][first:stop]
    content = bytearray(path.read_bytes())
    for place, size in spans:
        content[place : place + size] = np.random.default_rng(place).bytes(size)
    path.write_bytes(content)


def zero_middle(path, frame):
    with av.open(path) as file:
        middle = [packet.pos + packet.size // 2 for packet in file.demux(video=0) if packet.size][frame]
    content = path.read_bytes()
    path.write_bytes(content[:middle] + bytes(64) + content[middle + 64 :])


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    folder, cast = tmp_path_factory.mktemp("broken"), [crossing(end=2.5)]
    shoot(folder / "sound.mp4", cast, 6)
    end_after(shoot(folder / "short-mp4.mp4", cast, 6, container_options={"movflags": "faststart"}), 30)
    end_after(shoot(folder / "short-mkv.mkv", cast, 6), 30)
    end_after(shoot(folder / "short-flv.flv", cast, 6), 30)
    scramble(shoot(folder / "scrambled.mp4", cast, 6), 40, 50)
    hevc = {"codec": "libx265", "options": {"x265-params": "log-level=none:pools=none:keyint=10:bframes=0:scenecut=0"}}
    zero_middle(shoot(folder / "zeroed.mp4", cast, 6, **hevc), 40)
    encode(folder / "holes.mkv", (shot for n, shot in enumerate(film(cast, 6, 10, SIZE)) if not 30 <= n % 40 < 38))
    cut(shoot(folder / "no-index.mp4", cast, 6), 0.7)
    (folder / "empty.mp4").touch()
    (folder / "text.avi").write_text("Not a video.\n" * 50)
    output = tmp_path_factory.mktemp("survey")
    assert run(["count", str(folder), "-o", str(output)]) == 1
    return fishcount.Survey(output)


@pytest.mark.parametrize(
    ("name", "status", "analysed_s", "cause"),
    [
        ("sound", "ok", 6, ""),
        ("short-mp4", "partial", 3, "cut short"),
        ("short-mkv", "partial", 3, "cut short"),
        ("short-flv", "partial", 3, "cut short"),
        ("scrambled", "partial", 5, "damaged"),
        ("zeroed", "partial", 5, "damaged"),
        ("holes", "partial", 5.2, "0.8 s of it have no frames"),
        ("no-index", "failed", 0, "not a readable video"),
        ("empty", "failed", 0, "empty"),
        ("text", "failed", 0, "not a readable video"),
    ],
)
def test_status_seconds_and_cause(batch, name, status, analysed_s, cause):
    row = batch.videos.filter(deployment=name).row(0, named=True)
    assert (row["status"], row["analysed_s"]) == (status, pytest.approx(analysed_s, abs=0.35))
    assert cause in row["message"]


def test_the_time_that_was_lost_is_named(batch):
    left_out = dict(batch.videos.select("deployment", "left_out").iter_rows())
    assert (left_out["zeroed"], left_out["holes"]) == ("damaged 4.0 to 5.0 s", "missing 3.0 to 3.8 s")


def test_failure_never_reads_as_no_fish(batch):
    failed = {"no-index", "empty", "text"}
    assert max_n(batch) == {name: None if name in failed else 1 for name in batch.records}
    assert set(batch.counts["deployment"]) == set(batch.records) - failed


def deadly(threads, video, *rest):
    if video.stem == "deadly":
        os.kill(os.getpid(), signal.SIGKILL)
    ANALYSE(threads, video, *rest)


def test_the_batch_goes_on_when_a_decoder_kills_its_process(tmp_path, monkeypatch):
    for seed, name in enumerate(("before", "deadly", "later")):
        shoot(tmp_path / "in" / f"{name}.mp4", [crossing()], seed=seed)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setattr(tasks, "analyse", deadly)
    survey = fishcount.count(tmp_path / "in", tmp_path / "out", jobs=2)
    assert max_n(survey) == {"before": 1, "deadly": None, "later": 1}
    assert "crashed" in survey.videos.filter(deployment="deadly")["message"].item()
    monkeypatch.undo()
    assert max_n(fishcount.count(tmp_path / "in", tmp_path / "out"))["deadly"] == 1
