"""Stills and time-lapse: pictures so far apart that each is counted alone."""

import numpy as np
import pytest
from filming import HUMBUG, SIZE, crossing, encode, max_n, shoot, tables_of
from PIL import ExifTags, Image
from reviewing import COD, Tab

import fishcount
from fishcount.batch import stills_job
from fishcount.drawing import draw_fish, draw_reef
from fishcount.pictures import decode_picture, overlay
from fishcount.pipeline.lapse import LapseSettings, continuity, is_time_lapse
from fishcount.survey.export import WRITERS

pytestmark = pytest.mark.usefixtures("workers")


def scattered(count, fish=3):
    """The fish are somewhere else in each picture."""
    reef = draw_reef(*SIZE, np.random.default_rng(0))
    for number in range(count):
        picture, rng = reef.copy(), np.random.default_rng(number)
        for cell in rng.permutation(12)[:fish]:
            overlay(picture, draw_fish(HUMBUG, 44), 8 + cell % 4 * 62, 6 + cell // 4 * 52)
        yield picture


def save(path, picture, taken=None, orientation=1):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    if taken:
        tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path, quality=95, exif=tags)


def mean_count(survey):
    return survey.counts["mean_count"].sum()


@pytest.fixture
def stills(tmp_path):
    for number, picture in enumerate(scattered(10)):
        save(tmp_path / f"rig/20260314-09{5 * number:02}00.jpg", picture)
    return tmp_path / "rig"


def test_a_folder_of_stills_is_one_deployment_on_the_clock_of_their_names(stills, tmp_path):
    survey = fishcount.count(stills, tmp_path / "out", line=[0.5, 0, 0.5, 1])
    assert (max_n(survey), mean_count(survey), survey.is_complete) == ({"rig": 3}, pytest.approx(3, abs=0.3), True)
    assert survey.deployments.select("start_time", "analysed_s").row(0) == ("2026-03-14T09:00:00", 3000)
    boxes = survey.boxes
    assert set(boxes["frame"]) == {0} and boxes["track"].n_unique() == len(boxes)
    assert boxes.filter(time_s=300)["video"].unique().to_list() == [str(stills / "20260314-090500.jpg")]
    assert survey.passage.is_empty() and "too far apart to show passage" in " ".join(survey.notes)


def test_exif_gives_the_order_the_times_and_the_right_way_up(tmp_path):
    for number, (picture, minute) in enumerate(zip(scattered(5), (4, 3, 2, 1, 40), strict=True)):
        save(tmp_path / f"rig/IMG_{number}.JPG", np.rot90(picture), f"2026:03:14 09:{minute:02}:00", orientation=6)
    survey = fishcount.count(tmp_path / "rig", tmp_path / "out")
    assert [path[-5] for path in survey.videos["video"]] == list("32104")
    assert survey.videos.select("width", "height").unique().rows() == [SIZE]
    assert (max_n(survey), survey.deployments["not_filmed_s"].item()) == ({"rig": 3}, 35 * 60)


def test_stills_without_times_say_so_and_take_an_interval(tmp_path):
    for number, picture in enumerate(scattered(4)):
        save(tmp_path / f"rig/{number}.png", picture)
    assert "without times" in fishcount.count(tmp_path / "rig", tmp_path / "out").notes[0]
    survey = fishcount.count(output=tmp_path / "out", interval_s=60)
    assert (survey.videos["start_s"].to_list(), survey.notes) == ([0, 60, 120, 180], [])


def test_a_dark_or_broken_still_is_not_water_without_fish(stills, tmp_path):
    save(stills / "20260314-095000.jpg", np.full((SIZE[1], SIZE[0], 3), 4, np.uint8))
    (stills / "20260314-095500.jpg").write_bytes(b"not a picture")
    survey = fishcount.count(stills, tmp_path / "out")
    assert (mean_count(survey), survey.videos["dark_s"].sum()) == (pytest.approx(3, abs=0.3), 300)
    assert survey.videos.filter(status="failed")["message"].to_list() == ["not a readable picture"]


def test_chunks_change_nothing_and_new_stills_cost_only_the_last(stills, tmp_path, monkeypatch, workers):
    whole = tables_of(fishcount.count(stills, tmp_path / "whole").path)
    monkeypatch.setattr(stills_job, "_STILLS_A_CHUNK", 1)
    assert tables_of(fishcount.count(stills, tmp_path / "out").path) == whole
    save(stills / "20260314-095000.jpg", next(scattered(1, fish=5)))
    workers.done = []
    assert max_n(fishcount.count(output=tmp_path / "out")) == {"rig": 5}
    assert workers.done.count("analyse_stills") == 1 + stills_job.NEARBY


