"""`train --full`: training both networks, from a backbone or from an earlier model's weights."""

import logging
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fishcount.errors import FishcountError
from fishcount.geometry import crop
from fishcount.identify import load_identifier
from fishcount.identify.framing import CROP_MARGIN
from fishcount.identify.head import Head
from fishcount.identify.network import NETWORK_FILE
from fishcount.model import DEFAULT_MODEL, DETECTOR, Model
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.storage import key_of, replacing
from fishcount.training import export, stages
from fishcount.training.heads import lesson_report
from fishcount.training.networks import COSINE_SCALE, Detector, Identifier
from fishcount.training.patches import PatchMaker
from fishcount.training.portraits import PortraitMaker
from fishcount.training.recipe import Recipe

WEIGHTS = "weights.npz"
"""Needed only for further training, so a survey's copy of the model leaves it out."""
_RANGE_BATCHES = 24
log = logging.getLogger(__name__)


def train_fully(recipe: Recipe, output: Path, base: Model | None, steps: int | None) -> Model:
    """Checkpoints are kept in a hidden folder of `output` until the model is saved, so the same call resumes."""
    if steps:
        recipe = replace(recipe, detector_steps=steps, identifier_steps=steps)
    start = None if recipe.backbone and base is None else _start_from(base)
    backbone = start.made["backbone"] if start else str(recipe.backbone)
    work = output / ".training"
    stock = stages.load_stock(recipe, work, start.path / DETECTOR if start else None)
    if not stock.named:
        raise FishcountError(f"{recipe.sources[0].path}: no fish has a species, so there is nothing to name")
    seen, kept_out = stages.split_specimens(stock, recipe)
    portraits = PortraitMaker(seen, stock.named & {specimen.species for specimen in seen})
    # Other settings or labels must not pick up from this run's checkpoints.
    labels = [(specimen.group, specimen.species) for specimen in stock.specimens]
    run = work / key_of(asdict(recipe), start and start.digests, labels)
    run.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(recipe.seed)
    detector, identifier = Detector(backbone, not start), Identifier(backbone, not start, len(portraits.classes))
    if start:
        _inherit(detector, identifier, portraits, start)
    rng = np.random.default_rng(recipe.seed)
    if stock.footage and recipe.detector_steps:
        patches = PatchMaker(stock.footage, stock.specimens)
        detector = stages.train_detector(detector, patches, recipe, run)
        found = export.detector_onnx(detector, (stages.patch_batch(patches, rng)[0] for _ in range(_RANGE_BATCHES)))
    else:
        log.info("The detector has no footage or no steps to train on, so it stays as it was.")
        start = start or Model.load()
        detector.load_state_dict(export.saved_weights(start.path / WEIGHTS, "detector"))
        found = start.files(DETECTOR)[DETECTOR]
    identifier = stages.train_identifier(identifier, portraits, recipe, run)
    named = export.identifier_onnx(identifier, (portraits.batch(16, rng)[0] for _ in range(_RANGE_BATCHES)))
    head = _head(identifier, portraits, recipe)
    made = {"by": "full training", "backbone": backbone, "prototypes": portraits.classes} | _described(recipe)
    if kept_out:
        (run / NETWORK_FILE).write_bytes(named)
        pictures = [crop(specimen.picture, specimen.box, CROP_MARGIN) for specimen in kept_out]
        guesses = head.judge(load_identifier("network", run).embed(pictures)).likely_species
        species = np.array([specimen.species for specimen in (*kept_out, *seen) if specimen.species in head.species])
        right = np.r_[guesses == species[: len(guesses)], np.full(len(species) - len(guesses), np.nan)]
        made["lesson"] = lesson_report(species, right, "videos and crops")
    model = Model.save(output, "network", head, {DETECTOR: found, NETWORK_FILE: named}, made)
    with replacing(output / WEIGHTS) as scratch:
        scratch.write_bytes(export.weights_npz(detector=detector, identifier=identifier))
    shutil.rmtree(work, ignore_errors=True)
    return model


def _start_from(base: Model | None) -> Model:
    model = base or Model.load(DEFAULT_MODEL)
    if "backbone" not in model.made or not (model.path / WEIGHTS).exists():
        raise FishcountError(f"{model.path}: has no {WEIGHTS}; only a fully trained model can be trained further")
    return model


def _inherit(detector: Detector, identifier: Identifier, portraits: PortraitMaker, start: Model) -> None:
    """Take the earlier weights, and the earlier prototype of each class that had one."""
    detector.load_state_dict(export.saved_weights(start.path / WEIGHTS, "detector"))
    weights = export.saved_weights(start.path / WEIGHTS, "identifier")
    spare = list(zip(start.made["prototypes"], weights["prototypes"], strict=True))
    weights["prototypes"] = identifier.prototypes.detach().clone()
    identifier.load_state_dict(weights)
    # A new species starts where its fish already lie; from a random place it would drag the embedding with it.
    crops, allowed = portraits.batch(min(32 * len(portraits.classes), 1024), np.random.default_rng(0))
    with torch.no_grad():
        embeddings = torch.cat([identifier.eval()(batch) for batch in torch.from_numpy(crops).split(64)])
        for row, name in enumerate(portraits.classes):
            own = allowed[:, row] & (allowed.sum(axis=1) == 1)
            if (known := next((n for n, (earlier, _) in enumerate(spare) if earlier == name), None)) is not None:
                identifier.prototypes[row] = spare.pop(known)[1]
            elif own.any():
                identifier.prototypes[row] = embeddings[torch.from_numpy(own)].mean(dim=0)


def _head(identifier: Identifier, portraits: PortraitMaker, recipe: Recipe) -> Head:
    classes = [name if name in (*portraits.named, NOT_FISH) else UNIDENTIFIED for name in portraits.classes]
    prototypes = torch.nn.functional.normalize(identifier.prototypes.detach()).numpy()
    weights = COSINE_SCALE * np.vstack([prototypes, np.zeros_like(prototypes[:1])])
    bias = COSINE_SCALE * np.append(np.zeros(len(prototypes), np.float32), np.float32(recipe.stranger_bar))
    bias[:-1] += recipe.not_fish_lead * np.equal(classes, NOT_FISH)
    return Head((*classes, UNIDENTIFIED), weights, bias, recipe.naming_score, recipe.sharpness, recipe.clear_score)


def _described(recipe: Recipe) -> dict[str, Any]:
    """The recipe without the paths of the machine that ran it."""
    settings = {key: value for key, value in vars(recipe).items() if key not in ("sources", "backbone")}
    return {"sources": ["/".join(source.path.parts[-2:]) for source in recipe.sources], "recipe": settings}
