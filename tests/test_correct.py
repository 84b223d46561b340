"""`correct`: a person's labels as corrections."""

import csv

import numpy as np
import polars as pl
import pytest
from filming import CLOWN, HUMBUG, Planted, plant_survey
from hypothesis import given, settings
from hypothesis import strategies as st
from surveys import blank_video, chaptered_survey

import fishcount
from fishcount import FishcountError
from fishcount.cli import run
from fishcount.training.data.reviewed import reviewed_footage
from fishcount.training.teach.examples import survey_examples

SNAPPER, UNKNOWN = "Lutjanus griseus", "unidentified"
POINTS = "OpCode\tFilename\tFrame\tImageCol\tImageRow\tFamily\tGenus\tSpecies\tNumber\n"


def swimming(species, frames, y, x=0):
    return Planted(species, {frame: (x + 2 * frame, y, 20, 10) for frame in frames})


def shown(boxes):
    """Each track's name and boxes, whatever its number."""
    tracks = boxes.sort("video", "frame").partition_by("track")
    return sorted((one["species"][0], one["video", "frame", "x", "y", "w", "h"].rows()) for one in tracks)


def taught(survey):
    return sorted(name for part in survey_examples(survey) for name in part.species.tolist())


@pytest.mark.parametrize("format", ["csv", "parquet", "viame", "cvat", "mot", "coco", "yolo", "lifeclef"])
def test_an_export_that_comes_back_unedited_changes_nothing(tmp_path, format):
    survey = chaptered_survey(tmp_path)
    fishcount.export(survey, format, tmp_path / "out")
    assert fishcount.correct(survey, tmp_path / "out").log_content == survey.log_content


def test_an_export_edited_in_dive_has_just_those_edits_and_is_undone_as_one(tmp_path, caplog):
    caplog.set_level("INFO")
    fish = [swimming(name, range(10), 12 * n) for n, name in enumerate([HUMBUG, HUMBUG, CLOWN, CLOWN, UNKNOWN])]
    survey = plant_survey(tmp_path / "s", {"D": fish}, videos={"D": [blank_video(tmp_path / "a.mp4", range(12), 10)]})
    (path,) = fishcount.export(survey, "viame", tmp_path / "a.csv")
    head, about, *rows = csv.reader(path.read_text().splitlines())
    rows = [row for row in rows if row[0] != "2"]
    for row in rows:
        row[9] = SNAPPER if row[0] == "5" else row[9]
        row[5] = "33" if row[0] == "3" and row[2] == "4" else row[5]
    rows += [["9", "", str(frame), "60", "1", "70", "9", "1", "-1", CLOWN, "1"] for frame in (3, 4)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([head, about, *rows])

    corrected = fishcount.correct(survey, path)
    assert "Tracks: 1 named, 1 redrawn, 1 added, 1 removed" in caplog.text
    assert dict(corrected.counts["species", "max_n"].rows()) == {CLOWN: 3, HUMBUG: 1, SNAPPER: 1, UNKNOWN: 0}
    assert corrected.boxes.filter(track=3)["w"].to_list() == [20] * 4 + [25] + [20] * 5
    assert dict(corrected.boxes["track", "checked"].rows()) == {1: False, 3: True, 4: False, 5: True, 6: True}
    assert not corrected.counts["max_n_checked"].any(), "she may not have looked at the frames of MaxN"
    assert taught(corrected) == [CLOWN, SNAPPER, "not a fish"]
    assert fishcount.correct(corrected, path).log_content == corrected.log_content
    assert run(["correct", str(survey.path), "--undo"]) == 0
    assert fishcount.Survey(survey.path).boxes.equals(survey.boxes)
    assert SNAPPER not in (survey.path / "counts.csv").read_text("utf-8")


EDITS = ["rename", "delete", "trim", "move", "split", "join", "add", "unname"]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(EDITS), st.integers(1, 7), st.integers(1, 8)), max_size=3), st.booleans())
def test_any_edits_come_back_exactly_also_on_top_of_others(tmp_path_factory, edits, twice):
    folder = tmp_path_factory.mktemp("edits")
    fish = [swimming(name, range(10), 4 * n) for n, name in enumerate([HUMBUG, CLOWN, CLOWN, UNKNOWN, HUMBUG, CLOWN])]
    survey = plant_survey(folder / "s", {"D": [*fish, swimming(HUMBUG, range(12, 20), 0)]})
    for round_ in range(1 + twice):
        boxes = survey.boxes["video", "frame", "track", "x", "y", "w", "h", "species"]
        for number, (edit, track, frame) in enumerate(edits, 100 + 10 * round_):
            own = pl.col("track") == track
            later = own & (pl.col("frame") >= frame + round_)

            def changed(where, column, value, boxes=boxes):
                return boxes.with_columns(pl.when(where).then(value).otherwise(column).alias(column))

            is_apart = not boxes.filter(own | (pl.col("track") == 7))["frame"].is_duplicated().any()
            ends = boxes.filter(own | (pl.col("track") == 7)).with_columns(track=track, species=pl.lit(HUMBUG))
            boxes = {
                "rename": changed(own, "species", pl.lit(SNAPPER)),
                "unname": changed(own, "species", pl.lit(UNKNOWN)),
                "delete": boxes.filter(~own),
                "trim": boxes.filter(~later),
                "move": changed(later, "x", pl.col("x") + 3 * frame + 0.5),
                "split": changed(later, "track", number),
                "join": pl.concat([boxes.filter(~own, pl.col("track") != 7), ends], how="vertical_relaxed")
                if is_apart
                else boxes,
                "add": pl.concat(
                    [boxes, boxes.filter(later).with_columns(pl.col("y") + 1.5 + number / 100, track=number)],
                    how="vertical_relaxed",
                ),
            }[edit].with_columns(pl.col("y").round(2))
        survey = fishcount.correct(survey, boxes)
        assert shown(survey.boxes) == shown(boxes)
        assert not survey.unplaced


