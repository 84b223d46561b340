"""Giving a survey a taught model, saying what that changed, and taking it back."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from fishcount.corrections.log import append_action
from fishcount.corrections.marks import Action
from fishcount.errors import FishcountError
from fishcount.model import Model
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.storage import restored_on_failure
from fishcount.survey.survey import Survey

TAUGHT_MODEL = "taught-model"
MODELS = "models"
"""In an action's notes: the survey's state before and after a lesson."""

Changes = list[tuple[str, str, int]]
"""A name before, the name after, and the number of tracks; the commonest first."""


@contextmanager
def taught_with(survey: Survey, notes: Mapping[str, Any]) -> Iterator[Callable[[Model], Changes]]:
    """Yields a function that gives the survey a model. That is logged if the block ends well, and else taken back."""
    before, changes = _state(survey), Changes()

    def apply(model: Model) -> Changes:
        changes.extend(_changes(survey, survey.renamed_by(model)))
        return changes

    try:
        yield apply
        said = {"said": f"Taught your species. {changes_text(changes)}", "changes": changes}
        append_action(survey.path, Action(notes={**notes, **said, MODELS: [before, _state(Survey(survey.path))]}))
    except BaseException:
        _put_in_state(Survey(survey.path), before)
        raise


def switch_lesson(survey: Survey, action: Action, is_redo: bool) -> None:
    """Undo or redo an action's lesson, unless the survey has had another model since."""
    now, wanted = action.notes[MODELS] if is_redo else action.notes[MODELS][::-1]
    if survey.settings.model == now["model"]:
        _put_in_state(survey, wanted)


def changes_text(changes: Changes) -> str:
    kinds = Counter[str]()
    for before, after, tracks in changes:
        if NOT_FISH in (before, after):
            kinds["rejected" if after == NOT_FISH else "no longer rejected"] += tracks
        else:
            kinds["named" if before == UNIDENTIFIED else "unnamed" if after == UNIDENTIFIED else "renamed"] += tracks
    said = ", ".join(f"{tracks:,} {kind}" for kind, tracks in kinds.most_common())
    return f"Unchecked tracks: {said}." if said else "No unchecked track changed."


def _changes(before: Survey, after: Survey) -> Changes:
    changes = Counter[tuple[str, str]]()
    for then, now in zip(before.all_tracks(), after.all_tracks(), strict=True):
        is_changed = (then.species != now.species) & (now.boxes_in_view > 0)
        changes.update(zip(then.species[is_changed], now.species[is_changed], strict=True))
    return [(str(old), str(new), tracks) for (old, new), tracks in changes.most_common()]


def _state(survey: Survey) -> dict[str, Any]:
    """The stored names of its model and of the one in its `taught-model`, which is "" if that holds none."""
    folder = survey.path / TAUGHT_MODEL
    state: dict[str, Any] = {"model": survey.settings.model, "taught": survey.settings.is_taught}
    # A folder that is not a sound model is no part of the state, and is left as it is.
    with suppress(FishcountError):
        state["folder"] = survey.store.keep_model(Model.load(folder)).path.name if folder.exists() else ""
    return state


def _put_in_state(survey: Survey, state: Mapping[str, Any]) -> None:
    folder, present = survey.path / TAUGHT_MODEL, _state(survey)
    with restored_on_failure(folder):
        if "folder" in state and "folder" in present and state["folder"] != present["folder"]:
            shutil.rmtree(folder, ignore_errors=True)
            if state["folder"]:
                shutil.copytree(survey.store.model_path(state["folder"]), folder)
        if state["model"] != present["model"]:
            survey.renamed_by(Model.load(survey.store.model_path(state["model"])), state["taught"])
