"""The deployments table, as people type it."""

import csv
import re
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fishcount.errors import FormatError
from fishcount.formats.deployments import read_deployments
from fishcount.video.deployments import SamplingSettings

DRIVE = Path("/drive/2024").absolute()
VIDEOS = [
    DRIVE / name
    for name in (
        *("007/GX010001.MP4", "007/GX020001.MP4", "007/GX010002.MP4", "Re\u0301cif/MAH00010.MP4"),
        *("Re\u0301cif/MAH00009.MP4", "rig/Left/GX010001.MP4", "rig/Right/GX010001.MP4", "loose/a, b.mov"),
    )
]


def read(tmp_path, *rows, defaults=None, workbook=False):
    path = tmp_path / "drops"
    if workbook:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return read_deployments(path, VIDEOS, defaults or SamplingSettings())[0]


def one(tmp_path, workbook=False, **cells):
    (deployment,) = read(tmp_path, ["deployment", *cells], ["D1", *cells.values()], workbook=workbook)
    return deployment


def files_of(deployment):
    return [Path(video).as_posix().removeprefix(DRIVE.as_posix() + "/") for video in deployment.videos]


def test_a_row_gives_files_design_and_further_columns(tmp_path):
    header = ["OpCode", "Video file", "Start (min)", "Duration (s)", "Lat", "Long", "Depth", "Date", "Time", "Bait"]
    header += ["ignore", "Counting line", "Species list", "Snapshot (s)"]
    row = ["D1", "a, b.mov", "1.5", "600", "-22.5", "113.25", "12.5 m", "25/03/2024", "9:05", "pilchard"]
    row += ["0 0 10 20; 0.5,0.5,0.1,0.1", "5 0 5 100", "Amphiprion clarkii; Zebrasoma scopas", "30"]
    (found,) = read(tmp_path, header, row)
    assert (found.name, files_of(found)) == ("D1", ["loose/a, b.mov"])
    areas, species = [[0, 0, 10, 20], [0.5, 0.5, 0.1, 0.1]], ["Amphiprion clarkii", "Zebrasoma scopas"]
    assert found.sampling == SamplingSettings(90, None, 600, 30, areas, [5, 0, 5, 100], species, "2024-03-25T09:05:00")
    assert found.columns == {"latitude": -22.5, "longitude": 113.25, "depth_m": 12.5, "Bait": "pilchard"}


@pytest.mark.parametrize("blank", ["", "NA", "-", "n/a"])
def test_blank_cells_leave_the_defaults(tmp_path, blank):
    header = ["deployment", "files", "start_s", "snapshot_s", "species", "ignore", "line", "lat", "depth", "date"]
    defaults = SamplingSettings(snapshot_s=30, species=["Amphiprion clarkii"])
    (found,) = read(tmp_path, header, ["loose", *[blank] * 9], defaults=defaults)
    assert (found.sampling, files_of(found)) == (defaults, ["loose/a, b.mov"])
    assert found.columns == {"latitude": None, "depth_m": None}


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("D1", {"files": "007/gx020001.mp4"}, ["007/GX010001.MP4", "007/GX020001.MP4"]),
        ("D1", {"files": r'"E:\field\007\GX010002.MP4"'}, ["007/GX010002.MP4"]),
        ("D1", {"files": "MAH00009, MAH00010"}, ["Re\u0301cif/MAH00009.MP4", "Re\u0301cif/MAH00010.MP4"]),
        ("D1", {"files": "MAH*.mp4"}, ["Re\u0301cif/MAH00009.MP4", "Re\u0301cif/MAH00010.MP4"]),
        ("Récif", {}, ["Re\u0301cif/MAH00009.MP4", "Re\u0301cif/MAH00010.MP4"]),
        ("7", {"files": "GX010001.MP4"}, ["007/GX010001.MP4", "007/GX020001.MP4"]),
        ("rig", {"camera": "R"}, ["rig/Right/GX010001.MP4"]),
        ("D1", {"left": "rig/Left", "right": "rig/Right", "camera": "left"}, ["rig/Left/GX010001.MP4"]),
        ("D1", {"files": "GX010002.MP4; /gone/lost.mp4"}, ["007/GX010002.MP4", "gone/lost.mp4"]),
    ],
)
def test_files_are_found_by_as_much_of_their_path_as_is_given(tmp_path, name, cells, expected):
    assert files_of(read(tmp_path, ["deployment", *cells], [name, *cells.values()])[0]) == expected


