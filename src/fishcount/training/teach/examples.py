"""Gathering examples to teach from: a survey's checked tracks, crops and labelled footage."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from fishcount.counts.sampled import SampledTracks
from fishcount.geometry import Array
from fishcount.identify import Identifier
from fishcount.identify.lesson import Examples
from fishcount.pipeline.naming import SMALLEST_NAMED
from fishcount.species import UNIDENTIFIED, spellings
from fishcount.storage import key_of
from fishcount.survey.survey import Survey
from fishcount.training.data.crops import NO_CLIP, chosen_crops
from fishcount.training.data.sources import gather
from fishcount.training.recipe import Source
from fishcount.video.scene import spread

_MOST_PER_SPECIES = 400
_ENCOUNTER_S = 3600
_RUNS_OF_CROPS = 4
_SAME_FISH = 0.95
"""The cosine from which a crop is taken to show the same fish as the crop before it."""
log = logging.getLogger(__name__)


def survey_examples(survey: Survey) -> Iterator[Examples]:
    for name in survey.corrections.by_deployment:
        if survey.records[name].model:
            log.warning("%s teaches nothing until it is counted with the survey's present model.", name)
        else:
            yield _checked_tracks(survey.tracks(name))


def _checked_tracks(corrected: SampledTracks) -> Examples:
    analysis = corrected.analysis
    # A fish that she could not name may well be one of her species, so it teaches nothing.
    usable = corrected.checked & (corrected.species != UNIDENTIFIED) & analysis.embeddings.any(axis=1)
    usable[[track for track, mark in corrected.marks.items() if not mark.says_what_it_shows]] = False
    tracks = np.flatnonzero(usable)
    first = analysis.frames[analysis.boxes["frame_row"][corrected.starts[tracks]]]
    species, hours = corrected.species[tracks].astype(str), (first["time_s"] // _ENCOUNTER_S).astype(int)
    at_once = np.ones(len(tracks), int)
    for name, hour in set(zip(species, hours, strict=True)):
        rows = (species == name) & (hours == hour)
        frame_rows = np.concatenate([corrected.boxes_of(track)["frame_row"] for track in tracks[rows]])
        at_once[rows] = np.unique(frame_rows, return_counts=True)[1].max()
    digests = np.array([video.digest for video in corrected.record.videos])
    encounters = np.char.add(f"{digests[0]}/", hours.astype(str))
    is_nameable = analysis.tracks["size"][tracks] >= SMALLEST_NAMED
    return Examples(analysis.embeddings[tracks], species, encounters, at_once, is_nameable, digests[first["video"]])


def crop_examples(sources: Sequence[Source], identifier: Identifier) -> Iterator[Examples]:
    """Each crop is averaged with its mirror image, as a track is averaged over its poses."""
    crops = chosen_crops(list(map(gather, sources)), _MOST_PER_SPECIES, identifier.crop_margin)
    rows: list[tuple[Array, str, int]] = []
    while batch := list(islice(crops, 32)):
        pictures, labels, clips = zip(*batch, strict=True)
        both = identifier.embed(pictures) + identifier.embed([picture[:, ::-1] for picture in pictures])
        rows += zip(both / 2, labels, clips, strict=True)
    if not rows:
        return
    embeddings, species, clip = map(np.array, zip(*rows, strict=True))
    # Encounters must differ from those of other sources that a later lesson may add.
    source = key_of(embeddings.sum(axis=0).round(2).tolist())
    encounters, at_once = np.array([f"{source}/{number}" for number in clip], object), np.ones(len(rows), int)
    for name in np.unique(species):
        # Neighbouring crops are often one fish, so each run of them is an encounter.
        for number, run in enumerate(
            np.array_split(np.flatnonzero((species == name) & (clip == NO_CLIP)), _RUNS_OF_CROPS)
        ):
            units = embeddings[run] / np.linalg.norm(embeddings[run], axis=1, keepdims=True)
            encounters[run] = f"{source}/crops {number}"
            at_once[run] = 1 + ((units[1:] * units[:-1]).sum(axis=1) < _SAME_FISH).sum()
    is_nameable, origins = np.ones(len(rows), bool), np.full(len(rows), "")
    yield Examples(embeddings.astype(np.float16), species, encounters.astype(str), at_once, is_nameable, origins)


def tidied(examples: Examples, known: Sequence[str]) -> Examples:
    """With one spelling for each species, the later label for a crop that is given twice, and not too many."""
    spelt = spellings(dict.fromkeys(examples.species.tolist()), known)
    examples = replace(examples, species=np.array([spelt[name] for name in examples.species.tolist()]))
    last = {row.tobytes(): number for number, row in enumerate(examples.embeddings)}
    is_kept = (examples.origins != "") | np.isin(np.arange(len(examples.species)), list(last.values()))
    kinds = (np.flatnonzero(is_kept & (examples.species == name)) for name in np.unique(examples.species))
    return examples[np.concatenate([spread(rows, _MOST_PER_SPECIES) for rows in kinds])]
