"""`train --full`: training the networks, from backbones or from an earlier model's weights."""

import logging
import shutil
from dataclasses import asdict, dataclass, replace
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
from fishcount.training.networks.detector_loss import detector_loss
from fishcount.training.networks.export import RANGE_BATCHES, detector_onnx
from fishcount.training.networks.fit import fit
from fishcount.training.networks.identifier_training import kept_identifier, train_identifier
from fishcount.training.networks.weights import save_weights, saved_detector
from fishcount.training.recipe import Recipe

_MOSAICS_A_STEP = 3
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _DetectorPlan:
    name: str
    file: str
    steps: int
    new_shape: DetectorShape | None
    """What to start from, if not from the earlier model's weights."""


def train_fully(recipe: Recipe, output: Path, base: Model | None, steps: int | None) -> Model:
    """Checkpoints are kept in a hidden folder of `output` until the model is saved, so the same call resumes."""
    if steps:
        recipe = replace(recipe, detector_steps=steps, identifier_steps=steps)
    if base:
        recipe = replace(recipe, backbone=None)
    start, work = base or Model.load(), output / ".training"
    plans = _detector_plans(recipe)
    detectors = {plan.name: net for plan in plans if (net := saved_detector(start, plan.name))}
    learns_mistakes = recipe.identifier_steps > 0 and not recipe.backbone
    data = load_training_data(recipe, work, start.path / DETECTOR if learns_mistakes else None)
    if recipe.identifier_steps and not data.named:
        raise FishcountError(f"{recipe.sources[0].path}: no fish has a species, so there is nothing to name")

    # Other settings or labels must not pick up from this run's checkpoints.
    labels = [(specimen.group, specimen.species) for specimen in data.specimens]
    run = work / key_of(asdict(recipe), start.digests, labels)
    run.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(recipe.seed)

    files = start.files("detector")
    if not data.footage:
        log.info("There is no labelled footage, so the detector stays as it was.")
    for plan in plans:
        if plan.steps and data.footage:
            net = DetectorNetwork(plan.new_shape, pretrained=True) if plan.new_shape else detectors.get(plan.name)
            if net is None:
                raise FishcountError(f"{start.path}: has no {plan.file} to go on from; give a strong_backbone")
            patches = PatchMaker(data.footage, data.specimens)
            detectors[plan.name], files[plan.file] = _train_detector(net, patches, plan, recipe, run)
    identifier = train_identifier(data, recipe, start, run) if recipe.identifier_steps else kept_identifier(start)

    shapes = {name: asdict(net.shape) for name, net in detectors.items()}
    made = {"by": "full training", "detector_shapes": shapes} | identifier.made | _described(recipe)
    model = Model.save(output, "network", identifier.head, files | identifier.files, made)
    save_weights(output, {**detectors, "identifier": identifier.network})
    shutil.rmtree(work, ignore_errors=True)
    return model


def _detector_plans(recipe: Recipe) -> list[_DetectorPlan]:
    strong = DetectorShape.strong(recipe.strong_backbone) if recipe.strong_backbone else None
    fast = DetectorShape(recipe.backbone) if recipe.backbone else None
    return [
        _DetectorPlan("strong", STRONG_DETECTOR, recipe.strong_steps, strong),
        _DetectorPlan("detector", DETECTOR, recipe.detector_steps, fast),
    ]


def _train_detector(
    net: DetectorNetwork, patches: PatchMaker, plan: _DetectorPlan, recipe: Recipe, run: Path
) -> tuple[DetectorNetwork, bytes]:
    """The trained network, and its ONNX file."""
    net = fit(
        net,
        lambda rng: patches.batch(_MOSAICS_A_STEP, rng),
        detector_loss,
        steps=plan.steps,
        learning_rate=recipe.learning_rate,
        checkpoint=run / f"{plan.name}.checkpoint",
        seed=recipe.seed,
    )
    rng = np.random.default_rng(recipe.seed)
    return net, detector_onnx(net, (patches.batch(_MOSAICS_A_STEP, rng).planes for _ in range(RANGE_BATCHES)))


def _described(recipe: Recipe) -> dict[str, Any]:
    """The recipe without the paths of the machine that ran it."""
    settings = {key: value for key, value in vars(recipe).items() if key not in ("sources", "backbone")}
    return {"sources": ["/".join(source.path.parts[-2:]) for source in recipe.sources], "recipe": settings}
