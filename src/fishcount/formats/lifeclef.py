"""LifeCLEF 2015 XML: one file for each video, with the same stem."""

from pathlib import Path

import polars as pl

from fishcount.formats.labels import BOX, Labels
from fishcount.formats.text import number_in, xml_elements


def read(path: Path) -> Labels:
    rows = []
    for frame in xml_elements(path, "frame"):
        index = number_in(frame, "id", path, f"after box {len(rows)}")
        for fish in frame.iter("object"):
            box = (number_in(fish, name, path, f"frame {index:.0f}") for name in BOX)
            rows.append((index, *box, fish.get("fish_species") or fish.get("species_name")))
    schema = dict.fromkeys(("frame", *BOX), pl.Float64) | {"species": pl.String}
    boxes = pl.DataFrame(rows, schema=schema, orient="row").with_columns(video=pl.lit(path.stem))
    return Labels.of(path, boxes, [path.stem], only_clear_fish=True)
