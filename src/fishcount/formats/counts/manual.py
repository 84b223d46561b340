"""The one shape that a lab's own counts are read into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fishcount.errors import FormatError
from fishcount.formats.results import warn
from fishcount.formats.tabular.sheet import Sheet
from fishcount.formats.taxa import Taxa, Taxon
from fishcount.species import UNIDENTIFIED, spellings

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
    points: pl.DataFrame | None = None
    """Where known, what was counted: deployment, file, frame, species, number, and x and y if it has a place."""

    @classmethod
    def of(cls, sheet: Sheet, species: pl.Series, max_n: pl.Series, parts: pl.Series | None = None) -> ManualCounts:
        """From a row for each deployment and species. A row without a count says only that one was counted.

        `parts` tells a deployment's transects apart. MaxN is never added up, so the highest of theirs stands.
        """
        table = pl.DataFrame({"deployment": sheet.filled("deployment"), "species": species, "max_n": max_n}, MAX_N)
        table = table.with_columns(
            pl.col("species").replace(spellings(species.unique(maintain_order=True))), part=parts
        )
        again = ~table.select(pl.struct("deployment", "species", "part").is_first_distinct()).to_series() & (max_n > 0)
        sheet.refuse(again, "deployment", "has a second count of this species; give one MaxN for each")
        counted = table.filter(pl.col("max_n") > 0).group_by("deployment", "species", maintain_order=True)
        highest = counted.agg(pl.max("max_n"), parts=pl.len())
        several = highest.filter(pl.col("parts") > 1)["deployment"].unique(maintain_order=True).to_list()
        warn(f"{sheet.path}: a species' highest count over the transects was taken in", several)
        return cls(sheet.path, highest.drop("parts"), table["deployment"].unique(maintain_order=True).to_list())

    @classmethod
    def join(cls, source: Path, parts: Sequence[ManualCounts]) -> ManualCounts:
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
        points = [part.points for part in counted if part.points is not None]
        is_kept = pl.col("deployment").is_in(list(names))
        return cls(
            source,
            max_n.filter(is_kept),
            list(names),
            sorted(unsuccessful),
            [period for part in parts for period in part.periods],
            {name: files for part in parts for name, files in part.files.items()},
            pl.concat(points).filter(is_kept) if points else None,
        )


def taxon_names(sheet: Sheet) -> pl.Series:
    """Each row's name, from its family, genus and species."""
    parts = pl.DataFrame({name: sheet.text(name).fill_null("") for name in TAXON})
    taxa = parts.unique(maintain_order=True)
    names = pl.Series("name", [Taxon.of(*row).name for row in taxa.iter_rows()], pl.String)
    taxa = taxa.with_columns(names.replace(spellings(names)))
    return parts.join(taxa, on=list(TAXON), how="left", maintain_order="left")["name"]


def taxon_columns(species: pl.Series, taxa: Taxa) -> pl.DataFrame:
    """The family, genus and species of each name, as CheckEM and EventMeasure spell what is not known."""
    known = {name: taxa.taxon_of(name) for name in species.unique().sort()}
    guessed = [name for name, taxon in known.items() if taxon.genus and not taxa.get(name)]
    warn("Read as genus and species, as the species table lacks them", guessed)
    warn("The species table gives no family for", [n for n, t in known.items() if not t.family and n != UNIDENTIFIED])
    rows = [(t.family or "Unknown", t.genus or "Unknown", t.epithet or "spp") for t in map(known.__getitem__, species)]
    return pl.DataFrame(rows, dict.fromkeys(TAXON, pl.String), orient="row")
