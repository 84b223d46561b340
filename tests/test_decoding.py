"""Every frame carries its own number as a bar code, so a frame that is handed out under another's shows at once."""

from fractions import Fraction

import av
import numpy as np
import pytest
from filming import encode
from hypothesis import given, settings
from hypothesis import strategies as st

from fishcount.errors import VideoError
from fishcount.video.decode import read_frames
from fishcount.video.indexing import read_timeline
from fishcount.video.scene import median_picture

FRAMES = 90
NTSC = Fraction(30000, 1001)
X265 = {"x265-params": "log-level=none:pools=none:keyint=12:bframes=3", "preset": "ultrafast"}
KINDS = {
    "b-frames.mp4": {"options": {"bf": "3", "b_strategy": "0"}},
    "open-gop.mp4": {"options": {"bf": "3", "b_strategy": "0", "x264-params": "open-gop=1"}},
    "one-keyframe.mov": {"options": {"g": "1000"}},
    "ntsc.mp4": {"rate": NTSC},
    "ntsc.mkv": {"rate": NTSC},
    "camcorder.mts": {"rate": 25, "format": "mpegts"},
    "interlaced.mts": {"rate": 25, "format": "mpegts", "options": {"flags": "+ildct+ilme"}},
    "h264.avi": {},
    "intra-refresh.mp4": {"options": {"intra-refresh": "1", "bf": "0"}},
    "av1.mp4": {"codec": "libsvtav1", "options": {"preset": "12", "g": "32"}},
    "bare.h264": {},
    "open-gop.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "mpeg2.mpg": {"codec": "mpeg2video", "rate": 25, "options": {"bf": "2"}},
    "sorenson.flv": {"codec": "flv"},
    "hevc-10-bit.mp4": {"codec": "libx265", "pix_fmt": "yuv420p10le", "options": X265},
}


def bar_code(number):
    bits = (number >> np.arange(8)) & 1
    return np.broadcast_to((40 + 170 * bits).repeat(16)[None, :, None], (64, 128, 3)).astype(np.uint8)


def number_on(picture):
    return int((picture.reshape(len(picture), 8, -1).mean(axis=(0, 2)) > 125) @ (1 << np.arange(8)))


def numbered(path, times, rate=10, **how):
    return read_timeline(encode(path, ((t, bar_code(n)) for n, t in enumerate(times)), rate, **how))


@pytest.fixture(scope="module", params=KINDS)
def kind(request, tmp_path_factory):
    how = {"rate": 10} | KINDS[request.param]
    times = [number / Fraction(how["rate"]) for number in range(FRAMES)]
    return numbered(tmp_path_factory.mktemp("clip") / request.param, times, **how), np.array(times, float)


def test_times_are_those_that_were_recorded(kind):
    timeline, times = kind
    assert timeline.times == pytest.approx(times, abs=0.001)


@settings(max_examples=12)
@given(st.sets(st.integers(0, FRAMES - 1), min_size=1, max_size=30), st.integers(1, 2))
def test_any_choice_of_frames_comes_back_under_the_right_numbers(kind, wanted, threads):
    frames = list(read_frames(kind[0], np.array(sorted(wanted)), threads=threads))
    assert [(frame.index, number_on(frame.picture)) for frame in frames] == [(n, n) for n in sorted(wanted)]


@pytest.mark.parametrize("name", ["late.mp4", "late.mkv", "late.ts"])
def test_a_variable_rate_and_a_late_first_timestamp(tmp_path, name):
    times = np.cumsum(np.random.default_rng(0).choice([0.02, 0.04, 0.3], 40))
    timeline = numbered(tmp_path / name, 3600 + times, rate=50)
    assert timeline.times == pytest.approx(times - times[0], abs=0.001)
    assert [number_on(frame.picture) for frame in read_frames(timeline, np.array([0, 17, 39]))] == [0, 17, 39]


@pytest.mark.parametrize("rate", [25, NTSC, 60])
def test_a_rate_takes_one_frame_from_each_interval(tmp_path, rate):
    timeline = numbered(tmp_path / "clip.mp4", [n / Fraction(rate) for n in range(round(3 * rate))], rate)
    assert np.floor(5 * timeline.times[timeline.frames_at(5)] + 0.01).tolist() == list(range(15))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_tag_makes_the_picture_upright(tmp_path, turns):
    stored = ((n / 10, np.rot90(bar_code(37), -turns)) for n in range(3))
    path = encode(tmp_path / "phone.mov", stored, prepare=lambda _, stream: stream.set_display_rotation(90 * turns))
    timeline = read_timeline(path)
    assert (timeline.width, timeline.height) == (128, 64)
    assert number_on(next(read_frames(timeline, np.array([1]))).picture) == 37


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("flips", [{"hflip": True}, {"vflip": True}], ids=str)
def test_a_mirrored_picture_is_turned_the_right_way_round(tmp_path, turns, flips):
    shown = bar_code(37).copy()
    shown[:8] = 0
    stored = np.rot90(np.flip(shown, 1 if "hflip" in flips else 0), -turns)
    frames = ((n / 10, stored) for n in range(3))
    path = encode(
        tmp_path / "a.mov", frames, prepare=lambda _, stream: stream.set_display_rotation(90 * turns, **flips)
    )
    picture = next(read_frames(read_timeline(path), np.array([1]))).picture
    assert np.abs(picture.astype(int) - shown).mean() < 5


def test_pixels_that_are_not_square_are_made_so(tmp_path):
    def anamorphic(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2, 1)

    timeline = read_timeline(encode(tmp_path / "a.mp4", [(0, bar_code(37)[:, ::2])], prepare=anamorphic))
    picture = next(read_frames(timeline, np.array([0]))).picture
    assert (timeline.width, timeline.height, picture.shape, number_on(picture)) == (128, 64, (64, 128, 3), 37)


@pytest.mark.parametrize("options", [{}, {"flags": "+ildct+ilme"}], ids=["progressive", "interlaced"])
def test_clips_put_end_to_end_run_on_though_their_clock_restarts(tmp_path, options):
    halves = (((n / 25, bar_code(first + n)) for n in range(50)) for first in (0, 50))
    parts = [encode(tmp_path / "part.ts", half, 25, options=options).read_bytes() for half in halves]
    (tmp_path / "a.MTS").write_bytes(b"".join(parts))
    timeline = read_timeline(tmp_path / "a.MTS")
    assert timeline.duration_s == pytest.approx(4)
    assert [number_on(frame.picture) for frame in read_frames(timeline, np.array([3, 49, 50, 98]))] == [3, 49, 50, 98]


def test_tags_in_an_old_encoding_do_not_stop_a_file(tmp_path):
    path = encode(tmp_path / "a.avi", [(0, bar_code(5))], prepare=lambda file, _: file.metadata.update(title="QQQQ"))
    path.write_bytes(path.read_bytes().replace(b"QQQQ", "Réci".encode("latin-1")))
    assert number_on(next(read_frames(read_timeline(path), np.array([0]))).picture) == 5


def test_sound_alone_is_not_video(tmp_path):
    with av.open(tmp_path / "sound.mp4", "w") as file:
        stream = file.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        file.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(VideoError, match=r"sound\.mp4: the file holds no video"):
        read_timeline(tmp_path / "sound.mp4")


@given(st.integers(1, 12), st.integers(0, 1000))
def test_the_median_picture_is_the_median(count, seed):
    pictures = np.random.default_rng(seed).integers(0, 256, (count, 4, 5, 3), np.uint8)
    assert (median_picture(list(pictures)) == np.sort(pictures, axis=0)[count // 2]).all()
