"""The deployments table: which files make each deployment, how it is sampled, and whatever else the user records."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fishcount.errors import FormatError
from fishcount.formats.finder import Finder
from fishcount.formats.tabular import typed
from fishcount.formats.tabular.sheet import LINE, Sheet, read_sheet
from fishcount.video.deployments import Deployment, SamplingSettings

_TIMES = {"start": ("window_start",), "end": ("window_end", "stop"), "length": ("duration",), "snapshot": ()}
_UNITS = {"": None, "_s": 1, "_min": 60}
COLUMNS: dict[str, Sequence[str]] = {
    "deployment": ("deployment_id", "deployment_name", "opcode", "sample", "sample_id"),
    "files": ("file", "videos", "video", "filenames", "filename", "video_file", "video_files", "path", "folder"),
    "left": ("left_files", "left_file", "left_video", "left_camera"),
    "right": ("right_files", "right_file", "right_video", "right_camera"),
    "camera": ("count_camera", "counted_camera"),
    "latitude": ("lat", "latitude_dd", "decimal_latitude"),
    "longitude": ("lon", "long", "lng", "longitude_dd", "decimal_longitude"),
    "depth_m": ("depth",),
    "date": ("date_time", "start_date", "event_date"),
    "start_time": ("time",),
    "ignore": ("ignore_areas",),
    "line": ("counting_line",),
    "species": ("species_list", "possible_species"),
    **_TIMES,
    **{
        f"{name}_{units[0]}": [f"{spelling}_{unit}" for spelling in (name, *others) for unit in units]
        for name, others in _TIMES.items()
        for units in (("s", "sec", "secs", "seconds"), ("min", "mins", "minutes"))
    },
}


def read_deployments(
    path: Path, videos: Sequence[Path], defaults: SamplingSettings
) -> tuple[list[Deployment], set[Path]]:
    """The table's deployments, and the videos that it accounts for, those of a camera that does not count too.

    A file that is not among `videos` stays in its deployment as written, so that it is reported.
    """
    sheet = read_sheet(path, COLUMNS, ["deployment"])
    sheet = sheet.without_blanks([name for name in COLUMNS if name != "deployment"])
    values, finder = _values(sheet), Finder(sheet, videos)
    rows_of = defaultdict(list)
    for row, name in enumerate(sheet.filled("deployment")):
        rows_of[name].append(row)
    deployments, owners = [], dict[Path, str]()
    for name, rows in rows_of.items():
        said = {column: _agreed(sheet, column, cells, rows) for column, cells in values.items()}
        counted, others = finder.files_of(name, rows, said.get("camera"))
        for video in (*counted, *others):
            if owners.setdefault(video, name) != name:
                raise FormatError(f"{path}: {video} belongs to both {owners[video]!r} and {name!r}")
        sampling = {key: value for key in vars(defaults) if (value := said.pop(key, None)) is not None}
        if fault := _window_fault(*(sampling.get(f"{name}_s") for name in ("start", "end", "length"))):
            raise FormatError(f"{path}: line {sheet.cells[LINE][rows[0]]}: {fault}")
        deployments.append(Deployment(name, list(map(str, counted)), replace(defaults, **sampling), said))
    return deployments, set(owners)


def _window_fault(start: float | None, end: float | None, length: float | None) -> str | None:
    if length == 0 or (end is not None and end <= (start or 0)):
        return "the window must end after it starts"
    if end is not None and length is not None and (start is None or abs(end - start - length) > 1):
        return "the window's start, end and length disagree; give two of them, the start among them"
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
    for name in _TIMES:
        spelt = zip(*(typed.seconds(sheet, name + suffix, unit_s) for suffix, unit_s in _UNITS.items()), strict=True)
        values[f"{name}_s"] = [next((time for time in times if time is not None), None) for times in spelt]
    if "date" in sheet and not typed.holds_dates(sheet, "start_time"):
        values["start_time"] = typed.moments(sheet, "date", "start_time")
    else:
        values["start_time"] = typed.moments(sheet, "start_time")
    values["ignore"] = [shapes or None for shapes in _shapes(sheet, "ignore", "x y w h")]
    values["line"] = [next(iter(shapes), None) for shapes in _shapes(sheet, "line", "x1 y1 x2 y2")]
    listed = sheet.without("species", "(?i)^(all|any)$").text("species")
    values["species"] = [typed.items_in(text, ",;|\n") or None for text in listed]
    return values | {name: sheet.text(name).to_list() for name in own}


def _shapes(sheet: Sheet, column: str, form: str) -> Iterator[list[list[float]]]:
    for row, text in enumerate(sheet.text(column)):
        shapes: list[list[float]] = []
        for shape in map(typed.numbers_in, typed.items_in(text)):
            if not shape or (min(shape[2:]) <= 0 if column == "ignore" else shape[:2] == shape[2:] or bool(shapes)):
                sheet.fail(row, column, f"is not four numbers: {form}; rename the column if it means something else")
            shapes.append(shape)
        yield shapes


def _agreed(sheet: Sheet, column: str, cells: list[Any], rows: list[int]) -> Any:
    """A deployment may have a row for each file, but they must not contradict each other."""
    filled = [row for row in rows if cells[row] is not None]
    for row in filled[1:]:
        if cells[row] != cells[filled[0]]:
            if column not in COLUMNS:
                return "; ".join(dict.fromkeys(cells[one] for one in filled))
            lines = sheet.cells[LINE]
            hint = "; name the one camera that counts" if column == "camera" else ""
            raise FormatError(f"{sheet.path}: lines {lines[filled[0]]} and {lines[row]} differ in {column}{hint}")
    return cells[filled[0]] if filled else None