def test_a_deployment_may_have_a_row_for_each_file(tmp_path):
    header = ["deployment", "file", "depth", "notes"]
    (found,) = read(tmp_path, header, ["D1", "MAH00009", "12", "turbid"], ["D1", "MAH00010", "", "shark"])
    assert (len(found.videos), found.columns) == (2, {"depth_m": 12, "notes": "turbid; shark"})
    with pytest.raises(FormatError, match="lines 2 and 3 differ in depth_m"):
        read(tmp_path, header, ["D1", "MAH00009", "12"], ["D1", "MAH00010", "13"])
    with pytest.raises(FormatError, match="belongs to both 'D1' and 'D2'"):
        read(tmp_path, header, ["D1", "MAH00009"], ["D2", "MAH00009"])


@pytest.mark.parametrize(
    ("column", "cell", "seconds"),
    [
        ("start_s", "90", 90),
        ("start_s", "90,5", 90.5),
        ("start_min", "1:30", 90),
        ("start", "0", 0),
        ("start", "0:01:30", 90),
        ("start", "65:30", 3930),
        ("start", "1 h 30 min", 5400),
        ("start", "90s", 90),
        ("start_min", 1.5, 90),
        ("start", time(0, 1, 30), 90),
        ("start", timedelta(seconds=90), 90),
    ],
)
def test_times(tmp_path, column, cell, seconds):
    found = one(tmp_path, workbook=not isinstance(cell, str), **{column: cell})
    assert found.sampling.start_s == pytest.approx(seconds, abs=1e-3)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"date": "2024-03-04"}, "2024-03-04"),
        ({"date": "20240304"}, "2024-03-04"),
        ({"date": "4 Mar 2024", "time": "2:30 PM"}, "2024-03-04T14:30:00"),
        ({"date": "4-Mar-24", "time": "0930"}, "2024-03-04T09:30:00"),
        ({"date": "04.03.2024", "time": "9.30"}, "2024-03-04T09:30:00"),
        ({"date": "3/25/2024 0:00", "start_time": "14:30:05"}, "2024-03-25T14:30:05"),
        ({"date_time": "2024-03-04T10:03:24+08:00"}, "2024-03-04T10:03:24+08:00"),
        ({"start_time": "2024/03/04 10:03 UTC+8"}, "2024-03-04T10:03:00+08:00"),
        ({"start_time": "2024-03-04T10:03Z"}, "2024-03-04T10:03:00+00:00"),
        ({"date": date(2024, 3, 4)}, "2024-03-04"),
        ({"date": date(2024, 3, 4), "time": time(14, 30)}, "2024-03-04T14:30:00"),
        ({"date": datetime(2024, 3, 4, 14, 30)}, "2024-03-04T14:30:00"),
    ],
)
def test_dates(tmp_path, cells, expected):
    workbook = not isinstance(next(iter(cells.values())), str)
    assert one(tmp_path, workbook, **cells).sampling.start_time == expected


@pytest.mark.parametrize(("other", "expected"), [("25/03/2024", "2024-03-04"), ("03/25/2024", "2024-04-03")])
def test_the_other_dates_tell_the_day_from_the_month(tmp_path, other, expected):
    found = read(tmp_path, ["deployment", "date"], ["A", "04/03/2024"], ["B", other])
    assert [row.sampling.start_time for row in found] == [expected, "2024-03-25"]


