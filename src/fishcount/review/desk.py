"""A survey under review. The log on disk is the truth: the desk follows it, whoever wrote to it."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from fishcount.errors import FishcountError
from fishcount.species import UNIDENTIFIED
from fishcount.storage import key_of
from fishcount.survey.corrections import LOG, Action, append_action, read_actions, standing
from fishcount.survey.records import Record
from fishcount.survey.sample import Sample
from fishcount.survey.survey import Survey
from fishcount.survey.tally import Tally, tally
from fishcount.survey.transfer import Placed


class StaleError(FishcountError):
    """The page asks about something that has changed since it was shown."""


def species_order(name: str) -> tuple[bool, str]:
    return name == UNIDENTIFIED, name


class Site:
    """One deployment. It is read when first looked at, and recounted when next looked at after a correction."""

    def __init__(self, survey: Survey, number: int, record: Record) -> None:
        self.number, self.record, self._survey = number, record, survey
        self.marks: dict[str, list[Placed]] = {}
        """Those of each action that stands."""
        self._counted: tuple[Sample, Tally] | None = None

    @cached_property
    def plain(self) -> Sample:
        return self._survey.uncorrected(self.record.name)

    @cached_property
    def sample(self) -> Sample:
        return self.plain.corrected([placed for own in self.marks.values() for placed in own])

    @cached_property
    def tally(self) -> Tally:
        self._counted = self.sample, tally(self.sample, self._counted)
        return self._counted[1]

    @cached_property
    def species(self) -> list[str]:
        return sorted(self.tally.species, key=species_order)

    @cached_property
    def left(self) -> list[str]:
        """The species whose MaxN a person has yet to settle."""
        cells = {name: self.tally.cell(name) for name in self.species}
        return [name for name, cell in cells.items() if cell["perhaps"] or not cell["checked"]]

    @property
    def is_counted(self) -> bool:
        return "left" in vars(self)

    def changed(self, marks: list[Placed]) -> None:
        """These marks have come or gone."""
        for name in ("sample", "tally", "species", "left"):
            vars(self).pop(name, None)
        if any(mark.analysis != self.record.analysis for _, mark in marks):
            self._counted = None

    def id_of(self, track: int) -> str:
        """Tracks that only a mark makes are renumbered by an undo, so the page knows them by that mark."""
        if track < len(self.plain.species):
            return str(track)
        mark = self.sample.marks[track]
        return f"{mark.analysis}-{mark.track}"

    def track_of(self, fish: str) -> int:
        own = len(self.plain.species)
        if fish.isdecimal() and int(fish) < own:
            return int(fish)
        for track in range(own, len(self.sample.species)):
            if self.id_of(track) == fish:
                return track
        raise StaleError("That fish is no longer there.")


class Desk:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()
        self.catch_up()

    def _open(self) -> None:
        opened = _stat(self.path / "survey.json")
        self.survey, self._opened = Survey(self.path), opened
        counted = [record for record in self.survey.records.values() if record.analysis]
        self.sites = [Site(self.survey, number, record) for number, record in enumerate(counted)]
        self.edition = key_of([(record.name, record.analysis) for record in counted])
        """Changes when numbers of deployments, frames or tracks come to mean something else."""
        self.log: list[Action] = []
        self.actions: dict[str, Action] = {}
        """Those that stand, oldest first."""
        self.names: dict[str, set[str]] = {}
        """The names that each action gives."""
        self._named = {site.record.name: site for site in self.sites}
        self._offset = 0

    def site(self, number: int) -> Site:
        if not 0 <= number < len(self.sites):
            raise StaleError("There is no such deployment.")
        return self.sites[number]

    def record(self, action: Action) -> None:
        """Returns once the action is on disk, and in the counts."""
        append_action(self.path, action)
        self.catch_up()

    def catch_up(self) -> None:
        """Take in whatever was written since: by this page, another server, `count` or `train`."""
        size = _stat(self.path / LOG)[0]
        if _stat(self.path / "survey.json") != self._opened or size < self._offset:
            self._open()
        if size == self._offset:
            return
        new, self._offset = read_actions(self.path, self._offset)
        self.log += new
        self.names |= {action.id: {mark.species for mark in action.marks} for action in new}
        before, self.actions = self.actions, {action.id: action for action in standing(self.log)}
        for key in before.keys() - self.actions.keys():
            for site in self._homes(before[key]):
                site.changed(site.marks.pop(key))
        touched = set()
        for key in self.actions.keys() - before.keys():
            for site, marks in self._homes(self.actions[key]).items():
                site.marks[key] = marks
                site.changed(marks)
                touched.add(site)
        # What is redone takes its old place, before any later word on the same fish.
        order = {key: place for place, key in enumerate(self.actions)}
        for site in touched:
            site.marks = {key: site.marks[key] for key in sorted(site.marks, key=order.__getitem__)}

    def _homes(self, action: Action) -> dict[Site, list[Placed]]:
        homes = defaultdict(list)
        for mark in action.marks:
            if (home := self.survey.home_of(mark)) and home[0] in self._named:
                homes[self._named[home[0]]].append((home[1], mark))
        return homes

    def snapshot(self) -> Survey:
        """The survey as it stands, already counted, for writing its tables."""
        survey = Survey(self.path)
        self.catch_up()
        if survey.about == self.survey.about:
            survey.actions = list(self.actions.values())
            survey.tallies = {site.record.name: site.tally for site in self.sites}
        return survey


def _stat(path: Path) -> tuple[int, int]:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else (0, 0)
