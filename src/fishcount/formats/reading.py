"""Telling label files apart by their content, and reading a file, a folder or a zip archive of them."""

import glob
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.boxes import box_csv, coco, crops, cvat, lifeclef, mot, viame, yolo
from fishcount.formats.boxes.labels import Labels
from fishcount.formats.counts import checkem, crossings, darwin_core, eventmeasure, matrix
from fishcount.formats.counts.crossings import ManualCrossings
from fishcount.formats.counts.manual import ManualCounts
from fishcount.formats.file_start import FileStart
from fishcount.formats.markup import root_of, xml_elements
from fishcount.formats.tabular import grid
from fishcount.formats.text import check_size, check_unpacked_size
from fishcount.pictures import is_picture
from fishcount.video.files import files_under, is_video

Reference = Labels | ManualCounts | ManualCrossings


class Reader(NamedTuple):
    recognises: Callable[[FileStart], bool]
    read: Callable[[Path], Reference]
    gives: str = "boxes"
    """Or "counts", "crossings", or "context" for a table that only goes with one of counts."""


READERS = (
    Reader(lifeclef.recognises, lifeclef.read),
    Reader(cvat.recognises, cvat.read),
    Reader(yolo.recognises, yolo.read),
    Reader(viame.recognises, viame.read),
    Reader(mot.recognises, mot.read),
    Reader(coco.recognises, coco.read),
    Reader(box_csv.recognises, box_csv.read),
    Reader(crossings.recognises, crossings.read, "crossings"),
    Reader(eventmeasure.recognises_points, eventmeasure.read_points, "counts"),
    Reader(checkem.recognises_count, checkem.read_count, "counts"),
    Reader(darwin_core.recognises_occurrences, darwin_core.read_occurrences, "counts"),
    Reader(eventmeasure.recognises_periods, eventmeasure.read_periods, "context"),
    Reader(checkem.recognises_metadata, checkem.read_metadata, "context"),
    Reader(darwin_core.recognises_events, darwin_core.read_events, "context"),
    Reader(matrix.recognises, matrix.read, "counts"),
)
"""The first that recognises a file reads it."""
_MAX_MEMBERS = 500_000


def read_reference(path: Path) -> Reference:
    """Labelled boxes or, where there are none, a lab's counts, or else its crossings."""
    if not path.exists():
        raise FormatError(f"{path}: no such file or folder")
    parts = _parts(path, ("boxes",), ("counts", "context"), ("crossings",))
    if passes := [part.rows for part in parts if isinstance(part, ManualCrossings)]:
        return ManualCrossings(path, pl.concat(passes))
    if counts := [part for part in parts if isinstance(part, ManualCounts)]:
        return ManualCounts.join(path, counts)
    if boxes := [part for part in parts if isinstance(part, Labels)]:
        return Labels.join(path, boxes)
    if path.is_dir() and (labels := crops.read(path)):
        return labels
    raise FormatError(f"{path}: {_why_unread(path)}")


def read_labels(path: Path) -> Labels:
    if not isinstance(reference := read_reference(path), Labels):
        raise FormatError(f"{path}: it holds counts, not boxes; only `evaluate` takes counts")
    return reference


def find_labels(path: Path) -> list[Labels]:
    """The boxes of each label file at or under a path."""
    parts = [part for part in _parts(path, ("boxes",)) if isinstance(part, Labels)]
    # Among several files, one that fits no video is not simply meant for the only one.
    return parts if len(parts) == 1 else [replace(part, otherwise=lambda: None) for part in parts]


def _parts(path: Path, *choices: tuple[str, ...], unpack: bool = True) -> list[Reference]:
    """All that gives the first choice that anything gives. Archives are opened only if no loose file does."""
    files = [file for file in files_under(path) if file.is_file()] if path.is_dir() else [path]
    found = _recognised(files, is_given=not path.is_dir())
    if found.get(path) and found[path].gives in ("counts", "context") and "_" in path.stem:
        # A campaign's tables differ only in what follows the last underscore.
        others = _recognised(sorted(path.parent.glob(glob.escape(path.stem.rpartition("_")[0]) + "_*.*")), False)
        wanted = ("context",) if found[path].gives == "counts" else ("context", "counts")
        found |= {
            file: reader
            for file, reader in others.items()
            if reader.gives in wanted and file.stem.rpartition("_")[0] == path.stem.rpartition("_")[0]
        }
    for gives in choices:
        if parts := [reader.read(file) for file, reader in found.items() if reader.gives in gives]:
            return parts
    archives = [file for file in files if unpack and grid.is_zip(file) and (file == path or file.suffix == ".zip")]
    return [part for file in archives if not FileStart(file, True).is_workbook for part in _unpacked(file, choices)]


def _recognised(files: Iterable[Path], is_given: bool) -> dict[Path, Reader]:
    found = {}
    for file in files:
        # Excel leaves a `~$` file beside a workbook that is open.
        if not is_given and (is_video(file) or is_picture(file) or file.name.startswith("~$") or file.is_dir()):
            continue
        start = FileStart(file, is_given)
        if yolo.is_label_file(start) or (grid.is_zip(file) and not start.is_workbook):
            continue
        if reader := next((reader for reader in READERS if reader.recognises(start)), None):
            found[file] = reader
    return found


def _unpacked(path: Path, choices: tuple[tuple[str, ...], ...]) -> list[Reference]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, path.stem)
        try:
            with zipfile.ZipFile(path) as archive:
                members = _label_members(archive)
                if len(members) > _MAX_MEMBERS:
                    raise FormatError(f"{path}: over the limit of {_MAX_MEMBERS:,} files; unpack it first")
                check_unpacked_size(path, members)
                folder.mkdir()
                archive.extractall(folder, members)
            parts = _parts(folder, *choices, unpack=False)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise FormatError(f"{path}: not a readable zip archive ({error})") from error
        except FormatError as error:
            raise FormatError(str(error).replace(str(folder), str(path))) from error
    return [replace(part, source=path / part.source.relative_to(folder)) for part in parts]


def _label_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """All but footage. YOLO's labels need their pictures' sizes, though."""
    paths = {member: Path(member.filename) for member in archive.infolist()}
    is_yolo = any(path.suffix in (".yaml", ".yml", ".names") or path.name == "classes.txt" for path in paths.values())
    return [member for member, path in paths.items() if not is_video(path) and (is_yolo or not is_picture(path))]


def _why_unread(path: Path) -> str:
    if path.is_file():
        check_size(path)
        start = FileStart(path, is_given=True)
        if not start.text.strip():
            return "the file is empty"
        if yolo.is_label_file(start):
            return "YOLO's boxes need their pictures and class names; give the folder that holds data.yaml"
        if start.text.lstrip().startswith("<"):
            deque(xml_elements(path), maxlen=0)  # Names whatever is malformed.
            return f"XML under <{root_of(start.text)}>, where LifeCLEF has <video> and CVAT has <annotations>"
    return "no labels in a format that fishcount reads (a table of boxes needs the columns frame, x, y, w, h)"
