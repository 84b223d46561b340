"""However the work is shared out, stopped or moved, the tables are the same."""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from filming import CLOWN, crossing, max_n, shoot, tables_of

import fishcount
from fishcount.batch.pool import LocalPool
from fishcount.errors import FishcountError
from fishcount.survey.store import Store

COMMAND = [sys.executable, "-m", "fishcount", "count"]
CHUNKS = 4 + 3


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    cast = [crossing(start=start, end=start + 8) for start in range(1, 190, 15)] + [crossing(CLOWN, 93, 99, y=105)]
    shoot(folder / "long.mp4", cast, 200, rate=4)
    for seed in range(3):
        shoot(folder / f"short {seed}.mp4", [crossing()], seed=seed)
    return folder


@pytest.fixture(scope="module")
def unbroken(footage, tmp_path_factory):
    return fishcount.count(footage, tmp_path_factory.mktemp("unbroken"), jobs=1).path


def chunks_in(survey):
    return {path: path.stat().st_mtime_ns for path in survey.glob("store/chunk/*/[!.]*.npz")}


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_tracks_run_on_from_chunk_to_chunk(unbroken):
    survey = fishcount.Survey(unbroken)
    assert len(chunks_in(unbroken)) == CHUNKS
    assert survey.boxes.filter(deployment="long")["track"].n_unique() == 14
    assert max_n(survey)["long"] == 2


def test_results_do_not_depend_on_jobs(footage, unbroken, tmp_path):
    assert tables_of(fishcount.count(footage, tmp_path, jobs=3).path) == tables_of(unbroken)


@pytest.mark.parametrize(("chunks_done", "how"), [(0, signal.SIGKILL), (2, signal.SIGKILL), (1, signal.SIGINT)])
def test_a_stopped_run_resumes_and_keeps_what_was_done(footage, unbroken, tmp_path, chunks_done, how):
    process = subprocess.Popen([*COMMAND, footage, "-o", tmp_path], start_new_session=True, stderr=subprocess.PIPE)
    wait_until(lambda: (tmp_path / "survey.json").exists() and len(chunks_in(tmp_path)) >= chunks_done)
    os.killpg(process.pid, how)
    assert b"Traceback" not in process.communicate()[1]
    done = chunks_in(tmp_path)
    assert len(done) < CHUNKS
    assert tables_of(fishcount.count(footage, tmp_path).path) == tables_of(unbroken)
    assert done.items() <= chunks_in(tmp_path).items()


def test_a_run_that_could_not_write_says_so_and_resumes(footage, unbroken, tmp_path):
    shutil.copytree(unbroken / "store" / "model", tmp_path / "store" / "model")
    (tmp_path / "survey.json").write_text('{"format": "fishcount survey", "version": 1}')

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    ended = subprocess.run([*COMMAND, footage, "-o", tmp_path], preexec_fn=little_room, capture_output=True, text=True)
    assert ended.returncode == 2
    assert ended.stderr == f"fishcount: {tmp_path}: File too large; fix that, and the same command resumes\n"
    assert tables_of(fishcount.count(footage, tmp_path).path) == tables_of(unbroken)


def test_a_finished_survey_needs_no_work_even_after_it_and_its_footage_moved(footage, unbroken, tmp_path, monkeypatch):
    monkeypatch.delattr(LocalPool, "submit")
    moved = shutil.copytree(unbroken, tmp_path / "survey")
    assert tables_of(fishcount.count(footage, moved).path) == tables_of(unbroken)
    again = fishcount.count(shutil.copytree(footage, tmp_path / "new drive"), moved)
    assert max_n(again) == max_n(fishcount.Survey(unbroken))
    tmp_path.rename(elsewhere := tmp_path.with_name("elsewhere"))
    survey = fishcount.Survey(elsewhere / "survey")
    assert survey.locate(survey.records["long"].videos[0]) == elsewhere / "new drive" / "long.mp4"
    shutil.rmtree(elsewhere / "new drive")
    assert max_n(fishcount.Survey(elsewhere / "survey")) == max_n(again)


