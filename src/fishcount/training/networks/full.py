"""`train --full`: training the networks, from backbones or from an earlier model's weights."""

import logging
import math
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from fishcount.errors import FishcountError
from fishcount.model import DETECTOR, Model
from fishcount.storage import key_of
from fishcount.training.data.loading import load_training_data
from fishcount.training.data.patches import PatchMaker
from fishcount.training.networks.detector import DetectorNetwork, DetectorShape, with_coarse_levels
from fishcount.training.networks.detector_training import shapes_of, train_detectors
from fishcount.training.networks.distillation import FAST, STRONG
from fishcount.training.networks.identifier_training import kept_identifier, train_identifier
from fishcount.training.networks.weights import save_weights, saved_detectors, with_weights
from fishcount.training.recipe import Recipe
from fishcount.training.teach.teaching import lesson_from

log = logging.getLogger(__name__)


def train_fully(
    recipe: Recipe, output: Path, base: Model | None, steps: int | None, minutes: float | None, keeps_species: bool
) -> Model:
    """Checkpoints are kept in a hidden folder of `output` until the model is saved, so the same call resumes."""
    if steps:
        recipe = replace(recipe, detector_steps=steps, identifier_steps=steps)
    start, work = with_weights(base or Model.load()), output / ".training"
    torch.manual_seed(recipe.seed)
    detectors = saved_detectors(start) | _new_detectors(recipe)
    if recipe.detector_steps and FAST in recipe.detectors and STRONG in detectors:
        detectors[FAST] = with_coarse_levels(detectors[FAST])
    learns_mistakes = recipe.identifier_steps > 0 and not recipe.backbone
    data = load_training_data(recipe, work, start.path / DETECTOR if learns_mistakes else None)
    if recipe.identifier_steps and not data.named:
        raise FishcountError(f"{recipe.sources[0].path}: no fish has a species, so there is nothing to name")

    # Other settings or labels must not pick up from this run's checkpoints.
    labels = [(specimen.group, specimen.species) for specimen in data.specimens]
    run = work / key_of(asdict(recipe), start.digests, labels)
    run.mkdir(parents=True, exist_ok=True)

    files = start.files("detector")
    if not data.footage:
        log.info("There is no labelled footage, so the detectors stay as they were.")
    elif recipe.detector_steps:
        patches = PatchMaker(data.footage, data.specimens)
        trained = train_detectors(detectors, patches, recipe, run, 60 * (minutes or math.inf))
        detectors, files = detectors | trained.networks, files | trained.files
        recipe = replace(recipe, detector_steps=trained.steps)
    unseen = set(start.species) - data.named if keeps_species and not recipe.backbone else set()
    if recipe.identifier_steps and unseen:
        log.info("The identifier stays as it was, or it would forget %d species that the sources lack.", len(unseen))
        head, taught = lesson_from(recipe.sources, start)
        identifier = kept_identifier(start)
        identifier = identifier._replace(head=head, made=identifier.made | taught)
    else:
        identifier = train_identifier(data, recipe, start, run) if recipe.identifier_steps else kept_identifier(start)

    made = {"by": "full training"} | shapes_of(detectors) | identifier.made | _described(recipe)
    model = Model.save(output, "network", identifier.head, files | identifier.files, made)
    save_weights(output, {**detectors, "identifier": identifier.network})
    shutil.rmtree(work, ignore_errors=True)
    return model


def _new_detectors(recipe: Recipe) -> dict[str, DetectorNetwork]:
    """Those that start from a pretrained backbone, and not from the earlier model."""
    shapes = {}
    if recipe.strong_backbone and STRONG in recipe.detectors:
        shapes[STRONG] = DetectorShape.strong(recipe.strong_backbone)
    if recipe.backbone and FAST in recipe.detectors:
        shapes[FAST] = DetectorShape.fast(recipe.backbone)
    return {name: DetectorNetwork(shape, pretrained=True) for name, shape in shapes.items() if recipe.detector_steps}


def _described(recipe: Recipe) -> dict[str, Any]:
    """The recipe without the paths of the machine that ran it."""
    settings = {key: value for key, value in vars(recipe).items() if key not in ("sources", "backbone")}
    return {"sources": ["/".join(source.path.parts[-2:]) for source in recipe.sources], "recipe": settings}
