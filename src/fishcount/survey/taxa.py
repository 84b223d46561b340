"""A survey's species table, and other people's names in its terms."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fishcount.formats.taxa import Taxa
from fishcount.species import spellings
from fishcount.survey.survey import Survey

OWN_SPECIES = "species.csv"


def taxa_of(surveys: Sequence[Survey], species_table: Path | None) -> Taxa:
    own = [path for survey in surveys if (path := survey.path / OWN_SPECIES).exists()]
    return Taxa(own if species_table is None else [*own, species_table])


def in_own_names(labels: pl.DataFrame, own: Sequence[str], taxa: Taxa) -> pl.DataFrame:
    """Labels with the survey's `own` name for each species that they spell otherwise, or call by a synonym."""
    by_taxon, spelt = {taxa.accepted(name): name for name in own}, spellings(labels["species"].unique(), own)
    names = {label: name if name in own else by_taxon.get(taxa.accepted(name), name) for label, name in spelt.items()}
    return labels.with_columns(pl.col("species").replace(names))
