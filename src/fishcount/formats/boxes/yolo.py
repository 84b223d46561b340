"""YOLO stills: `images/`, `labels/`, and the class names in `data.yaml` or, as Darknet has them, one to a line."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import yaml

from fishcount.errors import FormatError
from fishcount.formats.boxes.crops import upright_size
from fishcount.formats.boxes.labels import BOX_COLUMNS, Labels
from fishcount.formats.file_start import FileStart
from fishcount.formats.results import CountedVideo, Results, warn
from fishcount.formats.text import read_text
from fishcount.geometry import centres, clip
from fishcount.pictures import encode_jpeg, is_picture
from fishcount.species import UNIDENTIFIED
from fishcount.video.decode import read_frames
from fishcount.video.files import files_under

_MAX_NAMES_BYTES = 1 << 20


def recognises(start: FileStart) -> bool:
    if _is_list_of_names(start.path):
        return start.is_given or not any(_root_of(start.path).glob("*.y*ml"))
    return bool(re.search(r"(^|[\r\n])[\"']?names[\"']?\s*:", start.text))


def is_label_file(start: FileStart) -> bool:
    """One picture's boxes, which mean nothing without the class names."""
    return bool(re.match(r"\s*\d+(\.0*)?([ \t]+[01]?[.,]\d+(e-\d+)?){4}", start.text))


def _is_list_of_names(path: Path) -> bool:
    return path.name.lower() == "classes.txt" or path.suffix.lower() == ".names"


def _root_of(path: Path) -> Path:
    folder = path.absolute().parent
    return folder.parent if folder.name.lower() == "labels" else folder


def read(path: Path) -> Labels:
    """Read the set that the class names lie in. A picture with no label file has no fish."""
    (names, is_pose), root = _about(path), _root_of(path)
    files = list(files_under(root))
    pictures = [file for file in files if is_picture(file)]
    if not pictures:
        raise FormatError(f"{path}: no pictures lie beside it, and YOLO's boxes are shares of their pictures")
    # A picture's boxes lie beside it, or in the same place under `labels` as it is under `images`.
    texts = {_place_of(file): file for file in files if file.suffix.lower() == ".txt"}
    pairs = [(picture, texts[place]) for picture in pictures if (place := _place_of(picture)) in texts]
    if not pairs:
        raise FormatError(f"{path}: none of its pictures has a label file; put images/ and labels/ side by side")
    rows = (row for picture, text in pairs for row in _boxes_of(picture, text, names, is_pose))
    boxes = pl.DataFrame(rows, {"video": str} | dict.fromkeys(BOX_COLUMNS, float) | {"species": str}, orient="row")
    return Labels.of(path, boxes.with_columns(frame=0), map(str, pictures)).or_frames()


def _place_of(file: Path) -> tuple[str, ...]:
    return *(part for part in map(str.lower, file.parts[:-1]) if part not in ("images", "labels")), file.stem


def _about(path: Path) -> tuple[dict[int, str], bool]:
    """The class names, and whether the set says that its rows have keypoints."""
    if path.stat().st_size > _MAX_NAMES_BYTES:
        raise FormatError(f"{path}: over the limit of 1 MiB for class names")
    if _is_list_of_names(path):
        return dict(enumerate(read_text(path).splitlines())), False
    try:
        # This loader leaves every value as text, so a class called `no` or `007` keeps its name.
        about = yaml.load(read_text(path), yaml.BaseLoader)
        names = enumerate(about["names"]) if type(about["names"]) is list else about["names"].items()
        return {int(key): name.strip() for key, name in names}, "kpt_shape" in about
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise FormatError(f"{path}: {line}malformed YAML ({error.problem})") from error
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise FormatError(f"{path}: needs `names`, the list of class names") from error


def _boxes_of(picture: Path, path: Path, names: dict[int, str], is_pose: bool) -> Iterator[tuple]:
    lines = [(number, line) for number, line in enumerate(read_text(path).splitlines(), 1) if line.strip()]
    if not lines:
        return
    (width, height), still = upright_size(picture), str(picture)
    for number, line in lines:
        try:
            kind, *values = map(float, line.replace(",", ".").split())
            x, y, w, h = values[:4]
            name = names[kind]  # type: ignore[index]
        except ValueError, KeyError:
            raise FormatError(f"{path}: line {number} is not a known class and four numbers") from None
        # A pose row is a box and then keypoints, each of which may end in a visibility of 0, 1 or 2.
        has_keypoints = is_pose or (len(values) % 3 == 1 and set(values[6::3]) <= {0, 1, 2})
        if len(values) > 5 and not has_keypoints:
            xs, ys = values[: len(values) - 1 : 2], values[1::2]
            x, y, w, h = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, max(xs) - min(xs), max(ys) - min(ys)
        if not (0 <= w <= 1.5 and 0 <= h <= 1.5 and -0.5 <= x <= 1.5 and -0.5 <= y <= 1.5):
            raise FormatError(f"{path}: line {number} is not in shares of the picture, as YOLO's boxes are")
        yield still, (x - w / 2) * width, (y - h / 2) * height, w * width, h * height, name


def write(results: Results, folder: Path) -> None:
    """Each frame that has a fish, as a picture. `checked.txt` lists those in which a person checked every box."""
    classes = dict.fromkeys([*results.species, UNIDENTIFIED])
    checked, lost = [], list[str]()
    for video in results.counted_videos():
        classes.update(dict.fromkeys(video.boxes["species"].unique().sort()))
        frames = _label_texts(video, {name: number for number, name in enumerate(classes)})
        if not frames:
            continue
        for part in ("images", "labels"):
            (folder / part / video.name).parent.mkdir(parents=True, exist_ok=True)
        wanted = video.counted[video.counted < len(video.times)]
        for frame in read_frames(video.timeline(), wanted[[number in frames for number in wanted.tolist()]]):
            name, (text, is_checked) = video.picture_name(frame.index), frames.pop(frame.index)
            (folder / f"images/{name}.jpg").write_bytes(encode_jpeg(frame.picture, 95))
            (folder / f"labels/{name}.txt").write_text(text + "\n")
            checked += [f"./images/{name}.jpg\n"] * is_checked
        lost += map(video.picture_name, frames)
    warn("Frames that cannot be decoded were left out", lost)
    (folder / "checked.txt").write_text("".join(checked), "utf-8")
    about = {"train": "images", "val": "images", "names": dict(enumerate(classes))}
    (folder / "data.yaml").write_text(yaml.safe_dump(about, allow_unicode=True, sort_keys=False), "utf-8")


def _label_texts(video: CountedVideo, classes: dict[str, int]) -> dict[int, tuple[str, bool]]:
    """For each frame, its label file and whether all of it is checked. Trainers refuse boxes that leave the picture."""
    boxes = clip(video.boxes.select(BOX_COLUMNS).to_numpy(), video.width, video.height)
    shares = (
        pl.Series(column.round(6))
        for part in (centres(boxes), boxes[:, 2:])
        for column in (part / (video.width, video.height)).T
    )
    line = pl.concat_str(pl.col("species").replace_strict(classes, return_dtype=pl.Int64), *shares, separator=" ")
    frames = video.boxes.with_columns(line=line).group_by("frame").agg(pl.col("line").str.join("\n"), pl.all("checked"))
    return {frame: (text, is_checked) for frame, text, is_checked in frames.iter_rows()}
