"""`report.html`: a survey's results in one file that works offline."""

from pathlib import Path
from typing import TYPE_CHECKING

from fishcount.storage import replacing

if TYPE_CHECKING:
    from fishcount.survey.survey import Survey


def write_report(survey: "Survey", path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(survey.counts._repr_html_(), "utf-8")
