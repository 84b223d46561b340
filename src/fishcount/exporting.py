"""`export`: a survey in another tool's format."""

from pathlib import Path

from fishcount.errors import FishcountError
from fishcount.formats.sheet import write_csv
from fishcount.storage import replacing
from fishcount.survey.counting import PathLike
from fishcount.survey.survey import Survey


def export(survey: Survey | PathLike, format: str, output: PathLike) -> list[Path]:
    """Write the boxes that count, and return the files written."""
    survey = survey if isinstance(survey, Survey) else Survey(Path(survey))
    if format != "csv":
        raise FishcountError(f"no format is called {format!r}; there is csv")
    with replacing(Path(output)) as scratch:
        write_csv(survey.boxes, scratch)
    return [Path(output)]
