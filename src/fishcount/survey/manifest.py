"""`survey.json`: what a survey was asked to count and how, and what became of each deployment."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from fishcount.corrections.log import LOG
from fishcount.errors import DamagedError, FishcountError
from fishcount.pipeline.records import Record
from fishcount.storage import check_output_folder, read_manifest, write_manifest
from fishcount.survey.migrations import migrated
from fishcount.video.deployments import Deployment

FORMAT_VERSION = 2
_EVERY_FRAME_PIXELS = 640 * 480
_USUAL_RATE = 5.0
_SPARE = "store"
"""The folder that holds a second copy of the manifest."""


@dataclass(frozen=True)
class Settings:
    """All that a survey remembers from one `count` to the next."""

    inputs: Sequence[str] = ()
    forgotten: Sequence[str] = ()
    """Files and folders that are left out, though they lie among the inputs."""
    model: str = ""
    """The name of the survey's own copy."""
    is_taught: bool = False
    """Whether that model was taught on this survey."""
    detector: str = "network"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Those of the detector's that were given."""
    rate: float | str = "auto"
    """Frames analysed each second, "all", or "auto": all up to 640 x 480, and five above."""
    settle: bool = True
    by_folder: bool = False
    deployments: str | None = None
    """Where the deployments table is; None also if it was given as a data frame."""
    table_copy: str | None = None
    """The name of the survey's own copy of that table."""
    fixed: Sequence[Deployment] = ()
    """Deployments that stay as they are, in a survey that does not know which table made them."""
    snapshot_s: float | None = None
    ignore: Sequence[Sequence[float]] = ()
    line: Sequence[float] = ()
    species: Sequence[str] = ()
    interval_s: float | None = None
    clear_only: bool = False
    labels: str | None = None
    """Where the boxes came from, if they were given rather than found."""

    def rate_for(self, pixels: int) -> float | None:
        """None means every frame."""
        if self.rate == "auto":
            return None if pixels <= _EVERY_FRAME_PIXELS else _USUAL_RATE
        return None if self.rate == "all" else float(self.rate)


@dataclass(frozen=True)
class Manifest:
    fishcount: str = ""
    """The release that counted it."""
    folder: str = ""
    """Where the survey was then."""
    settings: Settings | None = None
    """Those of the results; None until a first count has finished."""
    unfinished: Settings | None = None
    """Those of a count that was stopped, for the next to go on with."""
    notes: Sequence[str] = ()
    deployments: Sequence[Record] = ()
    passed_over: Mapping[str, str] = field(default_factory=dict)
    """The files among the inputs that were not counted, each with the reason."""

    @classmethod
    def read(cls, survey: Path) -> Manifest:
        try:
            return _read(survey)
        except FishcountError as error:
            if not (holds_work(survey) and (isinstance(error, DamagedError) or not (survey / "survey.json").exists())):
                raise
        with suppress(FishcountError):
            spare = _read(survey / _SPARE)
            return replace(spare, notes=[*spare.notes, RESTORED])
        raise DamagedError(
            f"{survey / 'survey.json'}: missing or damaged. Count the footage into this same folder, with the same "
            "settings; that makes it again, and keeps the corrections and the analysis"
        )

    def write(self, survey: Path) -> None:
        content = vars(self) | {"notes": [note for note in self.notes if note != RESTORED]}
        for folder in (survey, survey / _SPARE):
            write_manifest(folder, "survey", FORMAT_VERSION, content)


RESTORED = "survey.json was missing or damaged, so the survey's spare copy of it was read."


def holds_work(folder: Path) -> bool:
    """Whether a folder has a survey's corrections or analysis, whatever has become of its manifest."""
    return (folder / LOG).is_file() or (folder / "store" / "model").is_dir()


def check_survey_folder(folder: Path) -> None:
    """Refuse an output folder that holds something else."""
    if not holds_work(folder):
        check_output_folder(folder, "survey", FORMAT_VERSION)


def _read(folder: Path) -> Manifest:
    content = read_manifest(folder, "survey", FORMAT_VERSION)
    try:
        return msgspec.convert(migrated(content), Manifest)
    except (msgspec.ValidationError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(f"{folder / 'survey.json'}: damaged ({error})") from error
