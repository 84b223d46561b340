"""How fish of species that the identifier never saw are treated, and how soon they are learned.

python benchmarks/new_species.py --left-out MODEL [--only PART ...]

MODEL is the first stage of the default model: `fishcount train recipes/left-out.toml --full -o MODEL`.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import polars as pl
from common import cost_of, parser_for, show
from fishcount.training.teach.heads import LabelledEmbeddings, fit_head

import fishcount
from fishcount.evaluation.evaluate import paired_boxes
from fishcount.evaluation.scores import match_boxes
from fishcount.identify import load_identifier
from fishcount.species import UNIDENTIFIED, spellings
from fishcount.training.recipe import Source
from fishcount.training.teach.teaching import embedded_crops
from fishcount.video.scene import spread

DRAWS = 10


def labelled_tracks(given: argparse.Namespace, part: str) -> pl.DataFrame:
    """The tracks that `identify` makes of a folder's true boxes, each with its commonest label."""
    folder = given.data / part
    videos = sorted(path for path in folder.rglob("*") if path.suffix in (".flv", ".mp4", ".avi"))
    output = given.work / f"left-out-{part.replace('/', '-')}"
    survey = fishcount.identify(videos, folder, output, model=given.left_out, jobs=given.jobs)
    found, labelled, _ = paired_boxes(survey, folder)
    partner, embeddings = match_boxes(found, labelled), np.vstack([s.analysis.embeddings for s in survey.all_tracks()])
    labels = labelled["species"].filter(partner >= 0)
    labels = labels.replace(spellings(labels.unique(), fishcount.Model.load().species))
    tracks = found[partner[partner >= 0]].with_columns(label=labels).group_by("track", maintain_order=True)
    tracks = tracks.agg(pl.col("label").mode().sort().first(), pl.first("species"), boxes=pl.len())
    tracks = tracks.with_columns(embedding=embeddings[tracks["track"].to_numpy() - 1].astype(float))
    return tracks.filter(pl.col("label") != UNIDENTIFIED)


def left_out_of(model: Path) -> list[str]:
    return sorted(set(fishcount.Model.load().species) - set(fishcount.Model.load(model).species))


def strangers(given: argparse.Namespace) -> None:
    tracks = pl.concat(labelled_tracks(given, f"lifeclef2015/{part}") for part in ("training_set", "test_set"))
    tracks = tracks.filter(pl.col("label").is_in(left_out_of(given.left_out)))
    for name, own in [("all left-out reef species", tracks), *((key[0], own) for key, own in tracks.group_by("label"))]:
        named = np.average(own["species"] != UNIDENTIFIED, weights=own["boxes"])
        show(f"Of {own['boxes'].sum()} boxes of {name}, given a name", float(named))


def learned(title: str, examples: pl.DataFrame, tested: pl.DataFrame, model: fishcount.Model) -> None:
    """Teach every species among the examples from a few of each, and score the boxes of the tested tracks."""
    tested = tested.filter(pl.col("label").is_in(examples["label"].unique().to_list()))
    for count in (5, 20):
        accuracies = []
        for seed in range(DRAWS):
            few = (
                examples.sample(fraction=1, shuffle=True, seed=seed).group_by("label", maintain_order=True).head(count)
            )
            lessons = LabelledEmbeddings(
                few["embedding"].to_numpy(), np.array(few["label"].to_list()), np.full(len(few), "")
            )
            guesses = fit_head(lessons, model.head).judge(tested["embedding"].to_numpy()).likely_species
            accuracies.append(np.average(guesses == tested["label"].to_numpy(), weights=tested["boxes"]))
        scope = f"{tested['label'].n_unique()} species among {examples['label'].n_unique()} taught"
        show(f"{title}, {scope}, from up to {count} each", float(np.mean(accuracies)))


def few_tracks(given: argparse.Namespace) -> None:
    model = fishcount.Model.load(given.left_out)
    examples, tested = (labelled_tracks(given, f"lifeclef2015/{part}") for part in ("training_set", "test_set"))
    learned("Reef dev boxes", examples, tested.filter(pl.col("label").is_in(left_out_of(given.left_out))), model)
    tested = labelled_tracks(given, "noaa/dev")
    stills = embedded_crops([Source(given.data / "noaa-stills")], load_identifier(model.method, model.path))
    embeddings, labels, *_ = zip(*stills, strict=True)
    examples = pl.DataFrame({"embedding": np.array(embeddings, float), "label": list(map(str, labels))})
    learned("NOAA dev boxes", examples.filter(pl.col("label").is_in(tested["label"].to_list())), tested, model)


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


PARTS = {part.__name__: part for part in (strangers, few_tracks, forty_crops)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("--left-out", type=Path, required=True)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for chosen in arguments.only:
        PARTS[chosen](arguments)
