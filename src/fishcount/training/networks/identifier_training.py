"""Training the identifier, and making a head of its prototypes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from fishcount.geometry import Embeddings, crop
from fishcount.identify import load_identifier
from fishcount.identify.framing import CROP_MARGIN
from fishcount.identify.head import Head
from fishcount.identify.network import NETWORK_FILE
from fishcount.model import Model
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.training.data.loading import TrainingData, split_specimens
from fishcount.training.data.portraits import PortraitMaker
from fishcount.training.data.specimens import Specimen
from fishcount.training.lesson_report import lesson_report
from fishcount.training.networks.export import RANGE_BATCHES, identifier_onnx
from fishcount.training.networks.fit import fit
from fishcount.training.networks.identifier import COSINE_SCALE, IdentifierNetwork, identifier_loss
from fishcount.training.networks.weights import saved_weights
from fishcount.training.recipe import Recipe

_TYPICAL_OF = 500
"""The most examples of a species whose embeddings are averaged."""


class TrainedIdentifier(NamedTuple):
    network: IdentifierNetwork
    head: Head
    files: dict[str, bytes]
    made: dict[str, Any]


def kept_identifier(start: Model) -> TrainedIdentifier:
    made = {key: start.made[key] for key in ("backbone", "prototypes")}
    network = IdentifierNetwork(made["backbone"], False, len(made["prototypes"]))
    network.load_state_dict(saved_weights(start, "identifier"))
    return TrainedIdentifier(network, start.head, start.files("identifier"), made)


def train_identifier(data: TrainingData, recipe: Recipe, start: Model, run: Path) -> TrainedIdentifier:
    """From the recipe's backbone if it has one, and otherwise from the weights of `start`."""
    seen, kept_out = split_specimens(data, recipe)
    portraits = PortraitMaker(seen, data.named & {specimen.species for specimen in seen})
    backbone = recipe.backbone or start.made["backbone"]
    network = IdentifierNetwork(backbone, bool(recipe.backbone), len(portraits.classes))
    if not recipe.backbone:
        _inherit(network, portraits, start)
    # A gentler rate keeps more of what the backbone knew, which is what serves species that it never saw.
    network, _ = fit(
        network,
        lambda rng: portraits.batch(recipe.crops, rng),
        identifier_loss,
        steps=recipe.identifier_steps,
        learning_rate=recipe.learning_rate / 4,
        paces={},
        checkpoint=run / "identifier.checkpoint",
        seed=recipe.seed,
    )
    rng = np.random.default_rng(recipe.seed)
    onnx = identifier_onnx(network, (portraits.batch(16, rng)[0] for _ in range(RANGE_BATCHES)))
    (run / NETWORK_FILE).write_bytes(onnx)
    head = _with_typical(_head(network, portraits, recipe), run, seen, recipe)
    made: dict[str, Any] = {"backbone": backbone, "prototypes": portraits.classes}
    if kept_out:
        made["lesson"] = _measured(run, head, seen, kept_out)
    return TrainedIdentifier(network, head, {NETWORK_FILE: onnx}, made)


def _with_typical(head: Head, folder: Path, specimens: Sequence[Specimen], recipe: Recipe) -> Head:
    """`folder` holds the identifier's network."""
    typical = np.zeros_like(head.weights)
    for name in head.species:
        own = [specimen for specimen in specimens if specimen.species == name]
        mean = _embedded(folder, own[:: 1 + len(own) // _TYPICAL_OF]).mean(axis=0)
        typical[head.classes.index(name)] = mean / (mean @ mean)
    return replace(head, typical=typical, least_likeness=recipe.least_likeness)


def _embedded(folder: Path, specimens: Sequence[Specimen]) -> Embeddings:
    return load_identifier("network", folder).embed([crop(one.picture, one.box, CROP_MARGIN) for one in specimens])


def _measured(folder: Path, head: Head, seen: Sequence[Specimen], kept_out: Sequence[Specimen]) -> dict[str, Any]:
    guesses = head.judge(_embedded(folder, kept_out)).likely_species
    species = np.array([specimen.species for specimen in (*kept_out, *seen) if specimen.species in head.species])
    right = np.r_[guesses == species[: len(guesses)], np.full(len(species) - len(guesses), np.nan)]
    return lesson_report(species, right, "videos and crops")


def _inherit(identifier: IdentifierNetwork, portraits: PortraitMaker, start: Model) -> None:
    """Take the earlier weights, and the earlier prototype of each class that had one."""
    weights = saved_weights(start, "identifier")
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


def _head(identifier: IdentifierNetwork, portraits: PortraitMaker, recipe: Recipe) -> Head:
    classes = [name if name in (*portraits.named, NOT_FISH) else UNIDENTIFIED for name in portraits.classes]
    prototypes = torch.nn.functional.normalize(identifier.prototypes.detach()).numpy()
    weights = COSINE_SCALE * np.vstack([prototypes, np.zeros_like(prototypes[:1])])
    bias = COSINE_SCALE * np.append(np.zeros(len(prototypes), np.float32), np.float32(recipe.stranger_bar))
    bias[:-1] += recipe.not_fish_lead * np.equal(classes, NOT_FISH)
    return Head((*classes, UNIDENTIFIED), weights, bias, recipe.naming_score, recipe.sharpness, recipe.clear_score)
