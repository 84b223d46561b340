"""Time the review page on 100,000 tracks, in headless Chromium, and the report on 1,000 deployments.

python benchmarks/review_speed.py page|watch|report [VIDEO]

The tracks are made up. Every deployment shows frames of VIDEO, by default a LifeCLEF clip in $FISHCOUNT_DATA.
`watch` seeks and plays in one deployment; give it a clip of 1080p, which it loops to an hour.
"""

import argparse
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from inputs import in_a_row
from playwright.sync_api import Page, sync_playwright

from fishcount import Model, Survey
from fishcount.batch import tasks
from fishcount.pictures import encode_jpeg
from fishcount.pipeline.analysis import BOX, FRAME, TRACK, Analysis
from fishcount.pipeline.index import index_name, index_summary, load_timeline
from fishcount.pipeline.records import Record, Video
from fishcount.report.files import write_results
from fishcount.report.page import write_report
from fishcount.storage import key_of, save_arrays
from fishcount.survey.manifest import Settings
from fishcount.survey.store import Store
from fishcount.video.decode import read_frames
from fishcount.video.deployments import SamplingSettings
from fishcount.video.indexing import read_timeline

FRAMES, BOXES_A_TRACK, SPECIES_A_DEPLOYMENT = 18_000, 30, 8
"""Each deployment is an hour at five frames a second."""
ROUNDS = 5
UNTIL_DRAWN = """() => {
    window.timed = new Promise((resolve) => addEventListener("keydown", () => {
        let started;
        const observer = new MutationObserver(() => {
            // A letter waits a moment for a second one, which is not the page being slow.
            if (document.body.dataset.busy.includes("task")) started ??= performance.now();
            else if (started) {
                observer.disconnect();
                document.body.getBoundingClientRect();
                resolve(performance.now() - started);
            }
        });
        observer.observe(document.body, { attributes: true });
    }, { once: true, capture: true }));
}"""
SEEK = """async (share) => {
    const [bar, started] = [document.querySelector(".timeline input"), performance.now()];
    bar.value = share;
    bar.dispatchEvent(new Event("change"));
    do await new Promise(requestAnimationFrame);
    while (/task|picture/.test(document.body.dataset.busy));
    return (performance.now() - started) / 1000;
}"""
AT_REST = "body[data-busy='']"


def plant(folder: Path, clip: Path, deployments: int, tracks: int, every: int) -> Survey:
    """Each `every`th frame of the video counts as analysed."""
    turns = math.ceil(FRAMES * every / len(read_timeline(clip).times))
    video = in_a_row(folder / f"looped{clip.suffix}", [clip] * turns)
    store, rng = Store(folder), np.random.default_rng(0)
    model, index = store.keep_model(Model.load()), store.path_of("index", index_name(video))
    tasks.index_video(1, video, index)
    source = Video(str(video), **index_summary(index), stat=[video.stat().st_size], index=index.stem)
    picture = next(read_frames(load_timeline(video, index), np.array([0]))).picture
    portrait = np.frombuffer(encode_jpeg(picture[:84, :112].copy()), np.uint8)
    save_arrays(store.path_of("chunk", "clip"), portraits=portrait, portrait_starts=[0, len(portrait)])
    frames = np.zeros(FRAMES, FRAME)
    frames["frame"], frames["time_s"], frames["span_s"] = np.arange(FRAMES) * every, np.arange(FRAMES) / 5, 0.2
    looks = model.head.typical[[model.head.classes.index(name) for name in model.species]]
    looks, records = looks / np.linalg.norm(looks, axis=1, keepdims=True), []
    for name in (f"site {number:04}" for number in range(deployments)):
        boxes, rows = np.zeros((tracks, BOXES_A_TRACK), BOX), np.zeros(tracks, TRACK)
        boxes["frame_row"] = rng.integers(FRAMES - BOXES_A_TRACK, size=(tracks, 1)) + np.arange(BOXES_A_TRACK)
        boxes["track"], boxes["score"], boxes["box"] = np.arange(tracks)[:, None], 0.9, 30
        boxes["box"][..., :2] = (
            rng.uniform(0, source.height / 2, (tracks, 1, 2)) + 3 * np.arange(BOXES_A_TRACK)[:, None]
        )
        rows["best_frame_row"], rows["size"], rows["crops"] = boxes["frame_row"][:, 0], 30, 5
        kinds = rng.choice(rng.choice(len(looks), SPECIES_A_DEPLOYMENT, replace=False), tracks)
        embeddings = looks[kinds] + 0.025 * rng.standard_normal((tracks, looks.shape[1]), np.float32)
        Analysis(frames, boxes.ravel(), rows, embeddings.astype(np.float16)).save(
            store.path_of("analysis", key_of(name))
        )
        hour = replace(source, digest=name, duration_s=FRAMES / 5, analysed_s=FRAMES / 5)
        records.append(Record(name, [hour], SamplingSettings(), {}, key_of(name), ["clip"], [0, FRAMES / 5]))
    return Survey.save(folder, Settings(model=model.path.name), records)


