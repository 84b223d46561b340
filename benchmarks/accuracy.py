"""The default model's accuracy on the dev parts of the real footage, with `--rate all` and default settings.

python benchmarks/accuracy.py [--only PART ...] [--data FOLDER] [--model MODEL] [--plot FILE]

The `reef` and `species` parts also run on the whole LifeCLEF 2015 release: put it in FOLDER/lifeclef2015.
Surveys are kept in the work folder, so only a new model is counted again.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from common import parser_for, show

import fishcount
from fishcount.detect.network import Network
from fishcount.evaluation.evaluate import paired_boxes
from fishcount.evaluation.scores import match_boxes
from fishcount.model import DEFAULT_MODEL
from fishcount.species import UNIDENTIFIED

WITH_FISH, UNCLEAR = ("03-43-38", "22-36-47", "22-43-40"), ("15-05-36", "22-44-15")
"""The fishway's clips by their times of day; model-labelled. The first two fish pass forward once."""
IS_NAMED = pl.col("species") != UNIDENTIFIED


def counted(
    given: argparse.Namespace, name: str, inputs: Path | list[Path], clear_only: bool = False
) -> fishcount.Survey:
    return fishcount.count(
        inputs, given.work / name, model=given.model, rate="all", clear_only=clear_only, jobs=given.jobs
    )


def reef(given: argparse.Namespace) -> None:
    folder = given.data / "lifeclef2015" / "test_set"
    scores = fishcount.evaluate(survey := counted(given, "reef", folder), folder)
    show("Recall", scores["detection"]["recall"])
    if Network(**survey.model.detectors).rates_clarity:
        scores = fishcount.evaluate(counted(given, "reef", folder, clear_only=True), folder)
        show("The rest is with", "--clear-only")
    detection, naming, counting = (scores[part] for part in ("detection", "naming", "counting"))
    show("Reef F1", detection["reef_f1"])
    show("Strict F1, labelled frames", detection["f1_labelled_frames"])
    show("Strict F1, all frames", detection["f1_all_frames"])
    show("Found labelled boxes given a name", naming["named"])
    show("Right among those", naming["right_among_named"])
    show("NCS, weighted", counting["ncs_weighted"])
    show("NCS, plain mean", counting["ncs_mean"])
    show("MaxN error", counting["max_n_error"])


def species(given: argparse.Namespace) -> None:
    folder = given.data / "lifeclef2015" / "test_set"
    survey = fishcount.identify(folder, folder, given.work / "species", model=given.model, jobs=given.jobs)
    naming = fishcount.evaluate(survey, folder)["naming"]
    show("Species accuracy, true boxes", naming["accuracy"])
    show("Mean recall", naming["mean_recall"])
    show("True boxes given a name", naming["named"])
    show("Right among those", naming["right_among_named"])
    for name, recall in naming["recall"].items():
        show(f"Recall of {name}, {sum(naming['confusion'][name].values())} boxes", recall)
    found, labelled, *_ = paired_boxes(survey, folder)
    partner = match_boxes(found, labelled)
    pairs = found[partner[partner >= 0]].with_columns(label=labelled["species"].filter(partner >= 0))
    reliability(pairs.filter(pl.col("label") != UNIDENTIFIED), given.plot or given.work / "reliability.svg")


def reliability(pairs: pl.DataFrame, path: Path) -> None:
    """How often `likely_species` is right at each `species_score`."""
    is_right = pl.col("likely_species") == pl.col("label")
    bins = pairs.group_by(bin=(5 * pl.col("species_score")).floor().clip(0, 4))
    bins = bins.agg(pl.mean("species_score"), is_right.mean(), pl.len()).sort("bin")
    _, said, right, boxes = bins.to_numpy().T
    show("Calibration error of species_score", float(np.average(np.abs(said - right), weights=boxes)))
    plt.rcParams["svg.fonttype"] = "none"
    axes = plt.figure(figsize=(4.4, 4.2), layout="constrained").add_subplot(xlim=(0, 1.05), ylim=(0, 1.08))
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(said, right, "o-")
    for x, y, count in zip(said, right, boxes, strict=True):
        axes.annotate(f"{count:.0f}", (x, y), (0, 7), textcoords="offset points", ha="center", size=8)
    axes.set(xlabel="species_score", ylabel="share right", title="Reef dev boxes, with the number in each bin")
    plt.savefig(path, metadata={"Date": None, "Creator": None})


def elsewhere(given: argparse.Namespace, name: str, title: str) -> None:
    folder = given.data / name / "dev"
    survey = counted(given, name, folder)
    scores = fishcount.evaluate(survey, folder)
    detection, all_fish = scores["detection"], scores["all_fish"]
    figures = [detection[key] for key in ("f1_all_frames", "precision", "recall")]
    figures += [all_fish[key] for key in ("ap", "count_error", "count_bias")]
    show(f"{title}: F1; precision; recall; AP; count error; bias", "; ".join(map("{:.3f}".format, figures)))
    show(f"{title} boxes given a name", survey.boxes.select(IS_NAMED.mean()).item())


def deepfish(given: argparse.Namespace) -> None:
    elsewhere(given, "deepfish", "DeepFish")


def noaa(given: argparse.Namespace) -> None:
    elsewhere(given, "noaa", "NOAA")


def stills(given: argparse.Namespace) -> None:
    elsewhere(given, "ozfish", "OzFish")
    elsewhere(given, "kelp", "Kelp")


def fishway(given: argparse.Namespace) -> None:
    """All the clips, of which those from before 15:00 were trained on."""
    survey = counted(given, "fishway-all", given.data / "fishway")
    seen = {name[-8:]: fish != 0 for name, fish in survey.deployments.select("deployment", "all_fish_max_n").rows()}
    empty = set(seen) - {*WITH_FISH, *UNCLEAR}
    show(f"Of {len(empty)} fishway clips without fish, those with one counted", sum(seen[c] for c in empty))
    show("Clear fishway fish found", sum(seen[clip] for clip in WITH_FISH))
    for share in (0.4, 0.5, 0.6, 0.7):
        crossings = fishcount.count(output=survey.path, line=(share, 0, share, 1)).crossings
        passed = [(name[-8:], way) for name, way in crossings.select("deployment", "direction").rows()]
        show(f"Crossings at {share} in clips that are not unclear", [one for one in passed if one[0] not in UNCLEAR])
    show("Fishway boxes given a name", survey.boxes.select(IS_NAMED.mean()).item())


PARTS = {part.__name__: part for part in (reef, species, deepfish, noaa, stills, fishway)}

if __name__ == "__main__":
    parser = parser_for(__doc__, PARTS)
    parser.add_argument("--model", type=Path, default=DEFAULT_MODEL)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--plot", type=Path, help="where the reliability plot goes")
    arguments = parser.parse_args()
    for chosen in arguments.only:
        PARTS[chosen](arguments)
