"""Eight local descriptors on any grid. A new descriptor is one function and one entry in DESCRIPTORS.

>>> import numpy as np
>>> describe(np.zeros((40, 60, 3), np.uint8), "hog:3x3").shape
(81,)
>>> describe(np.zeros((5, 64, 64), np.uint8), "lbp:1x1", "losib:2x2").shape
(5, 288)
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fishcount.errors import FishcountError
from fishcount.geometry import Array, resize
from fishcount.identify.descriptors import gradients, patterns
from fishcount.identify.descriptors.grid import Votes, pool
from fishcount.identify.descriptors.neighbourhood import Neighbourhood

SIDE = 64
_BATCH_PIXELS = 24 * SIDE * SIDE
"""Images are taken a few at a time, so that their differences stay in the processor's cache."""


class Descriptor(NamedTuple):
    votes: Callable[[Neighbourhood], Votes]
    bins: int
    unit_length: bool = False
    """Whether each cell's vector is scaled to length 1. If not it is a mean over the cell's pixels."""


DESCRIPTORS = {
    "hog": Descriptor(gradients.hog, gradients.HOG_DIRECTIONS, unit_length=True),
    "lbp": Descriptor(patterns.lbp, 256),
    "lbpu2": Descriptor(patterns.lbpu2, 59),
    "ltp": Descriptor(patterns.ltp, 2 * 256),
    "lgp": Descriptor(patterns.lgp, 256),
    "lpq": Descriptor(patterns.lpq, 256),
    "wld": Descriptor(gradients.wld, gradients.WLD_DIRECTIONS * gradients.WLD_LEVELS),
    "losib": Descriptor(gradients.losib, 8),
}


class Layout(NamedTuple):
    """A descriptor on a grid, spelt like "hog:3x2" for three columns and two rows."""

    name: str
    columns: int
    rows: int

    @classmethod
    def parse(cls, text: str, height: int = SIDE, width: int = SIDE) -> Layout:
        """Read a spelling, and check that its grid fits images of this size."""
        spelt = re.fullmatch(r"(\w+)(?::([1-9]\d{0,4})x([1-9]\d{0,4}))?", text.strip().lower())
        if not spelt or spelt[1] not in DESCRIPTORS:
            raise FishcountError(
                f"{text!r} is not a descriptor and grid like hog:3x3; there are {', '.join(DESCRIPTORS)}"
            )
        layout = cls(spelt[1], int(spelt[2] or 1), int(spelt[3] or 1))
        if width < max(3, 2 * layout.columns) or height < max(3, 2 * layout.rows):
            raise FishcountError(f"images of {width} x {height} pixels are too small for {text}")
        return layout

    def __str__(self) -> str:
        return f"{self.name}:{self.columns}x{self.rows}"

    @property
    def length(self) -> int:
        return self.columns * self.rows * DESCRIPTORS[self.name].bins


def describe(images: Array | Sequence[Array], *descriptors: str, side: int | None = SIDE) -> Array:
    """The joined vectors of the descriptors: shaped (length,) for one image and (images, length) for a batch.

    An image has 8 bits and is grey (height, width) or RGB (height, width, 3). A batch is a list of images of any
    sizes, or an array with one more axis. Each is made grey and resized to `side` x `side`, unless `side` is None.
    """
    if not descriptors:
        raise FishcountError(f"name at least one descriptor; there are {', '.join(DESCRIPTORS)}")
    if isinstance(images, np.ndarray) and (images.ndim == 2 or images.shape[2:] == (3,)):
        return describe([images], *descriptors, side=side)[0]
    parts = describe_each(grey_squares(images, side), descriptors)
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def describe_each(greys: Array, descriptors: Sequence[str]) -> list[Array]:
    """For each descriptor, its (images, length) vectors of what `grey_squares` gives. They share the common work."""
    count, height, width = greys.shape
    layouts = [Layout.parse(text, height, width) for text in descriptors]
    vectors = [np.empty((count, layout.length), np.float32) for layout in layouts]
    step = max(1, _BATCH_PIXELS // (height * width))
    for start in range(0, count, step):
        around = Neighbourhood.of(greys[start : start + step])
        for layout, out in zip(layouts, vectors, strict=True):
            descriptor = DESCRIPTORS[layout.name]
            cells = pool(descriptor.votes(around), descriptor.bins, layout.columns, layout.rows)
            if descriptor.unit_length:
                cells /= np.linalg.norm(cells, axis=2, keepdims=True) + 1e-9
            out[start : start + step] = cells.reshape(len(cells), -1)
    return vectors


def grey_squares(images: Array | Sequence[Array], side: int | None = SIDE) -> Array:
    """A batch as grey levels, shaped (images, side, side). With `side` None they keep their one common size."""
    if side is not None and side < 3:
        raise FishcountError(f"side must be at least 3 pixels, not {side}")
    greys = [_grey(np.asarray(image)) for image in images]
    if not greys:
        return np.empty((0, side or SIDE, side or SIDE), np.uint8)
    if side is None and len({grey.shape for grey in greys}) > 1:
        raise FishcountError("images of different sizes need a side to be resized to")
    return np.array([resize(grey, side, side) for grey in greys] if side else greys)


def _grey(image: Array) -> Array:
    if image.dtype != np.uint8 or not image.size or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        raise FishcountError(f"an image must be 8-bit grey or RGB, not {image.dtype} of shape {image.shape}")
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
