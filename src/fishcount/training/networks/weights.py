"""A model's `weights.npz`, from which training goes on. Counting does not need it, so surveys leave it out."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fishcount.errors import FishcountError
from fishcount.model import Model
from fishcount.storage import replacing
from fishcount.training.networks.detector import DetectorNetwork, DetectorShape

WEIGHTS = "weights.npz"
_RENAMED_SINCE_0_1 = {
    r"levels\.0\.3\.": "stages.1.0.",
    r"levels\.0\.": "stages.0.",
    r"levels\.1\.": "stages.2.0.",
    r"levels\.2\.": "stages.3.0.",
    r"laterals\.0\.": "laterals.8.",
    r"laterals\.1\.": "laterals.16.",
    r"laterals\.2\.": "laterals.32.",
    r"blend\.": "blends.16.",
    r"head\.0\.": "blends.8.",
    r"head\.1\.": "heads.8.unit.",
}


def save_weights(folder: Path, nets: dict[str, nn.Module]) -> None:
    arrays: dict[str, Any] = {
        f"{name}/{key}": (value.half() if value.ndim > 1 else value).contiguous().numpy()
        for name, net in nets.items()
        for key, value in net.state_dict().items()
    }
    with replacing(folder / WEIGHTS) as scratch:
        np.savez_compressed(scratch, **arrays)


def saved_weights(model: Model, name: str) -> dict[str, Tensor]:
    """Those of one network: "detector", "strong" or "identifier". Empty if the model has no such network."""
    if "backbone" not in model.made or not (model.path / WEIGHTS).exists():
        raise FishcountError(f"{model.path}: has no {WEIGHTS}; only a fully trained model can be trained further")
    with np.load(model.path / WEIGHTS) as saved:
        return {key.split("/")[1]: torch.from_numpy(saved[key]) for key in saved.files if key.startswith(f"{name}/")}


def saved_detector(model: Model, name: str) -> DetectorNetwork | None:
    weights = saved_weights(model, name)
    if not weights:
        return None
    shape = model.made.get("detector_shapes", {}).get(name) or {"backbone": model.made["backbone"]}
    net = DetectorNetwork(DetectorShape(**shape), pretrained=False)
    net.load_state_dict(_migrated(weights) if "fish.weight" in weights else weights)
    return net.eval()


def _migrated(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Release 0.1.0's detector: the same layers under other names, and no clarity."""
    migrated = {}
    for part in ("weight", "bias"):
        fish, sides = weights.pop(f"fish.{part}"), weights.pop(f"sides.{part}")
        migrated[f"heads.8.answer.{part}"] = torch.cat([fish, sides, torch.zeros_like(fish)])
    for key, value in weights.items():
        old = next(old for old in _RENAMED_SINCE_0_1 if re.match(old, key))
        migrated[re.sub(old, _RENAMED_SINCE_0_1[old], key, count=1)] = value
    return migrated
