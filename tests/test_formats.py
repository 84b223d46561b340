"""Reading other tools' labelled boxes."""

import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fishcount.errors import FormatError
from fishcount.formats.names import match_names, short_names
from fishcount.formats.reading import find_labels, read_labels

CLOWN, CLIP = "Amphiprion clarkii", "/footage/clip.mp4"
OBJECT = '<object fish_species="Amphiprion Clarkii" x="10" y="20" w="30" h="40"/>'
LIFECLEF = f'<video id="clip">\n<frame id="3">\n{OBJECT}</frame></video>'
CVAT_BOX = '<box frame="3" outside="0" xtl="10" ytl="20" xbr="40" ybr="60"/>'
CVAT_TRACK = f'<track id="0" label="{CLOWN}">\n{CVAT_BOX}</track>'
CVAT = f"<annotations><meta><source>clip.mp4</source></meta>\n{CVAT_TRACK}</annotations>"
VIAME = f"7,clip.mp4,3,10,20,40,60,0.9,-1,{CLOWN},0.8\n"
MOT = "4,7,11,21,30,40,1,-1,-1,-1\n"
BOX_CSV = f"video,frame,x,y,w,h,species\nclip.mp4,3,10,20,30,40,{CLOWN}\n"


def coco(image=None, **fish):
    images = [image or {"id": 5, "video_id": 1, "frame_id": 3}]
    annotations = [{"image_id": 5, "category_id": 2, "bbox": [10, 20, 30, 40]} | fish]
    lists = {"categories": [{"id": 2, "name": CLOWN}], "videos": [{"id": 1, "name": "clip"}]}
    return json.dumps({"images": images, "annotations": annotations} | lists)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def picture(path, width=200, height=100):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (width, height)).save(path)
    return path


def rows_of(path, *columns, videos=(CLIP,)):
    return read_labels(path).for_videos(videos).boxes.select(columns or ("frame", *"xywh")).rows()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        LIFECLEF,
        '<?xml version="1.0" encoding="utf-8"?>\r\n<!-- <annotations> -->'
        + LIFECLEF.replace("fish_species", "species_name"),
        CVAT,
        CVAT.replace(CVAT_BOX, '<polygon frame="3" points="10,20;40,30;25,60"/><points frame="3" points="1,2"/>'),
        CVAT.replace("track", "image").replace("label=", 'name="frame_000003" label=').replace('frame="3"', ""),
        VIAME,
        "# 1: Detection or Track-id,2: Video\r\n" + VIAME.replace(",", ", ").replace("\n", ", (kp) head 1 2\r\n"),
        f"7;;3;10,0;20;40;60;0,9;-1;{CLOWN};0,8;;\n;;;\n",
        VIAME.replace("clip.mp4", "img0003.png"),
        coco(),
        coco({"id": "5", "file_name": "clip_frame_000003.jpg"}, bbox=["10", 20.0, 30, 40]),
        BOX_CSV,
        f"Labels\nFrame;X;Y;Width;Height;Label\n3;10,0;20;30;40;{CLOWN.upper()}\n",
    ],
)
def test_each_format_is_told_by_its_content(tmp_path, content, encoding):
    path = put(tmp_path / "whatever.dat", content.encode(encoding))
    assert rows_of(path, "video", "frame", *"xywh", "species") == [(CLIP, 3, 10, 20, 30, 40, CLOWN)]


@pytest.mark.parametrize(
    "content",
    [
        MOT,
        MOT.replace(",", " "),
        "4;7;11,0;21;30;40;0,9\n",
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + MOT,
        MOT + "5,7,11,21,30,40,0,-1,-1,-1\n",
    ],
)
def test_mot_counts_from_one_and_ignores_conf_zero(tmp_path, content):
    assert rows_of(put(tmp_path / "tracks.txt", content)) == [(3, 10, 20, 30, 40)]


