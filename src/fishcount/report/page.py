"""`report.html`: a survey's results in one file that works offline, with no script."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fishcount.counts.tally import Progress
from fishcount.geometry import Array
from fishcount.report.stills import stills_of
from fishcount.storage import replacing
from fishcount.survey.methods import methods_text
from fishcount.survey.survey import Survey
from fishcount.survey.tables import PASSED_OVER, species_shown, species_totals


def write_report(survey: Survey, path: Path) -> None:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"clock": _clock, "outlines": _outlines, "skyline": _skyline}
    videos = [video for record in survey.records.values() for video in record.videos]
    species = species_shown(survey.tallies.values())
    deployments = list(_deployments(survey, species))
    page = templates.get_template("report.html").render(
        survey=survey,
        videos=videos,
        species=species,
        left_out=survey.videos.filter(pl.col("left_out").is_not_null() | (pl.col("status") == PASSED_OVER)),
        totals=species_totals(survey.tallies.values()),
        deployments=deployments,
        figures=[figure for one in deployments for figure in one["figures"]],
        audit=survey.audit,
        methods=methods_text(survey),
        progress=Progress.of(survey.tallies.values()),
        written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, "utf-8", errors="replace")


def _deployments(survey: Survey, species: list[str]) -> Iterator[dict[str, Any]]:
    stills = stills_of(survey)
    for record in survey.records.values():
        figures, tally, videos = [], survey.tallies.get(record.name), {video.path: video for video in record.videos}
        for column, name in enumerate(species):
            if tally and (row := tally.counts.get(name)) and row["max_n"]:
                video = videos[row["max_n_video"]]
                still = stills.get((record.name, row["max_n_video"], row["max_n_frame"]))
                passes = [
                    sum(one.species == name and one.direction == way for one in tally.crossings) for way in (1, -1)
                ]
                shown = {"column": column, "species": name, "video": video, "still": still, "passes": passes}
                figures.append(row | shown | {"file": Path(video.path).name, "sighting": tally.sightings[name]})
        yield {"record": record, "tally": tally, "figures": figures, "window": record.filmed_window}


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=int(seconds))).removeprefix("0:")


def _outlines(boxes: Array) -> str:
    """An SVG path round each box."""
    return "".join(f"M{x} {y}h{w}v{h}h{-w}z" for x, y, w, h in np.rint(boxes).astype(int).tolist())


def _skyline(fish: Array) -> str:
    """An SVG path of bars one unit wide, which rise from y = 0."""
    steps, level, since = [], 0, 0
    for place, height in enumerate([*np.maximum(fish, 0).tolist(), 0]):
        if height != level:
            steps.append(f"h{place - since}v{level - height}")
            level, since = height, place
    return f"M0 0{''.join(steps)}z"
