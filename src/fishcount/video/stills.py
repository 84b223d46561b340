"""Which stills show one scene, so that they can serve as each other's background."""

import cv2
import numpy as np

from fishcount.geometry import Array, Picture

NEARBY = 8
"""How many stills before and after one are looked at for its scene."""
_SAME_SCENE = 0.3
"""The correlation of two fingerprints. Other places rarely reach 0.2, even with the same bait arm in view."""


def scene_fingerprint(picture: Picture) -> Array:
    """A vector of length one that holds the picture's coarse edges, and neither its light nor its colour."""
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (64, 36), interpolation=cv2.INTER_AREA)
    level = np.log(grey.astype(np.float32) + 8)
    # The top and bottom rows are left out, as a burned-in clock makes any two pictures alike.
    edges = (level - cv2.GaussianBlur(level, (0, 0), 2))[2:-3].ravel()
    # Capping the edges keeps one large fish from outweighing the scene.
    edges = np.tanh(edges / (np.abs(edges).mean() + 1e-3))
    edges -= edges.mean()
    return edges / (np.linalg.norm(edges) + 1e-6)


def scene_neighbours(fingerprints: Array, still: int) -> list[int]:
    """The nearby stills that show the same scene as this one, nearest first. `fingerprints` are in order of time."""
    nearby = range(max(still - NEARBY, 0), min(still + NEARBY + 1, len(fingerprints)))
    alike = [other for other in nearby if other != still and fingerprints[other] @ fingerprints[still] > _SAME_SCENE]
    return sorted(alike, key=lambda other: abs(other - still))
