"""What a quarter of an hour's training on 100 corrected stills gains, in a sea that the model never saw.

python benchmarks/mending.py --model MODEL

MODEL must not have been trained on the kelp stills. Their labels stand in for a person's corrections. Needs the train
extra.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from common import cost_of, parser_for, show

import fishcount
from fishcount.pictures import is_picture
from fishcount.video.scene import spread

STILLS = 100


def show_scores(title: str, model: Path, given: argparse.Namespace) -> None:
    dev = given.data / "kelp" / "dev"
    scores = fishcount.evaluate(fishcount.count(dev, given.work / "kelp-dev", model=model, jobs=given.jobs), dev)
    figures = [scores["detection"][name] for name in ("f1_all_frames", "precision", "recall")]
    figures.append(scores["all_fish"]["count_error"])
    show(f"{title}: F1; precision; recall; count error", "; ".join(f"{figure:.3f}" for figure in figures))


if __name__ == "__main__":
    parser = parser_for(__doc__, {})
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--minutes", default=15)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    train, survey, mended = options.data / "kelp" / "train", options.work / "kelp-100", options.work / "kelp-model"
    shutil.rmtree(survey, ignore_errors=True)
    stills = spread(np.array(sorted(filter(is_picture, train.rglob("*")))), STILLS).tolist()
    fishcount.correct(fishcount.count(stills, survey, model=options.model, by_folder=True, jobs=options.jobs), train)
    show_scores("Before", options.model, options)
    show("Seconds of training", cost_of("train", survey, "--full", "--minutes", options.minutes, "-o", mended).seconds)
    show_scores("After", mended, options)
