"""The deployments table: which files make each deployment, how it is sampled, and whatever else the user records."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.deployment_headers import (
    CAMPAIGNS,
    COLUMNS,
    SUCCESS,
    TIMES,
    UNITS,
    check_headers,
    columns_note,
    words_of,
)
from fishcount.formats.finder import Finder
from fishcount.formats.names import is_footage
from fishcount.formats.tabular import typed
from fishcount.formats.tabular.sheet import LINE, Sheet, column_key, read_sheet
from fishcount.video.deployments import Deployment, SamplingSettings

_OF_ONE_FILE = {"note", "notes", "comment", "comments", "remark", "remarks", "file", "video", "clip", "chapter", "part"}
"""Words in the headers of columns that may differ among a deployment's rows."""
_FEWEST_CLIPS, _LONGEST_PAUSE = 10, timedelta(days=2)
"""Fewer files than this with a longer pause between them are two deployments with one name, not a camera's record."""


class DeploymentsTable(NamedTuple):
    deployments: list[Deployment]
    listed: set[Path]
    """The files that it accounts for, those of a camera that does not count too."""
    columns_note: str


def read_deployments(path: Path, videos: Sequence[Path], defaults: SamplingSettings) -> DeploymentsTable:
    """A file that is not among `videos` stays in its deployment as written, so that it is reported."""
    sheet = _with_camera_files(read_sheet(path, COLUMNS, ["deployment"]))
    check_headers(sheet)
    sheet = sheet.without_blanks([name for name in COLUMNS if name != "deployment"])
    values, finder = _values(sheet), Finder(sheet, videos)
    deployments, owners = [], dict[Path, str]()
    for (name, typed_name, campaign), rows in _rows_by_deployment(sheet).items():
        times = _times_of_rows(sheet, values["start_time"], rows)
        said = {column: _agreed(sheet, column, cells, rows, bool(times)) for column, cells in values.items()}
        counted, others = finder.files_of(typed_name, rows, said.get("camera"), campaign)
        for video in (*counted, *others):
            if owners.setdefault(video, name) != name:
                raise FormatError(f"{path}: {video} belongs to both {owners[video]!r} and {name!r}")
        file_times = {}
        for row, time in times.items():
            file_times[str(finder.files_of(typed_name, [row], said.get("camera"), campaign)[0][0])] = time
        sampling = {key: value for key in vars(defaults) if (value := said.pop(key, None)) is not None}
        if fault := _sampling_fault(sampling):
            raise FormatError(f"{path}: line {sheet.cells[LINE][rows[0]]}: {fault}")
        has_failed = any(
            column_key(key) in SUCCESS and str(value).casefold() in typed.NO for key, value in said.items()
        )
        deployment = Deployment(
            name, list(map(str, counted)), replace(defaults, **sampling), said, file_times, has_failed
        )
        deployments.append(deployment)
    return DeploymentsTable(deployments, set(owners), columns_note(sheet))


def _with_camera_files(sheet: Sheet) -> Sheet:
    """`left_camera` and `right_camera` list files if they hold paths, and otherwise hold the cameras' ids."""
    for header in sheet.cells.columns:
        side = column_key(header).removesuffix("camera")
        is_camera = side in ("left", "right") and side not in sheet
        cells = sheet.without_blanks([header]).text(header).drop_nulls().to_list() if is_camera else []
        if any(is_footage(cell) or "/" in cell or "\\" in cell for cell in cells):
            headers = {side if name == header else name: text for name, text in sheet.headers.items()}
            sheet = replace(sheet, cells=sheet.cells.rename({header: side}), headers=headers)
    return sheet


def _rows_by_deployment(sheet: Sheet) -> dict[tuple[str, str, str | None], list[int]]:
    """By name, name as typed, and the campaign if that is needed to tell it from a namesake."""
    column = next((name for name in sheet.cells.columns if column_key(name) in CAMPAIGNS), "")
    keys = list(zip(_as_first_spelled(sheet.filled("deployment")), _as_first_spelled(sheet.text(column)), strict=True))
    campaigns = Counter(name for name, campaign in set(keys) if campaign)
    rows_of = defaultdict(list)
    for row, (name, campaign) in enumerate(keys):
        if campaigns[name] > 1 and not campaign:
            sheet.fail(row, column, f"must say which {name!r} this is")
        rows_of[(f"{campaign}/{name}", name, campaign) if campaigns[name] > 1 else (name, name, None)].append(row)
    return rows_of


def _as_first_spelled(names: pl.Series) -> list[Any]:
    """`Weir` on one row and `weir.` on the next are one name."""
    keys, first = names.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end("."), dict[str, str]()
    return [first.setdefault(key, name) for key, name in zip(keys, names, strict=True)]


