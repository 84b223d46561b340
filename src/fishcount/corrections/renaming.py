"""Renaming or merging a species everywhere: in earlier marks, in the model's answers and in the species lists."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fishcount.corrections.marks import Action
from fishcount.model import Model
from fishcount.pipeline.records import Record
from fishcount.species import species_key

RENAMING = "renaming"


class Renaming(NamedTuple):
    action: str
    old: str
    new: str

    def of(self, name: str) -> str:
        return self.new if species_key(name) == species_key(self.old) else name


def renaming_note(old: str, new: str) -> dict[str, Any]:
    return {RENAMING: [old, new]}


def renamings_in(actions: Iterable[Action]) -> list[Renaming]:
    return [Renaming(action.id, *action.notes[RENAMING]) for action in actions if RENAMING in action.notes]


def renamed(name: str, renamings: Iterable[Renaming]) -> str:
    for renaming in renamings:
        name = renaming.of(name)
    return name


def with_renamed_marks(actions: Sequence[Action]) -> list[Action]:
    """A renaming acts on what was said before it, so the old name may be used anew afterwards."""
    later: list[Renaming] = []
    changed = []
    for action in reversed(actions):
        names = {name: renamed(name, later) for name in action.species} if later else {}
        if any(old != new for old, new in names.items()):
            action = replace(action, marks=[replace(mark, species=names[mark.species]) for mark in action.marks])
        changed.append(action)
        later[:0] = renamings_in([action])
    return changed[::-1]


def with_renamed_list(record: Record, renamings: Collection[Renaming]) -> Record:
    listed = [renamed(name, renamings) for name in record.sampling.species]
    return replace(record, sampling=replace(record.sampling, species=listed)) if renamings and listed else record


def with_renamed_species(model: Model, renamings: Iterable[Renaming]) -> Model:
    """A model that was taught after a renaming has its new name already."""
    known = model.made.get("renamings", [])
    if not (due := [renaming for renaming in renamings if renaming.action not in known]):
        return model
    made = model.made | {"renamings": [*known, *(renaming.action for renaming in due)]}
    return replace(model, head=model.head.renamed(lambda name: renamed(name, due)), made=made)
