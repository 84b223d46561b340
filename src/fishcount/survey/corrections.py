"""What a person decided, kept apart from the model's output in a log that only ever grows."""

import json
import os
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from fishcount.errors import FishcountError
from fishcount.survey.store import Store

LOG = "corrections.jsonl"
_LINE_ENDING = b'+00:00"}'
"""An action's last field is its time."""

Basis = Literal["frame", "crop", "duplicate"]


@dataclass(frozen=True)
class Mark:
    """One fish in one video is this species, UNIDENTIFIED, or NOT_FISH."""

    digest: str
    """Of the video's content, so that the mark follows it to any folder."""
    path: str
    """Tells copies of one video apart."""
    species: str
    boxes: Sequence[Sequence[float]]
    """Rows of frame, x, y, w, h along the track, by which the fish is found in another analysis."""
    analysis: str
    track: int
    """The track in that analysis. A fish that it missed has a number of its own, from ADDED_TRACKS up."""
    hidden_after: Sequence[int] = ()
    """Frames of `boxes` after which the fish is out of sight until the next."""
    basis: Basis = "frame"
    """A crop tells what a fish is, but not that it is counted once. A duplicate is a second box on one fish."""

    def __post_init__(self) -> None:
        if not (isinstance(self.species, str) and self.track >= 0 and {len(row) for row in self.boxes} == {5}):
            raise ValueError("a mark needs a species, a track and rows of frame, x, y, w, h")


ADDED_TRACKS = 1_000_000_000


@dataclass(frozen=True)
class Action:
    """What is undone as one."""

    marks: Sequence[Mark] = ()
    notes: dict[str, Any] = field(default_factory=dict)
    """Whatever else the review records, such as which frames were looked at."""
    undoes: str | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


def append_action(survey: Path, action: Action) -> None:
    """Returns once the action is on disk."""
    line = json.dumps(vars(action), default=vars, separators=(",", ":"))
    with Store(survey).writing(), (survey / LOG).open("ab") as log:
        # Starting a new line keeps a write that was cut off from spoiling this one.
        log.write(f"\n{line}".encode())
        log.flush()
        os.fsync(log.fileno())


def read_actions(survey: Path, offset: int = 0) -> tuple[list[Action], int]:
    """The actions from a place in the log on, and where the log now ends."""
    path = survey / LOG
    if not path.exists():
        return [], 0
    with path.open("rb") as log:
        log.seek(offset)
        content = log.read()
    actions, end = [], offset + len(content)
    for line in filter(bytes.strip, content.split(b"\n")):
        try:
            saved = json.loads(line)
            actions.append(Action(**saved | {"marks": [Mark(**mark) for mark in saved["marks"]]}))
        except (ValueError, TypeError, KeyError) as error:
            if line.rstrip().endswith(_LINE_ENDING):
                cause = f"the line that ends {line[-100:].decode(errors='replace')} is damaged ({error})"
                raise FishcountError(f"{path}: {cause}; mend or delete that line") from error
            # A line without its ending was never confirmed, and may still be being written.
            if content.endswith(line):
                end -= len(line)
    return actions, end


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
