"""What a person can do. Each action is one line of the log, and is undone as one."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

import fishcount
from fishcount.errors import FishcountError
from fishcount.geometry import clip
from fishcount.model import Model
from fishcount.review.desk import Desk, StaleError
from fishcount.review.frames import rows_at
from fishcount.species import NOT_FISH, UNIDENTIFIED, shipped_species, spellings
from fishcount.survey.corrections import Action, Basis
from fishcount.survey.survey import Survey

TAUGHT_MODEL = "taught-model"
_LONGEST_NAME = 120


class Fish(BaseModel):
    site: int
    fish: str = Field(max_length=64)


class Named(Fish):
    species: str


class Naming(BaseModel):
    """Confirming, renaming and rejecting are all this: a rejected track is named NOT_FISH."""

    fish: list[Named] = Field(max_length=5000)
    at: int | None = None
    """The frame that was looked at, if one was."""
    basis: Basis = "frame"
    overrule: bool = True
    """False keeps the name of what is checked already, which another tab may have done since these were shown."""


class Place(BaseModel):
    site: int
    at: int


class Missed(Place):
    box: Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]
    species: str


class Undoing(BaseModel):
    action: str | None = None
    """An action's id, which may be an undo's; by default the last that stands."""


def name_fish(desk: Desk, naming: Naming) -> Action | None:
    spelt = _spelt(desk, [one.species for one in naming.fish])
    marks, tracks = [], Counter[str]()
    for one in naming.fish:
        site = desk.site(one.site)
        track = site.track_of(one.fish)
        sample, species = site.sample, spelt[one.species]
        if not naming.overrule and track in sample.marks:
            if naming.basis == "crop" or sample.is_seen_in_frame(track):
                continue
            species = sample.species[track]
        marks += sample.marks_for(track, species, naming.at, naming.basis)
        tracks["a duplicate" if naming.basis == "duplicate" else species] += 1
    said = ", ".join(f"{number} track{'s' * (number > 1)} as {name}" for name, number in tracks.most_common())
    return _done(desk, Action(marks, {"said": said})) if marks else None


def add_fish(desk: Desk, missed: Missed) -> Action:
    sample, species = desk.site(missed.site).sample, _spelt(desk, [missed.species])[missed.species]
    rows_at(sample, missed.at)
    box = clip(np.array([missed.box]), *sample.size)[0].round(1)
    if box[2:].min() < 1:
        raise FishcountError("The box must lie in the picture.")
    return _done(desk, Action([sample.mark_for_missed(missed.at, box.tolist(), species)], {"said": f"Added {species}"}))


def audit_frame(desk: Desk, place: Place) -> Action:
    """Every fish in this frame now has a box. Those that only a person's marks count were missed."""
    site = desk.site(place.site)
    sample, plain = site.sample, site.plain
    rows = rows_at(sample, place.at)
    found = {
        tuple(box) for box in plain.analysis.boxes["box"][(plain.analysis.boxes["at"] == place.at) & plain.counted]
    }
    fish = sample.analysis.boxes["box"][rows[sample.counted[rows]]]
    missed = sum(tuple(box) not in found for box in fish)
    note = {"analysis": site.record.analysis, "at": place.at, "fish": len(fish), "missed": missed}
    return _done(desk, Action(notes={"said": f"Audited a frame: {missed} of {len(fish)} fish missed", "audit": note}))


def teach(survey: Survey) -> Action:
    """Learn from the checked tracks and rename the rest. It touches no desk, so it may run beside one."""
    fishcount.train(survey.path, survey.path / TAUGHT_MODEL)
    models = [
        {"model": about["model"], "taught": about["taught"]} for about in (survey.about, Survey(survey.path).about)
    ]
    return Action(notes={"said": "Taught your species, and renamed the unchecked tracks", "models": models})


def undo(desk: Desk, undoing: Undoing) -> Action:
    """Undo an action, or redo one by undoing its undo."""
    logged = {action.id: action for action in desk.log}
    if not (target := logged.get(undoing.action or next(reversed(desk.actions), ""))):
        raise FishcountError("There is nothing to undo.")
    original, is_redo = target, False
    while original.undoes in logged:
        original, is_redo = logged[original.undoes], not is_redo
    if (original.id in desk.actions) == is_redo:
        raise StaleError(f"That is already {'redone' if is_redo else 'undone'}.")
    if models := original.notes.get("models"):
        now, wanted = models if is_redo else models[::-1]
        if desk.survey.about["model"] == now["model"]:
            desk.survey.renamed_by(Model.load(desk.survey.store.model_path(wanted["model"])), wanted["taught"])
    said = f"{'Redone' if is_redo else 'Undone'}: {original.notes.get('said', 'a correction')}"
    return _done(desk, Action(notes={"said": said}, undoes=target.id))


def own_species(desk: Desk) -> list[str]:
    """Names that a person gave, the latest first, then those that the survey lists and the model knows."""
    given = (name for action in reversed(desk.actions) for name in sorted(desk.names[action]))
    listed = (name for site in desk.sites for name in site.record.design.species)
    return list(dict.fromkeys([*given, *listed, *desk.survey.model.species, UNIDENTIFIED, NOT_FISH]))


def completions(desk: Desk) -> list[dict[str, Any]]:
    common = {row["species"]: row["common_name"] for row in shipped_species()}
    return [{"species": name, "common": common.get(name, "")} for name in own_species(desk)]


def _spelt(desk: Desk, typed: list[str]) -> dict[str, str]:
    names = dict.fromkeys(typed)
    for name in names:
        if not (0 < len(name.strip()) <= _LONGEST_NAME and " ".join(name.split()).isprintable()):
            raise FishcountError(f"A species name needs 1 to {_LONGEST_NAME} printable characters.")
    return spellings(names, own_species(desk))


def _done(desk: Desk, action: Action) -> Action:
    desk.record(action)
    return action
