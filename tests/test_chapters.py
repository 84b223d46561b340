from pathlib import Path

import pytest
from filming import CLOWN, SIZE, crossing, encode, max_n, shoot

import fishcount
from fishcount.demo.clip import film
from fishcount.video.deployments import group_videos, grouping_hints, missing_chapters


def grouped(*names, by_folder=False):
    deployments = group_videos([Path("/drive", name) for name in names], by_folder)
    return {one.name: [Path(video).name for video in one.videos] for one in deployments}


def chapters(folder, names, cast, seconds):
    """One recording cut into equal files, each with a clock that starts at zero."""
    frames = list(film(cast, seconds * len(names), 10, SIZE))
    for place, name in enumerate(names):
        if name:
            own = frames[place * 10 * seconds :][: 10 * seconds]
            encode(folder / name, ((time_s - own[0][0], picture) for time_s, picture in own))
    return folder


def test_gopro_chapters_form_one_deployment():
    assert grouped("GX020007.MP4", "GX010008.MP4", "GX010007.MP4", "GP010198.MP4", "GOPR0198.MP4") == {
        "GX010007": ["GX010007.MP4", "GX020007.MP4"],
        "GX010008": ["GX010008.MP4"],
        "GOPR0198": ["GOPR0198.MP4", "GP010198.MP4"],
    }


def test_chapters_of_two_cameras_stay_apart():
    assert list(grouped("one/GX010007.MP4", "two/GX020007.MP4", "two/GX010007.MP4")) == ["one/GX010007", "two/GX010007"]


@pytest.mark.parametrize(
    ("names", "missing"),
    [(["GX010007", "GX040007"], [0, 2]), (["GX020007"], [1]), (["GOPR0198", "GP010198"], [0, 0]), (["GP020198"], [2])],
)
def test_missing_chapters_are_noticed(names, missing):
    assert missing_chapters([f"{name}.MP4" for name in names]) == missing


@pytest.mark.parametrize(
    "names",
    [
        ("LeftGX010005.MP4", "LeftGX020005.MP4"),
        ("lgx010005.mp4", "lgx020005.mp4"),
        ("B2_GOPR0005.MP4", "B2_GP010005.MP4"),
        ("DCIM/100GOPRO/GX010999.MP4", "DCIM/101GOPRO/GX020999.MP4"),
    ],
)
@pytest.mark.parametrize("by_folder", [False, True])
def test_chapters_are_known_under_a_prefix_and_across_a_cards_folders(names, by_folder):
    assert list(grouped(*names, by_folder=by_folder).values()) == [[Path(name).name for name in names]]


def test_what_only_looks_like_chapters_stays_apart():
    assert len(grouped("100GOPRO/GX010007.MP4", "101GOPRO/GX010007.MP4")) == 2
    assert missing_chapters(["edinburgh230415.mp4"]) == [0]


@pytest.mark.parametrize("names", [("LGX010001", "RGX010001"), ("B1_Left", "B1_Right"), ("L0001", "R0001")])
def test_a_stereo_pair_in_one_folder_is_never_put_end_to_end(names):
    paths = [f"B1/{name}.MP4" for name in names]
    assert list(grouped(*paths, by_folder=True)) == ["B1 left", "B1 right"]
    assert "stereo rig" in next(grouping_hints(group_videos([Path("/drive", path) for path in paths], False)))


@pytest.mark.parametrize(
    "name", ["DJI_000{}.MP4", "DJI_2024032509{0}000_000{0}_D.MP4", "drop1_0000{}.MTS", "0000{}.MTS"]
)
def test_consecutive_names_are_pointed_out(name):
    (hint,) = grouping_hints(group_videos([Path("/drive", name.format(number)) for number in (1, 2)], False))
    assert "look consecutive" in hint


def test_numbered_files_are_pointed_out_and_join_by_folder():
    names = "site/MAH00356.MP4", "site/MAH00355.MP4"
    (hint,) = grouping_hints(group_videos([Path("/drive", name) for name in names], False))
    assert "MAH00355.MP4 and MAH00356.MP4 look consecutive" in hint
    assert grouped(*names, by_folder=True) == {"site": ["MAH00355.MP4", "MAH00356.MP4"]}


def test_chapters_share_a_clock_their_tracks_and_one_max_n(tmp_path):
    cast = [crossing(start=1, end=5), crossing(CLOWN, start=3.5, end=6, y=105, leftwards=True)]
    survey = fishcount.count(chapters(tmp_path / "in", ["GX010007.MP4", "GX020007.MP4"], cast, 3), tmp_path / "out")
    assert max_n(survey) == {"GX010007": 2}
    boxes = survey.boxes
    assert boxes["track"].n_unique() == 2
    assert boxes.filter(track=boxes["track"][0])["video"].n_unique() == 2
    second = boxes.filter(video=str(tmp_path / "in" / "GX020007.MP4"))
    assert second["time_s"].to_numpy() == pytest.approx(3 + second["frame"].to_numpy() / 10)


def test_a_missing_chapter_is_reported_and_keeps_its_place_on_the_clock(tmp_path):
    footage = chapters(tmp_path / "in", ["GX010007.MP4", None, "GX030007.MP4"], [crossing(start=4, end=6)], 2)
    survey = fishcount.count(footage, tmp_path / "out")
    assert survey.videos["status"].to_list() == ["ok", "partial"]
    assert "missing chapters" in survey.videos["message"][1]
    assert 4 <= survey.boxes["time_s"].min() < 4.6


@pytest.mark.parametrize(("camera", "fish"), [("left", 1), ("Right", 2)])
def test_a_stereo_rig_is_one_sample(tmp_path, camera, fish):
    shoot(tmp_path / "in/drop 1/left/GX010001.MP4", [crossing()])
    shoot(tmp_path / "in/drop 1/right/GX010001.MP4", [crossing(), crossing(CLOWN, y=105)])
    (tmp_path / "drops.csv").write_text(f"deployment,camera\ndrop 1,{camera}\n")
    survey = fishcount.count(tmp_path / "in", tmp_path / "out", deployments=tmp_path / "drops.csv")
    assert max_n(survey) == {"drop 1": fish}