def test_a_mot_sequence_is_named_by_its_folder_and_may_list_classes(tmp_path):
    put(tmp_path / "clip/gt/gt.txt", "4,7,11,21,30,40,1,2,1\n")
    put(tmp_path / "clip/gt/labels.txt", f"shark\n{CLOWN}\n")
    put(tmp_path / "clip/det/det.txt", MOT)
    put(tmp_path / "empty/gt/gt.txt", "")
    put(tmp_path / "logger.csv", "day,hour,minute,depth,heat,light\n1,2,3,4,5,6\n")
    labels = read_labels(tmp_path).for_videos([CLIP, "/footage/empty.mp4", "/footage/other.mp4"])
    assert labels.videos == (CLIP, "/footage/empty.mp4")
    assert labels.boxes.select("video", "track", "species").rows() == [(CLIP, 7, CLOWN)]


@pytest.mark.parametrize("content", [VIAME, MOT, BOX_CSV])
def test_tables_may_be_workbooks(tmp_path, content):
    book = openpyxl.Workbook()
    for line in content.splitlines():
        book.active.append(
            [float(cell) if cell[-1].isdigit() and "mp4" not in cell else cell for cell in line.split(",")]
        )
    book.save(tmp_path / "labels.xlsx")
    assert rows_of(tmp_path / "labels.xlsx") == [(3, 10, 20, 30, 40)]


def test_viame_counts_at_its_stated_rate_and_a_track_has_its_last_species(tmp_path):
    rows = [
        "1,09:00:00.0,10,0,0,5,5,1,-1,shark,1",
        "1,,4,0,0,5,5,1,-1,ray,0.9,shark,0.1",
        "2,,4,0,0,5,5,1,-1,(atr) a b",
    ]
    path = put(tmp_path / "clip.csv", "\n".join(['# metadata,fps: 5,"exported_by: ""dive"""', *rows]))
    expected = [(None, 2, "shark"), (None, 0.8, "shark"), (None, 0.8, "unidentified")]
    assert rows_of(path, "frame", "time_s", "species") == expected
    assert read_labels(path).for_videos([CLIP]).coverage == {CLIP: 0.2}


def test_viame_rows_have_the_species_that_scores_highest(tmp_path):
    rows = ["1,,4,0,0,5,5,1,-1,ray,0.1,cod,0.2,shark,0.7,(atr) a b", "2,,4,0,0,5,5,1,-1,ray,0.5,cod,0.5"]
    assert rows_of(put(tmp_path / "clip.csv", "\n".join(rows)), "species") == [("shark",), ("ray",)]


@pytest.mark.parametrize("names", [("1.jpg", "2.jpg"), ("reef.png", "sand.png"), ("img_0731.jpg", "img_0902.jpg")])
def test_stills_that_are_not_a_videos_frames_are_not_taken_for_them(tmp_path, names):
    path = put(
        tmp_path / "viame.csv", "".join(f"{n + 1},{name},{n},0,0,5,5,1,-1,shark,1\n" for n, name in enumerate(names))
    )
    with pytest.raises(FormatError, match=f"fit none of the videos .they are for '{names[0]}'"):
        rows_of(path)


def test_zips_of_several_videos_from_dive_and_cvat(tmp_path):
    image = CVAT.replace("track", "image").replace("label=", 'name="frame_000003" label=').replace('frame="3"', "")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in "ab":
            archive.writestr(f"{name}/annotations.viame.csv", VIAME.replace("clip.mp4", ""))
            archive.writestr(f"{name}/meta.json", '{"fps": 5, "name": "a"}')
        archive.writestr("task_4/annotations.xml", image)
    videos = ["/f/a.mp4", "/f/b.mp4", CLIP]
    assert rows_of(tmp_path / "all.zip", "video", "frame", videos=videos) == [(video, 3) for video in videos]


@pytest.mark.parametrize(
    "shape",
    [
        '<box xtl="5" ytl="25" xbr="45" ybr="55" rotation="90"',
        '<ellipse cx="25" cy="40" rx="15" ry="20"',
        '<ellipse cx="25" cy="40" rx="20" ry="15" rotation="270"',
        '<mask rle="0, 1200" left="10" top="20" width="30" height="40"',
    ],
)
def test_cvats_shapes_are_the_boxes_around_them(tmp_path, shape, caplog):
    content = CVAT.replace(CVAT_BOX, shape + ' frame="3"/><polyline frame="3" points="1,2;3,4"/>')
    assert rows_of(put(tmp_path / "a.xml", content)) == [(3, 10, 20, 30, 40)]
    assert "mark no area were left out: 1 polyline" in caplog.text


