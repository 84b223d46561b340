"""Undo and redo. Both are read from the log, so they outlast a reload, and each tab has its own."""

from fishcount.corrections.marks import Action
from fishcount.errors import FishcountError
from fishcount.review.session import ReviewSession
from fishcount.survey.lessons import MODELS, switch_lesson


def undo(session: ReviewSession, tab: str) -> tuple[Action, Action]:
    """The action to log, and the one that it takes back: the tab's latest, or else the survey's."""
    standing = session.corrections.actions
    if not standing:
        raise FishcountError("There is nothing to undo.")
    original = next((action for action in reversed(standing) if action.notes.get("tab") == tab), standing[-1])
    return _reversal(
        session,
        original,
        original,
        "Undone" if original.notes.get("tab") == tab else "Undone, from another tab or visit",
    ), original


def redo(session: ReviewSession, tab: str) -> tuple[Action, Action]:
    if not (found := redoable(session, tab)):
        raise FishcountError("There is nothing to redo.")
    return _reversal(session, *found, "Redone"), found[1]


def redoable(session: ReviewSession, tab: str) -> tuple[Action, Action] | None:
    """The latest undo that stands and the action that it took back, unless something new has been done since."""
    logged = {action.id: action for action in session.log.actions}
    standing = {action.id for action in session.corrections.actions}
    own = [action for action in session.log.actions if action.notes.get("tab") == tab]
    for action in reversed(own or session.log.actions):
        if not action.undoes:
            return None
        if (original := logged.get(action.undoes)) and not original.undoes and original.id not in standing:
            return action, original
    return None


def _reversal(session: ReviewSession, target: Action, original: Action, verb: str) -> Action:
    if MODELS in original.notes:
        switch_lesson(session.survey, original, is_redo=target is not original)
    return Action(notes={"said": f"{verb}: {original.notes.get('said', 'a correction')}"}, undoes=target.id)
