"""How a fish is framed for the identifier network, in training and in use."""

CROP_SIDE = 112
CROP_MARGIN = 0.08
"""Added on each side of a box, as a share of its size."""
