"""Training a model's detectors on patches of labelled footage, and exporting them."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fishcount.errors import FishcountError
from fishcount.model import DETECTOR, STRONG_DETECTOR
from fishcount.training.data.patches import PatchMaker
from fishcount.training.networks.detector import DetectorNetwork
from fishcount.training.networks.distillation import FAST, STRONG, Detectors, detectors_loss
from fishcount.training.networks.echo import Echo
from fishcount.training.networks.export import RANGE_BATCHES, detector_onnx
from fishcount.training.networks.fit import fit
from fishcount.training.recipe import Recipe

FILES = {FAST: DETECTOR, STRONG: STRONG_DETECTOR}
_MOSAICS_A_RANGE_BATCH = 2
_PACES = {f"nets.{STRONG}.stages.": 0.3}
"""The strong backbone learns more slowly than its new layers, and so keeps more of what serves it in other seas."""


class TrainedDetectors(NamedTuple):
    networks: dict[str, DetectorNetwork]
    files: dict[str, bytes]
    steps: int


def train_detectors(
    detectors: dict[str, DetectorNetwork], patches: PatchMaker, recipe: Recipe, run: Path, seconds: float = math.inf
) -> TrainedDetectors:
    """Train those that the recipe lets learn, for its steps or for `seconds`, whichever end first."""
    learning = detectors.keys() & set(recipe.detectors)
    if not learning:
        raise FishcountError("the model has no strong detector to go on from; give the recipe a strong_backbone")
    needed = {name: net for name, net in sorted(detectors.items()) if name in {*learning, STRONG}}
    echo = Echo()
    trained, steps = fit(
        Detectors(needed, learning),
        lambda rng: patches.batch(recipe.mosaics, rng),
        lambda net, *batch: detectors_loss(net, *(echo.joined(batch) if recipe.echo else batch)),
        steps=recipe.detector_steps,
        learning_rate=recipe.learning_rate,
        paces=_PACES,
        checkpoint=run / "detectors.checkpoint",
        seed=recipe.seed,
        seconds=seconds,
    )
    nets = {name: net for name, net in trained.nets.items() if name in learning and isinstance(net, DetectorNetwork)}
    files = {}
    for name, net in nets.items():
        rng = np.random.default_rng(recipe.seed)
        samples = (patches.batch(_MOSAICS_A_RANGE_BATCH, rng).planes for _ in range(RANGE_BATCHES))
        files[FILES[name]] = detector_onnx(net, samples, learned_together=len(learning) > 1)
    return TrainedDetectors(nets, files, steps)


def shapes_of(detectors: dict[str, DetectorNetwork]) -> dict[str, Any]:
    """What a model's `made` needs for its detectors to be built again."""
    return {"detector_shapes": {name: asdict(net.shape) for name, net in detectors.items()}}
