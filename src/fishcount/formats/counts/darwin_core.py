"""A Darwin Core archive for OBIS: an event for each deployment, and an occurrence for each species in it."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl
from lxml.builder import E, ElementMaker

from fishcount.formats.counts.manual import ManualCounts
from fishcount.formats.counts.methods import citation
from fishcount.formats.file_start import FileStart
from fishcount.formats.markup import Element, printable, xml_text
from fishcount.formats.results import Results, Tables, metadata, warn
from fishcount.formats.tabular.sheet import read_sheet
from fishcount.formats.taxa import Taxa, Taxon
from fishcount.species import UNIDENTIFIED

_TERMS = "http://rs.tdwg.org/dwc/terms/"
_TEXT, _EML = "http://rs.tdwg.org/dwc/text/", "eml://ecoinformatics.org/eml-2.1.1"
_EVENT = {"eventID": "deployment", "eventDate": "start_time", "decimalLatitude": "latitude"}
_EVENT |= {"decimalLongitude": "longitude", "minimumDepthInMeters": "depth_m", "maximumDepthInMeters": "depth_m"}
_EVENT |= {"locality": "site", "sampleSizeValue": "analysed_s"}
_OCCURRENCE = (
    *("eventID", "occurrenceID", "basisOfRecord", "occurrenceStatus", "organismQuantity", "organismQuantityType"),
    *("identificationVerificationStatus", "verbatimIdentification", "scientificName", "scientificNameID", "taxonRank"),
    *("identificationQualifier", "family", "genus", "specificEpithet", "vernacularName"),
    *("identifiedBy", "identificationReferences"),
)
_READ = {"deployment": ("eventID",), "species": ("verbatimIdentification", "scientificName"), "organismQuantity": ()}


def recognises_occurrences(start: FileStart) -> bool:
    return bool(start.header(_READ, _READ))


def recognises_events(start: FileStart) -> bool:
    return bool(start.header({"eventID": (), "eventDate": ()}, ("eventID", "eventDate")))


def read_occurrences(path: Path) -> ManualCounts:
    sheet = read_sheet(path, _READ, list(_READ))
    return ManualCounts.of(sheet, sheet.filled("species"), sheet.tallies("organismQuantity"))


def read_events(path: Path) -> ManualCounts:
    return ManualCounts(path, None, read_sheet(path, {"eventID": ()}, ["eventID"]).filled("eventID").to_list())


def write(results: Results, path: Path) -> None:
    """With several surveys, `datasetName` tells them apart, and starts each identifier."""
    surveys = results.tables()
    parts = [_events_and_occurrences(one, results.taxa, is_alone=len(surveys) == 1) for one in surveys]
    events, occurrences = (pl.concat(tables) for tables in zip(*parts, strict=True))
    names = occurrences["verbatimIdentification"].unique().sort().to_list()
    warn("The species table gives no scientific name for", [name for name in names if not results.taxa.get(name)])
    warn("OBIS needs a WoRMS LSID, which the species table lacks for", _lacking_id(occurrences))
    warn("Before publishing, add to eml.xml", ["creator", "contact", "licence"])
    members = {"meta.xml": _meta(events, occurrences), "eml.xml": _eml(results.name, surveys)}
    members |= {"event.txt": _text_of(events), "occurrence.txt": _text_of(occurrences)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)


def _lacking_id(occurrences: pl.DataFrame) -> list[str]:
    return occurrences.filter(scientificNameID="")["verbatimIdentification"].unique().sort().to_list()


def _events_and_occurrences(tables: Tables, taxa: Taxa, is_alone: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    tables = replace(tables, deployments=tables.deployments.filter(pl.col("analysis_status") != "failed"))
    unnamed = dict(tables.counts.filter(pl.col("max_n") > 0, species=UNIDENTIFIED)["deployment", "max_n"].iter_rows())
    states = list(tables.deployments["deployment", "analysis_status"].iter_rows())
    events = metadata(tables.deployments, _EVENT, ("eventDate", "decimalLatitude", "decimalLongitude")).with_columns(
        sampleSizeUnit=pl.lit("second"),
        samplingProtocol=pl.lit("fixed-camera underwater video"),
        eventRemarks=pl.Series([_remarks(status, unnamed.get(name)) for name, status in states], dtype=pl.String),
        datasetName=pl.lit(tables.survey),
    )
    complete = {name for name, status in states if status == "ok" and name not in unnamed} & set(tables.vouched_for)
    occurrences = pl.DataFrame(list(_occurrences(taxa, tables, complete)), dict.fromkeys(_OCCURRENCE, pl.String))
    warn("Unidentified fish are not occurrences, and rule out absences, in", list(unnamed))
    unreviewed = [name for name, _ in states if name not in tables.vouched_for]
    warn("No absences are written, as nobody has watched or fully checked", unreviewed)
    start = "" if is_alone else quote(tables.survey, safe="") + ":"
    identifiers = pl.col("^(event|occurrence)ID$").str.replace("^", start)
    return events.with_columns(identifiers), occurrences.with_columns(identifiers)


def _remarks(status: str, unnamed: int | None) -> str:
    remarks = ["Only part of the footage could be analysed."] * (status != "ok")
    return " ".join(remarks + [f"MaxN of unidentified fish: {unnamed}."] * bool(unnamed))


def _occurrences(taxa: Taxa, tables: Tables, complete: set[str]) -> Iterator[dict[str, Any]]:
    """Absences only in deployments that are `complete`, and only of species that could have been named there."""
    present = tables.counts.filter(pl.col("max_n") > 0, pl.col("species") != UNIDENTIFIED)
    by_event = present["deployment", "species", "max_n", "max_n_checked"].rows_by_key("deployment")
    software = f"fishcount {tables.about['fishcount']}"
    observers = dict(metadata(tables.deployments, {name: name for name in ("deployment", "observer_count")}, ()).rows())
    for event in tables.deployments["deployment"]:
        seen = by_event.get(event, [])
        accepted = {taxa.accepted(name) for name, *_ in seen}
        # A fish that is named only to its genus or family may be any species of it.
        groups = {taxon.genus or taxon.family for taxon in map(taxa.taxon_of, accepted) if not taxon.is_species}
        absent = [
            (name, 0, False)
            for name in (sorted(tables.nameable.get(event, ())) if event in complete else ())
            if taxa.accepted(name) not in accepted and groups.isdisjoint(taxa.taxon_of(name)[:2])
        ]
        for name, max_n, is_checked in (*seen, *absent):
            yield _names(name, taxa.taxon_of(name)) | {
                "eventID": event,
                "occurrenceID": ":".join(quote(part, safe="") for part in (event, name.replace(" ", "_"))),
                "basisOfRecord": "MachineObservation",
                "occurrenceStatus": "present" if max_n else "absent",
                "organismQuantity": str(max_n),
                "organismQuantityType": "MaxN",
                "identificationVerificationStatus": "ValidatedByHuman" if is_checked else "PredictedByMachine",
                "identifiedBy": " | ".join([software, *[observers.get(event) or "a reviewer"] * is_checked]),
                "identificationReferences": f"{citation(tables.about['fishcount'])} Model {tables.about['model']}.",
            }


def _names(name: str, taxon: Taxon) -> dict[str, str]:
    ranks = {"species": taxon.is_species and taxon.genus and taxon.name, "genus": taxon.genus, "family": taxon.family}
    rank = next((rank for rank, known in ranks.items() if known), "")
    return {
        "verbatimIdentification": name,
        "scientificName": ranks.get(rank) or name,
        "scientificNameID": taxon.scientific_name_id,
        "taxonRank": rank,
        "specificEpithet" if rank == "species" else "identificationQualifier": taxon.epithet if rank else "",
        "family": taxon.family,
        "genus": taxon.genus,
        "vernacularName": taxon.common_name,
    }


def _text_of(table: pl.DataFrame) -> str:
    """Readers split on every tab and line break, so no cell may hold one."""
    return table.select(pl.all().str.replace_all(r"\s+", " ")).write_csv(separator="\t", quote_style="never")


def _meta(events: pl.DataFrame, occurrences: pl.DataFrame) -> str:
    maker = ElementMaker(namespace=_TEXT, nsmap={None: _TEXT})  # type: ignore[dict-item]
    layout = {"encoding": "UTF-8", "fieldsTerminatedBy": r"\t", "linesTerminatedBy": r"\n", "fieldsEnclosedBy": ""}

    def part(tag: str, kind: str, key: str, table: pl.DataFrame) -> Element:
        fields = (maker.field(index=str(place), term=_TERMS + name) for place, name in enumerate(table.columns))
        files = maker.files(maker.location(f"{kind.lower()}.txt"))
        return maker(tag, files, maker(key, index="0"), *fields, **layout, ignoreHeaderLines="1", rowType=_TERMS + kind)

    parts = part("core", "Event", "id", events), part("extension", "Occurrence", "coreid", occurrences)
    return xml_text(maker.archive(*parts, metadata="eml.xml"))


def _eml(name: str, surveys: Sequence[Tables]) -> str:
    what = (
        "Fish counted automatically in fixed-camera underwater video. Each quantity is MaxN, the most fish of one "
        "species in one frame. An absence says that a person watched or checked the deployment, and that no "
        "fish in it was left unnamed."
    )
    how = (E.para(printable(f"{one.survey}: {one.methods}")) for one in surveys)
    dataset = E.dataset(E.title(printable(name)), E.abstract(E.para(what), *how))
    maker = ElementMaker(namespace=_EML, nsmap={"eml": _EML})
    return xml_text(maker.eml(dataset, packageId=re.sub(r"\W", "-", name), system="fishcount"))