def _times_of_rows(sheet: Sheet, cells: list[str | None], rows: list[int]) -> dict[int, str]:
    """Each row's time, where a deployment's rows give their files times of their own."""
    times = {row: time for row in rows if (time := cells[row])}
    if len(set(times.values())) < 2:
        return {}
    has_files = sheet.text("files").is_not_null() | sheet.text("left").is_not_null() | sheet.text("right").is_not_null()
    moments = {row: datetime.fromisoformat(time) for row, time in times.items()}
    is_sound = all("T" in time and has_files[row] for row, time in times.items())
    if is_sound and len({moment.tzinfo is None for moment in moments.values()}) == 1:
        longest_pause = max(later - earlier for earlier, later in pairwise(sorted(moments.values())))
        if len(times) >= _FEWEST_CLIPS or longest_pause <= _LONGEST_PAUSE:
            return times
    return {}


def _sampling_fault(sampling: dict[str, Any]) -> str | None:
    start, end, length = (sampling.get(f"{name}_s") for name in ("start", "end", "length"))
    if length == 0 or (end is not None and end <= (start or 0)):
        return "the window must end after it starts"
    if end is not None and length is not None and (start is None or abs(end - start - length) > 1):
        return "the window's start, end and length disagree; give two of them, the start among them"
    if sampling.get("interval_s") == 0:
        return "the interval must be above 0 seconds"
    return None


def _values(sheet: Sheet) -> dict[str, list[Any]]:
    """Every column but the name and the files, as typed values."""
    own = [name for name in sheet.cells.columns if name not in (LINE, *COLUMNS) or name == "camera"]
    values: dict[str, list[Any]] = {}
    for column, limit in (("latitude", 90), ("longitude", 180)):
        if column in sheet:
            values[column] = typed.degrees(sheet, column, limit)
    if "depth_m" in sheet:
        values["depth_m"] = sheet.without("depth_m", r"\s*m$").numbers("depth_m").to_list()
    for name in TIMES:
        values[f"{name}_s"] = list(_seconds(sheet, name))
    if "date" in sheet and not typed.holds_dates(sheet, "start_time"):
        values["start_time"] = typed.moments(sheet, "date", "start_time")
    else:
        values["start_time"] = typed.moments(sheet, "start_time")
    values["ignore"] = [shapes or None for shapes in _shapes(sheet, "ignore", "x y w h")]
    values["line"] = [next(iter(shapes), None) for shapes in _shapes(sheet, "line", "x1 y1 x2 y2")]
    listed = sheet.without("species", "(?i)^(all|any)$").text("species")
    values["species"] = [typed.items_in(text, ",;|\n") or None for text in listed]
    return values | {name: sheet.text(name).to_list() for name in own}


def _seconds(sheet: Sheet, name: str) -> Iterator[float | None]:
    """One time for each row, from whichever of its columns the table has."""
    columns = [
        typed.seconds(sheet, name + suffix, unit_s, is_clock=suffix == "_clock") for suffix, unit_s in UNITS.items()
    ]
    for row, times in enumerate(zip(*columns, strict=True)):
        given = [time for time in times if time is not None]
        if given and max(given) - min(given) > 1:
            raise FormatError(
                f"{sheet.path}: line {sheet.cells[LINE][row]}: two columns give different times for {name}"
            )
        yield given[0] if given else None


def _shapes(sheet: Sheet, column: str, form: str) -> Iterator[list[list[float]]]:
    for row, text in enumerate(sheet.text(column)):
        shapes: list[list[float]] = []
        for shape in map(typed.numbers_in, typed.items_in(text)):
            if not shape or (min(shape[2:]) <= 0 if column == "ignore" else shape[:2] == shape[2:] or bool(shapes)):
                sheet.fail(row, column, f"is not four numbers: {form}; rename the column if it means something else")
            shapes.append(shape)
        yield shapes


def _agreed(sheet: Sheet, column: str, cells: list[Any], rows: list[int], has_own_times: bool) -> Any:
    """A deployment may have a row for each file, but they must not contradict each other."""
    filled = [row for row in rows if cells[row] is not None]
    for row in filled[1:]:
        if cells[row] == cells[filled[0]]:
            continue
        if column == "start_time" and has_own_times:
            return min((cells[one] for one in filled), key=datetime.fromisoformat)
        is_copied = column not in COLUMNS
        if is_copied and (has_own_times or not _OF_ONE_FILE.isdisjoint(words_of(column))):
            return "; ".join(dict.fromkeys(cells[one] for one in filled))
        lines, hint = sheet.cells[LINE], "if they are two deployments, give each its own name"
        if column == "camera":
            hint = "name the one camera that counts"
        elif is_copied:
            hint += f", and if not, call the column 'note {column}'"
        raise FormatError(f"{sheet.path}: lines {lines[filled[0]]} and {lines[row]} differ in {column}; {hint}")
    return cells[filled[0]] if filled else None
