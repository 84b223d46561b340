"""Teaching species: a new head over the same embeddings, from checked tracks, crops and labelled footage."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from fishcount.errors import FishcountError
from fishcount.geometry import Array
from fishcount.identify import Identifier, load_identifier
from fishcount.identify.head import Head
from fishcount.model import HEAD, Model
from fishcount.report.files import write_results
from fishcount.species import NOT_FISH, UNIDENTIFIED, spellings
from fishcount.survey.survey import Survey
from fishcount.training.data.crops import NO_CLIP, chosen_crops
from fishcount.training.data.sources import gather, is_survey
from fishcount.training.recipe import Source
from fishcount.training.teach.heads import LabelledEmbeddings, cross_validate, fit_head
from fishcount.video.scene import spread

BASE_HEAD = "base-head.npz"
"""The head that the network was trained with, from which each new lesson starts afresh."""
_MOST_PER_SPECIES = 400
log = logging.getLogger(__name__)

Example = tuple[Array, str, str]
"""An embedding, its species and its group."""


def teach(sources: Sequence[Source], output: Path, base: Model | None = None) -> Model:
    """Save a model of the sources' species, and let it rename the unchecked tracks of the surveys among them."""
    surveys = [Survey(source.path) for source in sources if is_survey(source.path)]
    base = base or (surveys[0].model if surveys else Model.load())
    if base.method != "network":
        raise FishcountError(f"{base.path}: a {base.method} model cannot be taught; train a new one by that method")
    for survey in surveys:
        if survey.model.digests_of("identifier") != base.digests_of("identifier"):
            raise FishcountError(f"{survey.path}: was counted with another network than {base.path}; count it again")
    others = [source for source in sources if not is_survey(source.path)]
    examples = [example for survey in surveys for example in _checked_tracks(survey)]
    examples += embedded_crops(others, load_identifier(base.method, base.path))
    labelled = labelled_embeddings(examples, sources)
    base_file = BASE_HEAD if BASE_HEAD in base.digests else HEAD
    base_head = Head.load(base.path / base_file)
    files = base.files("detector", "identifier") | {BASE_HEAD: base.files(base_file)[base_file]}
    made = {"by": "teaching", "sources": [source.path.name for source in sources]}
    model = Model.save(
        output, "network", fit_head(labelled, base_head), files, made | {"lesson": cross_validate(labelled, base_head)}
    )
    for survey in surveys:
        survey.warn_of_unplaced()
        write_results(survey.renamed_by(model))
    return model


def _checked_tracks(survey: Survey) -> Iterator[Example]:
    for name in survey.corrections.by_deployment:
        if survey.records[name].model:
            log.warning("%s teaches nothing until it is counted with the survey's present model.", name)
        else:
            corrected = survey.tracks(name)
            # A fish that she could not name may well be one of her species, so it teaches nothing.
            usable = corrected.checked & (corrected.species != UNIDENTIFIED) & corrected.analysis.embeddings.any(axis=1)
            usable[[track for track, mark in corrected.marks.items() if mark.basis == "duplicate"]] = False
            for track in np.flatnonzero(usable):
                yield corrected.analysis.embeddings[track].copy(), corrected.species[track], f"{survey.path}/{name}"


def embedded_crops(sources: Sequence[Source], identifier: Identifier) -> Iterator[Example]:
    """Each crop is averaged with its mirror image, as a track is averaged over its poses."""
    crops = chosen_crops(list(map(gather, sources)), _MOST_PER_SPECIES, identifier.crop_margin)
    while batch := list(islice(crops, 32)):
        pictures, species, clips = zip(*batch, strict=True)
        groups = ("" if clip == NO_CLIP else str(clip) for clip in clips)
        both = identifier.embed(pictures) + identifier.embed([picture[:, ::-1] for picture in pictures])
        yield from zip(both / 2, species, groups, strict=True)


def labelled_embeddings(examples: Iterable[Example], sources: Sequence[Source]) -> LabelledEmbeddings:
    embeddings, labels, groups = tuple(zip(*examples, strict=True)) or ((), (), ())
    spelt = spellings(dict.fromkeys(labels))
    species = np.array([spelt[label] for label in labels])
    if not set(species.tolist()) - {UNIDENTIFIED, NOT_FISH}:
        raise FishcountError(f"{sources[0].path}: no fish has a species yet; name a few in review, or give labels")
    rows = np.concatenate([spread(np.flatnonzero(species == name), _MOST_PER_SPECIES) for name in np.unique(species)])
    return LabelledEmbeddings(np.array(embeddings, np.float64), species, np.array(groups))[rows]
