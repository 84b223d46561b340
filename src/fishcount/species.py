"""Species names: when two spellings are one species, and which labels name none."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

UNIDENTIFIED = "unidentified"
NOT_FISH = "not a fish"
CROWD = "crowd"
"""A box around many fish that have no boxes of their own."""
SPECIES_TABLE = Path(__file__).with_name("species.csv")
_NO_SPECIES = frozenset({"", "fish", "na", "n/a", "none", "null", "unknown", "unknownfish", UNIDENTIFIED})


def species_key(name: str) -> str:
    """Equal for spellings that differ only in case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def spellings(names: Iterable[str], preferred: Iterable[str] = ()) -> dict[str, str]:
    """Map each name to one spelling per species: a `preferred` one, the species table's, or the first met.

    Labels such as "fish", "NULL" and blanks become `unidentified`.
    """
    chosen = _known_spellings() | {species_key(name): name for name in preferred}
    return {name: chosen.setdefault(species_key(name), " ".join(name.split())) for name in names}


@cache
def _known_spellings() -> dict[str, str]:
    known = {
        species_key(name): row["species"] for row in shipped_species() for name in (row["species"], row["synonyms"])
    }
    return known | {species_key(NOT_FISH): NOT_FISH} | dict.fromkeys(_NO_SPECIES, UNIDENTIFIED)


def shipped_species() -> list[dict[str, str]]:
    """The rows of the species table that ships."""
    return list(csv.DictReader(SPECIES_TABLE.read_text("utf-8").splitlines()))
