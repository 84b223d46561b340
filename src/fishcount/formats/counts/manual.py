"""The one shape that a lab's own counts are read into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.tabular.sheet import Sheet
from fishcount.formats.taxa import Taxon
from fishcount.species import spellings

MAX_N = pl.Schema({"deployment": pl.String, "species": pl.String, "max_n": pl.Int64})
DEPLOYMENT = ("opcode", "sample", "deployment_id", "sample_id")
"""What else labs call a deployment."""
TAXON = {"family": (), "genus": (), "species": ("scientific_name", "species_name", "taxon")}


class Period(NamedTuple):
    deployment: str
    first_file: str
    first_frame: int
    last_file: str | None
    last_frame: int | None


@dataclass(frozen=True)
class ManualCounts:
    source: Path
    max_n: pl.DataFrame | None
    """None for a table that only goes with one of counts, such as periods or metadata."""
    deployments: Sequence[str]
    """All that were counted, those without fish too."""
    unsuccessful: Sequence[str] = ()
    periods: Sequence[Period] = ()
    files: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Videos in which each deployment was counted, where known."""

    @classmethod
    def of(cls, sheet: Sheet, species: pl.Series, max_n: pl.Series) -> "ManualCounts":
        """From a row for each deployment and species. A row without a count says only that one was counted."""
        table = pl.DataFrame({"deployment": sheet.filled("deployment"), "species": species, "max_n": max_n}, MAX_N)
        table = table.with_columns(pl.col("species").replace(spellings(species.unique(maintain_order=True))))
        again = ~table.select(pl.struct("deployment", "species").is_first_distinct()).to_series() & (max_n > 0)
        sheet.refuse(again, "deployment", "has a second count of this species; give one MaxN for each")
        return cls(
            sheet.path, table.filter(pl.col("max_n") > 0), table["deployment"].unique(maintain_order=True).to_list()
        )

    @classmethod
    def join(cls, source: Path, parts: Sequence["ManualCounts"]) -> "ManualCounts":
        counted = [part for part in parts if part.max_n is not None]
        if not counted:
            raise FormatError(f"{parts[0].source}: it holds no counts; put its Points or Count table beside it")
        homes: dict[str, Path] = {}
        for part in counted:
            for name in part.deployments:
                if homes.setdefault(name, part.source) != part.source:
                    raise FormatError(f"{homes[name]} and {part.source} both count {name!r}; give one of them")
        unsuccessful = {name for part in parts for name in part.unsuccessful}
        names = dict.fromkeys(name for part in parts for name in part.deployments if name not in unsuccessful)
        max_n = pl.concat(part.max_n for part in counted if part.max_n is not None)
        return cls(
            source,
            max_n.filter(pl.col("deployment").is_in(list(names))),
            list(names),
            sorted(unsuccessful),
            [period for part in parts for period in part.periods],
            {name: files for part in parts for name, files in part.files.items()},
        )


def taxon_names(sheet: Sheet) -> pl.Series:
    """Each row's name, from its family, genus and species."""
    parts = pl.DataFrame({name: sheet.text(name).fill_null("") for name in TAXON})
    taxa = parts.unique(maintain_order=True)
    names = pl.Series("name", [Taxon.of(*row).name for row in taxa.iter_rows()], pl.String)
    taxa = taxa.with_columns(names.replace(spellings(names)))
    return parts.join(taxa, on=list(TAXON), how="left", maintain_order="left")["name"]
