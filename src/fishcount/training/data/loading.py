"""Loading a recipe's sources, and keeping some of their fish out to measure on."""

import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from pathlib import Path

import loky
import numpy as np

from fishcount.errors import FormatError
from fishcount.pictures import read_picture
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.training.data.drawn import drawn_specimens
from fishcount.training.data.footage import Footage, load_footage
from fishcount.training.data.mistakes import mistaken_specimens
from fishcount.training.data.sources import fits, gather
from fishcount.training.data.specimens import CROP_GROUP, DRAWN_GROUP, Specimen, labelled_specimens, scenery_specimens
from fishcount.training.recipe import Recipe, Source

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    """A recipe's material, loaded."""

    footage: list[tuple[Source, list[Footage]]]
    specimens: list[Specimen]
    named: set[str]


def load_training_data(recipe: Recipe, work: Path, detector: Path | None = None) -> TrainingData:
    """With an earlier `detector`, its mistakes join the specimens."""
    rng = np.random.default_rng(recipe.seed)
    data = TrainingData([], [], set())
    for material in map(gather, recipe.sources):
        log.info("loading %s", material.source.path)
        clips = load_footage(material.clips, work / "frames")
        with ThreadPoolExecutor(loky.cpu_count()) as pool:
            cut = pool.map(partial(_specimens_in, detector=detector), clips, rng.spawn(len(clips)))
            specimens = list(chain.from_iterable(cut))
        for path, species in material.crops:
            try:
                specimens.append(Specimen.of_crop(read_picture(path), species, CROP_GROUP))
            except FormatError as error:
                log.warning("skipped %s", error)
        if clips:
            data.footage.append((material.source, clips))
        if material.source.names:
            data.named.update({specimen.species for specimen in specimens} - {UNIDENTIFIED, NOT_FISH})
        data.specimens.extend(specimens)
    if recipe.drawn_fish:
        data.specimens.extend(drawn_specimens(rng))
    return data


def _specimens_in(clip: Footage, rng: np.random.Generator, detector: Path | None) -> list[Specimen]:
    mistakes = mistaken_specimens(clip, detector) if detector else ()
    return [*labelled_specimens(clip), *scenery_specimens(clip, rng), *mistakes]


def split_specimens(data: TrainingData, recipe: Recipe) -> tuple[list[Specimen], list[Specimen]]:
    """Those that the identifier learns from, and those of its species that are kept out to measure it.

    Whole videos are kept out, and the last of each species' crops, but never so many that a species goes short.
    """
    usable = [specimen for specimen in data.specimens if not fits(specimen.species, recipe.leave_out)]
    by_species = defaultdict(list)
    for row, specimen in enumerate(usable):
        if specimen.species in data.named:
            by_species[specimen.species].append(row)
    groups = sorted({usable[row].group for rows in by_species.values() for row in rows} - {CROP_GROUP, DRAWN_GROUP})
    held = {specimen.group for specimen in usable if fits(Path(specimen.group).name, recipe.hold_out)}
    for group in np.random.default_rng(recipe.seed).permutation(groups)[: round(recipe.hold_out_share * len(groups))]:
        if all(np.mean([usable[row].group in {*held, group} for row in rows]) <= 0.5 for rows in by_species.values()):
            held.add(str(group))
    is_out = np.array([specimen.group in held for specimen in usable])
    for rows in by_species.values():
        crops = [row for row in rows if usable[row].group == CROP_GROUP]
        is_out[crops[len(crops) - int(recipe.hold_out_share * len(crops)) :]] = True
    seen = list(compress(usable, ~is_out))
    named = data.named & {specimen.species for specimen in seen}
    return seen, [specimen for specimen in compress(usable, is_out) if specimen.species in named]
