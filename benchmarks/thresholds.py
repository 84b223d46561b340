"""Choosing the scores that a track or a still's box needs, by cross-validation over whole sites and recordings.

python benchmarks/thresholds.py [--only tracks stills] [--model MODEL]

Each fold's sites are scored with the choice that is best on the other folds. A choice is worth each sea's F1 less a
quarter of its count error, the reef's recall, and the share of fishway clips that are rightly empty or not.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from accuracy import UNCLEAR, WITH_FISH, counted
from common import parser_for, show

from fishcount.evaluation.all_fish import are_hits
from fishcount.evaluation.evaluate import paired_boxes
from fishcount.geometry import Array
from fishcount.model import DEFAULT_MODEL
from fishcount.pipeline.assemble import tidied
from fishcount.pipeline.method import STAGES
from fishcount.storage import load_arrays

FOLDS = 4
TRACK_CHOICES = {
    "track_score": (0.35, 0.4, 0.45, 0.5, 0.55),
    "still_track_score": (0.45, 0.52, 0.6),
    "box_score": (0.25, 0.3, 0.35),
    "share_of_peak": (0.35, 0.5),
}
STILL_CHOICES = np.arange(0.3, 0.55, 0.02).round(2).tolist()
SITE_OF = {
    "deepfish": lambda name: name[:4],
    "noaa": lambda name: name[-5:],
    "reef": lambda name: name[:12],
    "fishway": lambda name: name[-8:-6],
    "ozfish": lambda name: name.split("_")[0],
    "kelp": lambda name: int(name) // 50,
}


class Recording(NamedTuple):
    sea: str
    name: str
    boxes: Array
    times: Array
    labelled: dict[int, Array]
    """By the row of their frame."""


def fishway_dev(given: argparse.Namespace) -> list[Path]:
    return [path for path in sorted(given.data.glob("fishway/*.mp4")) if path.stem[-8:] >= "15"]


def recordings(given: argparse.Namespace, sea: str) -> Iterator[Recording]:
    """Each video or still, with the detector's own boxes."""
    folder = given.data / ("lifeclef2015/test_set" if sea == "reef" else f"{sea}/dev")
    survey = counted(given, sea, fishway_dev(given) if sea == "fishway" else folder)
    labels = {} if sea == "fishway" else paired_boxes(survey, folder).labelled.partition_by("video", as_dict=True)
    for record in survey.records.values():
        saved = load_arrays(survey.store.path_of("analysis", record.analysis), "frames", "detections")
        frames, boxes = saved["frames"], saved["detections"]
        for place, video in enumerate(record.videos):
            rows, labelled = np.flatnonzero(frames["video"] == place), {}
            for (frame,), own in labels[video.path,].group_by("frame") if (video.path,) in labels else ():
                labelled[rows[0] + frame] = own.select(*"xywh").to_numpy()
            own = boxes[np.isin(boxes["frame_row"], rows)]
            yield Recording(sea, Path(video.path).stem, own, frames["time_s"].copy(), labelled)


def tally(one: Recording, boxes: Array) -> list[int]:
    """Matched, found and labelled boxes; then the error of MaxN, and the true MaxN."""
    boxes, max_n = boxes[np.argsort(-boxes["score"])], np.bincount(boxes["frame_row"]).max(initial=0)
    if one.sea == "fishway":
        return [0, 0, 0, one.name[-8:] not in UNCLEAR and (max_n > 0) != (one.name[-8:] in WITH_FISH), 1]
    matched = sum(are_hits(boxes["box"][boxes["frame_row"] == row], own).sum() for row, own in one.labelled.items())
    sizes = list(map(len, one.labelled.values()))
    return [matched, len(boxes), sum(sizes), abs(max_n - max(sizes, default=0)), max(sizes, default=0)]


def figures(tallies: Array, seas: Array) -> dict[str, dict[str, float]]:
    scores = defaultdict(dict)
    for sea in dict.fromkeys(seas.tolist()):
        matched, found, labelled, error, max_n = tallies[seas == sea].sum(axis=0)
        if sea == "fishway":
            scores[sea]["right"] = 1 - error / max_n
        elif sea == "reef":
            scores[sea]["recall"] = matched / labelled
        else:
            scores[sea] = {"F1": 2 * matched / (found + labelled), "count error": error / max_n}
    return scores


def worth(tallies: Array, seas: Array) -> float:
    pairs = (pair for sea in figures(tallies, seas).values() for pair in sea.items())
    return sum(value * (-0.25 if name == "count error" else 1) for name, value in pairs)


def cross_validate(footage: list[Recording], choices: list, tallies: Array) -> None:
    """`tallies` has a row for each choice, and in that one for each recording."""
    seas, sites = np.array([one.sea for one in footage]), [(one.sea, SITE_OF[one.sea](one.name)) for one in footage]
    folds, left_out = np.array([sorted(set(sites)).index(site) for site in sites]) % FOLDS, np.zeros_like(tallies[0])
    for fold in range(FOLDS):
        best = np.argmax([worth(rows[folds != fold], seas[folds != fold]) for rows in tallies])
        left_out[folds == fold] = tallies[best][folds == fold]
        show(f"Chosen without fold {fold + 1}", choices[best])
    best = np.argmax([worth(rows, seas) for rows in tallies])
    show("Chosen on all", choices[best])
    for title, rows in (("On sites left out", left_out), ("With that choice", tallies[best])):
        for sea, scores in figures(rows, seas).items():
            show(f"{title}: {sea} {'; '.join(scores)}", "; ".join(map("{:.3f}".format, scores.values())))


def tracks(given: argparse.Namespace) -> None:
    footage = [one for sea in ("deepfish", "noaa", "reef", "fishway") for one in recordings(given, sea)]
    choices = [dict(zip(TRACK_CHOICES, values, strict=True)) for values in product(*TRACK_CHOICES.values())]
    tallies = [
        [tally(one, tidied(one.boxes[one.boxes["track"] >= 0], one.times, settings)[0]) for one in footage]
        for settings in (replace(STAGES.tidy, **choice) for choice in choices)
    ]
    cross_validate(footage, choices, np.array(tallies))


def stills(given: argparse.Namespace) -> None:
    footage = [one for sea in ("ozfish", "kelp") for one in recordings(given, sea)]
    tallies = [[tally(one, one.boxes[one.boxes["score"] >= score]) for one in footage] for score in STILL_CHOICES]
    cross_validate(footage, STILL_CHOICES, np.array(tallies))


PARTS = {part.__name__: part for part in (tracks, stills)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("--model", type=Path, default=DEFAULT_MODEL)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for chosen in arguments.only:
        PARTS[chosen](arguments)
