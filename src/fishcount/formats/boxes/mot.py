"""MOTChallenge: a folder for each video, with `gt/gt.txt` and `seqinfo.ini`. Frames, ids and pixels count from 1."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import polars as pl

from fishcount.formats.boxes.labels import Labels, video_of
from fishcount.formats.file_start import FileStart
from fishcount.formats.results import Results
from fishcount.formats.tabular.sheet import LINE, Sheet, column_key, is_number, read_rows, read_sheet, write_csv
from fishcount.formats.text import read_text

_COLUMNS = ("frame", "id", "left", "top", "width", "height", "conf", "class")
_TRUTH, _INFO, _TRACKS = Path("gt", "gt.txt"), "seqinfo.ini", "tracks.csv"


def recognises(start: FileStart) -> bool:
    path = start.path
    if not start.is_given and path.parent.name == "det" and (path.parent.parent / _TRUTH).exists():
        return False
    if _is_info(start) or (path.name == _TRUTH.name and not start.text.strip()):
        return start.is_given or not _is_info(start)
    above = start.above(_is_row)
    headers = [
        "".join(column_key(cell or "") for cell in row) for row in above or () if len(list(filter(None, row))) > 4
    ]
    return above is not None and all(re.match(r"frame(id)?(track)?id(bb)?left", header) for header in headers)


def _is_info(start: FileStart) -> bool:
    return "[sequence]" in start.text.lower()


def _is_row(cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    if not (6 <= len(filled) <= 10 and all(map(is_number, filled)) and all(cells[:6])):
        return False
    # A YOLO row has a share of the picture where this has an id.
    return bool(re.fullmatch(r"-?\d+([.,]0+)?", cells[1])) and any(re.match(r"0*[1-9]", cell) for cell in cells[4:6])


def read(path: Path) -> Labels:
    if _is_info(FileStart(path, is_given=True)):
        path = path.parent / _TRUTH
    sheet = read_rows(path, _COLUMNS, _is_row)
    frame, track = (sheet.numbers(name, whole=True, required=True) for name in _COLUMNS[:2])
    sheet.refuse(frame < 1, "frame", "is below 1, where MOT's frames start")
    left, top, width, height = (sheet.numbers(name, required=True) for name in _COLUMNS[2:6])
    conf = sheet.numbers("conf")
    boxes = pl.DataFrame(
        {
            LINE: sheet.text(LINE),
            "frame": frame - 1,
            "track": track,
            "x": left - 1,
            "y": top - 1,
            "w": width,
            "h": height,
        }
    ).with_columns(score=pl.when(conf.is_between(0, 1)).then(conf), species=_species(sheet, track))
    folder = path.absolute().parent
    video = str(folder.parent) if folder.name in ("gt", "det") else video_of(path)
    return Labels.of_one_video(path, boxes.filter(conf.fill_null(1) != 0), video).or_named()


def _species(sheet: Sheet, tracks: pl.Series) -> pl.Series:
    """MOT has no place for them. fishcount keeps them in a table of tracks, and CVAT in a list of classes."""
    folder, keys, names = sheet.path.absolute().parent, tracks, {}
    if folder.name == "gt" and (path := folder.parent / _TRACKS).is_file():
        table = read_sheet(path, {"track": (), "species": ()}, ["track", "species"])
        names = dict(zip(table.numbers("track", whole=True, required=True), table.text("species"), strict=True))
    elif folder.name == "gt" and (path := folder / "labels.txt").is_file():
        keys, names = sheet.numbers("class", whole=True), dict(enumerate(read_text(path).splitlines(), 1))
    return keys.replace_strict(names, default=None, return_dtype=pl.String)


def write(results: Results, folder: Path) -> None:
    """As ground truth. TrackEval ignores a box whose conf is under 1, and refuses any class but 1.

    Datumaro wants just these keys in `seqinfo.ini`, and a whole rate. Without `labels.txt` it reads pedestrians.
    """
    for video in results.counted_videos():
        home = folder / video.name
        (home / _TRUTH).parent.mkdir(parents=True, exist_ok=True)
        rows = video.boxes.select(pl.col("frame") + 1, "track", (pl.col("x", "y") + 1).round(2), "w", "h")
        rows.with_columns(conf=1, kind=1, visible=1, z=-1).write_csv(home / _TRUTH, include_header=False)
        (home / _TRUTH).with_name("labels.txt").write_text("fish\n")
        tracks = video.boxes.select("track", "species", "likely_species", "species_score", "checked")
        write_csv(tracks.unique("track").sort("track"), home / _TRACKS)
        info = {
            "name": " ".join(PurePosixPath(video.name).name.split()),
            "imDir": "img1",
            "frameRate": max(round(video.rate), 1),
            "seqLength": max(len(video.times), rows["frame"].to_numpy().max(initial=0)),
            "imWidth": video.width,
            "imHeight": video.height,
            "imExt": ".jpg",
        }
        (home / _INFO).write_text("[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in info.items()), "utf-8")
