"""How a stored picture is shown: with square pixels, unmirrored and upright."""

from typing import NamedTuple

import numpy as np

from fishcount.geometry import Array, Picture


class View(NamedTuple):
    """The stored picture is stretched to `width`, then mirrored, then turned."""

    width: int
    height: int
    is_mirrored: bool = False
    quarter_turns: int = 0
    """Anticlockwise."""

    @classmethod
    def of(cls, width: int, height: int, pixel_shape: float, display_matrix: Array | None) -> View:
        """`display_matrix` is FFmpeg's: a row of x, y, 1 times it gives a pixel's place on screen."""
        stretched = max(round(width * pixel_shape), 1)
        if display_matrix is None:
            return cls(stretched, height)
        (a, b, _), (c, d, _), _ = display_matrix.astype(float).reshape(3, 3)
        is_mirrored = bool(a * d - b * c < 0)
        # Where a step to the right in the unmirrored picture points on screen, whose y runs downwards.
        across, down = (-a, -b) if is_mirrored else (a, b)
        return cls(stretched, height, is_mirrored, round(np.arctan2(-down, across) / (np.pi / 2)) % 4)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height on screen."""
        return (self.height, self.width) if self.quarter_turns % 2 else (self.width, self.height)

    def oriented(self, picture: Picture) -> Picture:
        return np.ascontiguousarray(np.rot90(picture[:, ::-1] if self.is_mirrored else picture, self.quarter_turns))

    def placement(self) -> Array:
        """The 3 x 3 matrix that takes x and y as shares of the stored picture to pixels on screen."""
        matrix = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]]) if self.is_mirrored else np.eye(3)
        turn = np.linalg.matrix_power(np.array([[0, 1, 0], [-1, 0, 1], [0, 0, 1]]), self.quarter_turns)
        return np.diag([*self.size, 1]) @ turn @ matrix
