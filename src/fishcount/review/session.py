"""A survey under review. The log on disk is the truth: the session follows it, whoever wrote to it."""

from pathlib import Path

from fishcount.corrections.homes import VideoFinder
from fishcount.corrections.log import LOG, Log, append_action, log_content
from fishcount.corrections.marks import Action, Unplaced
from fishcount.counts.audit import Audit, audited_frames, estimate
from fishcount.review.deployment import DeploymentState, StaleError
from fishcount.storage import key_of
from fishcount.survey.survey import Survey, choices_in


class ReviewSession:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.log = Log()
        self._open()
        self.catch_up()

    def _open(self) -> None:
        opened = _stat(self.path / "survey.json")
        self.survey, self._manifest_stat = Survey(self.path), opened
        self.as_counted = {record.name: record for record in self.survey.manifest.deployments}
        """Without the settings that were chosen in review."""
        counted = [record for record in self.survey.records.values() if record.analysis]
        self.deployments = [DeploymentState(self.survey, number, record) for number, record in enumerate(counted)]
        self.edition = key_of([(record.name, record.analysis) for record in counted])
        """Changes when numbers of deployments, frames or tracks come to mean something else."""
        self._finder = VideoFinder(self.survey.records.values())
        self._log_stat: tuple[int, int] | None = None

    def deployment(self, number: int) -> DeploymentState:
        if not 0 <= number < len(self.deployments):
            raise StaleError("There is no such deployment.")
        return self.deployments[number]

    @property
    def unplaced(self) -> list[Unplaced]:
        marked = (state for state in self.deployments if state.marks)
        return [*(one for state in marked for one in state.tracks.unplaced), *self.corrections.homeless]

    @property
    def audited(self) -> dict[str, set[int]]:
        return audited_frames(self.corrections.actions, self.survey.records.values())

    @property
    def audit(self) -> Audit:
        audited = self.audited
        states = (state for state in self.deployments if state.record.name in audited)
        return estimate((one.tracks, one.uncorrected, audited[one.record.name]) for one in states)

    def record(self, action: Action) -> None:
        """Returns once the action is on disk, and in the counts."""
        append_action(self.path, action)
        self.catch_up()

    def catch_up(self) -> None:
        """Take in whatever was written since: by this page, another server, `count` or `train`."""
        if _stat(self.path / "survey.json") != self._manifest_stat:
            self._open()
        if (stat := _stat(self.path / LOG)) != self._log_stat:
            self.log, self._log_stat = self.log.updated(log_content(self.path)), stat
            self.corrections = self._finder.sort(self.log)
            if [one.id for one in choices_in(self.corrections.actions)] != [one.id for one in self.survey.choices]:
                self._open()
                return self.catch_up()
            for state in self.deployments:
                state.set_marks(self.corrections.by_deployment.get(state.record.name, []))

    def snapshot(self) -> Survey:
        """The survey as it stands, already counted, for writing its tables."""
        survey = Survey(self.path)
        self.catch_up()
        if survey.manifest == self.survey.manifest and survey.log_content == self.log.content:
            survey.corrections, survey.unplaced, survey.audit = self.corrections, self.unplaced, self.audit
            survey.tallies = {state.record.name: state.tally for state in self.deployments}
        return survey


def _stat(path: Path) -> tuple[int, int]:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else (0, 0)
