"""The deployments table: which files make each deployment, how it is sampled, and whatever else the user records."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from fishcount.errors import FormatError
from fishcount.formats import typed
from fishcount.formats.sheet import LINE, Sheet, read_sheet
from fishcount.video.deployments import SIDES, Deployment, Design, in_order, recordings

_TIMES = {"start": ("window_start",), "end": ("window_end", "stop"), "length": ("duration",), "snapshot": ()}
COLUMNS = (
    {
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
    }
    | {
        f"{n}_s": [n, *more, *(f"{m}_{u}" for m in (n, *more) for u in ("s", "sec", "seconds"))]
        for n, more in _TIMES.items()
    }
    | {f"{n}_min": [f"{m}_{u}" for m in (n, *more) for u in ("min", "mins", "minutes")] for n, more in _TIMES.items()}
)
_FILES = ("files", "left", "right")


def read_deployments(path: Path, videos: Sequence[Path], defaults: Design) -> tuple[list[Deployment], set[Path]]:
    """The table's deployments, and the videos that it accounts for, those of a camera that does not count too.

    A file that is not among `videos` stays in its deployment as written, so that it is reported.
    """
    sheet = read_sheet(path, COLUMNS, ["deployment"])
    sheet.refuse(sheet.text("deployment").is_null(), "deployment", "must be filled in")
    values, finder = _values(sheet), _Finder(sheet, videos)
    rows_of = defaultdict(list)
    for row, name in enumerate(sheet.text("deployment")):
        rows_of[name].append(row)
    deployments, owners = [], {}
    for name, rows in rows_of.items():
        said = {column: _agreed(sheet, column, cells, rows) for column, cells in values.items()}
        counted, others = finder.files_of(name, rows, said.get("camera"))
        for video in (*counted, *others):
            if owners.setdefault(video, name) != name:
                raise FormatError(f"{path}: {video} belongs to both {owners[video]!r} and {name!r}")
        design = {key: value for key in vars(defaults) if (value := said.pop(key, None)) is not None}
        if design.get("end_s", float("inf")) <= design.get("start_s", 0) or design.get("length_s") == 0:
            raise FormatError(f"{path}: line {sheet.cells[LINE][rows[0]]}: the window must end after it starts")
        deployments.append(Deployment(name, list(map(str, counted)), replace(defaults, **design), said))
    return deployments, set(owners)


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
        both = zip(typed.seconds(sheet, f"{name}_s"), typed.seconds(sheet, f"{name}_min", 60), strict=True)
        values[f"{name}_s"] = [seconds if seconds is not None else minutes for seconds, minutes in both]
    if "date" in sheet:
        timeless = not sheet.text("start_time").str.contains(r"\d[/.\-]\w+[/.\-]\d|\d{4}\b.*:").any()
        is_time = timeless or sheet.text("start_time").str.contains("^(1899|190[04])-").any()
        values["start_time"] = (
            typed.moments(sheet, "date", "start_time") if is_time else typed.moments(sheet, "start_time")
        )
    elif "start_time" in sheet:
        values["start_time"] = typed.moments(sheet, "start_time")
    values["ignore"] = [_shapes(sheet, row, "ignore", "x y w h") or None for row in range(len(sheet.cells))]
    values["line"] = [next(iter(_shapes(sheet, row, "line", "x1 y1 x2 y2")), None) for row in range(len(sheet.cells))]
    values["species"] = [typed.items_in(text, ",;|\n") or None for text in sheet.text("species")]
    return values | {name: sheet.text(name).to_list() for name in own}


def _shapes(sheet: Sheet, row: int, column: str, form: str) -> list[list[float]]:
    text = sheet.text(column)[row]
    shapes = []
    for item in [] if sheet.is_blank(text) else typed.items_in(text):
        shape = typed.numbers_in(item)
        if not shape or (min(shape[2:]) <= 0 if column == "ignore" else shape[:2] == shape[2:] or bool(shapes)):
            sheet.fail(row, column, f"is not four numbers: {form}")
        shapes.append(shape)
    return shapes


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


class _Finder:
    """Finds the videos that a cell means: a file, a folder or a pattern, by as much of its path as is given."""

    def __init__(self, sheet: Sheet, videos: Sequence[Path]) -> None:
        self._sheet = sheet
        self._chapters = {video: group for group in recordings(videos) for video in group}
        self._homes: dict[str, dict[Path, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for video in videos:
            self._homes[video.stem.casefold()][video.with_suffix("")].append(video)
            for home in (video, *video.parents):
                self._homes[home.name.casefold()][home].append(video)

    def files_of(self, name: str, rows: list[int], camera: str | None) -> tuple[list[Path], list[Path]]:
        """A deployment's files that count, and those of its other camera."""
        plain, left, right = (self._listed(name, rows, column) for column in _FILES)
        side = SIDES.get((camera or "").casefold())
        if left or right:
            if left and right and not side:
                self._sheet.fail(rows[0], "camera", "must say whether left or right counts")
            counted, others = (right, left) if side == "right" or not left else (left, right)
            return [*plain, *counted], others
        files = plain or self._find(name, name, rows[0], "deployment") or [Path(name)]
        sides = [_side_of(file) for file in files]
        if {"left", "right"} <= set(sides):
            if not side:
                self._sheet.fail(rows[0], "camera", "must say whether left or right counts")
            chosen = [found == side for found in sides]
        else:
            chosen = [(camera or "").casefold() in (part.casefold() for part in file.parts) for file in files]
            if side and not any(chosen) and len({file.parent for file in files}) > 1 and not any(sides):
                self._sheet.fail(rows[0], "camera", "fits no folder or file; list the files under left and right")
        counted = [file for file, is_chosen in zip(files, chosen, strict=True) if is_chosen] or files
        return counted, [file for file in files if file not in counted]

    def _listed(self, name: str, rows: list[int], column: str) -> list[Path]:
        files = []
        for row in rows:
            for item in typed.items_in(self._sheet.text(column)[row]):
                whole = self._find(item, name, row, column)
                parts = [item] if whole else typed.items_in(item, ",")
                files += whole or [f for part in parts for f in self._find(part, name, row, column) or [Path(part)]]
        # Naming one chapter names the recording.
        return list(dict.fromkeys(chapter for file in files for chapter in self._chapters.get(file, [file])))

    def _find(self, item: str, name: str, row: int, column: str) -> list[Path]:
        parts = [part for part in PurePosixPath(item.replace("\\", "/").casefold()).parts if part not in ("/", "..")]
        if not parts:
            return []
        if re.search(r"[*?]", item):
            pattern = "*/" + "/".join(parts).replace("[", "[[]")
            return in_order([video for video in self._chapters if fnmatchcase(video.as_posix().casefold(), pattern)])
        homes = self._homes.get(parts[-1], {})

        def fit(home: Path) -> tuple[int, bool]:
            mine = [part.casefold() for part in home.parts]
            same = [a == b for a, b in zip(reversed(parts), reversed(mine), strict=False)]
            return [*same, False].index(False), name.casefold() in mine

        # A path from another computer differs at its start, but must agree in the file's own folder.
        fits = {home: fit(home) for home in homes if fit(home)[0] >= min(len(parts), 2)}
        best = [home for home in fits if fits[home] == max(fits.values())]
        outermost = [home for home in best if not any(other in home.parents for other in best)]
        if len(outermost) > 1:
            self._sheet.fail(row, column, f"could mean {outermost[0]} or {outermost[1]}; give its folder too")
        found = homes[outermost[0]] if outermost else []
        return in_order(list(dict.fromkeys(chapter for video in found for chapter in self._chapters[video])))


def _side_of(file: Path) -> str | None:
    words = re.findall(r"[a-z]+", "/".join(file.with_suffix("").parts[-4:]).casefold())
    return next((SIDES[word] for word in reversed(words) if word in SIDES), None)
