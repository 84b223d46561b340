"""YOLO stills: `images/`, `labels/` and the class names in `data.yaml`."""

from pathlib import Path

import polars as pl
import yaml
from PIL import ExifTags, Image

from fishcount.errors import FormatError
from fishcount.formats.labels import BOX, Labels
from fishcount.formats.text import read_text
from fishcount.pictures import is_picture
from fishcount.video.files import files_under


def read(path: Path) -> Labels:
    """Read the set that a `data.yaml` describes. A picture with no label file has no fish."""
    names = _class_names(path)
    pictures = [file for file in files_under(path.parent) if is_picture(file)]
    rows = [row for picture in pictures for row in _boxes_of(picture, path.parent, names)]
    schema = {"video": pl.String} | dict.fromkeys(BOX, pl.Float64) | {"species": pl.String}
    return Labels.of(path, pl.DataFrame(rows, schema=schema, orient="row").with_columns(frame=0), map(str, pictures))


def _class_names(path: Path) -> dict[int, str]:
    try:
        names = yaml.safe_load(read_text(path))["names"]
        return {int(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise FormatError(f"{path}: needs `names`, the list of class names") from error


def _boxes_of(picture: Path, root: Path, names: dict[int, str]) -> list[tuple[str, float, float, float, float, str]]:
    inside = picture.relative_to(root).with_suffix(".txt").parts
    path = root.joinpath(*("labels" if part == "images" else part for part in inside))
    lines = read_text(path).splitlines() if path.exists() else []
    if not lines:
        return []
    width, height = _upright_size(picture)
    rows = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            kind, x, y, w, h = map(float, line.split())
            name = names[int(kind)]
        except (ValueError, KeyError, OverflowError):
            raise FormatError(f"{path}: line {number} is not a known class and four numbers") from None
        if max(x, y, w, h) > 1.5:
            raise FormatError(f"{path}: line {number} is in pixels; YOLO boxes are shares of the picture")
        rows.append((str(picture), (x - w / 2) * width, (y - h / 2) * height, w * width, h * height, name))
    return rows


def _upright_size(picture: Path) -> tuple[int, int]:
    try:
        with Image.open(picture) as image:
            on_its_side = image.getexif().get(ExifTags.Base.Orientation, 1) > 4
            return (image.height, image.width) if on_its_side else image.size
    except (OSError, Image.DecompressionBombError) as error:
        raise FormatError(f"{picture}: not a readable picture") from error
