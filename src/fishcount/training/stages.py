"""Training each network on a recipe's material."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from fishcount.errors import FormatError
from fishcount.geometry import Array
from fishcount.pictures import read_picture
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.training.fit import fit
from fishcount.training.footage import Footage, load_footage
from fishcount.training.mistakes import mistaken_specimens
from fishcount.training.networks import Detector, Identifier, detector_loss, identifier_loss
from fishcount.training.patches import PatchMaker
from fishcount.training.portraits import CROP_GROUP, PortraitMaker
from fishcount.training.recipe import Recipe
from fishcount.training.sources import fits, gather
from fishcount.training.specimens import Specimen, labelled_specimens, scenery_specimens
from fishcount.training.targets import targets_of

_PATCH_BATCHES = [(14, 192, 160)] * 3 + [(6, 352, 224)]
"""Count, width and height. Small patches show more fish for the work; large ones show large fish."""
_PORTRAIT_BATCH = 48
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stock:
    """A recipe's material, loaded."""

    footage: list[tuple[float, list[Footage]]]
    specimens: list[Specimen]
    named: set[str]


def load_stock(recipe: Recipe, work: Path, detector: Path | None = None) -> Stock:
    """With an earlier `detector`, its mistakes join the specimens."""
    rng = np.random.default_rng(recipe.seed)
    stock = Stock([], [], set())
    for material in map(gather, recipe.sources):
        log.info("loading %s", material.source.path)
        clips = [load_footage(clip, work / "frames") for clip in material.clips]
        specimens = [s for clip in clips for s in (*labelled_specimens(clip), *scenery_specimens(clip, rng))]
        if detector:
            specimens += [specimen for clip in clips for specimen in mistaken_specimens(clip, detector)]
        for path, species in material.crops:
            try:
                specimens.append(Specimen.of_crop(read_picture(path), species, CROP_GROUP))
            except FormatError as error:
                log.warning("skipped %s", error)
        if clips:
            stock.footage.append((material.source.share, clips))
        if material.source.names:
            stock.named.update({specimen.species for specimen in specimens} - {UNIDENTIFIED, NOT_FISH})
        stock.specimens.extend(specimens)
    return stock


def split_specimens(stock: Stock, recipe: Recipe) -> tuple[list[Specimen], list[Specimen]]:
    """Those that the identifier learns from, and those of its species that are kept out to measure it.

    Whole videos are kept out, and the last of each species' crops, but never so many that a species goes short.
    """
    usable = [specimen for specimen in stock.specimens if not fits(specimen.species, recipe.leave_out)]
    by_species = defaultdict(list)
    for row, specimen in enumerate(usable):
        if specimen.species in stock.named:
            by_species[specimen.species].append(row)
    groups = sorted({usable[row].group for rows in by_species.values() for row in rows} - {CROP_GROUP})
    held = {specimen.group for specimen in usable if fits(Path(specimen.group).name, recipe.hold_out)}
    for group in np.random.default_rng(recipe.seed).permutation(groups)[: round(recipe.hold_out_share * len(groups))]:
        if all(np.mean([usable[row].group in {*held, group} for row in rows]) <= 0.5 for rows in by_species.values()):
            held.add(str(group))
    is_out = np.array([specimen.group in held for specimen in usable])
    for rows in by_species.values():
        crops = [row for row in rows if usable[row].group == CROP_GROUP]
        is_out[crops[len(crops) - int(recipe.hold_out_share * len(crops)) :]] = True
    seen = list(compress(usable, ~is_out))
    named = stock.named & {specimen.species for specimen in seen}
    return seen, [specimen for specimen in compress(usable, is_out) if specimen.species in named]


def patch_batch(maker: PatchMaker, rng: np.random.Generator) -> list[Array]:
    count, width, height = _PATCH_BATCHES[rng.integers(len(_PATCH_BATCHES))]
    patches = [maker.make(width, height, rng) for _ in range(count)]
    return [np.stack(field) for field in zip(*((patch.planes, *targets_of(patch)) for patch in patches), strict=True)]


def train_detector(net: Detector, maker: PatchMaker, recipe: Recipe, work: Path) -> Detector:
    return fit(
        net,
        lambda rng: patch_batch(maker, rng),
        detector_loss,
        steps=recipe.detector_steps,
        learning_rate=recipe.learning_rate,
        checkpoint=work / "detector.checkpoint",
        seed=recipe.seed,
    )


def train_identifier(net: Identifier, maker: PortraitMaker, recipe: Recipe, work: Path) -> Identifier:
    # A gentler rate keeps more of what the backbone knew, which is what serves species that it never saw.
    return fit(
        net,
        lambda rng: maker.batch(_PORTRAIT_BATCH, rng),
        identifier_loss,
        steps=recipe.identifier_steps,
        learning_rate=recipe.learning_rate / 4,
        checkpoint=work / "identifier.checkpoint",
        seed=recipe.seed,
    )
