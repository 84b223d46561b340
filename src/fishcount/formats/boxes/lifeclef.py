"""LifeCLEF 2015 XML: one file for each video, with the same stem."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import polars as pl
from lxml import etree

from fishcount.formats.boxes.labels import BOX_COLUMNS, Labels, video_of
from fishcount.formats.file_start import FileStart
from fishcount.formats.markup import Element, name_of, printable, root_of, write_xml, xml_elements
from fishcount.formats.names import UNNAMED
from fishcount.formats.results import CountedVideo
from fishcount.formats.tabular.sheet import LINE, sheet_of


def recognises(start: FileStart) -> bool:
    return root_of(start.text) == "video"


def read(path: Path) -> Labels:
    video: dict[str, str] = {}

    def objects() -> Iterator[tuple]:
        for name, element in xml_elements(path):
            if name == "object":
                frame, species = element.getparent(), element.get("fish_species") or element.get("species_name")
                number = frame.get("id") if frame is not None and name_of(frame) == "frame" else None
                yield element.sourceline, number, *map(element.get, BOX_COLUMNS), element.get("track"), species
            elif name == "video":
                video["id"] = element.get("id", UNNAMED)

    sheet = sheet_of(path, ("frame", *BOX_COLUMNS, "track", "species"), objects())
    boxes = sheet.cells.select(LINE, "species").with_columns(
        *(sheet.numbers(name, whole=name == "frame", required=True) for name in ("frame", *BOX_COLUMNS)),
        sheet.numbers("track", whole=True),
    )
    return Labels.of_one_video(path, boxes, video_of(path), only_clear_fish=True).or_named(video.get("id", UNNAMED))


def write(video: CountedVideo, path: Path) -> None:
    """In whole pixels, as the release has them."""
    x, y = pl.col("x").round(), pl.col("y").round()
    w, h = ((pl.col(near) + pl.col(size)).round() - edge for near, size, edge in (("x", "w", x), ("y", "h", y)))
    sides = (side.cast(int).alias(name) for name, side in zip(BOX_COLUMNS, (x, y, w.clip(1), h.clip(1)), strict=True))
    names = {name: printable(name) for name in video.boxes["species"].unique()}
    objects = video.boxes.select(
        "frame", pl.col("species").replace(names).alias("fish_species"), *sides, "track", "checked"
    )

    def frames() -> Iterator[Element]:
        for number, rows in groupby(objects.cast(pl.String).iter_rows(named=True), lambda row: row.pop("frame")):
            frame = etree.Element("frame", id=number)
            for attributes in rows:
                etree.SubElement(frame, "object", attributes)
            yield frame

    write_xml(path, "video", {"id": printable(video.name)}, frames())
