"""The headers of a deployments table. One that looks like a setting is either understood or refused, never copied."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from fishcount.errors import FormatError
from fishcount.formats.tabular.sheet import LINE, Sheet, column_key

TIMES = {
    "start": ("window_start", "begin"),
    "end": ("window_end", "stop", "finish"),
    "length": ("duration", "window_length", "soak", "soak_time", "soak_duration"),
    "snapshot": ("snapshot_interval",),
    "interval": ("frame_interval", "time_lapse_interval"),
}
"""Each may also be followed by "time", if it is followed by a unit."""
_UNITS = (("s", "sec", "secs", "seconds"), ("min", "mins", "minutes"), ("clock", "mm:ss", "h:mm:ss", "hh:mm:ss"))
UNITS = {"": None, "_s": 1, "_min": 60, "_clock": None}
COLUMNS: dict[str, Sequence[str]] = {
    "deployment": ("deployment_id", "deployment_name", "opcode", "sample", "sample_id"),
    "files": ("file", "videos", "video", "filenames", "filename", "video_file", "video_files", "path", "folder"),
    "left": ("left_files", "left_file", "left_video"),
    "right": ("right_files", "right_file", "right_video"),
    "camera": ("count_camera", "counted_camera"),
    "latitude": ("lat", "latitude_dd", "decimal_latitude"),
    "longitude": ("lon", "long", "lng", "longitude_dd", "decimal_longitude"),
    "depth_m": ("depth",),
    "date": ("date_time", "start_date", "event_date", "timestamp"),
    "start_time": ("time",),
    "ignore": ("ignore_areas",),
    "line": ("counting_line",),
    "species": ("species_list", "possible_species"),
    **TIMES,
    **{
        f"{name}_{units[0]}": [
            f"{spelling}{time}_{unit}"
            for spelling in (name, *others)
            for unit in units
            # Start time (hh:mm:ss) may as well be a time of day.
            for time in (("", "_time") if "h:" not in unit else ("",))
        ]
        for name, others in TIMES.items()
        for units in _UNITS
    },
}
CAMPAIGNS = ("campaignid", "campaign", "campaignname", "trip", "cruise")
SUCCESS = ("successfulcount", "successful", "success")
"""These two are understood, and also copied under their own names."""


def words_of(header: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())


_SETTING_WORDS = words_of(
    "start begin end stop finish length duration soak window offset skip trim snapshot interval "
    "seabed bottom touchdown landing landed settle settled haul hauled retrieval retrieved "
    "camera cam side line ignore ignored mask exclude"
)
_UNIT_WORDS = words_of("s sec secs seconds min mins minutes h hr hrs hours mm ss hh frame frames")
_OTHER_WORDS = words_of(
    "time times of on at off to the for use used video sample sampling period analysis analysed count counted counting "
    "deployment from until in out area areas region x y point left right"
)
_CAMERA_IDS = re.compile(r"(left|right|rear|l|r) cam(era)?")
"""CheckEM's columns for which camera was on each side. They say nothing about what is counted."""


def check_headers(sheet: Sheet) -> None:
    """Refuse a filled column that is not understood, and whose header reads like a window, camera or line."""
    for header in sheet.cells.columns:
        is_suspect = header not in (LINE, *COLUMNS) and _looks_like_setting(header)
        if is_suspect and sheet.without_blanks([header]).text(header).is_not_null().any():
            raise FormatError(
                f"{sheet.path}: the column {header!r} looks like a setting, but is not one that fishcount knows. "
                "Call it start_s, end_s, length_s (or _min), snapshot_s, interval_s, camera, line or ignore; "
                f"or call it 'note {header}' to have it only copied"
            )


def columns_note(sheet: Sheet) -> str:
    """Which columns were understood, and which only copied."""
    understood, copied = [], []
    for name, typed in sheet.headers.items():
        if name in COLUMNS or column_key(name) in (*CAMPAIGNS, *SUCCESS):
            understood.append(typed if typed == name else f"{typed} as {name.removesuffix('_clock')}")
        else:
            copied.append(typed)
    note = f"Columns of {sheet.path.name} that were understood: {', '.join(understood)}."
    return f"{note} Only copied: {', '.join(copied)}." if copied else note


def _looks_like_setting(header: str) -> bool:
    known = [*_SETTING_WORDS, *_UNIT_WORDS, *_OTHER_WORDS]
    words = [
        word if word in known or len(word) < 4 else (get_close_matches(word, known, 1, 0.8) or [word])[0]
        for word in words_of(header)
    ]
    if not words or words[0] == "note" or _CAMERA_IDS.fullmatch(" ".join(words)):
        return False
    has_unit, has_setting = words[-1] in _UNIT_WORDS, not set(words).isdisjoint(_SETTING_WORDS)
    if set(words) in ({"seabed"}, {"bottom"}):
        return False  # What the bed is made of.
    if set(words) <= set(known):
        return has_setting or (
            len(words) > 1
            and ("time" in words or has_unit)
            and not set(words).isdisjoint({"in", "out", "from", "to", "until"})
        )
    return has_setting and has_unit and words[-1] != "mm"
