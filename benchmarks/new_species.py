"""How fish of species that the identifier never saw are treated, and how well they are taught.

python benchmarks/new_species.py --left-out MODEL [--only PART ...]

MODEL never saw them: `fishcount train recipes/left-out.toml --full -o MODEL`.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import polars as pl
from common import cost_of, parser_for, show

import fishcount
from fishcount.evaluation.evaluate import paired_boxes
from fishcount.evaluation.scores import match_boxes
from fishcount.identify.head import Head
from fishcount.identify.lesson import Examples
from fishcount.pipeline.naming import SMALLEST_NAMED
from fishcount.species import UNIDENTIFIED, spellings
from fishcount.training.teach.testing import tested_lesson
from fishcount.video.scene import spread


def labelled_tracks(given: argparse.Namespace, part: str) -> pl.DataFrame:
    """The tracks that `identify` makes of a folder's true boxes, each with its commonest label."""
    folder = given.data / part
    videos = sorted(path for path in folder.rglob("*") if path.suffix in (".flv", ".mp4", ".avi"))
    output = given.work / f"left-out-{part.replace('/', '-')}"
    survey = fishcount.identify(videos, folder, output, model=given.left_out, jobs=given.jobs)
    found, labelled, *_ = paired_boxes(survey, folder)
    partner, analyses = match_boxes(found, labelled), [one.analysis for one in survey.all_tracks()]
    labels = labelled["species"].filter(partner >= 0)
    labels = labels.replace(spellings(labels.unique(), fishcount.Model.load().species))
    boxes = found[partner[partner >= 0]].with_columns(label=labels)
    boxes = boxes.with_columns(at_once=pl.len().over("video", "frame", "label").max().over("video", "label"))
    tracks = boxes.group_by("track", maintain_order=True).agg(
        pl.col("label").mode().sort().first(), pl.first("species", "video", "at_once"), boxes=pl.len()
    )
    rows = tracks["track"].to_numpy() - 1
    tracks = tracks.with_columns(
        embedding=np.vstack([one.embeddings for one in analyses])[rows].astype(float),
        size=np.concatenate([one.tracks["size"] for one in analyses])[rows],
    )
    return tracks.filter(pl.col("label") != UNIDENTIFIED)


def left_out_of(model: Path) -> list[str]:
    return sorted(set(fishcount.Model.load().species) - set(fishcount.Model.load(model).species))


def strangers(given: argparse.Namespace) -> None:
    tracks = pl.concat(labelled_tracks(given, f"lifeclef2015/{part}") for part in ("training_set", "test_set"))
    tracks = tracks.filter(pl.col("label").is_in(left_out_of(given.left_out)))
    for name, own in [("all left-out reef species", tracks), *((key[0], own) for key, own in tracks.group_by("label"))]:
        named = np.average(own["species"] != UNIDENTIFIED, weights=own["boxes"])
        show(f"Of {own['boxes'].sum()} boxes of {name}, given a name", float(named))


def judged(examples: pl.DataFrame, tested: pl.DataFrame, base: Head) -> pl.DataFrame:
    """The tested tracks with the names that they get once the examples are taught, as checked tracks would be."""
    labels, videos = (np.array(examples[name].to_list()) for name in ("label", "video"))
    is_nameable = examples["size"].to_numpy() >= SMALLEST_NAMED
    taught = Examples(
        examples["embedding"].to_numpy(), labels, videos, examples["at_once"].to_numpy(), is_nameable, videos
    )
    verdict = tested_lesson(taught, base)[0].judge(tested["embedding"].to_numpy())
    is_named = verdict.is_sure & (tested["size"].to_numpy() >= SMALLEST_NAMED)
    return tested.with_columns(
        guess=verdict.likely_species, is_named=is_named, is_taught=np.isin(tested["label"], labels)
    )


def show_lesson(title: str, tracks: pl.DataFrame, new: list[str]) -> None:
    """Over boxes. Wrong names are all those on a new species' fish, and a new species' name on any other fish."""
    own = tracks.filter("is_taught", pl.col("label").is_in(new))
    given = tracks.filter("is_named", pl.col("guess").is_in(new) | pl.col("label").is_in(new))
    shares = (own["is_named"], own), (given["guess"] == given["label"], given), (own["guess"] == own["label"], own)
    figures = (f"{np.average(share, weights=of['boxes']):.3f}" if len(of) else "none" for share, of in shares)
    scope = f"{own['label'].n_unique()} species, {len(own)} tracks, {own['boxes'].sum()} boxes"
    show(f"{title} ({scope}): named; right among those; accuracy", "; ".join(figures))


def lessons(given: argparse.Namespace) -> None:
    base = fishcount.Model.load(given.left_out).head
    examples, tested = (labelled_tracks(given, f"lifeclef2015/{part}") for part in ("training_set", "test_set"))
    show_lesson(
        "Reef dev videos, taught from the training ones", judged(examples, tested, base), left_out_of(given.left_out)
    )
    tracks = labelled_tracks(given, "noaa/dev")
    clips = [judged(tracks.filter(pl.col("video") != video), own, base) for (video,), own in tracks.group_by("video")]
    show_lesson("Each NOAA dev clip, taught from the others", pl.concat(clips), tracks["label"].unique().to_list())


def forty_crops(given: argparse.Namespace) -> None:
    """The whole `train` command on 40 crops of each species."""
    crops, test_set = given.work / "forty-crops", given.data / "lifeclef2015" / "test_set"
    for folder in (given.data / "lifeclef2015" / "training_set" / "species_samples").iterdir():
        (crops / folder.name).mkdir(parents=True, exist_ok=True)
        for path in spread(np.array(sorted(folder.iterdir())), 40):
            shutil.copy(path, crops / folder.name)
    for title, base in (("the default model", []), ("the left-out model", ["--model", given.left_out])):
        taught = given.work / f"taught-{len(base)}"
        show(f"Seconds to teach {title}", cost_of("train", crops, "-o", taught, *base).seconds)
        survey = fishcount.identify(test_set, test_set, f"{taught}-survey", model=taught, jobs=given.jobs)
        show("Its accuracy on the dev boxes", fishcount.evaluate(survey, test_set)["naming"]["accuracy"])


PARTS = {part.__name__: part for part in (strangers, lessons, forty_crops)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("--left-out", type=Path, required=True)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for chosen in arguments.only:
        PARTS[chosen](arguments)
