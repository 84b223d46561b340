import numpy as np
import pytest

from fishcount.errors import FormatError
from fishcount.formats.taxa import Taxa, Taxon
from fishcount.identify.head import Head
from fishcount.model import Model
from fishcount.species import NOT_FISH, UNIDENTIFIED, spellings


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("Dascyllus Aruanus", "Dascyllus aruanus"),
        (" dascyllus_aruanus", "Dascyllus aruanus"),
        ("Chaetodon Lununatus", "Chaetodon lunulatus"),
        ("Hemigumnus Malapterus", "Hemigymnus melapterus"),
        ("Plectrogly-Phidodon Dickii", "Plectroglyphidodon dickii"),
        ("NULL", UNIDENTIFIED),
        ("", UNIDENTIFIED),
        ("Not_a_fish", NOT_FISH),
    ],
)
def test_known_names_have_one_spelling(label, name):
    assert spellings([label]) == {label: name}


def test_other_names_keep_the_preferred_spelling_or_the_first():
    assert set(spellings(["Salmo  salar", "SALMO SALAR"]).values()) == {"Salmo salar"}
    assert spellings(["SALMO SALAR"], ["Salmo salar"]) == {"SALMO SALAR": "Salmo salar"}


def test_the_table_covers_the_default_model():
    for name in Model.load().species:
        taxon = Taxa().get(name)
        assert (taxon.name, taxon.family[-4:], taxon.is_species) == (name, "idae", True)


def test_users_extend_the_table(tmp_path):
    (tmp_path / "own.csv").write_text(
        "Species;Scientific name;Family;Genus;LSID;Synonyms\n"
        "salmon;Salmo salar Linnaeus, 1758;Salmonidae;;urn:lsid:1;lax, laks\n"
        "Dascyllus aruanus;;;;urn:lsid:2\n"
        "miniatus;;Lethrinidae;Lethrinus\n"
        "Lethrinus sp. 1;;Lethrinidae\n"
        "wrasse;;Labridae\n"
        "small brown fish;NA;NA\n"
    )
    taxa = Taxa([tmp_path / "own.csv"])
    assert taxa.get("Salmon") == taxa.get("laks") == Taxon("Salmonidae", "Salmo", "salar", "", "urn:lsid:1")
    assert taxa.get("Dascyllus aruanus") == Taxon(
        "Pomacentridae", "Dascyllus", "aruanus", "Humbug dascyllus", "urn:lsid:2"
    )
    assert taxa.get("Lethrinus miniatus")[:3] == ("Lethrinidae", "Lethrinus", "miniatus")
    assert [taxa.accepted(name) for name in ("Lethrinus sp. 1", "wrasse")] == ["Lethrinus sp1", "Labridae spp"]
    assert taxa.get("small brown fish") is taxa.get("Blue tang") is None


def test_a_species_table_needs_its_names(tmp_path):
    (tmp_path / "own.csv").write_text("species,family\n,Labridae\n")
    with pytest.raises(FormatError, match=r"line 2: species \(blank\) must be filled in"):
        Taxa([tmp_path / "own.csv"])


def test_a_fish_that_is_only_more_like_one_species_than_the_other_gets_no_name():
    cod, ling, water, strange = np.eye(4)
    typical = np.array([cod + water, ling + water]) / np.sqrt(2)
    head = Head(("Cod", "Ling"), 16 * np.array([cod, ling]), np.zeros(2), typical=typical, least_likeness=0.77)
    verdict = head.judge(np.array([*typical, (cod + strange) / np.sqrt(2)]))
    assert verdict.likely_species.tolist() == ["Cod", "Ling", "Cod"]
    assert verdict.is_sure.tolist() == [True, True, False]
