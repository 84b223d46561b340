"""A simulated reviewer names a survey's fish from the labels; plot the share rightly named against its actions.

python benchmarks/review_simulated.py [FOLDER] --model MODEL [--plot FILE]

FOLDER holds videos and `boxes.csv`; by default it is $FISHCOUNT_DATA/noaa/dev. For a fair figure MODEL must never have
seen their species: `fishcount train recipes/left-out.toml --full` makes such a one.

The reviewer calls the page's own addresses. It always takes the gallery's first group, and knows only what each fish
in that group is. Naming or rejecting the group is one action, and so is every click that leaves fish out of it, and
so is Teach, which it presses after at most 11 others.
"""

import argparse
import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from fastapi.testclient import TestClient

import fishcount
from fishcount.evaluation.evaluate import paired_boxes
from fishcount.evaluation.scores import match_boxes
from fishcount.review.app import make_app
from fishcount.species import NOT_FISH

TEACH_AFTER, FEW_ACTIONS, GOOD_SHARE = 11, 25, 0.85
_ON_A_FISH = 0.2
"""A person takes a box with this overlap for a box on that fish, however badly it fits."""


class Truth:
    """The labels of a survey's tracks, which are keyed by deployment and by the number that the page knows."""

    def __init__(self, survey: fishcount.Survey, labels: Path) -> None:
        self.survey, labelled = survey, paired_boxes(survey, labels)[1]
        tables, first = [], 1
        for site, (corrected, table) in enumerate(survey.box_tables(everything=True)):
            tables.append(table.with_columns(site=site, track=pl.col("track") - first))
            first += len(corrected.species)
        boxes = pl.concat(tables)
        self._loosely = self._tracks(boxes, labelled, _ON_A_FISH)
        self._strictly = self._tracks(boxes.filter(pl.col("species") != NOT_FISH), labelled, 0.5)
        self.labelled, self.found = len(labelled), sum(map(Counter.total, self._strictly.values()))

    @staticmethod
    def _tracks(boxes: pl.DataFrame, labelled: pl.DataFrame, overlap: float) -> dict[tuple[int, int], Counter[str]]:
        partner, tracks = match_boxes(boxes, labelled, overlap), defaultdict(Counter)
        keys = boxes.select("site", "track")[partner[partner >= 0]].iter_rows()
        for key, species in zip(keys, labelled["species"].filter(partner >= 0), strict=True):
            tracks[key][species] += 1
        return tracks

    def seen_in(self, tile: dict[str, Any]) -> str:
        """What the track mostly shows."""
        labels = self._loosely.get((tile["site"], int(tile["fish"])), Counter())
        return labels.most_common(1)[0][0] if 3 * labels.total() >= tile["boxes"] else NOT_FISH

    def share_named(self) -> float:
        """Of the found boxes that match a label, by the survey on disk. One that has since been rejected is wrong."""
        names = [corrected.species for corrected in fishcount.Survey(self.survey.path).all_tracks()]
        return sum(labels[names[site][track]] for (site, track), labels in self._strictly.items()) / self.found


def clicks_for(is_wanted: np.ndarray) -> int:
    """To keep just the wanted tiles: "only this", or a click on each odd one and "leave out the rest" at the end."""
    wanted = np.flatnonzero(is_wanted)
    if len(wanted) == 1:
        return int(len(is_wanted) > 1)
    return int((~is_wanted[: wanted[-1]]).sum() + (not is_wanted[-1]))


def review(client: TestClient, truth: Truth) -> Iterator[str]:
    """Does one action at a time, and says which."""
    edition, since_taught = {"edition": client.get("/api/survey").json()["edition"]}, 0
    while groups := client.get("/api/gallery", params=edition).raise_for_status().json()["groups"]:
        tiles = groups[0]["fish"]
        seen, frames = np.array([truth.seen_in(tile) for tile in tiles]), np.array([tile["boxes"] for tile in tiles])
        species = max(sorted(set(seen.tolist())), key=lambda name: frames[seen == name].sum())
        clicks = clicks_for(seen == species)
        if since_taught and since_taught + clicks >= TEACH_AFTER:
            client.post("/api/teach", params=edition).raise_for_status()
            since_taught = 0
            yield "teach"
            continue
        yield from ["leave out"] * clicks
        fish = [tile | {"species": species} for tile, name in zip(tiles, seen, strict=True) if name == species]
        client.post("/api/name", params=edition, json={"fish": fish, "basis": "crop"}).raise_for_status()
        since_taught += clicks + 1
        yield "reject" if species == NOT_FISH else "name"


def simulate(counted: Path, labels: Path, most: int) -> tuple[Truth, list[tuple[str, float]]]:
    """Each action and the share rightly named after it, on a copy of the survey."""
    with tempfile.TemporaryDirectory() as folder:
        truth = Truth(fishcount.Survey(shutil.copytree(counted, Path(folder, "survey"))), labels)
        client = TestClient(make_app(truth.survey.path), base_url="http://127.0.0.1")
        steps = [("start", truth.share_named())]
        return truth, steps + [(action, truth.share_named()) for action in islice(review(client, truth), most)]


def plot(steps: list[tuple[str, float]], path: Path) -> None:
    shares, taught = 100 * np.array([share for _, share in steps]), [n for n, s in enumerate(steps) if s[0] == "teach"]
    figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    axes.step(range(len(shares)), shares, where="post", color="#0b6e78")
    axes.plot(taught, shares[taught], "o", color="#0b6e78", label="Teach")
    axes.set(xlabel="Actions", ylabel="Found boxes rightly named (%)", xlim=(0, len(shares)), ylim=(0, 100))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


def main() -> None:
    work, parser = Path(__file__).with_name("work"), argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--plot", type=Path, default=work / "review.png")
    parser.add_argument("--actions", type=int, default=50)
    parser.add_argument("--given", action="store_true", help="use the labelled boxes, as a perfect detector would")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    folder = options.folder or Path(os.environ["FISHCOUNT_DATA"], "noaa", "dev")
    labels, output = folder / "boxes.csv", work / f"review-{folder.name}{'-given' * options.given}"
    if options.given:
        survey = fishcount.identify(folder, labels, output, model=options.model, jobs=options.jobs)
    else:
        survey = fishcount.count(folder, output, model=options.model, rate="all", jobs=options.jobs)
    truth, steps = simulate(survey.path, labels, options.actions)
    tracks = sum(len(corrected.species) for corrected in survey.all_tracks())
    print(f"{tracks} tracks; {truth.found} of {truth.labelled} labelled boxes were found.")
    print(", ".join(f"{number} {action} {share:.2f}" for number, (action, share) in enumerate(steps)))
    reached = next((number for number, (_, share) in enumerate(steps) if share >= GOOD_SHARE), "more")
    print(f"Rightly named after {FEW_ACTIONS} actions: {steps[: FEW_ACTIONS + 1][-1][1]:.3f}")
    print(f"Actions to reach {GOOD_SHARE:.0%}: {reached}")
    plot(steps, options.plot)


if __name__ == "__main__":
    main()
