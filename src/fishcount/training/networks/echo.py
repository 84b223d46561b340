"""Showing each batch of mosaics a second time, as in data echoing (Choi et al. 2019)."""

from collections import deque
from collections.abc import Sequence

import torch
from torch import Tensor

from fishcount.detect.motion import PLANES

_STEPS_LATER = 32
_BACKWARDS = [*range(PLANES - 2), PLANES - 1, PLANES - 2]
"""The planes with the frames before and after swapped."""


class Echo:
    def __init__(self) -> None:
        self._waiting: deque[Sequence[Tensor]] = deque()

    def joined(self, batch: Sequence[Tensor]) -> Sequence[Tensor]:
        """The fields of a `Batch`, followed by those of an earlier one, mirrored and run backwards."""
        self._waiting.append(batch)
        if len(self._waiting) <= _STEPS_LATER:
            return batch
        planes, boxes, is_water, is_rated = self._waiting.popleft()
        picture, left, top, right, bottom = boxes.T
        width = planes.shape[2]
        boxes = torch.column_stack([picture + len(batch[0]), width - right, top, width - left, bottom])
        mirrored = planes.flip(2)[..., _BACKWARDS], boxes, is_water.flip(2), is_rated.flip(2)
        return [torch.cat(pair) for pair in zip(batch, mirrored, strict=True)]
