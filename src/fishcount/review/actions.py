"""What a person can do. Each action is one line of the log, and is undone as one."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from fishcount import api
from fishcount.corrections.audit import audit_note
from fishcount.corrections.deployments import watched_note, window_note
from fishcount.corrections.make import mark_for_missed, marks_for
from fishcount.corrections.marks import Action, Basis
from fishcount.errors import FishcountError
from fishcount.geometry import clip
from fishcount.model import Model
from fishcount.review.deployment import StaleError
from fishcount.review.frames import rows_at
from fishcount.review.session import ReviewSession
from fishcount.species import NOT_FISH, UNIDENTIFIED, shipped_species, spellings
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
    frame_row: int | None = None
    """The frame that was looked at, if one was."""
    basis: Basis = "frame"
    overrule: bool = True
    """False keeps the name of what is checked already, which another tab may have done since these were shown."""


class Place(BaseModel):
    site: int
    frame_row: int


class Missed(Place):
    box: Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]
    species: str


class Deployment(BaseModel):
    site: int


class Stay(Deployment):
    stay: int


class Undoing(BaseModel):
    action: str | None = None
    """An action's id, which may be an undo's; by default the last that stands."""


def name_fish(session: ReviewSession, naming: Naming) -> Action | None:
    spelt = _spelt(session, [one.species for one in naming.fish])
    marks, tracks = [], Counter[str]()
    for one in naming.fish:
        state = session.deployment(one.site)
        track = state.track_of(one.fish)
        corrected, species = state.tracks, spelt[one.species]
        if not naming.overrule and track in corrected.marks:
            if naming.basis == "crop" or corrected.is_seen_in_frame(track):
                continue
            species = corrected.species[track]
        marks += marks_for(corrected, track, species, naming.frame_row, naming.basis)
        tracks["a duplicate" if naming.basis == "duplicate" else species] += 1
    said = ", ".join(f"{number} track{'s' * (number > 1)} as {name}" for name, number in tracks.most_common())
    return session.record(Action(marks, {"said": said})) if marks else None


def add_fish(session: ReviewSession, missed: Missed) -> Action:
    corrected, species = session.deployment(missed.site).tracks, _spelt(session, [missed.species])[missed.species]
    rows_at(corrected, missed.frame_row)
    box = clip(np.array([missed.box]), *corrected.size)[0].round(1)
    if box[2:].min() < 1:
        raise FishcountError("The box must lie in the picture.")
    return session.record(
        Action([mark_for_missed(corrected, missed.frame_row, box.tolist(), species)], {"said": f"Added {species}"}),
    )


def audit_frame(session: ReviewSession, place: Place) -> Action:
    """Every fish in this frame now has a box. Those that only a person's marks count were missed."""
    state = session.deployment(place.site)
    corrected, plain = state.tracks, state.uncorrected
    rows = rows_at(corrected, place.frame_row)
    found = {
        tuple(box)
        for box in plain.analysis.boxes["box"][(plain.analysis.boxes["frame_row"] == place.frame_row) & plain.counted]
    }
    fish = corrected.analysis.boxes["box"][rows[corrected.counted[rows]]]
    missed = sum(tuple(box) not in found for box in fish)
    note = audit_note(str(state.record.analysis), place.frame_row, len(fish), missed)
    return session.record(
        Action(notes={"said": f"Audited a frame: {missed} of {len(fish)} fish missed", "audit": note})
    )


def choose_stay(session: ReviewSession, choice: Stay) -> Action:
    record = session.deployment(choice.site).record
    if not 0 <= choice.stay < len(record.stays):
        raise StaleError("The camera made no such stay.")
    if next(one for one in session.survey.manifest.deployments if one.name == record.name).sampling.start_s is not None:
        raise FishcountError("The deployments table gives this window, so change it there.")
    start, end = record.stays[choice.stay]
    return session.record(
        Action(notes={"said": f"Counting from {start:.0f} to {end:.0f} s"} | window_note(record, start, end))
    )


def mark_watched(session: ReviewSession, deployment: Deployment) -> Action:
    record = session.deployment(deployment.site).record
    return session.record(Action(notes={"said": f"Marked {record.name} as watched"} | watched_note(record)))


def teach(survey: Survey) -> Action:
    """Learn from the checked tracks and rename the rest. It touches no session, so it may run beside one."""
    api.train(survey.path, survey.path / TAUGHT_MODEL)
    models = [
        {"model": settings.model, "taught": settings.is_taught}
        for settings in (survey.settings, Survey(survey.path).settings)
    ]
    return Action(notes={"said": "Taught your species, and renamed the unchecked tracks", "models": models})


def undo(session: ReviewSession, undoing: Undoing) -> Action:
    """Undo an action, or redo one by undoing its undo."""
    logged = {action.id: action for action in session.log.actions}
    standing = [action.id for action in session.corrections.actions]
    if not (target := logged.get(undoing.action or next(reversed(standing), ""))):
        raise FishcountError("There is nothing to undo.")
    original, is_redo = target, False
    while original.undoes in logged:
        original, is_redo = logged[original.undoes], not is_redo
    if (original.id in standing) == is_redo:
        raise StaleError(f"That is already {'redone' if is_redo else 'undone'}.")
    if models := original.notes.get("models"):
        now, wanted = models if is_redo else models[::-1]
        if session.survey.settings.model == now["model"]:
            session.survey.renamed_by(Model.load(session.survey.store.model_path(wanted["model"])), wanted["taught"])
    said = f"{'Redone' if is_redo else 'Undone'}: {original.notes.get('said', 'a correction')}"
    return session.record(Action(notes={"said": said}, undoes=target.id))


def own_species(session: ReviewSession) -> list[str]:
    """Names that a person gave, the latest first, then those that the survey lists and the model knows."""
    given = (name for action in reversed(session.corrections.actions) for name in action.species)
    listed = (name for state in session.deployments for name in state.record.sampling.species)
    return list(dict.fromkeys([*given, *listed, *session.survey.model.species, UNIDENTIFIED, NOT_FISH]))


def completions(session: ReviewSession) -> list[dict[str, Any]]:
    common = {row["species"]: row["common_name"] for row in shipped_species()}
    return [{"species": name, "common": common.get(name, "")} for name in own_species(session)]


def _spelt(session: ReviewSession, typed: list[str]) -> dict[str, str]:
    names = dict.fromkeys(typed)
    for name in names:
        if not (0 < len(name.strip()) <= _LONGEST_NAME and " ".join(name.split()).isprintable()):
            raise FishcountError(f"A species name needs 1 to {_LONGEST_NAME} printable characters.")
    return spellings(names, own_species(session))
