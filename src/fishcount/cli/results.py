"""The commands that work on a finished survey."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import fishcount
from fishcount.cli.counting import Output


def correct(
    survey: Path,
    /,
    *,
    labels: Path | None = None,
    keep_unlabelled: Annotated[bool, Parameter(negative=())] = False,
    undo: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Take your own labels, or an export that you edited, as corrections.

    Parameters
    ----------
    survey
        The survey's folder.
    labels
        Boxes in any format that fishcount reads, or EventMeasure's points.
    keep_unlabelled
        Keep the fish that the labels lack, as when only some species were labelled.
    undo
        Take back the labels that were last taken in.
    """
    fishcount.correct(survey, labels, keep_unlabelled=keep_unlabelled, undo=undo)


def evaluate(
    survey: Path,
    /,
    *,
    labels: Path,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
    plot: Path | None = None,
    species_table: Path | None = None,
) -> None:
    """Score a survey against labelled boxes, or against your own MaxN counts or crossings.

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


def export(
    surveys: list[Path],
    /,
    *,
    format: str = "csv",
    output: Output,
    species_table: Path | None = None,
    cut: str | None = None,
) -> None:
    """Write one survey or several, with their corrections, for another tool.

    Parameters
    ----------
    surveys
        The surveys' folders.
    format
        Boxes: csv, parquet, viame, cvat, mot, coco, yolo, lifeclef, or video with them drawn in.
        Counts: xlsx, matrix, checkem, darwin-core, eventmeasure. For a paper: methods.
    output
        The file or folder to write. Only an unchanged earlier export in that format is replaced.
    species_table
        A table that gives your species' families and scientific names.
    cut
        With video: a short clip of each max-n, or of each of the crossings.
    """
    files = fishcount.export(surveys, format, output, species_table=species_table, cut=cut)
    print("\n".join(map(str, files)) if len(files) < 4 else f"{output}: {len(files)} files")
