"""Naming fish. An identifier turns crops into embeddings; a head turns a track's mean embedding into a species."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from fishcount.geometry import Array, Picture

IDENTIFIERS = {"network": "network.NetworkIdentifier", "siani": "fusion.Fusion"}
"""Each is imported only when it is used."""


class Identifier(Protocol):
    @property
    def crop_margin(self) -> float:
        """What it wants around a box, on each side, as a share of the box's size."""
        ...

    @classmethod
    def load(cls, model: Path) -> Identifier:
        """Load from the files named `identifier.*` in a model's folder."""
        ...

    def embed(self, crops: Sequence[Picture]) -> Array:
        """One row of floats for each crop. Crops are RGB and of any size."""
        ...


def load_identifier(method: str, model: Path) -> Identifier:
    module, class_name = IDENTIFIERS[method].split(".")
    return getattr(import_module(f"{__name__}.{module}"), class_name).load(model)
