"""`identify` and `evaluate`, from label files to scores."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from filming import CLOWN, HUMBUG, Planted, plant_survey
from PIL import Image
from scipy.stats import spearmanr
from surveys import blank_video, chaptered_survey, named_survey, school

import fishcount
from fishcount import FishcountError
from fishcount.cli import run
from fishcount.intervals import ratio_interval
from fishcount.pipeline.analysis import box_rows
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
    assert (len(dots), dots.count("manual 5, fishcount 3: 1")) == (8, 2)
    assert run(["evaluate", str(survey.path), "--labels", str(tmp_path / "counts.csv")]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert f"{HUMBUG} 2 6 3 -1.500 1.500 0.000 1 0" in shown
    assert "007 9 5 5 5" in shown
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


def test_all_fish_are_compared_where_the_model_knows_no_species(tmp_path, capsys):
    found, theirs = [1, 2, 3, 4, 9], [(2, 2), (2, 1), (3, 2), (4, 4), (5, 3)]
    survey = plant_survey(tmp_path / "s", {f"D{n}": school("unidentified", fish) for n, fish in enumerate(found)})
    rows = [
        f"D{n},{name},{fish}" for n, pair in enumerate(theirs) for name, fish in zip(("cod", "ling"), pair, strict=True)
    ]
    scores = evaluated(survey, tmp_path / "counts.csv", "\n".join(["opcode,species,count", *rows]))
    all_fish = scores["all_fish"]
    assert [all_fish[key] for key in ("manual", "fishcount", "too_few", "too_many")] == [28, 19, 1, 1]
    assert (all_fish["bias"], all_fish["max_n_error"]) == pytest.approx((-1.8, 2.2))
    assert all_fish["correlation"] == pytest.approx(spearmanr(found, list(map(sum, theirs))).statistic)
    low, high = all_fish["intervals"]["bias"]
    assert -4 < low < -1.8 < high < 1
    assert list(scores["per_deployment"][4].values()) == ["D4", 8, 9, 5, 9]
    assert run(["evaluate", str(survey.path), "--labels", str(tmp_path / "counts.csv")]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert f"Bias for a deployment -1.800 {low:.2f} to {high:.2f}" in shown
    assert "all of these" not in shown


def test_resampled_intervals_hold_the_truth_about_as_often_as_they_say():
    rng = np.random.default_rng(1)
    fish = rng.poisson(rng.gamma(2, 5, (100, 30)))
    intervals = [ratio_interval(rng.binomial(own, 0.7), own) for own in fish]
    assert 88 <= sum(low <= 0.7 <= high for low, high in intervals) <= 99
    assert ratio_interval([1, 2], [2, 3]) is None


def test_the_count_error_and_the_ap_of_the_detectors_own_boxes(tmp_path):
    survey = plant_survey(tmp_path / "s", {"a": school(HUMBUG, 3), "b": school(HUMBUG, 1)})
    rows = "a,0,0,10,8,8\na,0,10,10,8,8\nb,0,0,10,8,8\nb,0,50,10,8,8\nb,0,70,10,8,8\n"
    scores = evaluated(survey, tmp_path / "boxes.csv", "video,frame,x,y,w,h\n" + rows)
    assert [scores["all_fish"][key] for key in ("ap", "count_error", "count_bias")] == [None, 3 / 5, -1 / 5]
    assert [(row["deployment"], row["f1"]) for row in scores["per_deployment"]] == [("a", 0.8), ("b", 0.5)]
    for name, boxes in {"a": [(0, 0.9), (1, 0.8), (10, 0.5)], "b": [(0, 0.7), (50, 0.25), (99, 0.3)]}.items():
        detections = box_rows(0, -1, np.array([(x, 10, 8, 8, score) for x, score in boxes]))
        path = survey.store.path_of("analysis", survey.records[name].analysis)
        survey.uncorrected(name)[0].save(path, detections=detections)
    assert fishcount.evaluate(survey, tmp_path / "boxes.csv")["all_fish"]["ap"] == pytest.approx(
        (1 + 2 * 3 / 4 + 4 / 6) / 5
    )


@pytest.mark.parametrize(
    "table",
    [
        "deployment,time_s,direction\nA,2.5,forward\nA,40,forward\nA,60,backward\nZ,1,forward",
        "Fishway log\nFile;Frame;Direction\nA.mp4;25;Up\nA.mp4;400;up\nA.mp4;600;DOWN\nZ.mp4;1;up",
        "date,time,direction\n25/03/2024,09:00:02,1\n25/03/2024,09:00:40,1\n25/03/2024,9:01,-1\n26/03/2024,9:00,1",
        "video,direction,count\nA.mp4,upstream,2\nA.mp4,downstream,1\nZ.mp4,upstream,1",
    ],
    ids=["seconds", "frames", "clock", "totals"],
)
def test_passage_is_scored_against_her_crossings(tmp_path, table, capsys):
    def passing(frame, xs):
        return Planted(HUMBUG, {frame + step: (x, 50, 20, 10) for step, x in enumerate(xs)})

    line = SamplingSettings(line=[0.5, 0, 0.5, 1])
    samplings = {
        "A": replace(line, start_time="2024-03-25T09:00:00+01:00"),
        "B": replace(line, start_time="2024-03-25T11:00"),
    }
    fish = {"A": [passing(10, (60, 180)), passing(610, (180, 60))], "B": [passing(10, (60, 180))]}
    survey = plant_survey(tmp_path / "s", fish, samplings=samplings, frames=900)
    scores = evaluated(survey, tmp_path / "hers.csv", table)
    assert [list(row.values()) for row in scores["per_deployment"].values()] == [[2, 1, 1, 1, 2], [0, 0, 1, 0, 0]]
    assert [scores["passage"][key] for key in ("recall", "precision", "net_error")] == [2 / 3, 2 / 3, 0]
    assert scores["scope"]["crossings_left_out"] == 1
    assert run(["evaluate", str(survey.path), "--labels", str(survey.path / "crossings.csv")]) == 0
    assert "F1 1.000 Net passage, less yours 0 Matched crossings of the same species 1.000" in " ".join(
        capsys.readouterr().out.split()
    )


def test_a_checkem_upload_with_benthos_lengths_and_transects(tmp_path, caplog):
    survey, folder = named_survey(tmp_path / "s", {"1": school(HUMBUG, 3)}), tmp_path / "upload"
    folder.mkdir()
    (folder / "trip_benthos.csv").write_text("opcode,level_2,family,genus,species,count\n1,Sponges,,,,4\n")
    (folder / "trip_length.csv").write_text("opcode,genus,species,length_mm,count\n1,Dascyllus,aruanus,55,1\n")
    rows = "".join(f"1,{transect},Dascyllus,aruanus,{fish}\n" for transect, fish in ((1, 2), (2, 4)))
    (folder / "trip_count.csv").write_text("opcode,period,genus,species,count\n" + rows)
    assert [(pair["manual"], pair["fishcount"]) for pair in fishcount.evaluate(survey, folder)["pairs"]] == [(4, 3)]
    assert "highest count over the transects" in caplog.text
