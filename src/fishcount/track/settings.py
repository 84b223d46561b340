"""Every number that decides how boxes become tracks. All are part of an analysis's name, so none may live elsewhere."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerSettings:
    patience: int = 3
    """Analysed frames after which an unseen fish's piece of track ends."""
    reach: float = 1.3
    """Body lengths from where a fish is expected. More follows darting fish, and swaps more in a school."""
    first_reach: float = 2.4
    """The same for a fish that was seen only once, and so has no speed yet."""
    colour_step: float = 60.0
    """The change of mean colour that weighs as much as a body length."""
    speed_kept: float = 0.8
    """The share of its speed that a fish is expected to keep."""
    speed_memory: float = 0.4
    """The weight of the earlier speed against the latest step."""
    score_offset: float = 0.4
    """Added to scores before they rank claims on a box. More lets faint tracks and boxes compete with sure ones."""
    first_claim: float = 0.7
    """The claim of a fish that was seen only once, beside that of one seen more often."""
    claim_decay: float = 0.85
    """What is left of a track's claim after each frame in which it was not seen."""


@dataclass(frozen=True)
class LinkSettings:
    """Two pieces of track are joined if their costs add up to less than one."""

    longest_gap_s: float = 2.0
    hand_over_s: float = 0.35
    """For how long two pieces of one fish may run side by side..."""
    hand_over_area: float = 0.6
    """...if this share of the smaller box lies in the larger."""
    inwards_s: float = 0.7
    """How far into a piece its fish's speed and size are measured."""
    reach: float = 1.5
    """Body lengths by which a fish may be off its course for a cost of one; each second hidden allows one more."""
    size_cost: float = 0.5
    cost_per_s: float = 0.15
    looks_cost: float = 1.2
    """For embeddings at right angles. More keeps unlike fish apart, and breaks the track of one that turns."""


@dataclass(frozen=True)
class TidySettings:
    fewest_boxes: int = 3
    shortest_s: float = 0.2
    track_score: float = 0.45
    """What the best few boxes in a row of a travelling track must average. More drops weed, and faint fish."""
    still_track_score: float = 0.6
    """The same for a track that goes nowhere, as rocks and weed do."""
    jitter: float = 0.15
    """Body lengths between the ends of its range up to which a track goes nowhere."""
    travel: float = 0.8
    """Body lengths from which it surely travels."""
    outlier_share: float = 0.05
    """Of a track's boxes, at each end of its range, that do not count as travel."""
    smoothing: tuple[int, ...] = (1, 2, 3, 2, 1)
    """Weights of the boxes around a box, whose scores decide whether it is kept."""
    box_score: float = 0.3
    """What those must average. This and the next trim a fish's fading away."""
    share_of_peak: float = 0.62
    filled_gap_s: float = 0.65
    covered_area: float = 0.6
    """The share of the smaller box that must lie in the larger for one to cover the other."""
    covered_boxes: float = 0.6
    """The share of its boxes that a stronger track must cover for a track to be dropped."""
    relay_boxes: float = 0.6
    """The share of their common frames in which a track must lie on an earlier one to take its fish over."""
    smallest_part: float = 0.04
    """A box with less of another's area is a small fish in front of it, and never its head or tail."""
    nested_area: float = 0.85
    """A box this far inside one of like size is on the same fish, even if only for a frame."""
    like_size: float = 0.3