def test_her_old_boxes_become_counts_and_examples_and_other_videos_stay(tmp_path):
    fish = [swimming(UNKNOWN, range(10), 0), swimming(HUMBUG, range(10), 30), swimming(UNKNOWN, range(10), 60)]
    survey = plant_survey(tmp_path / "s", {"a": fish, "b": fish[1:2]})
    rows = [("a.mp4", frame, 2 * frame + 2, y + 2, 20, 10, SNAPPER) for frame in range(10) for y in (0, 30, 100)]
    labels = pl.DataFrame(rows, ["video", "frame", *"xywh", "species"], orient="row")
    corrected = fishcount.correct(survey, labels)
    counts = corrected.counts.filter(pl.col("max_n") > 0)["deployment", "species", "max_n", "tracks", "max_n_checked"]
    assert counts.rows() == [("a", SNAPPER, 3, 3, True), ("b", HUMBUG, 1, 1, False)]
    assert taught(corrected) == [SNAPPER] * 2, "a fish that she skipped is not taught as no fish"
    fishcount.correct(survey, undo=True)
    kept = fishcount.correct(survey, labels.filter(pl.col("y") < 9), keep_unlabelled=True)
    assert dict(kept.counts.filter(deployment="a")["species", "max_n"].rows()) == {HUMBUG: 1, SNAPPER: 1, UNKNOWN: 1}


def test_boxes_in_a_few_frames_name_whole_tracks_and_leave_the_rest(tmp_path):
    fish = [
        swimming(UNKNOWN, range(0, 40, 2), 0),
        swimming(HUMBUG, range(60, 80, 2), 30),
        swimming(CLOWN, [90], 0, -99),
    ]
    survey = plant_survey(tmp_path / "s", {"a": fish}, every=2)
    rows = [("a", 11, 24, 2, 20, 10, SNAPPER), ("a", 90, 83, 2, 20, 10, "fish")]
    corrected = fishcount.correct(survey, pl.DataFrame(rows, ["video", "frame", *"xywh", "species"], orient="row"))
    assert corrected.counts["species", "boxes", "checked_tracks"].rows()[:3] == [
        (CLOWN, 1, 0),
        (HUMBUG, 10, 0),
        (SNAPPER, 20, 1),
    ]


def test_frames_that_she_boxed_wholly_teach_the_detector(tmp_path):
    video = blank_video(tmp_path / "a.mp4", range(3))
    survey = plant_survey(tmp_path / "s", {"a": [swimming(HUMBUG, range(3), 0)]}, videos={"a": [video]})
    labels = pl.DataFrame([(0, 2, 2, 20, 10), (1, 50, 40, 9, 9)], ["frame", *"xywh"], orient="row")
    (reviewed,) = reviewed_footage(fishcount.correct(survey, labels))
    assert (reviewed.whole_frames.tolist(), reviewed.whole_boxes["frame", *"xywh"].rows()) == ([0, 1, 2], labels.rows())


