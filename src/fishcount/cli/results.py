"""The commands that read a survey."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fishcount
from fishcount.cli.counting import Output


def evaluate(
    survey: Path, /, *, labels: Path, as_json: Annotated[bool, Parameter(name="--json", negative=())] = False
) -> None:
    """Score a survey against labels.

    Parameters
    ----------
    survey
        The survey's folder.
    labels
        A file or folder in any format that fishcount reads.
    as_json
        Print the scores as JSON.
    """
    from fishcount.cli.scores import show_scores

    scores = fishcount.evaluate(survey, labels)
    if as_json:
        print(json.dumps(scores, indent=1))
    else:
        show_scores(scores)


def export(survey: Path, /, *, format: str = "csv", output: Output) -> None:
    """Write a survey in another format.

    Parameters
    ----------
    survey
        The survey's folder.
    format
        csv.
    output
        The file or folder to write.
    """
    for path in fishcount.export(survey, format, output):
        print(path)
