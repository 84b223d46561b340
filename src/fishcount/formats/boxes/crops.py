"""Folders of crops, one for each species, as labels: each picture is one fish from edge to edge."""

from contextlib import suppress
from pathlib import Path

import polars as pl
from PIL import ExifTags, Image

from fishcount.errors import FormatError
from fishcount.formats.boxes.labels import Labels
from fishcount.pictures import is_picture
from fishcount.video.files import files_under


def read(folder: Path) -> Labels | None:
    rows, root = [], folder.absolute()
    for picture in files_under(root):
        if is_picture(picture) and picture.parent != root:
            # One that cannot be read stays in, so that whoever decodes it reports it.
            size = (1, 1)
            with suppress(FormatError):
                size = upright_size(picture)
            rows.append((str(picture), *size, picture.parent.name))
    boxes = pl.DataFrame(rows, {"video": str, "w": float, "h": float, "species": str}, orient="row")
    # Pictures in a folder called `images` are whole scenes whose labels are missing.
    if boxes.is_empty() or (boxes["species"].str.to_lowercase() == "images").any():
        return None
    return Labels.of(folder, boxes.with_columns(frame=0, x=0, y=0))


def upright_size(picture: Path) -> tuple[int, int]:
    try:
        with Image.open(picture) as image:
            on_its_side = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
            return (image.height, image.width) if on_its_side else image.size
    except (OSError, Image.DecompressionBombError) as error:
        raise FormatError(f"{picture}: not a readable picture") from error
