"""CheckEM's and GlobalArchive's Count and Metadata tables. Any table of MaxN in rows is read as a Count table."""

from pathlib import Path

import polars as pl

from fishcount.formats.counts.manual import DEPLOYMENT, TAXON, ManualCounts, taxon_columns, taxon_names
from fishcount.formats.file_start import FileStart
from fishcount.formats.results import Results, Tables, metadata, stacked, warn, with_survey
from fishcount.formats.tabular.sheet import read_sheet, write_csv
from fishcount.formats.tabular.typed import NO
from fishcount.formats.taxa import Taxa

_COUNT = {"deployment": DEPLOYMENT, "max_n": ("count",), "campaign": ("campaign_id",), **TAXON}
_COUNT |= {
    "transect": ("period", "transect_number"),
    "of_other_things": ("level_2", "length_mm", "length", "length_cm"),
}
_COUNT_NEEDS = ("deployment", "species", "max_n")
_METADATA = {"deployment": DEPLOYMENT, "successful_count": ()}
_TEMPLATE = {"opcode": "deployment", "latitude_dd": "latitude", "longitude_dd": "longitude", "date_time": "start_time"}
_TEMPLATE |= {name: name for name in ("site", "location", "status", "depth_m", "successful_count", "successful_length")}
_TEMPLATE |= {name: name for name in ("observer_count", "observer_length")}


def recognises_count(start: FileStart) -> bool:
    """CheckEM's tables of benthos and of lengths have the same columns, and more."""
    header = start.header(_COUNT, _COUNT_NEEDS)
    return bool(header) and "of_other_things" not in header


def recognises_metadata(start: FileStart) -> bool:
    return bool(start.header(_METADATA, _METADATA))


def read_count(path: Path) -> ManualCounts:
    sheet = read_sheet(path, _COUNT, _COUNT_NEEDS).without_blanks(["species"])
    campaigns = pl.DataFrame({"name": sheet.filled("deployment"), "campaign": sheet.text("campaign")})
    is_shared = campaigns.select(pl.col("campaign").drop_nulls().n_unique().over("name") > 1).to_series()
    sheet.refuse(is_shared, "deployment", "is in several campaigns; give one campaign's counts")
    counts = sheet.tallies("max_n")
    sheet.refuse(counts.is_null() & sheet.text("species").is_not_null(), "max_n", "must be a number of fish")
    return ManualCounts.of(sheet, taxon_names(sheet), counts, sheet.text("transect"))


def read_metadata(path: Path) -> ManualCounts:
    sheet = read_sheet(path, _METADATA, list(_METADATA))
    names, said = sheet.filled("deployment"), sheet.text("successful_count").str.to_lowercase()
    was_counted = said.is_in(["yes", "y", "true", "1"])
    return ManualCounts(path, None, names.filter(was_counted).to_list(), names.filter(said.is_in(NO)).to_list())


def write(results: Results, folder: Path) -> None:
    """Each survey is a campaign."""
    surveys = results.tables()
    write_csv(stacked(surveys, lambda one: _count(one, results.taxa)), folder / f"{results.name}_Count.csv")
    write_csv(stacked(surveys, _metadata), folder / f"{results.name}_Metadata.csv")


def _count(tables: Tables, taxa: Taxa) -> pl.DataFrame:
    counts = tables.counts.filter(pl.col("max_n") > 0)
    table = pl.DataFrame({"opcode": counts["deployment"]}).hstack(taxon_columns(counts["species"], taxa))
    warn(
        "The species table makes one taxon of",
        counts["species"].filter(table.is_duplicated()).unique().sort().to_list(),
    )
    table = table.with_columns(count=counts["max_n"], checked=counts["max_n_checked"])
    return _in_campaign(table, tables.survey)


def _in_campaign(table: pl.DataFrame, name: str) -> pl.DataFrame:
    return with_survey(table, name).rename({"survey": "campaignid"})


def _metadata(tables: Tables) -> pl.DataFrame:
    given = metadata(tables.deployments, _TEMPLATE, ("latitude_dd", "longitude_dd", "date_time", "status", "depth_m"))
    no_offset = ~given["date_time"].str.contains(r"T.*[+-]\d\d:\d\d$")
    warn("date_time lacks its time or its offset from UTC for", given["opcode"].filter(no_offset).to_list())
    is_whole = pl.lit(tables.deployments["analysis_status"] == "ok")
    is_refused = pl.col("successful_count").str.to_lowercase().is_in(NO).fill_null(False)
    given = given.with_columns(
        successful_count=pl.when(is_whole & ~is_refused).then(pl.lit("Yes")).otherwise(pl.lit("No")),
        successful_length=pl.col("successful_length").fill_null("No"),
        observer_count=pl.lit("fishcount"),
    )
    return _in_campaign(given, tables.survey)