def time_page(page: Page, survey: Survey, time_more: Callable[[Page, psutil.Process], None]) -> None:
    write_results(survey)
    command, started = [sys.executable, "-m", "fishcount", "review", survey.path, "--no-browser"], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http\S+", server.stdout.readline())[0]
            cpu_s = sum(psutil.Process(server.pid).cpu_times()[:2])
            print(f"Starting the server: {time.perf_counter() - started:.2f} s ({cpu_s:.2f} s of CPU)")
            page.goto(address, wait_until="commit")
            shown = page.wait_for_function(
                "() => document.querySelector('.stage img')?.naturalWidth && performance.now()"
            )
            print(f"First view, with its picture: {shown.json_value() / 1000:.2f} s")
            time_more(page, psutil.Process(server.pid))
        finally:
            server.kill()


def time_actions(page: Page, server: psutil.Process) -> None:
    """From the key to the next view laid out, with the action on disk; then until the survey's total has followed."""
    times = defaultdict(list)

    def timed(action: str, key: str, before: str = "", text: str = "") -> None:
        page.wait_for_selector(AT_REST, state="attached")
        if before:
            page.keyboard.press(before)
            page.locator(".namer input").fill(text)
            page.wait_for_selector(".namer li")
        page.evaluate(UNTIL_DRAWN)
        cpu_s = sum(server.cpu_times()[:2])
        page.keyboard.press(key)
        drawn_ms = page.evaluate("window.timed")
        started = time.perf_counter()
        page.wait_for_selector("#progress[aria-busy=false]")
        total_ms = drawn_ms + 1000 * (time.perf_counter() - started)
        times[action].append((drawn_ms, total_ms, 1000 * (sum(server.cpu_times()[:2]) - cpu_s)))

    page.wait_for_selector("#progress[aria-busy=false]", timeout=0)
    print(f"All deployments counted: {page.evaluate('performance.now()') / 1000:.2f} s")
    for _ in range(ROUNDS):
        timed("Confirm a MaxN", "Enter")
        timed("Rename a fish", "Enter", "n", "Gadus morhua")
        timed("Reject a fish", "x")
        timed("Undo", "z")
        page.wait_for_selector(AT_REST, state="attached")
        page.keyboard.press("a")
        timed("Add a fish and follow it", "Enter", "Enter", "Gadus morhua")
    timed("Open the gallery, the first time", "2")
    print("First group:", page.inner_text(".open small"))
    for _ in range(ROUNDS):
        timed("Name a group", "Enter", "n", "Gadus morhua")
        timed("Reject a group", "x")
        timed("Undo a group", "z")
    timed("Open the audit", "3")
    for _ in range(ROUNDS):
        timed("Audit a frame", "Enter")
    timed("Open the counts", "4")
    print("| Action | Median ms | Slowest ms | Until the total follows, median ms | Server's CPU, median ms |")
    print("|---|---|---|---|---|")
    for action, rows in times.items():
        drawn, total, cpu = np.median(rows, axis=0)
        print(f"| {action} | {drawn:.0f} | {max(rows)[0]:.0f} | {total:.0f} | {cpu:.0f} |")
    print(f"Server's memory: {server.memory_info().rss / 1e6:.0f} MB")


def time_watching(page: Page, server: psutil.Process) -> None:
    page.wait_for_selector(AT_REST, state="attached")
    page.keyboard.press("6")
    page.wait_for_selector(".timeline")
    page.wait_for_selector(AT_REST, state="attached")
    seeks = [page.evaluate(SEEK, share) for share in np.random.default_rng(0).uniform(0, 0.8, 20).tolist()]
    print(f"A seek, until its frame shows: median {np.median(seeks):.2f} s, slowest {max(seeks):.2f} s")
    page.keyboard.press(" ")
    for speed in (1, 4, 16):
        page.get_by_role("button", name=re.compile(f"^{speed}\\D$")).click()
        shares = []
        for wait_ms in (2000, 6000):
            page.wait_for_timeout(wait_ms)
            shares.append(float(page.input_value(".timeline input")))
        print(f"Playing at {speed} times: {(shares[1] - shares[0]) * FRAMES / 5 / 6:.1f} times")


def time_report(page: Page, survey: Survey) -> None:
    path = survey.path / "report.html"
    print(f"MaxNs: {(survey.counts['max_n'] > 0).sum():,}")
    for state in ("with its frames to decode", "again"):
        started, cpu_s = time.perf_counter(), time.process_time()
        write_report(survey, path)
        print(f"Writing it {state}: {time.perf_counter() - started:.1f} s ({time.process_time() - cpu_s:.1f} s of CPU)")
    print(f"Size: {path.stat().st_size / 1e6:.1f} MB, with {path.read_bytes().count(b';base64,'):,} pictures")
    page.goto(path.as_uri())
    painted = page.wait_for_function("() => performance.getEntriesByName('first-contentful-paint')[0]?.startTime")
    print(
        f"First shown: {painted.json_value() / 1000:.2f} s; loaded: {page.evaluate('performance.now()') / 1000:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["page", "watch", "report"])
    parser.add_argument("video", type=Path, nargs="?")
    options = parser.parse_args()
    video = options.video or min(Path(os.environ["FISHCOUNT_DATA"], "lifeclef2015", "test_set", "videos").iterdir())
    measure, deployments, tracks, every = {
        "page": (partial(time_page, time_more=time_actions), 200, 500, 1),
        "watch": (partial(time_page, time_more=time_watching), 1, 500, 6),
        "report": (time_report, 1000, 100, 1),
    }[options.what]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        survey = plant(Path(folder), video.absolute(), deployments, tracks, every)
        print(f"{deployments:,} deployments, {deployments * tracks:,} tracks")
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--no-sandbox"])
        measure(browser.new_page(), survey)


if __name__ == "__main__":
    main()
