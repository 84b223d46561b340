"""What a person said of a whole deployment: its window, ignored areas and line, and that she has watched all of it.

All go by the content of its files, so they outlast a new name or analysis.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from fishcount.corrections.marks import Action
from fishcount.pipeline.records import Record
from fishcount.pipeline.window import with_sampling

SAMPLING = "sampling"
_FIELDS = {"window": ("start_s", "end_s", "length_s"), "ignored areas": ("ignore",), "counting line": ("line",)}


def sampling_note(counted: Iterable[Record], setting: str, *values: Any) -> dict[str, Any]:
    """Gives one of the settings in `_FIELDS` to deployments as they were `counted`, before any such note."""
    chosen = []
    for record in counted:
        first = next(video for video in record.videos if video.digest)
        where = {"deployment": record.name, "digest": first.digest, "video_start_s": first.start_s}
        chosen.append(where | {"setting": setting, "values": values, "replaces": _values(record, setting)})
    return {SAMPLING: chosen}


def with_chosen_sampling(counted: Sequence[Record], actions: Iterable[Action]) -> tuple[list[Record], list[str]]:
    """The later word stands: hers on the page, or that of a table or option given since. A note says where it did."""
    by_digest = defaultdict(list)
    for record in counted:
        for video in record.videos if record.analysis else ():
            by_digest[video.digest].append((record, video.start_s))
    latest = {}
    for choice in (choice for action in actions for choice in action.notes.get(SAMPLING, ())):
        homes = by_digest[choice["digest"]]
        for record, start_s in [home for home in homes if home[0].name == choice["deployment"]] or homes:
            latest[record.name, choice["setting"]] = record, choice, start_s - choice["video_start_s"]

    records, overruled = {record.name: record for record in counted}, []
    for (name, setting), (record, choice, later_s) in latest.items():
        given = _values(record, setting)
        if given != choice["replaces"] and any(value not in (None, []) for value in given):
            overruled.append(f"the {setting} of {name}")
            continue
        values = dict(zip(_FIELDS[setting], choice["values"], strict=True))
        # An earlier file may have joined the deployment since.
        values |= {edge: values[edge] + later_s for edge in ("start_s", "end_s") if values.get(edge) is not None}
        records[name] = with_sampling(records[name], replace(records[name].sampling, **values))
    said = f"A later table or option replaces {len(overruled)} of the choices made in review, such as"
    return list(records.values()), [f"{said} {first}." for first in overruled[:1]]


def watched_note(record: Record) -> dict[str, Any]:
    return {"watched": _digests(record)}


def watched(records: Iterable[Record], actions: Sequence[Action]) -> set[str]:
    """The names of the deployments all of whose files she has watched."""
    seen = {digest for action in actions for digest in action.notes.get("watched", ())}
    return {record.name for record in records if seen.issuperset(_digests(record))}


def _values(record: Record, setting: str) -> list[Any]:
    """As they read back from the log."""
    return msgspec.json.decode(msgspec.json.encode([getattr(record.sampling, name) for name in _FIELDS[setting]]))


def _digests(record: Record) -> list[str]:
    return [video.digest for video in record.videos]