def test_new_and_changed_files_are_picked_up_and_a_removed_one_keeps_its_results(tmp_path):
    for name in "ab":
        shoot(tmp_path / f"in/{name}.mp4", [crossing()])
    assert max_n(fishcount.count(tmp_path / "in", tmp_path / "out")) == {"a": 1, "b": 1}
    shoot(tmp_path / "in/a.mp4", [crossing(), crossing(CLOWN, y=105)])
    (tmp_path / "in/b.mp4").unlink()
    shoot(tmp_path / "in/c.mp4")
    survey = fishcount.count(tmp_path / "in", tmp_path / "out")
    assert max_n(survey) == {"a": 2, "b": 1, "c": 0}
    assert [name for note in survey.notes for name in ("a.mp4", "b.mp4") if name in note] == ["b.mp4", "a.mp4"]


def test_changed_settings_never_mix_with_old_results(footage, tmp_path):
    clip = footage / "short 0.mp4"
    fresh = tables_of(fishcount.count(clip, tmp_path / "fresh", rate=5).path)
    assert tables_of(fishcount.count(clip, tmp_path / "used").path) != fresh
    assert tables_of(fishcount.count(clip, tmp_path / "used", rate=5).path) == fresh


def test_a_second_run_on_a_busy_survey_is_refused(footage, unbroken):
    before = tables_of(unbroken)
    with Store(unbroken).running(), pytest.raises(FishcountError, match="another fishcount is counting"):
        fishcount.count(footage, unbroken, rate=1)
    assert tables_of(unbroken) == before


@contextmanager
def dask_cluster(folder):
    """Its address, and the processes of a scheduler and two workers."""
    pytest.importorskip("distributed", reason="needs the cluster extra")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    roles = [["scheduler", "--port", str(port)], *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [subprocess.Popen([sys.executable, "-m", "dask", *role, *quiet], cwd=folder) for role in roles]
    try:
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_dask_cluster_gives_the_same_tables_though_a_worker_is_killed(footage, unbroken, tmp_path):
    output = tmp_path / "out"
    with dask_cluster(tmp_path) as (address, processes):
        counting = subprocess.Popen([*COMMAND, footage, "-o", output, "--scheduler", address])
        wait_until(lambda: chunks_in(output) or counting.poll() is not None)
        processes[1].kill()
        assert len(chunks_in(output)) < CHUNKS
        assert counting.wait(240) == 0
    assert tables_of(output) == tables_of(unbroken)


def test_a_lost_scheduler_is_one_line_and_the_run_resumes(footage, unbroken, tmp_path):
    with dask_cluster(tmp_path) as (address, processes):
        counting = subprocess.Popen(
            [*COMMAND, footage, "-o", tmp_path / "out", "--scheduler", address], stderr=subprocess.PIPE, text=True
        )
        wait_until(lambda: chunks_in(tmp_path / "out") or counting.poll() is not None)
        processes[0].kill()
        said = counting.communicate(timeout=240)[1]
    assert (counting.returncode, len(said.splitlines())) == (2, 1) and "scheduler was lost" in said, said
    assert tables_of(fishcount.count(output=tmp_path / "out").path) == tables_of(unbroken)


def test_ctrl_c_while_it_exits_and_junk_in_its_notes_give_no_traceback(footage, unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path / "out")
    for name in ("tables.json", "tables.stamp"):
        (tmp_path / "out/store" / name).write_bytes(b"\xff\xfe junk")
    script = "import atexit, signal; atexit.register(signal.raise_signal, 2); from fishcount.cli import main; main()"
    ended = subprocess.run(
        [sys.executable, "-c", script, "count", "-o", tmp_path / "out"], capture_output=True, text=True
    )
    assert (ended.returncode, "Traceback" in ended.stderr, "Results are in" in ended.stdout) == (0, False, True)
