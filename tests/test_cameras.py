"""One drive of files as real cameras write them. Each shows the same two fish."""

import hashlib
import shutil
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from filming import CLOWN, SIZE, crossing, encode, max_n, shoot

import fishcount
from fishcount.demo.clip import film
from fishcount.pictures import encode_jpeg

CAST = [crossing(end=2, y=45), crossing(CLOWN, end=2, y=100, leftwards=True)]
X265 = {"x265-params": "log-level=none:pools=none", "preset": "ultrafast"}
PLAIN = {
    "a/plain.mp4": {},
    "b/plain.mp4": {"seed": 1},
    "upper.MP4": {},
    "quick.MoV": {},
    "camcorder.MTS": {"format": "mpegts", "rate": 25, "options": {"flags": "+ildct+ilme"}},
    "old.AVI": {"codec": "mpeg4", "options": {"b": "1500k"}},
    "box.mkv": {},
    "stream.flv": {},
    "phone.3gp": {},
    "bare.h264": {},
    "recovered.dat": {"format": "mp4"},
    "broadcast.mxf": {"codec": "mpeg2video", "rate": 25, "options": {"b": "2M"}},
    "hevc.mp4": {"codec": "libx265", "options": X265},
    "ten bit.mp4": {"codec": "libx265", "pix_fmt": "yuv420p10le", "options": X265},
    "grey.mkv": {"pix_fmt": "gray"},
    "ntsc.mp4": {"rate": Fraction(30000, 1001)},
    "Ōtākou 礁 #3/diver's clip 50% [a] риф.mp4": {},
}
OTHERS = ["4k", "turned", "uneven", "streams"]


def with_sound_and_timecode(source, path):
    with av.open(source) as silent, av.open(path, "w") as file:
        sound = file.add_stream("aac", 8000, layout="mono")
        video = file.add_stream_from_template(silent.streams.video[0])
        file.metadata["timecode"] = "10:00:00:00"
        # The sound outlasts the picture, which must not read as a file that was cut short.
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * 5), np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        file.mux([*sound.encode(frame), *sound.encode()])
        for packet in (packet for packet in silent.demux() if packet.size):
            packet.stream = video
            file.mux(packet)


def fingerprint(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    for name, how in PLAIN.items():
        shoot(folder / name, CAST, 2, **how)
    frames = list(film(CAST, 2, 10, SIZE))
    encode(folder / "4k.mp4", ((t, cv2.resize(p, (3840, 2160))) for t, p in frames[::2]), 5, options={"bf": "0"})
    sideways = ((t, np.rot90(p, -1)) for t, p in frames)
    encode(folder / "turned.mov", sideways, prepare=lambda _, stream: stream.set_display_rotation(90))
    encode(folder / "uneven.mp4", ((t + 500, p) for n, (t, p) in enumerate(frames) if n % 4 != 1))
    with_sound_and_timecode(folder / "upper.MP4", folder / "streams.mov")
    for litter in ("._upper.MP4", "GL010007.LRV", "GX010007.THM", "SUB/C0001S03.MP4"):
        (folder / litter).parent.mkdir(exist_ok=True)
        shutil.copy(folder / "upper.MP4", folder / litter)
    (folder / "notes.txt").write_text("Calm, and good visibility.\n" * 40)
    (folder / "list.txt").write_text("ffconcat version 1.0\nfile upper.MP4\n")
    (folder / "deck.jpg").write_bytes(encode_jpeg(frames[0][1]))
    before = fingerprint(folder)
    survey = fishcount.count(folder, tmp_path_factory.mktemp("survey"))
    assert fingerprint(folder) == before
    return folder, survey


def test_each_video_is_one_deployment_and_litter_is_passed_over(drive):
    stems = [name.removeprefix("Ōtākou 礁 #3/").rsplit(".", 1)[0] for name in PLAIN]
    assert sorted(drive[1].records) == sorted(stems + OTHERS)
    passed_over = drive[1].videos.filter(status="passed over").select("video", "message").iter_rows()
    assert {Path(path).name: why for path, why in passed_over} == {
        **dict.fromkeys(["GL010007.LRV", "GX010007.THM", "C0001S03.MP4"], "a camera's preview or sidecar"),
        **dict.fromkeys(["notes.txt", "list.txt"], "it holds no video"),
        "deck.jpg": "a picture among videos",
    }
    assert "C0001S03.MP4<td>passed over" in (drive[1].path / "report.html").read_text()


def test_every_kind_of_file_is_whole_and_shows_two_fish(drive):
    survey = drive[1]
    videos = survey.videos.drop_nulls("deployment")
    assert videos.filter(status="ok").height == videos.height, videos["message"].to_list()
    assert videos["analysed_s"].to_list() == pytest.approx([2] * videos.height, abs=0.11)
    assert max_n(survey) == dict.fromkeys(survey.records, 2)


@pytest.mark.parametrize(("name", "scale"), [("upper", (1, 1)), ("turned", (1, 1)), ("4k", (15, 13.5))])
def test_boxes_are_in_pixels_of_the_upright_picture_at_full_size(drive, name, scale):
    boxes = drive[1].boxes.filter(deployment=name, time_s=0.6).sort("y")
    centres = (boxes.select("x", "y").to_numpy() + boxes.select("w", "h").to_numpy() / 2) / scale
    assert centres == pytest.approx(np.array([[68, 45], [188, 100]]), abs=6)


def test_small_video_is_analysed_whole_and_large_at_five_frames_a_second(drive):
    settings = drive[1].settings
    assert (settings.rate_for(640 * 480), settings.rate_for(1280 * 720)) == (None, 5)
    assert len(drive[1].tracks("ntsc").analysis.frames) == 60


@pytest.mark.parametrize("name", ["boxed.mp4", "boxed"])
def test_an_exported_video_among_the_footage_is_not_counted_as_footage(tmp_path, name):
    shoot(tmp_path / "reef" / "dive.mp4", [crossing(end=1)], 1)
    fishcount.export(fishcount.count(tmp_path / "reef", tmp_path / "out"), "video", tmp_path / "reef" / name)
    videos = fishcount.count(output=tmp_path / "out").videos
    assert {Path(path).name: status for path, status in videos.select("video", "status").rows()} == {
        "dive.mp4": "ok",
        name: "passed over",
    }
