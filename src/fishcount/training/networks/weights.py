"""A model's `weights-*.npz`, from which training goes on. Counting does not need them, so surveys leave them out."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fishcount.errors import FishcountError
from fishcount.model import Model
from fishcount.storage import replacing
from fishcount.training.networks.detector import DetectorNetwork, DetectorShape

_STEP = ".step"
"""Ends the name of the array that says what one unit of an 8-bit array is worth, for each of its filters."""
_FILE_OF_0_1, _NAMES_OF_0_1 = "weights.npz", {"fast": "detector/", "identifier": "identifier/"}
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
    """Filters are kept in 8 bits, which is more than counting runs them in, and halves the files."""
    for name, net in nets.items():
        arrays: dict[str, Any] = {}
        for key, value in net.state_dict().items():
            if value.ndim > 1:
                step = value.abs().amax(tuple(range(1, value.ndim)), keepdim=True).clamp(min=1e-12) / 127
                arrays[key + _STEP], value = step.numpy(), (value / step).round().to(torch.int8)
            arrays[key] = value.contiguous().numpy()
        with replacing(folder / f"weights-{name}.npz") as scratch:
            np.savez_compressed(scratch, **arrays)
    (folder / _FILE_OF_0_1).unlink(missing_ok=True)


def with_weights(model: Model) -> Model:
    """A model that was only taught or copied has no weights, but may have the very networks of the one that ships."""
    shipped = Model.load()
    if all(model.digests_of(part) == shipped.digests_of(part) for part in ("detector", "identifier")):
        return replace(shipped, head=model.head, made=shipped.made | model.made)
    return model


def saved_weights(model: Model, name: str) -> dict[str, Tensor]:
    """Those of one network: "fast", "strong" or "identifier"."""
    if (path := model.path / f"weights-{name}.npz").exists():
        with np.load(path) as saved:
            arrays = {key: torch.from_numpy(saved[key]) for key in saved.files}
        return {key: value * arrays.get(key + _STEP, 1) for key, value in arrays.items() if not key.endswith(_STEP)}
    if "backbone" not in model.made or not (model.path / _FILE_OF_0_1).exists():
        raise FishcountError(
            f"{model.path}: has no {path.name}, so its networks cannot be trained further; give a fully trained "
            "--model, or first count the survey with --reset model"
        )
    with np.load(model.path / _FILE_OF_0_1) as saved:
        own = (key for key in saved.files if key.startswith(_NAMES_OF_0_1[name]))
        weights = {key.removeprefix(_NAMES_OF_0_1[name]): torch.from_numpy(saved[key]) for key in own}
    return _migrated(weights) if name == "fast" else weights


def saved_detectors(model: Model) -> dict[str, DetectorNetwork]:
    nets = {}
    for name, shape in model.made.get("detector_shapes", {"fast": None}).items():
        weights = saved_weights(model, name)
        nets[name] = DetectorNetwork(DetectorShape(**shape or {"backbone": model.made["backbone"]}), pretrained=False)
        nets[name].eval().load_state_dict(weights)
    return nets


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
