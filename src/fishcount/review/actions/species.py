"""Her species list: the names that complete as she types, her own checklist, and renaming one everywhere."""

import tempfile
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import Base64Bytes, BaseModel, Field

from fishcount.corrections.marks import Action
from fishcount.corrections.renaming import renaming_note
from fishcount.errors import FishcountError, FormatError
from fishcount.formats.taxa import read_checklist
from fishcount.review.deployment import StaleError
from fishcount.review.session import ReviewSession
from fishcount.species import NOT_FISH, UNIDENTIFIED, shipped_species, species_key, spellings

_LONGEST_NAME, _LONGEST_CHECKLIST = 120, 50_000


class NewName(BaseModel):
    old: str
    new: str


class Checklist(BaseModel):
    name: str = Field(max_length=260)
    content: Base64Bytes


def rename_species(session: ReviewSession, names: NewName) -> Action:
    """A new spelling is taken as typed. The name of another species merges the two."""
    known, new = _in_use(session), spelt(session, [names.new])[names.new]
    if names.old not in known or names.old in (UNIDENTIFIED, NOT_FISH):
        raise StaleError(f"The survey has no species {names.old}.")
    if species_key(new) == species_key(names.old):
        new = " ".join(names.new.split())
    if new == names.old:
        raise FishcountError("That is its name already.")
    said = f"Merged {names.old} into {new}" if new in known else f"Renamed {names.old} to {new}"
    return Action(notes={"said": said} | renaming_note(names.old, new))


def load_checklist(_: ReviewSession, checklist: Checklist) -> Action:
    """It takes the place of any earlier one."""
    with tempfile.TemporaryDirectory() as folder:
        path, shown = Path(folder, "checklist"), PureWindowsPath(checklist.name).name
        path.write_bytes(checklist.content)
        try:
            names = read_checklist(path)
        except FormatError as error:
            raise FormatError(str(error).replace(str(path), shown)) from error
    if not 0 < len(names) <= _LONGEST_CHECKLIST:
        raise FormatError(f"{shown}: has {len(names):,} names, and a checklist needs 1 to {_LONGEST_CHECKLIST:,}")
    if odd := next((name for name in names if not _is_name(name)), None):
        raise FormatError(f"{shown}: {odd[:40]!r} is not a name of 1 to {_LONGEST_NAME} printable characters")
    return Action(notes={"said": f"Loaded {len(names):,} names from {shown}", "checklist": names})


def checklist_of(session: ReviewSession) -> dict[str, str]:
    return next(
        (one.notes["checklist"] for one in reversed(session.corrections.actions) if "checklist" in one.notes), {}
    )


def completions(session: ReviewSession) -> list[dict[str, Any]]:
    checklist = checklist_of(session)
    common = {row["species"]: row["common_name"] for row in shipped_species()}
    common |= {name: own for name, own in checklist.items() if own}
    names = spellings(checklist, in_use := _in_use(session)).values()
    return [{"species": name, "common": common.get(name, "")} for name in dict.fromkeys([*in_use, *names])]


def spelt(session: ReviewSession, typed: list[str]) -> dict[str, str]:
    """The survey's own spelling of each name."""
    names = dict.fromkeys(typed)
    if not all(map(_is_name, names)):
        raise FishcountError(f"A species name needs 1 to {_LONGEST_NAME} printable characters.")
    return spellings(names, [*checklist_of(session), *reversed(_in_use(session))])


def _in_use(session: ReviewSession) -> list[str]:
    """Names that a person gave, the latest first, then those that the model knows and the survey lists."""
    given = (name for action in reversed(session.corrections.actions) for name in action.species)
    listed = (name for state in session.deployments for name in state.record.sampling.species)
    return list(dict.fromkeys([*given, *session.survey.model.species, *listed, UNIDENTIFIED, NOT_FISH]))


def _is_name(name: str) -> bool:
    return 0 < len(name.strip()) <= _LONGEST_NAME and " ".join(name.split()).isprintable()
