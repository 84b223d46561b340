"""Remake Tables 1 to 5 and the three runs of the SIANI paper, and print them as Markdown.

python benchmarks/paper.py [LIFECLEF_FOLDER]

The folder holds `training_set` and `test_set`; by default it is $FISHCOUNT_DATA/lifeclef2015.
"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from paper_steps import Experiments

from fishcount.evaluation.scores import counting_scores, detection_scores, match_boxes
from fishcount.identify.descriptors import DESCRIPTORS, SIDE
from fishcount.identify.fusion import Fusion
from fishcount.training.siani.train import MAX_PER_SPECIES, SUBMITTED

Rows = Iterator[Sequence[object]]
GRIDS = ("1x1", "2x2", "3x3", "4x4")
DETECTORS = {
    "Fast": ("fast", {}),
    "Fast, one threshold": ("fast", {"restless": 0, "threshold": 1863, "speck": 4, "min_area": 215, "padding": 4.1}),
    "BackProj": ("backproj", {}),
    "BackProj, one histogram for the scene": (
        "backproj",
        # From `fishcount tune training_set --detector backproj --set histogram=scene`.
        {"histogram": "scene", "threshold": 0.69, "bins": 4, "speck": 0, "gap": 8, "min_area": 217, "padding": 5.0},
    ),
    "GMM": ("gmm", {}),
}
RUNS = {
    "1: Fast": DETECTORS["Fast"],
    "2: BackProj": DETECTORS["BackProj"],
    "3: BackProj, `min_area=500`": ("backproj", {"min_area": 500}),
}
MODELS = {"Crops": "training_set/species_samples", "Crops and videos": "training_set"}
SECOND_STAGES = {
    "Linear": ("linear", None),
    "Linear, PCA": ("linear", 90),
    "RBF": ("rbf", None),
    "RBF, PCA": ("rbf", 90),
}


def species_counts(lab: Experiments) -> Rows:
    yield "Species", "Crops", "Boxes in the training videos", "Boxes in the dev videos"
    counts = [Counter(species for _, species in lab.training.crops)]
    counts += [Counter(lab.labelled(material)["species"]) for material in (lab.training, lab.dev)]
    yield from ([f"*{species}*", *(count[species] for count in counts)] for species in lab.species)
    yield ["All", *(sum(count[species] for species in lab.species) for count in counts)]


def detection(lab: Experiments) -> Rows:
    yield "Videos", "Detector", "Detected, 0.4", "False, 0.4", "Detected, 0.5", "False, 0.5", "F1, labelled frames"
    for part, material in (("Training", lab.training), ("Dev", lab.dev)):
        labelled = lab.labelled(material)
        for name, detector in DETECTORS.items():
            found, row = lab.found(material, *detector), [part, name]
            for jaccard in (0.4, 0.5):
                scores = detection_scores(found, labelled, match_boxes(found, labelled, jaccard))
                row += [scores["recall"], (scores["found"] - scores["matched"]) / scores["labelled"]]
            yield [*row, scores["f1_labelled_frames"]]


def single_descriptors(lab: Experiments, score: str) -> Rows:
    yield "Descriptor", *GRIDS
    for name in DESCRIPTORS:
        yield [name, *(float(lab.single(f"{name}:{grid}")[score]) for grid in GRIDS)]


def fusions(lab: Experiments) -> Rows:
    def best_six(grids: Sequence[str]) -> list[str]:
        accuracy = {
            f"{name}:{grid}": lab.single(f"{name}:{grid}")["accuracy"] for name in DESCRIPTORS for grid in grids
        }
        best_of_each = [max((f"{name}:{grid}" for grid in grids), key=accuracy.get) for name in DESCRIPTORS]
        return sorted(best_of_each, key=accuracy.get, reverse=True)[:6]

    yield "Fusion", "Descriptors", *SECOND_STAGES
    choices = {f"Best at {grid}": best_six([grid]) for grid in GRIDS}
    choices |= {"Best up to 3x3": best_six(GRIDS[:3]), "Best up to 4x4": best_six(GRIDS), "Submitted": list(SUBMITTED)}
    for name, descriptors in choices.items():
        yield [name, " ".join(descriptors), *(lab.fused(descriptors, *stage) for stage in SECOND_STAGES.values())]
    sharp = (lab.fused(list(SUBMITTED), *stage, detail=SIDE) for stage in SECOND_STAGES.values())
    yield ["Submitted, crops not softened", "the same", *sharp]


def runs(lab: Experiments) -> Rows:
    yield "Trained on", "Run", "NCS, weighted", "NCS, plain mean", "MaxN error"
    for trained_on, folder in MODELS.items():
        for name, detector in RUNS.items():
            scores = counting_scores(lab.run(lab.model(folder), *detector), lab.labelled(lab.dev), lab.species)
            yield trained_on, name, scores["ncs_weighted"], scores["ncs_mean"], scores["max_n_error"]


def dev_boxes(lab: Experiments) -> Rows:
    edges = (0.4, 0.6, 0.8)
    bands = ("under 0.4", "0.4 to 0.6", "0.6 to 0.8", "from 0.8")
    yield "Trained on", "Accuracy", "Mean recall", *(f"Right, score {band}" for band in bands)
    boxes = lab.cut(lab.dev)
    for trained_on, folder in MODELS.items():
        model = lab.model(folder)
        verdict = model.head.judge(Fusion.load(model.path).embed(list(boxes.greys)))
        right, band_of = verdict.likely_species == boxes.species, np.digitize(verdict.species_score, edges)
        recall = np.mean([right[boxes.species == species].mean() for species in np.unique(boxes.species)])
        by_band = [right[band_of == band] for band in range(len(bands))]
        shares = (f"{band.mean():.2f} of {len(band):,}" if len(band) else "none" for band in by_band)
        yield [trained_on, lab.accuracy(right, lab.dev), recall, *shares]


TABLES: dict[str, tuple[str, Callable[[Experiments], Rows]]] = {
    "1": ("Table 1: examples of each species", species_counts),
    "2": ("Table 2: detectors", detection),
    "3": ("Table 3: 5-fold cross-validation on the crops", partial(single_descriptors, score="cross_validation")),
    "4": ("Table 4: single descriptors on the training videos' boxes", partial(single_descriptors, score="accuracy")),
    "5": ("Table 5: fusions on the training videos' boxes", fusions),
    "dev": ("The submitted fusion on the dev videos' labelled boxes", dev_boxes),
    "runs": ("The three runs on the dev videos", runs),
}


def show(title: str, rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for number, row in enumerate(rows):
        cells = (f"{c:.3f}" if isinstance(c, float) else f"{c:,}" if isinstance(c, int) else str(c) for c in row)
        print(f"| {' | '.join(cells)} |", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(os.getenv("FISHCOUNT_DATA", ""), "lifeclef2015"))
    parser.add_argument("--cache", type=Path, default=Path(__file__).with_name("work") / "paper")
    parser.add_argument("--max-per-species", type=int, default=MAX_PER_SPECIES)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES, help="the tables to make")
    arguments = parser.parse_args()
    if not (arguments.folder / "training_set").is_dir():
        parser.error(f"{arguments.folder} holds no training_set; give the LifeCLEF 2015 folder or set FISHCOUNT_DATA")
    lab = Experiments(arguments.folder, arguments.cache, arguments.max_per_species)
    for name in arguments.only:
        title, rows_of = TABLES[name]
        show(title, rows_of(lab))
    print(f"\nAt most {lab.max_per_species} examples of a species. {time.process_time() / 60:.1f} minutes of CPU time.")


if __name__ == "__main__":
    main()
