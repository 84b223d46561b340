"""What a person said of a whole deployment: which window she means, and that she has watched all of it.

Both go by the content of its files, so they outlast a new name or analysis.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from fishcount.corrections.marks import Action
from fishcount.pipeline.records import Record
from fishcount.pipeline.window import with_window


def window_note(record: Record, start_s: float, end_s: float) -> dict[str, Any]:
    return {"window": {"digests": _digests(record), "start_s": start_s, "end_s": end_s}}


def watched_note(record: Record) -> dict[str, Any]:
    return {"watched": _digests(record)}


def with_chosen_windows(records: Iterable[Record], actions: Sequence[Action]) -> list[Record]:
    """A start that the deployments table gives stands above one chosen on the page."""
    windows = {tuple(note["digests"]): note for action in actions if (note := action.notes.get("window"))}
    chosen = []
    for record in records:
        note = windows.get(tuple(_digests(record))) if record.analysis and record.sampling.start_s is None else None
        chosen.append(with_window(record, note["start_s"], note["end_s"]) if note else record)
    return chosen


def watched(records: Iterable[Record], actions: Sequence[Action]) -> set[str]:
    """The names of the deployments all of whose files she has watched."""
    seen = {digest for action in actions for digest in action.notes.get("watched", ())}
    return {record.name for record in records if seen.issuperset(_digests(record))}


def _digests(record: Record) -> list[str]:
    return [video.digest for video in record.videos]