@pytest.mark.parametrize(("about", "points"), [("kpt_shape: [2, 2]", "0.45 0.5 0.55 0.5"), ("", "0.45 0.5 2 0 0 0")])
def test_yolo_pose_rows_are_boxes_and_not_polygons(tmp_path, about, points):
    put(tmp_path / "data.yaml", f"names: [fish]\n{about}")
    put(tmp_path / "labels/a.txt", f"0 0.5 0.5 0.25 0.5 {points}")
    assert rows_of(tmp_path, videos=[str(picture(tmp_path / "images/a.jpg"))]) == [(0, 75, 25, 50, 50)]


def test_viame_without_a_rate_takes_it_from_its_times(tmp_path):
    path = put(tmp_path / "clip.csv", "1,00:00:00.400000,2,0,0,5,5,1,-1\n1,00:01:00.000000,300,0,0,5,5,1,-1\n")
    assert rows_of(path, "time_s") == [(0.4,), (60,)]


def test_a_cvat_track_glides_between_its_boxes_and_is_gone_while_outside(tmp_path):
    keys = [(0, 0, 0), (4, 0, 8), (6, 1, 8), (20, 0, 50)]
    track = "".join(f'<box frame="{n}" outside="{out}" xtl="{x}" ytl="0" xbr="{x + 5}" ybr="5"/>' for n, out, x in keys)
    meta = "<meta><task><stop_frame>20</stop_frame><frame_filter>step=2</frame_filter></task></meta>"
    path = put(tmp_path / "a.xml", f'<annotations>{meta}<track id="0" label="x">{track}</track></annotations>')
    assert rows_of(path, "frame", "x", "w") == [(0, 0, 5), (2, 4, 5), (4, 8, 5), (20, 50, 5)]
    assert read_labels(path).for_videos([CLIP]).coverage == {CLIP: range(0, 21, 2)}


@pytest.mark.parametrize(
    ("names", "content", "image", "label"),
    [
        ("data.yaml", f"names: [no, {CLOWN}]", "images/train/a.jpg", "labels/train/a.txt"),
        ("set.yml", f"nc: 2\nnames:\n  0: no\n  1: {CLOWN}", "train/images/a.png", "train/labels/a.txt"),
        ("obj.names", f"no\r\n{CLOWN}\r\n", "obj_train_data/a.jpg", "obj_train_data/a.txt"),
        ("labels/classes.txt", f"no\n{CLOWN}", "images/a.JPG", "labels/a.txt"),
    ],
)
def test_yolo_layouts(tmp_path, names, content, image, label):
    put(tmp_path / names, content)
    still = picture(tmp_path / image)
    empty = picture(still.with_stem("empty"))
    put(tmp_path / label, "1 0.125 0.4 0.15 0.4 0.9\r\n\r\n0 0.05 0.2 0.2 0.3 0.1 0.6\r\n")
    labels = read_labels(tmp_path)
    assert labels.videos == (str(still), str(empty))
    assert labels.boxes["species"].to_list() == [CLOWN, "no"]
    assert labels.boxes.select(*"xywh").to_numpy() == pytest.approx(np.array([[10, 20, 30, 40]] * 2))


def test_folders_of_crops_are_labels_but_not_for_training_to_find(tmp_path):
    picture(tmp_path / "amphiprion_clarkii/1.png", 30, 20)
    picture(tmp_path / "Salmo salar/1.png", 50, 10)
    assert read_labels(tmp_path).boxes.select("species", *"xywh").rows() == [
        (CLOWN, 0, 0, 30, 20),
        ("Salmo salar", 0, 0, 50, 10),
    ]
    assert find_labels(tmp_path) == []


