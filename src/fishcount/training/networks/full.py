"""`train --full`: training the networks, from backbones or from an earlier model's weights."""

import logging
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fishcount.errors import FishcountError
from fishcount.model import DETECTOR, STRONG_DETECTOR, Model
from fishcount.storage import key_of
from fishcount.training.data.loading import load_training_data
from fishcount.training.data.patches import PatchMaker
from fishcount.training.networks.detector import DetectorNetwork, DetectorShape
from fishcount.training.networks.distillation import FAST, STRONG, Detectors, detectors_loss
from fishcount.training.networks.export import RANGE_BATCHES, detector_onnx
from fishcount.training.networks.fit import fit
from fishcount.training.networks.identifier_training import kept_identifier, train_identifier
from fishcount.training.networks.weights import save_weights, saved_detectors
from fishcount.training.recipe import Recipe

_MOSAICS_A_STEP = 3
_FILES = {FAST: DETECTOR, STRONG: STRONG_DETECTOR}
_PACES = {f"nets.{STRONG}.stages.": 0.4}
"""The strong backbone learns more slowly than its new layers, and so keeps more of what serves it in other seas."""
log = logging.getLogger(__name__)


def train_fully(recipe: Recipe, output: Path, base: Model | None, steps: int | None) -> Model:
    """Checkpoints are kept in a hidden folder of `output` until the model is saved, so the same call resumes."""
    if steps:
        recipe = replace(recipe, detector_steps=steps, identifier_steps=steps)
    start, work = base or Model.load(), output / ".training"
    torch.manual_seed(recipe.seed)
    detectors = saved_detectors(start) | _new_detectors(recipe)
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
        for name, net in _trained(detectors, patches, recipe, run).items():
            rng = np.random.default_rng(recipe.seed)
            samples = (patches.batch(_MOSAICS_A_STEP, rng).planes for _ in range(RANGE_BATCHES))
            detectors[name], files[_FILES[name]] = net, detector_onnx(net, samples)
    identifier = train_identifier(data, recipe, start, run) if recipe.identifier_steps else kept_identifier(start)

    shapes = {name: asdict(net.shape) for name, net in detectors.items()}
    made = {"by": "full training", "detector_shapes": shapes} | identifier.made | _described(recipe)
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


def _trained(
    detectors: dict[str, DetectorNetwork], patches: PatchMaker, recipe: Recipe, run: Path
) -> dict[str, DetectorNetwork]:
    learning = detectors.keys() & set(recipe.detectors)
    if not learning:
        raise FishcountError("the model has no strong detector to go on from; give the recipe a strong_backbone")
    needed = {name: net for name, net in sorted(detectors.items()) if name in {*learning, STRONG}}
    trained = fit(
        Detectors(needed, learning),
        lambda rng: patches.batch(_MOSAICS_A_STEP, rng),
        detectors_loss,
        steps=recipe.detector_steps,
        learning_rate=recipe.learning_rate,
        paces=_PACES,
        checkpoint=run / "detectors.checkpoint",
        seed=recipe.seed,
    )
    return {name: net for name, net in trained.nets.items() if name in learning and isinstance(net, DetectorNetwork)}


def _described(recipe: Recipe) -> dict[str, Any]:
    """The recipe without the paths of the machine that ran it."""
    settings = {key: value for key, value in vars(recipe).items() if key not in ("sources", "backbone")}
    return {"sources": ["/".join(source.path.parts[-2:]) for source in recipe.sources], "recipe": settings}
