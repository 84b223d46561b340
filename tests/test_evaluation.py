"""`identify` and `evaluate`, from label files to scores."""

import json
from xml.etree import ElementTree

import pytest
from filming import CLOWN, HUMBUG, Planted
from PIL import Image
from surveys import blank_video, chaptered_survey, named_survey, school

import fishcount
from fishcount import FishcountError
from fishcount.cli import run
from fishcount.video.deployments import SamplingSettings

BOX = (10, 10, 30, 30)
POINTS = "OpCode\tFilename\tFrame\tFamily\tGenus\tSpecies\tNumber\n"


def evaluated(survey, path, content, **options):
    path.write_text(content)
    return fishcount.evaluate(survey, path, **options)


def test_scores_cover_the_frames_that_were_counted(tmp_path, capsys):
    fish = [Planted(HUMBUG, dict.fromkeys((0, 2, 4, 20), BOX)), Planted(CLOWN, {6: BOX})]
    survey = named_survey(
        tmp_path / "s", {"a": fish, "b": school(CLOWN, 1)}, every=2, samplings={"a": SamplingSettings(end_s=1)}
    )
    labels = [(0, "dascyllus ARUANUS"), (1, HUMBUG), (2, HUMBUG), (6, HUMBUG), (20, HUMBUG), (500, HUMBUG)]
    rows = "".join(f"a.mp4,{frame},10,10,30,30,{name}\n" for frame, name in labels)
    scores = evaluated(survey, tmp_path / "boxes.csv", "video,frame,x,y,w,h,species\n" + rows)
    assert [scores["scope"][key] for key in ("videos", "videos_without_fish", "labelled_boxes_left_out")] == [2, 1, 2]
    assert [scores["detection"][key] for key in ("labelled", "found", "matched")] == [4, 5, 3]
    assert scores["naming"]["confusion"] == {HUMBUG: {CLOWN: 1, HUMBUG: 2}}
    command = ["evaluate", str(survey.path), "--labels", str(tmp_path / "boxes.csv")]
    assert run([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == scores
    assert run(command) == 0
    shown = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"Detection F1, all frames 0.667", f"{HUMBUG} 4 3 2 0.667 0.500 0.571 0.519 0.000 0.667"} <= set(shown)
    assert f"2 {HUMBUG} 1 2" in shown


def test_frames_that_the_labellers_never_saw_hold_no_false_fish(tmp_path):
    fish = [Planted(HUMBUG, dict.fromkeys(range(19), BOX))]
    survey = named_survey(tmp_path / "s", {"D": fish}, videos={"D": [blank_video(tmp_path / "clip.mp4", range(20))]})
    rows = "".join(f"1,,{tick},10,10,40,40,1,-1,{HUMBUG},1\n" for tick in (0, 1, 3))
    scores = evaluated(survey, tmp_path / "dive.csv", "# metadata,fps: 5\n" + rows)["detection"]
    assert (scores["found"], scores["matched"]) == (4, 3)


def test_a_frame_with_a_crowd_is_left_out(tmp_path):
    survey = named_survey(tmp_path / "s", {"D": school(HUMBUG, 5) + school(HUMBUG, 1, frame=1)})
    scores = evaluated(survey, tmp_path / "D.csv", "frame,x,y,w,h,species\n0,0,0,99,99,crowd\n1,0,10,8,8,fish\n")
    assert scores["detection"]["f1_all_frames"] == 1


@pytest.mark.parametrize("format", ["viame", "yolo"])
def test_identify_keeps_every_box_of_labels_that_count_in_time_or_in_pictures(tmp_path, format):
    survey = chaptered_survey(tmp_path)
    fishcount.export(survey, format, tmp_path / "labels")
    named = fishcount.identify(tmp_path / "in", tmp_path / "labels", tmp_path / "named", jobs=1)
    mine, theirs = (one.boxes["video", "frame", "x", "h"].sort("video", "frame", "x") for one in (named, survey))
    assert mine.equals(theirs)


def test_folders_of_crops_are_identified_and_scored(tmp_path):
    for name, size in ((f"{CLOWN}/1.png", (41, 30)), (f"{CLOWN}/50%d.jpg", (60, 31)), (f"{HUMBUG}/1.png", (20, 33))):
        (tmp_path / "crops" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, "orange").save(tmp_path / "crops" / name)
    (tmp_path / "crops" / HUMBUG / "broken.png").write_text("no picture")
    survey = fishcount.identify(tmp_path / "crops", tmp_path / "crops", tmp_path / "s", jobs=1)
    assert survey.boxes["w", "h"].rows() == [(41, 30), (60, 31), (20, 33)]
    assert survey.videos["status"].to_list() == ["ok", "ok", "ok", "failed"]
    scores = fishcount.evaluate(survey, tmp_path / "crops")
    assert {label: sum(row.values()) for label, row in scores["naming"]["confusion"].items()} == {CLOWN: 2, HUMBUG: 1}
    for format in ("coco", "viame", "yolo", "cvat"):
        fishcount.export(survey, format, tmp_path / format)
        assert fishcount.evaluate(survey, tmp_path / format)["detection"]["matched"] == 3


def test_max_n_is_set_against_manual_counts(tmp_path, capsys):
    deployments = {"007": school(HUMBUG, 3) + school("unidentified", 2), "B": school(CLOWN, 1), "C": school(CLOWN, 9)}
    survey = named_survey(tmp_path / "s", deployments)
    rows = ["7,Dascyllus,aruanus,5", "7,Carcharhinus,spp,4", "b,Dascyllus,aruanus,1", "Z,Dascyllus,aruanus,8"]
    scores = evaluated(survey, tmp_path / "counts.csv", "\n".join(["opcode,genus,species,count", *rows]))
    agreement = scores["agreement"]
    assert (agreement["per_species"][HUMBUG]["bias"], agreement["per_species"][CLOWN]["bias"]) == (-1.5, 1)
    assert (agreement["bias"], agreement["max_n_error"], agreement["share_nameable"]) == (-2 / 3, 4 / 3, 0.6)
    assert (scores["scope"]["only_in_the_counts"], scores["scope"]["only_in_the_survey"]) == (["Z"], ["C"])
    dots = [title.text for title in ElementTree.parse(scores["plot"]).iterfind(".//{*}circle/{*}title")]
    assert (len(dots), dots.count("manual 5, fishcount 3: 1")) == (6, 2)
    assert run(["evaluate", str(survey.path), "--labels", str(tmp_path / "counts.csv")]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert f"{HUMBUG} 2 6 3 -1.500 1.500 0.000 1 0" in shown
    assert "40% of the manual count, in taxa that it cannot name (1): Carcharhinus spp 4" in shown
    with pytest.raises(FishcountError, match=r"\('X'\) are not the survey's \('007'\)"):
        evaluated(survey, tmp_path / "counts.csv", "opcode,species,count\nX,shark,1\n")


def test_fishcount_is_counted_over_the_labs_own_period(tmp_path):
    videos = [blank_video(tmp_path / f"Left_{number}.MP4", range(10)) for number in (1, 2)]
    fish = school(HUMBUG, 5, frame=3) + school(CLOWN, 1, frame=4)
    fish += [one._replace(video=1) for one in school(HUMBUG, 2, frame=6) + school(CLOWN, 4, frame=7)]
    survey = named_survey(tmp_path / "s", {"folder": fish}, videos={"folder": videos})
    points = POINTS + "10\tLeft_2.MP4\t6\tPomacentridae\tDascyllus\taruanus\t2\n"
    assert [pair["fishcount"] for pair in evaluated(survey, tmp_path / "t_Points.txt", points)["pairs"]] == [4, 5]
    period = "OpCode\tFilenameStart\tFrameStart\tFilenameEnd\tFrameEnd\n10\tLeft_1.MP4\t4\tLeft_2.MP4\t6\n"
    scores = evaluated(survey, tmp_path / "t_Period.txt", period)
    assert ([pair["fishcount"] for pair in scores["pairs"]], scores["scope"]["in_the_labs_periods"]) == ([1, 2], 1)


def test_coco_that_states_its_own_rate_is_read_at_that_rate(tmp_path):
    fish = Planted(HUMBUG, {frame: (2 * frame, 10, 12, 12) for frame in range(25)})
    survey = named_survey(tmp_path / "s", {"a": [fish]}, videos={"a": [blank_video(tmp_path / "a.mp4", range(25), 25)]})
    coco = {
        "videos": [{"id": 1, "name": "a", "annotation_fps": 5}],
        "images": [{"id": n, "frame_index": n, "video_id": 1} for n in range(5)],
        "annotations": [{"image_id": n, "bbox": [10 * n, 10, 12, 12]} for n in range(5)],
    }
    (tmp_path / "a.json").write_text(json.dumps(coco))
    detection = fishcount.evaluate(survey, tmp_path / "a.json")["detection"]
    assert (detection["found"], detection["f1_all_frames"]) == (5, 1)
