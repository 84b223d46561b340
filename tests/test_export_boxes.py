"""Boxes written for other tools come back, and other people's readers take them."""

import configparser
import csv
import json
import shutil
import subprocess
from fractions import Fraction
from xml.etree import ElementTree

import av
import numpy as np
import polars as pl
import pytest
from filming import CLOWN, HUMBUG, Planted
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from surveys import NTSC, ODD_NAME, blank_video, chaptered_survey, named_survey

import fishcount
from fishcount.evaluation.evaluate import paired_boxes
from fishcount.formats.boxes import annotated
from fishcount.formats.reading import read_labels
from fishcount.training.data.crops import cut_boxes
from fishcount.training.data.sources import gather
from fishcount.training.recipe import Source
from fishcount.video.deployments import SamplingSettings

FORMATS = ["csv", "parquet", "viame", "cvat", "mot", "coco", "yolo", "lifeclef"]


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return chaptered_survey(tmp_path_factory.mktemp("boxes"))


def assert_round_trip(survey, path, format):
    _, labelled, scope, *_ = paired_boxes(survey, path)
    written, read = (table.sort("video", "frame", "species", "x", "y", "w", "h") for table in (survey.boxes, labelled))
    assert scope["labelled_boxes_left_out"] == 0
    assert read["video", "frame", "species"].equals(written["video", "frame", "species"])
    slack = 1 if format == "lifeclef" else 0.011
    assert read["x", "y", "w", "h"].to_numpy() == pytest.approx(written["x", "y", "w", "h"].to_numpy(), abs=slack)
    if format != "yolo":
        pairs = read.select("video", "track", own=written["track"]).unique()
        assert len(pairs) == pairs.n_unique(["video", "track"]) == pairs.n_unique(["video", "own"])


@pytest.mark.parametrize("format", FORMATS)
def test_a_round_trip_keeps_each_corrected_box_on_its_frame(survey, tmp_path, format):
    fishcount.export(survey, format, tmp_path / "out")
    assert sorted(survey.boxes["species"]) == sorted([*[HUMBUG] * 3, CLOWN, ODD_NAME, ODD_NAME, "unidentified"])
    assert_round_trip(survey, tmp_path / "out", format)
    assert fishcount.evaluate(survey, tmp_path / "out")["detection"]["f1_all_frames"] == 1


@settings(max_examples=8)
@given(
    rate=st.sampled_from([NTSC, Fraction(24000, 1001), Fraction(25), Fraction(60000, 1001), Fraction(15, 2)]),
    suffix=st.sampled_from([".mp4", ".mkv", ".mts"]),
    steps=st.lists(st.sampled_from([1, 1, 1, 2, 7]), min_size=13, max_size=13),
    every=st.integers(1, 3),
    tracks=st.lists(
        st.tuples(
            st.sampled_from([HUMBUG, ODD_NAME, "unidentified", "007", "漁; a|b"]),
            st.dictionaries(st.integers(0, 4), st.tuples(*[st.integers(4, 120)] * 3), min_size=1),
        ),
        min_size=1,
        max_size=4,
    ),
)
def test_round_trips_at_any_rate_even_or_not(tmp_path_factory, rate, suffix, steps, every, tracks):
    folder = tmp_path_factory.mktemp("trip")
    video = blank_video(folder / f"clip{suffix}", np.cumsum(steps).tolist(), rate)
    fish = [
        Planted(name, {every * step: (15 * n + 0.25, y / 4, w / 4, h / 4) for step, (y, w, h) in boxes.items()})
        for n, (name, boxes) in enumerate(tracks)
    ]
    survey = named_survey(folder / "survey", {"D": fish}, videos={"D": [video]}, every=every)
    for format in FORMATS:
        fishcount.export(survey, format, folder / format)
        assert_round_trip(survey, folder / format, format)


def test_viame_states_the_videos_own_rate_and_keeps_frames_an_hour_in(tmp_path):
    fish = [Planted(CLOWN, {107_892: (1, 2, 3, 4)})]
    survey = named_survey(tmp_path / "s", {"D": fish}, frames=108_000, rate=float(NTSC), every=6)
    (path,) = fishcount.export(survey, "viame", tmp_path / "D.csv")
    _, about, row = csv.reader(path.read_text().splitlines())
    assert about[:2] == ["# metadata", "fps: 29.97002997"]
    assert row[1:3] == ["00:59:59.996400", "107892"]
    assert [*map(float, row[3:7]), *row[9:]] == [1, 2, 4, 6, CLOWN, "1.0", "(trk-atr) checked true"]


