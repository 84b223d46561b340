"""The numbers that turn the detector network's answers into boxes. All are part of an analysis's name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LookSettings:
    """A burst is a few frames in a row, of which the network sees the middle one first."""

    fewest_frames: int = 3
    most_frames: int = 5
    burst_s: float = 0.19
    """Between those two numbers of frames, a burst ends after this long..."""
    longest_s: float = 0.7
    """...and it never spans more than this, as a fish could be anywhere by then."""


@dataclass(frozen=True)
class NetworkSettings:
    neighbour_s: float = 0.15
    """A frame is compared with those at least this long before and after it."""
    voting_share: float = 0.8
    """Of the lowest score of a box, from which a cell has a vote."""
    most_cells: int = 3000
    same_fish: float = 0.45
    """The overlap at which two cells' boxes are on one fish. More finds more in a crowd, and boxes more twice."""
    voter_overlap: float = 0.55
    """The overlap with a fish's best box at which a cell helps to place it."""
    part_inside: float = 0.85
    """A weaker box this far inside a fish's own is its head or tail..."""
    smallest_part: float = 0.1
    """...unless it has less than this share of its area."""
    large_side: int = 112
    """Pixels from which a fish is also looked for at half the size..."""
    large_score: float = 0.3
    """...if a box that large scores this much..."""
    smallest_halved: int = 160
    """...and the picture's shorter side is at least this."""
    looks: LookSettings = LookSettings()
