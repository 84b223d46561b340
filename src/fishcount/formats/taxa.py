"""The species table: the one that ships, extended by the user's own."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from fishcount.formats.tabular.sheet import has_header, read_list, read_sheet
from fishcount.formats.tabular.typed import items_in
from fishcount.species import SPECIES_TABLE, UNIDENTIFIED, species_key

COLUMNS = {
    "species": ("name", "label"),
    "scientific_name": ("latin_name",),
    "family": (),
    "genus": (),
    "epithet": ("specific_epithet",),
    "common_name": ("vernacular_name",),
    "scientific_name_id": ("lsid",),
    "synonyms": ("synonym",),
}
_SCIENTIFIC = re.compile(r"([A-Z][a-z]+)(?: (spp?\.? ?\d*|(?:(?:cf|aff)\.? )?[a-z][a-z-]+))?")
_UNKNOWN = frozenset({"", "unknown", "na", "n/a", "null", "none", "-", "?"})


class Taxon(NamedTuple):
    """Empty where a part is not known."""

    family: str = ""
    genus: str = ""
    epithet: str = ""
    common_name: str = ""
    scientific_name_id: str = ""

    @classmethod
    def of(cls, family: str | None, genus: str | None, epithet: str | None) -> Taxon:
        """From the three columns of a lab's table, in which the last may hold the genus too."""
        parts = (" ".join((part or "").split()) for part in (family, genus, epithet))
        family, genus, epithet = ("" if part.casefold() in _UNKNOWN else part for part in parts)
        epithet = re.sub(rf"(?i)^{re.escape(genus)} ", "", epithet)
        return cls(family, genus, re.sub(r"(?i)^(spp?)\.\s*", r"\1", epithet))

    @classmethod
    def in_name(cls, name: str) -> Taxon | None:
        """What a name such as `Balistes capriscus`, `Chromis sp.` or `Labridae` says of itself."""
        if not (match := _SCIENTIFIC.fullmatch(" ".join(name.replace("_", " ").split()))):
            return None
        group, epithet = match.groups()
        if group.endswith("idae"):
            return cls.of(group, None, epithet)
        return cls.of(None, group, epithet) if epithet else None

    @property
    def is_species(self) -> bool:
        return not re.fullmatch(r"(?i)(spp?\.?\s*\d*)?", self.epithet)

    @property
    def name(self) -> str:
        """As `Lethrinus miniatus`, `Lethrinus spp` or `Labridae sp1`."""
        if group := self.genus or self.family:
            return f"{group} {self.epithet or 'spp'}"
        return self.epithet if self.is_species else UNIDENTIFIED


class Taxa:
    """Looks names up whatever their spelling. A later table's cells take the place of an earlier one's."""

    def __init__(self, tables: Iterable[Path] = ()) -> None:
        self._taxa: dict[str, Taxon] = {}
        for table in (SPECIES_TABLE, *tables):
            for names, taxon in _rows(table):
                earlier = self.get(taxon.name) or Taxon()
                taxon = Taxon(*(new or old for new, old in zip(taxon, earlier, strict=True)))
                self._taxa |= dict.fromkeys(map(species_key, (*names, taxon.name)), taxon)
        self._taxa.pop(UNIDENTIFIED, None)
        self._families = {taxon.genus: taxon.family for taxon in self._taxa.values() if taxon.genus and taxon.family}

    def get(self, name: str) -> Taxon | None:
        return self._taxa.get(species_key(name))

    def taxon_of(self, name: str) -> Taxon:
        """The table's, or else what the name itself says, in the family that the table gives for its genus."""
        if name == UNIDENTIFIED:
            return Taxon()
        taxon = self.get(name) or Taxon.in_name(name) or Taxon(epithet=name)
        return taxon._replace(family=taxon.family or self._families.get(taxon.genus, ""))

    def accepted(self, name: str) -> str:
        """The scientific name that the table gives for this one, or else the name itself."""
        return taxon.name if (taxon := self.get(name) or Taxon.in_name(name)) else name


def _rows(path: Path) -> Iterator[tuple[list[str], Taxon]]:
    sheet = read_sheet(path, COLUMNS, ["species"]).without_blanks(COLUMNS)
    sheet.filled("species")
    for cells in zip(*map(sheet.text, COLUMNS), strict=True):
        name, scientific, family, genus, epithet, common, lsid, synonyms = (cell or "" for cell in cells)
        words = re.sub(r"\b(spp?)\.?\s*(?=\d)", r"\1", scientific or name).replace("_", " ").split()
        if genus and not (epithet or scientific) and len(words) == 1 and words[0].islower():
            # Family, genus and species, as CheckEM has them.
            name, epithet = f"{genus} {name}", name
        elif not genus and words and (scientific or re.match(r"[A-Z][a-z]+[ _][a-z]", name)):
            is_family = words[0].endswith("idae")
            family, genus = (family or words[0], "") if is_family else (family, words[0].capitalize())
        if not epithet and words[:1] and words[0].casefold() in (genus.casefold(), family.casefold()):
            epithet = words[1].lower() if len(words) > 1 else ""
        taxon = Taxon.of(family, genus, epithet)._replace(common_name=common, scientific_name_id=lsid)
        if taxon.genus or taxon.family:
            yield [name, *items_in(synonyms, ",;|\n")], taxon


def read_checklist(path: Path) -> dict[str, str]:
    """Each name in a species table, or in a plain list of names, with its common name if it has one."""
    columns = COLUMNS | {"species": ("name", "label", "taxon", "species_name")}
    headed = next((name for name in ("species", "scientific_name", "epithet") if has_header(path, columns, name)), None)
    if headed is None:
        return dict.fromkeys(read_list(path), "")
    sheet = read_sheet(path, columns, [headed]).without_blanks(COLUMNS)
    checklist = {}
    for cells in zip(*map(sheet.text, ("species", "scientific_name", "genus", "epithet", "common_name")), strict=True):
        name, scientific, genus, epithet, common = (" ".join((cell or "").split()) for cell in cells)
        if genus and not scientific and " " not in name:
            name = Taxon.of(None, genus, epithet or name).name
        checklist[scientific or name] = common
    return {name: common for name, common in checklist.items() if name}