def test_stills_are_reviewed_taught_exported_and_scored(stills, tmp_path):
    survey = fishcount.count(stills, tmp_path / "out")
    tab = Tab(survey.path)
    assert decode_picture(tab.ask("still", site=0, frame_row=4).content).shape == (SIZE[1], SIZE[0], 3)
    shown = [one["fish"] for row in range(4) for one in tab.get("check", site=0, frame_row=row)["fish"]]
    tab.name(shown, COD)
    tab.post("teach")
    survey = fishcount.count(output=survey.path, parameters={"pixels": 30_000})
    assert (set(survey.boxes["species"]), survey.boxes["checked"].sum(), survey.unplaced) == ({COD}, len(shown), [])
    for format in WRITERS:
        assert fishcount.export(survey, format, tmp_path / format)
    assert fishcount.evaluate(survey, tmp_path / "yolo")["detection"]["f1_all_frames"] == 1


def test_a_series_of_stills_beside_videos_counts_and_stray_photos_do_not(stills, tmp_path):
    shoot(tmp_path / "dive/a.mp4", [crossing()])
    save(tmp_path / "photos/boat.jpg", next(scattered(1)))
    for _ in range(2):
        survey = fishcount.count(tmp_path, tmp_path / "out")
        assert max_n(survey) == {"a": 1, "rig": 3}
    assert survey.videos.filter(status="passed over")["video"].to_list() == [
        str(tmp_path / "photos/boat.jpg"),
        str(tmp_path / "out"),
    ]


@pytest.mark.parametrize(("stored", "rate"), [(0.1, "auto"), (30, "auto"), (30, 5)])
def test_a_time_lapse_is_noticed_and_an_interval_gives_its_true_clock(tmp_path, stored, rate):
    frames = ((number / stored, picture) for number, picture in enumerate(scattered(40)))
    video = encode(tmp_path / "lapse.mp4", frames, str(stored))
    survey = fishcount.count(video, tmp_path / "out", rate=rate)
    assert (max_n(survey), survey.boxes["frame"].n_unique()) == ({"lapse": 3}, 40)
    assert mean_count(survey) == pytest.approx(3, abs=0.3)
    assert ("look like a time-lapse" in " ".join(survey.notes)) == (stored == 30)
    survey = fishcount.count(output=survey.path, interval_s=300)
    assert (survey.deployments["analysed_s"].item(), survey.boxes["time_s"].max(), survey.notes) == (12_000, 11_700, [])
    assert fishcount.count(output=survey.path, reset="interval").deployments["analysed_s"].item() == pytest.approx(
        40 / stored, abs=0.01
    )


def test_quick_fish_at_a_low_rate_are_not_taken_for_a_time_lapse(tmp_path):
    darting = [crossing(start=start, end=start + 1.4, y=30 + 50 * (start % 3)) for start in range(7)]
    survey = fishcount.count(shoot(tmp_path / "a.mp4", darting, 8, rate=30), tmp_path / "out", rate=5)
    assert not survey.records["a"].videos[0].is_apart


@pytest.mark.parametrize(("places", "chunks", "is_lapse"), [(3, 1, False), (3, 60, False), (30, 1, True)])
def test_weed_that_flickers_at_a_few_places_is_no_time_lapse(places, chunks, is_lapse):
    assert is_time_lapse([flickering(range(places))] * chunks, LapseSettings()) == is_lapse


def test_a_time_lapse_with_few_fish_is_noticed_over_its_whole_length():
    assert is_time_lapse([flickering(range(3 * chunk, 3 * chunk + 3)) for chunk in range(5)], LapseSettings())


def flickering(places):
    """The continuity of a chunk in whose every third frame there is a box at one of the places."""
    seen = {frame: np.zeros((0, 5)) for frame in range(90)}
    seen |= {3 * n: np.array([[40 * places[n % len(places)], 50, 20, 10, 0.7]]) for n in range(30)}
    return continuity([(frame, frame + 1) for frame in range(89)], seen, LapseSettings())


def test_a_time_lapse_verdict_does_not_outlast_the_settings_that_gave_it(tmp_path):
    frames = ((number / 30, picture) for number, picture in enumerate(scattered(40)))
    survey = fishcount.count(encode(tmp_path / "lapse.mp4", frames, "30"), tmp_path / "out")
    assert fishcount.count(output=survey.path).records["lapse"].videos[0].looks_like_lapse
    blind = fishcount.count(output=survey.path, parameters={"lowest_score": 0.99})
    assert not blind.records["lapse"].videos[0].looks_like_lapse
