"""The network identifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from fishcount.geometry import Array, Picture, resize
from fishcount.identify.framing import CROP_MARGIN, CROP_SIDE
from fishcount.runtime import session_of

NETWORK_FILE = "identifier.onnx"
_BATCH = 8


@dataclass(frozen=True)
class NetworkIdentifier:
    network: Path
    crop_margin: ClassVar[float] = CROP_MARGIN

    @classmethod
    def load(cls, model: Path) -> NetworkIdentifier:
        return cls(model / NETWORK_FILE)

    def embed(self, crops: Sequence[Picture]) -> Array:
        session = session_of(self.network)
        rows = [np.zeros((0, session.outputs[0].shape[1]), np.float32)]
        for first in range(0, len(crops), _BATCH):
            batch = np.stack([resize(crop, CROP_SIDE, CROP_SIDE) for crop in crops[first : first + _BATCH]])
            rows.append(session.run(None, {"crops": batch})[0])
        return np.vstack(rows)
