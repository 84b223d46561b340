"""What a person said: marks on fish, gathered into actions."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from fishcount.species import NOT_FISH

Basis = Literal["frame", "crop", "duplicate", "path", "crossing", "point", "unlabelled"]
Anchors = Sequence[Sequence[float]]
"""Rows of frame, x, y, w, h: enough of a track's boxes to draw the rest between them."""
DRAWN_TRACKS = 1_000_000_000
"""A fish that a person drew has a random track number from this one up."""


@dataclass(frozen=True)
class Mark:
    """The fish on this path through this video is of this species, UNIDENTIFIED, or NOT_FISH."""

    digest: str
    """Of the video's content, so that the mark follows it to any folder."""
    path: str
    """Tells copies of one video apart."""
    species: str
    boxes: Anchors
    analysis: str
    track: int
    """With `analysis`, what she saw it as. These only ever choose between boxes that its path fits equally well."""
    hidden_after: Sequence[int] = ()
    """Frames of `boxes` after which the fish is out of sight until the next."""
    basis: Basis = "frame"
    """What she looked at. A duplicate is a second box on one fish. A path is one fish, of which she said no more.

    A point was on no box, so its box is a guess. An unlabelled box is one that her labels lack: it does not count, but
    may be a fish all the same.
    """
    others: Sequence[Anchors] | None = None
    """The paths of the boxes around it, which she did not mean. None where they were not recorded."""
    opening: Sequence[int] = ()
    """The place and value of one of the video's `openings`, which stay when a part-copied file grows."""
    confirmed_in: int | None = None
    """The frame in which she confirmed it: as one of all its species there or, on that basis, as crossing the line."""
    is_exact: bool = False
    """`boxes` holds every box that she meant, which may be part of a track or parts of several."""
    fish: str = ""
    """The same for the marks of a fish that swims from one video into the next."""
    replaces: Anchors | None = None
    """Where `boxes` are her own labels: the boxes that the survey had for this fish, which give way to them."""

    def __post_init__(self) -> None:
        paths = [self.boxes, *(self.others or ()), *filter(None, [self.replaces])]
        if self.track < 0 or any({len(row) for row in path} != {5} for path in paths):
            raise ValueError("a mark needs a track, and rows of frame, x, y, w, h")

    @property
    def is_drawn(self) -> bool:
        return self.track >= DRAWN_TRACKS

    @property
    def is_rejection(self) -> bool:
        return self.species == NOT_FISH

    @property
    def vouches_for_fish(self) -> bool:
        """Whether its fish counts even if the model finds none there."""
        return not self.is_rejection and (self.basis != "path" or self.replaces is not None)

    @property
    def says_what_it_shows(self) -> bool:
        """Whether a model may learn from its boxes."""
        return self.basis not in ("duplicate", "point", "unlabelled")


@dataclass(frozen=True)
class Action:
    """What is undone as one."""

    marks: Sequence[Mark] = ()
    notes: dict[str, Any] = field(default_factory=dict)
    """Whatever else the review records, such as which frames were looked at."""
    undoes: str | None = None
    drops: Sequence[str] = ()
    """The ids of earlier corrections that no longer apply."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))

    @property
    def species(self) -> list[str]:
        """The names that it gives."""
        return sorted({mark.species for mark in self.marks})


class PlacedMark(NamedTuple):
    """A mark whose video has been found."""

    id: str
    video: int
    """The video's place in its deployment."""
    mark: Mark

    @property
    def action(self) -> str:
        return self.id.partition("/")[0]


class Unplaced(NamedTuple):
    """A correction that is not in force, or not wholly."""

    id: str
    reason: str
    mark: Mark | None
    """None for a line of the log that cannot be read."""
    deployment: str | None = None
    video: int = 0
    is_partly_in_force: bool = False
    frame_row: int | None = None
    """A frame that shows the doubt, if one does better than another."""


def standing(actions: Iterable[Action]) -> list[Action]:
    """Those that are not undone, oldest first. Undoing an undo brings its action back."""
    undone, kept = set(), []
    for action in reversed(list(actions)):
        if action.id in undone:
            continue
        if action.undoes:
            undone.add(action.undoes)
        else:
            kept.append(action)
    return kept[::-1]