def test_a_point_names_the_fish_under_it(tmp_path, caplog):
    videos = {name: [blank_video(tmp_path / name / "GX010001.MP4", range(12 + len(name)))] for name in ("7", "12")}
    large, small = Planted(UNKNOWN, dict.fromkeys((3, 6), (10, 10, 60, 40))), Planted(UNKNOWN, {6: (20, 20, 10, 6)})
    fish = [large, small, Planted(HUMBUG, {6: (80, 2, 9, 9)})]
    survey = plant_survey(tmp_path / "s", {"7": fish, "12": fish}, videos=videos, every=3)
    points = [
        "007\tGX010001.MP4\t7\t24\t22\tLabridae\tCoris\tsp\t1",
        "007\tGX010001.MP4\t7\t68\t30\tLutjanidae\tLutjanus\tgriseus\t1",
        "007\tGX010001.MP4\t7\t90\t60\tLutjanidae\tLutjanus\tgriseus\t3",
        "99\tGX010001.MP4\t7\t24\t22\tLabridae\tCoris\tjulis\t1",
    ]
    (tmp_path / "trip_Points.txt").write_text(POINTS + "\n".join(points))
    corrected = fishcount.correct(survey, tmp_path / "trip_Points.txt")
    counts = corrected.counts.filter(pl.col("max_n") > 0)["deployment", "species", "max_n", "boxes", "max_n_checked"]
    assert counts.rows()[:3] == [("7", "Coris sp", 1, 1, True), ("7", HUMBUG, 1, 1, False), ("7", SNAPPER, 4, 5, True)]
    assert counts.filter(deployment="12")["species"].to_list() == [HUMBUG, UNKNOWN]
    assert taught(corrected) == ["Coris sp", SNAPPER]
    assert "not in the survey, were left out: 1." in caplog.text
    assert "in that frame alone: 3." in caplog.text

    plant_survey(survey.path, {"7": fish[:1], "12": []}, videos=videos, every=3)
    recounted = fishcount.Survey(survey.path).counts.filter(deployment="7")
    assert dict(recounted["species", "max_n"].rows()) == {"Coris sp": 1, SNAPPER: 4, UNKNOWN: 0}


def test_a_fish_that_swims_into_the_next_chapter_stays_one(tmp_path):
    videos = [blank_video(tmp_path / f"GX0{n}0001.MP4", range(4)) for n in (1, 2)]
    survey = plant_survey(
        tmp_path / "s", {"D": [swimming(HUMBUG, range(4), 0)._replace(video=n) for n in (0, 1)]}, videos={"D": videos}
    )
    analysis, _ = survey.uncorrected("D")
    analysis.boxes["track"] = 0
    analysis.save(survey.store.path_of("analysis", survey.records["D"].analysis))
    boxes = fishcount.correct(survey, survey.boxes.with_columns(species=pl.lit(CLOWN))).boxes
    assert (boxes["track"].n_unique(), set(boxes["species"]), len(boxes)) == (1, {CLOWN}, 8)


def test_what_has_no_places_is_refused_and_nothing_is_saved(tmp_path):
    survey = plant_survey(tmp_path / "s", {"D": []})
    with pytest.raises(FishcountError, match="does not say where each fish is"):
        fishcount.correct(survey, pl.DataFrame({"opcode": ["D"], "species": ["shark"], "count": [2]}))
    with pytest.raises(FishcountError, match="nothing to undo"):
        fishcount.correct(survey, undo=True)
    assert not fishcount.Survey(survey.path).log_content


def test_identify_takes_deployments_and_its_own_labels_are_all_hers(tmp_path, workers):
    for name in "abc":
        blank_video(tmp_path / f"in/{name}.mp4", range(3 + ord(name) % 5))
    (tmp_path / "boxes.csv").write_text(
        f"video,frame,x,y,w,h,species\na,1,9,9,30,30,{SNAPPER}\nb,1,60,9,10,10,{SNAPPER}\n"
    )
    drops = pl.DataFrame({"deployment": ["north", "south"], "files": ["a.mp4; b.mp4", "c.mp4"], "depth_m": [12, 30]})
    survey = fishcount.identify(tmp_path / "in", tmp_path / "boxes.csv", tmp_path / "s", deployments=drops)
    assert survey.deployments["deployment", "depth_m"].rows() == [("north", 12), ("south", 30)]
    counts = fishcount.correct(survey, tmp_path / "boxes.csv").counts.filter(species=SNAPPER, deployment="north")
    assert np.ravel(counts["max_n", "checked_tracks", "max_n_checked"].rows()).tolist() == [1, 2, True]