@given(st.integers(0, 89), st.integers(0, 59), st.integers(0, 59), st.booleans(), st.integers(0, 4))
def test_angles(tmp_path, whole, minutes, seconds, is_south, style):
    value, letter, sign = whole + minutes / 60 + seconds / 3600, "NS"[is_south], "-" * is_south
    cell = (
        f"{sign}{value:.7f}",
        f"{value:.7f}{letter}".replace(".", ","),
        f"{whole}°{minutes}'{seconds}\"{letter}",
        f"{letter} {whole} {minutes + seconds / 60:.5f}",
        f"{sign}{whole}:{minutes}:{seconds}",
    )[style]
    assert one(tmp_path, latitude=cell).columns["latitude"] == pytest.approx(-value if is_south else value, abs=1e-6)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"duration": "60"}, "'60' has no clear unit; call the column length_s or length_min"),
        ({"end": "1:05"}, "'1:05' has no clear unit"),
        ({"start_s": "-5"}, "'-5' is not a time"),
        ({"start_s": "5 ms"}, "'5 ms' is not a time"),
        ({"start_s": "60", "end_s": "30"}, "must end after it starts"),
        ({"start_s": "0", "end_s": "60", "length_s": "30"}, "start, end and length disagree"),
        ({"date": "04/03/2024"}, "could have the day or the month first"),
        ({"date": "24-03-25"}, "could have the year first or last"),
        ({"date": "45376"}, "'45376' is not a date"),
        ({"date": "March 2024"}, "is not a date"),
        ({"date": "2024-02-30"}, "is not a date"),
        ({"date": "2024-03-04 10:00+99:00"}, "is not a date"),
        ({"date": "2024-03-04", "time": "0.604"}, "is not a time of day"),
        ({"start_time": "14:30"}, "is not a date"),
        ({"latitude": "113.5"}, "is not an angle within 90"),
        ({"latitude": "22.5 113.4"}, "is not an angle"),
        ({"longitude": "-113 E"}, "minus sign against its compass letter"),
        ({"depth": "30 ft"}, "is not a number"),
        ({"start_s": "60", "start_min": "2"}, "two columns give different times for start"),
        ({"line": "3"}, "is not four numbers"),
        ({"ignore": "1 2 0 4"}, "is not four numbers"),
        ({"files": "GX010001.MP4"}, "could mean .* or .*; give its folder too"),
        ({"files": "rig"}, "must say whether left or right counts"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_line(tmp_path, cells, message):
    with pytest.raises(FormatError, match=f"drops: line 2: .*{message}"):
        one(tmp_path, **cells)


def test_real_metadata_tables_serve_as_deployments_tables(data):
    folder = data / "formats" / "checkem"
    found = read_deployments(folder / "2023-03_SwC_stereo-BRUVs_Metadata.csv", [], SamplingSettings())[0]
    assert (len(found), found[0].name, found[0].sampling.start_time) == (32, "35", "2023-03-14T23:36:00")
    assert [found[0].columns[name] for name in ("latitude", "depth_m", "status")] == [-34.13155, 39.6, "No-take"]
    found = read_deployments(folder / "2022-05_PtCloates_stereo-BRUVS_metadata.csv", [], SamplingSettings())[0]
    assert (len(found), found[0].sampling.start_time) == (62, "2022-05-22T10:03:24+08:00")


@pytest.mark.parametrize(
    "cells",
    [
        {"Start time (s)": "2", "End time (s)": "8"},
        {"Start (mm:ss)": "0:02", "End (mm:ss)": "0:08"},
        {"Begin (sec)": "2", "Soak time (s)": "6"},
        {"start [h:mm:ss]": "0:00:02", "Soak duration (min)": "0.1"},
    ],
)
def test_a_window_is_understood_under_the_headers_that_people_use(tmp_path, cells):
    sampling = one(tmp_path, **cells).sampling
    assert (sampling.start_s, sampling.end_s or 2 + sampling.length_s) == (2, 8)


@pytest.mark.parametrize(
    "header",
    [
        *("lenght_s", "strat_min", "Time on seabed", "End time", "Start frame", "Time in", "Bottom time"),
        *("Camera side", "camara", "Line x1", "Ignore region", "Bait start (s)", "Video offset"),
    ],
)
def test_a_header_that_looks_like_a_setting_is_refused_by_name_unless_it_is_empty_or_a_note(tmp_path, header):
    with pytest.raises(FormatError, match=re.escape(f"the column '{header}' looks like a setting")):
        one(tmp_path, **{header: "5"})
    assert one(tmp_path, **{header: ""}).sampling == SamplingSettings()
    assert one(tmp_path, **{f"Note: {header}": "5"}).columns == {f"Note: {header}": "5"}


@pytest.mark.parametrize(
    "header", ["left_camera", "Camera model", "rope_length_m", "Site", "Tide", "Bottom", "Area", "Bait"]
)
def test_other_headers_are_copied(tmp_path, header):
    assert one(tmp_path, **{header: "L002"}).columns == {header: "L002"}


def test_camera_columns_that_hold_paths_list_files(tmp_path):
    found = one(tmp_path, left_camera="rig/Left", right_camera="rig/Right", camera="right")
    assert files_of(found) == ["rig/Right/GX010001.MP4"]


def test_one_name_in_two_campaigns_is_two_deployments(tmp_path):
    found = read(tmp_path, ["opcode", "CampaignID", "file"], ["G", "2019", "MAH00009"], ["G", "2020", "MAH00010"])
    assert [(row.name, len(row.videos)) for row in found] == [("2019/G", 1), ("2020/G", 1)]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("site", ("north", "south")),
        ("date", ("2019-05-01", "2019-05-02")),
        ("date", ("2019-05-01 9:00", "2020-05-01 9:00")),
    ],
)
def test_one_name_on_rows_that_contradict_each_other_is_refused(tmp_path, column, cells):
    with pytest.raises(FormatError, match=r"lines 2 and 3 differ in .*give each its own name"):
        read(tmp_path, ["deployment", "file", column], ["G", "MAH00009", cells[0]], ["G", "MAH00010", cells[1]])


@pytest.mark.parametrize("again", ["RÉCIF", "Re\u0301cif", "Récif.", "\uff32écif"])
def test_a_name_typed_a_little_differently_on_its_second_row_is_one_deployment(tmp_path, again):
    found = read(tmp_path, ["deployment", "file"], ["Récif", "MAH00009"], [again, "MAH00010"])
    assert [(row.name, len(row.videos)) for row in found] == [("Récif", 2)]
