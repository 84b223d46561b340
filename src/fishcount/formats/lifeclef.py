"""LifeCLEF 2015 XML: one file for each video, with the same stem."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from fishcount.formats.head import Head
from fishcount.formats.labels import BOX, Labels, video_of
from fishcount.formats.markup import escape, escaped, root_of, sheet_of, write_xml, xml_tags
from fishcount.formats.names import UNNAMED
from fishcount.formats.results import Film
from fishcount.formats.sheet import LINE


def recognises(head: Head) -> bool:
    return root_of(head.text) == "video"


def read(path: Path) -> Labels:
    video: dict[str, str] = {}

    def objects() -> Iterator[tuple]:
        frame = None
        for tag, cells, line in xml_tags(path):
            if tag == "object":
                species = cells.get("fish_species") or cells.get("species_name")
                yield line, frame, *map(cells.get, BOX), cells.get("track"), species
            elif tag == "frame":
                frame = cells.get("id")
            elif tag == "video":
                video.update(cells)

    sheet = sheet_of(path, ("frame", *BOX, "track", "species"), objects())
    boxes = sheet.cells.select(LINE, "species").with_columns(
        *(sheet.numbers(name, whole=name == "frame", required=True) for name in ("frame", *BOX)),
        sheet.numbers("track", whole=True),
    )
    return Labels.of_one_video(path, boxes, video_of(path), only_clear_fish=True).or_named(video.get("id", UNNAMED))


def write(film: Film, path: Path) -> None:
    """In whole pixels, as the release has them."""
    x, y = pl.col("x").round(), pl.col("y").round()
    w, h = ((pl.col(near) + pl.col(size)).round() - edge for near, size, edge in (("x", "w", x), ("y", "h", y)))
    fish = pl.format(
        '    <object fish_species="{}" x="{}" y="{}" w="{}" h="{}" track="{}" checked="{}"/>',
        escaped(film.boxes["species"]),
        *(side.cast(int) for side in (x, y, w.clip(1), h.clip(1))),
        "track",
        "checked",
    )
    frames = (
        film.boxes.with_columns(fish=fish).group_by("frame", maintain_order=True).agg(pl.col("fish").str.join("\n"))
    )
    lines = frames.select(pl.format('  <frame id="{}">\n{}\n  </frame>', "frame", "fish")).to_series()
    write_xml(path, f'<video id="{escape(film.name)}">', lines, "</video>")