def test_labels_are_read_from_a_zip_and_errors_name_the_member(tmp_path):
    for name, content in (("good.zip", CVAT), ("bad.zip", CVAT[:-5])):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("../../annotations.xml", content)
    assert rows_of(tmp_path / "good.zip") == [(3, 10, 20, 30, 40)]
    with pytest.raises(FormatError, match=r"bad\.zip.annotations\.xml: line 3: malformed XML"):
        read_labels(tmp_path / "bad.zip")


def test_a_zip_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "labels.zip", "w") as archive:
        archive.writestr("annotations.xml", CVAT)
        archive.infolist()[0].file_size = 2**31
    with pytest.raises(FormatError, match=r"labels\.zip: with annotations\.xml it unpacks to over the limit"):
        read_labels(tmp_path / "labels.zip")


@pytest.mark.parametrize("content", [LIFECLEF, coco(), BOX_CSV, VIAME], ids=["xml", "json", "csv", "viame"])
def test_an_oversized_file_is_refused_unread(tmp_path, content):
    with put(tmp_path / "labels", content + "\n" * 40_000).open("ab") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(FormatError, match=r"labels: 1\.0 GiB is over the limit"):
        read_labels(tmp_path / "labels")


NESTED_ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(11))
REFUSED = [
    (LIFECLEF[:-10], "line 3: malformed XML at column"),
    ("<vi", "line 1: malformed XML"),
    ("<html></html>", "XML under <html>"),
    (LIFECLEF.replace('x="10"', 'x="ten"'), "line 3: x 'ten' is not a number"),
    (LIFECLEF.replace(' w="30"', ""), r"line 3: w \(blank\) is not a number"),
    (LIFECLEF.replace('w="30"', 'w="-30"'), "line 3: a box needs"),
    (LIFECLEF.replace('id="3"', 'id="1e12"'), "line 3: a box needs"),
    (f'<!DOCTYPE video [<!ENTITY a0 "aa">{NESTED_ENTITIES}]><video id="&a11;"/>', "line 1: malformed XML"),
    ("<video>" + "<a>" * 100_000, "line 1: malformed XML .*depth"),
    (
        CVAT.replace(CVAT_BOX, CVAT_BOX + CVAT_BOX.replace('"3"', '"999999999"')),
        "line 3: its tracks span over the limit",
    ),
    (CVAT.replace("<meta>", "<meta><task/><task/>"), "line 2: a project's tracks share one clock"),
    (coco()[:-20], "not sound COCO: .*(truncated|byte)"),
    (coco().replace("],", "]", 1), r"not sound COCO: .*byte \d+"),
    (coco(bbox=[1, 2, 3]), r"not sound COCO: .*annotations\[0\]\.bbox"),
    (coco(bbox=[1, 2, -3, 4]), r"annotations\[0\]: a box needs"),
    (coco(image_id=9), r"annotations\[0\]: image_id 9 is not listed"),
    (coco(category_id=9), r"annotations\[0\]: category_id 9 is not listed"),
    ('{"info":' + "[" * 1_000_000, "the JSON is nested"),
    (VIAME + "8,clip.mp4,4,10,20", r"line 2: right \(blank\) is not a number"),
    (VIAME.replace("40", "5"), "line 1: a box needs"),
    ("# metadata,fps: 0\n" + VIAME, "fps 0 is not a number of frames"),
    ("# 1: Detection or Track-id\n1,,x,0,0,5,5,1,-1\n" + VIAME, "line 2: frame 'x' is not a whole number"),
    (MOT.replace("11", "n/a") + MOT, "line 1: left 'n/a' is not a number"),
    (MOT + "0" + MOT[1:], "line 2: frame '0' is below 1"),
    (BOX_CSV.replace(",h,", ",tall,"), "line 1: the header lacks h"),
    (BOX_CSV.replace("clip.mp4", ""), r"line 2: video \(blank\) must be filled in"),
    ("0 0.5 0.5 0.1 0.1\n", "YOLO's boxes need their pictures"),
    ("names: [a\nb: c", "line 2: malformed YAML"),
    ("opcode,species,count\n1,x,3\n", "it holds counts, not boxes"),
    (b"PK\3\4 cut short", "not a readable zip archive"),
    ("", "the file is empty"),
    (bytes(range(256)) * 10, "no labels in a format"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_malformed_file_is_refused_with_its_name_and_place(tmp_path, content, message):
    with pytest.raises(FormatError, match=f"labels.dat: {message}"):
        read_labels(put(tmp_path / "labels.dat", content))


@pytest.mark.parametrize("content", [LIFECLEF, CVAT, VIAME * 2, MOT * 2, coco(), BOX_CSV], ids=range(6))
@given(st.integers(0, 300), st.integers(0, 8), st.text('<>"{}[],;\n-.e9x\0', max_size=3))
def test_damage_anywhere_is_read_or_refused_but_never_a_crash(tmp_path, content, place, cut, insert):
    place %= len(content)
    path = put(tmp_path / "clip.dat", content[:place] + insert + content[place + cut :])
    try:
        assert read_labels(path).boxes.select(pl.col("w", "h").ge(0).all()).row(0) == (True, True)
    except FormatError as error:
        assert str(error).startswith(str(path))


def test_labels_for_another_video_or_for_any_of_several_are_refused(tmp_path):
    for content, videos in ((LIFECLEF, ["/f/clip2.mp4"]), (CVAT, ["/f/b.mp4"]), (MOT, [CLIP, "/f/b.mp4"])):
        with pytest.raises(FormatError, match="fit none of the videos"):
            rows_of(put(tmp_path / "labels", content), videos=videos)
    assert rows_of(put(tmp_path / "labels", LIFECLEF), videos=["/f/sub_clip_1.flv"]) == [(3, 10, 20, 30, 40)]


def test_two_files_for_one_video_are_not_added_up(tmp_path):
    put(tmp_path / "clip.xml", LIFECLEF)
    put(tmp_path / "boxes.csv", BOX_CSV)
    with pytest.raises(FormatError, match=r"boxes\.csv and .*clip\.xml both label /footage/clip\.mp4"):
        rows_of(tmp_path)


def test_a_name_means_the_video_whose_path_ends_most_like_it():
    videos = ["/d/a/GX01.MP4", "/d/b/GX01.MP4", "/d/Re\u0301cif.v2.mov"]
    names = [r"E:\old\A\gx01.mp4", "b/GX01", "c/GX01.MP4", "récif.v2.mp4", "Récif.v2.jpg"]
    assert match_names(names, videos, Path()) == {names[0]: videos[0], names[1]: videos[1], names[3]: videos[2]}
    with pytest.raises(FormatError, match="give its folder too"):
        match_names(["GX01.MP4"], videos, Path())


@given(
    st.sets(
        st.tuples(
            st.lists(st.sampled_from("abc"), max_size=3).map(tuple), st.sampled_from(["x.mp4", "x.avi", "y.1.mp4"])
        )
    )
)
def test_short_names_lead_back_to_their_videos(paths):
    videos = ["/".join(["/drive", *folders, name]) for folders, name in sorted(paths)]
    exported = {f"/out/{name}": video for video, name in short_names(videos).items()}
    assert len(exported) == len(videos)
    assert match_names(exported, videos, Path()) == exported


def test_every_real_file_of_boxes_is_read(data):
    folder = data / "formats"
    for path in (*folder.glob("viame/*"), *folder.glob("mot/*/gt/gt.txt")):
        rows = [line.split(",") for line in path.read_text().splitlines() if line and line[0] != "#"]
        boxes = read_labels(path).boxes
        if path.suffix == ".csv":
            expected = [(row[1], float(row[3]), float(row[6]) - float(row[4])) for row in rows]
            assert boxes.select("video", "x", "h").rows() == expected
        else:
            assert boxes.select("frame", "x").rows() == [(int(row[0]) - 1, float(row[2]) - 1) for row in rows]
            assert read_labels(path.parents[1] / "seqinfo.ini").boxes.equals(boxes)
    assert rows_of(folder / "cvat", videos=["/f/t.mp4"]) == [(10, 3, 4, 7, 1)]
    for part, boxes in (("training_set", 9162), ("test_set", 7120)):
        assert len(read_labels(data / "lifeclef2015" / part / "gt").boxes) == boxes