def test_cvat_tracks_are_outside_wherever_they_have_no_box(survey, tmp_path):
    fishcount.export(survey, "cvat", tmp_path)
    root = ElementTree.parse(tmp_path / "in/a/GX010007.xml")
    flags = [(int(box.get("frame")), box.get("outside")) for box in root.find("track")]
    assert flags == [(0, "0"), (1, "1"), (3, "0"), (4, "1"), (39, "0")]
    assert [name.text for name in root.iterfind("meta/task/labels/label/name")] == [CLOWN, HUMBUG]


def test_pycocotools_reads_and_scores_it(survey, tmp_path):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    truth = coco.COCO(fishcount.export(survey, "coco", tmp_path / "boxes.json")[0])
    assert (len(truth.anns), len(truth.imgs)) == (7, 14 + 14 + 11 + 4)
    (clown,) = truth.loadAnns(truth.getAnnIds(catIds=truth.getCatIds(catNms=[CLOWN])))
    assert (clown["bbox"], truth.imgs[clown["image_id"]]["frame_id"]) == ([50.25, 30.5, 30, 20], 3)
    scoring = cocoeval.COCOeval(truth, truth.loadRes([dict(fish) for fish in truth.anns.values()]), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_motmetrics_reads_it(survey, tmp_path):
    motmetrics = pytest.importorskip("motmetrics")
    fishcount.export(survey, "mot", tmp_path)
    truth = motmetrics.io.loadtxt(tmp_path / "in/a/GX010007/gt/gt.txt", "mot16", min_confidence=1)
    assert truth.index.tolist() == [(1, 1), (4, 1), (4, 2), (40, 1)]
    assert truth.loc[4, 2].tolist() == [50.25, 30.5, 30, 20, 1, 1, 1]
    info = configparser.ConfigParser()
    info.read(tmp_path / "in/a/GX010007/seqinfo.ini")
    assert [info["Sequence"][key] for key in ("seqLength", "frameRate", "imWidth")] == ["40", "30", "96"]


def test_datumaro_reads_it(survey, tmp_path):
    if not (datum := shutil.which("datum")):
        pytest.skip("needs Datumaro's command")
    fishcount.export(survey, "mot", tmp_path / "mot")
    formats = ["--input-format", "mot_seq", "--output-format", "coco_instances"]
    subprocess.run(
        [datum, "convert", "-i", tmp_path / "mot/in/a/GX010007", *formats, "-o", tmp_path / "coco"], check=True
    )
    read = json.loads(next((tmp_path / "coco/annotations").iterdir()).read_text())
    assert (len(read["images"]), [kind["name"] for kind in read["categories"]]) == (40, ["fish"])
    assert [fish["bbox"][2:] for fish in read["annotations"]] == [[20, 10], [20, 10], [30, 20], [20, 10]]


def test_dropped_frames_give_dive_no_rate_above_the_videos_own(tmp_path):
    frames = [frame for frame in range(90) if frame not in (20, 21, 50)]
    video = blank_video(tmp_path / "clip.mp4", frames, 30)
    fish = [Planted(CLOWN, {place: (place, 2, 8, 8) for place in range(len(frames))})]
    survey = named_survey(tmp_path / "s", {"D": fish}, videos={"D": [video]})
    with av.open(video) as file:
        own_rate = float(file.streams.video[0].average_rate)
    _, about, *rows = csv.reader(fishcount.export(survey, "viame", tmp_path / "clip.csv")[0].read_text().splitlines())
    coco = json.loads(fishcount.export(survey, "coco", tmp_path / "clip.json")[0].read_text())
    rate = float(about[1].removeprefix("fps: "))
    assert rate == pytest.approx(coco["videos"][0]["annotation_fps"]) == pytest.approx(own_rate)
    for ticks in ([int(row[2]) for row in rows], [image["frame_index"] for image in coco["images"]]):
        assert np.divide(ticks, rate) == pytest.approx(np.divide(frames, 30), abs=0.51 / rate)
    assert_round_trip(survey, tmp_path / "clip.csv", "viame")
    assert_round_trip(survey, tmp_path / "clip.json", "coco")


def test_yolo_pictures_are_the_frames_that_they_are_named_after(survey, tmp_path):
    fishcount.export(survey, "yolo", tmp_path)
    assert len(read_labels(tmp_path).videos) == len((tmp_path / "checked.txt").read_text().splitlines()) == 6
    for frame in (0, 3, 39):
        with Image.open(tmp_path / f"images/in/a/GX010007_frame_{frame:06}.jpg") as picture:
            assert np.mean(picture) == pytest.approx(5 * frame, abs=2.4)


@pytest.mark.parametrize("format", FORMATS)
def test_what_is_read_serves_training(survey, tmp_path, format):
    shutil.copytree(survey.path.parent / "in", tmp_path / "in")
    fishcount.export(survey, format, tmp_path / "labels")
    clips = gather(Source(tmp_path)).clips
    cut = {clip.boxes["species"][row]: crop for clip in clips for row, crop in cut_boxes(clip.path, clip.boxes)}
    assert sum(len(clip.boxes) for clip in clips) == 7
    assert cut[CLOWN].mean() == pytest.approx(15, abs=2.4)


def test_the_video_has_every_frame_and_boxes_glide_between_analysed_ones(tmp_path):
    video = blank_video(tmp_path / "clip.mp4", range(13), size=(320, 180))
    fish = [Planted(CLOWN, {0: (20, 80, 40, 40), 4: (100, 80, 40, 40)}), Planted("not a fish", {0: (250, 80, 40, 40)})]
    survey = named_survey(tmp_path / "survey", {"D": fish}, videos={"D": [video]}, every=4)
    with av.open(fishcount.export(survey, "video", tmp_path / "shown.mp4")[0]) as file:
        frames = [(frame.time, frame.to_ndarray(format="gray")) for frame in file.decode(video=0)]
    assert [time for time, _ in frames] == pytest.approx([float(n / NTSC) for n in range(13)], abs=1e-4)
    edges = [np.flatnonzero(grey[100] > 5 * n + 60).tolist() for n, (_, grey) in enumerate(frames)]
    assert edges == [[20 + 20 * n, 60 + 20 * n] for n in range(5)] + [[]] * 8
    assert frames[0][1][68:79, 22:120].std() > 20, "the name stands above the box"


def test_video_is_cut_to_each_max_n_or_crossing_and_keeps_a_running_count(tmp_path, monkeypatch):
    video = blank_video(tmp_path / "clip.mp4", [*range(100)], 10, size=(320, 180))
    fish = [Planted(CLOWN, {frame: (6 * frame - 200, 80, 20, 20) for frame in range(40, 80)})]
    fish += [Planted(CLOWN, {70: (10, 140, 20, 20)})]
    sampling = SamplingSettings(line=[0.5, 0, 0.5, 1], start_time="2024-03-25T09:05:00+08:00")
    survey = named_survey(tmp_path / "survey", {"D": fish}, videos={"D": [video]}, samplings={"D": sampling})
    texts, tag = [], annotated._tag
    monkeypatch.setattr(annotated, "_tag", lambda text, *how: texts.append(text) or tag(text, *how))
    (clip,) = fishcount.export(survey, "video", tmp_path / "peaks", cut="MaxN")
    assert clip.name == "clip_frame_000070_Amphiprion-clarkii-MaxN-2.mp4"
    with av.open(clip) as file:
        assert [frame.time for frame in file.decode(video=0)] == pytest.approx(np.arange(60) / 10, abs=1e-4)
    first = ["0:00:04 / 2024-03-25 09:05:04 / D", "0 forward, 0 backward", f"{CLOWN}: MaxN 1 so far"]
    assert texts[:4] == [*first, f"1 {CLOWN} (checked)"]
    assert texts[-2:] == ["1 forward, 0 backward", f"{CLOWN}: MaxN 2 so far"]
    (clip,) = fishcount.export(survey, "video", tmp_path / "passes", cut="crossings")
    assert clip.name == "clip_frame_000060_crossing-1-Amphiprion-clarkii-forward.mp4"


def test_the_csv_is_the_box_table(survey, tmp_path):
    table = pl.read_csv(fishcount.export(survey, "csv", tmp_path / "boxes.csv")[0], schema_overrides={"clarity": float})
    assert ",".join(table.columns).startswith(
        "video,frame,time_s,track,x,y,w,h,score,species,likely_species,species_score"
    )
    assert table.drop("species", "likely_species").equals(survey.boxes.drop("species", "likely_species"))
    assert "'" + ODD_NAME in table["species"]
