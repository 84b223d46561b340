"""The commands that read a survey."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fishcount
from fishcount.cli.counting import Output


def evaluate(
    survey: Path,
    /,
    *,
    labels: Path,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
    plot: Path | None = None,
    species_table: Path | None = None,
) -> None:
    """Score a survey against labelled boxes, or against your own MaxN counts.

    Parameters
    ----------
    survey
        The survey's folder.
    labels
        A file or folder in any format that fishcount reads or writes.
    as_json
        Print the scores as JSON.
    plot
        Where to write the agreement plot of manual counts, instead of agreement.svg in the survey.
    species_table
        A table that gives your species' scientific names and synonyms.
    """
    from fishcount.cli.scores import show_scores

    scores = fishcount.evaluate(survey, labels, plot=plot, species_table=species_table)
    if as_json:
        print(json.dumps(scores, indent=1))
    else:
        show_scores(scores)


def export(survey: Path, /, *, format: str = "csv", output: Output, species_table: Path | None = None) -> None:
    """Write a survey, with its corrections, for another tool.

    Parameters
    ----------
    survey
        The survey's folder.
    format
        Boxes: csv, parquet, viame, cvat, mot, coco, yolo, lifeclef, or video with them drawn in.
        Counts: xlsx, matrix, checkem, darwin-core.
    output
        The file or folder to write. Only an unchanged earlier export in that format is replaced.
    species_table
        A table that gives your species' families and scientific names.
    """
    files = fishcount.export(survey, format, output, species_table=species_table)
    print("\n".join(map(str, files)) if len(files) < 4 else f"{output}: {len(files)} files")
