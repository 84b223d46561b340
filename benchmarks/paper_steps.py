"""The slow steps of paper.py, each cached on disk under its inputs and the source of the code that it runs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import fishcount
from fishcount.detect import make_detector
from fishcount.formats.boxes.labels import BOX_COLUMNS
from fishcount.geometry import Array
from fishcount.identify.fusion import DETAIL, Fusion, features, margins
from fishcount.model import Model
from fishcount.storage import key_of, replacing
from fishcount.training.data.crops import cut_boxes
from fishcount.training.data.sources import Material, gather
from fishcount.training.recipe import Source
from fishcount.training.siani.examples import Examples, collect
from fishcount.training.siani.svms import Kernel, fit_combiner
from fishcount.training.siani.train import Lesson, train_siani
from fishcount.training.siani.tuning import STRETCH_S, scene_of_stretch
from fishcount.video.decode import read_frames
from fishcount.video.indexing import read_timeline
from fishcount.video.timeline import MAX_FRAME_PIXELS

DETECTING = ("detect/foreground.py", "detect/fast.py", "detect/backproj.py", "detect/gmm.py")
NAMING = (
    "identify/descriptors/*.py",
    "identify/fusion.py",
    "training/crops.py",
    "training/examples.py",
    "training/svms.py",
    "training/siani.py",
)


class Experiments:
    def __init__(self, release: Path, cache: Path, max_per_species: int) -> None:
        self.release, self.cache, self.max_per_species = release.resolve(), cache, max_per_species
        self.training, self.dev = (gather(Source(self.release / part)) for part in ("training_set", "test_set"))
        self.species = sorted({species for _, species in self.training.crops})

    @cached_property
    def lesson(self) -> Lesson:
        return Lesson.of(collect([replace(self.training, clips=[])], self.max_per_species))

    @cached_property
    def training_boxes(self) -> Examples:
        return self.cut(self.training)

    def cut(self, material: Material) -> Examples:
        boxes = collect([replace(material, crops=[])])
        return boxes[np.isin(boxes.species, self.species)]

    def labelled(self, material: Material) -> pl.DataFrame:
        return pl.concat(clip.boxes.with_columns(video=pl.lit(str(clip.path))) for clip in material.clips)

    def accuracy(self, right: Array, material: Material) -> float:
        """A labelled box that lies off its video counts as wrong."""
        return float(right.sum() / self.labelled(material)["species"].is_in(self.species).sum())

    def found(self, material: Material, detector: str, parameters: Mapping[str, Any]) -> pl.DataFrame:
        """The detector's boxes in every frame, with no tracking."""

        def detect() -> dict[str, Array]:
            finder, rows = make_detector(detector, parameters), []
            for number, clip in enumerate(material.clips):
                timeline = read_timeline(clip.path)
                minute_of = timeline.times // STRETCH_S
                for minute in np.unique(minute_of):
                    scene = scene_of_stretch(timeline, minute, MAX_FRAME_PIXELS)
                    for frame, boxes in finder.detect(
                        read_frames(timeline, np.flatnonzero(minute_of == minute)), scene
                    ):
                        rows += [(number, frame.index, *box[:4]) for box in boxes.tolist()]
            return dict(zip(("clip", "frame", *BOX_COLUMNS), np.array(rows).reshape(-1, 6).T, strict=True))

        table = pl.DataFrame(self._cached(detect, DETECTING, material.source.path, detector, parameters))
        videos = pl.Series("video", [str(clip.path) for clip in material.clips])
        return table.with_columns(videos[table["clip"].cast(int)], pl.col("frame").cast(int), time_s=np.nan)

    def single(self, descriptor: str, detail: int = DETAIL) -> dict[str, Array]:
        """One SVM on the crops: its values out of fold and on the training videos' boxes, and its two accuracies."""

        def fit() -> dict[str, Array]:
            svm, held_out = self.lesson.fit(descriptor, detail)
            batches = np.array_split(self.training_boxes.greys, 8)
            on_boxes = np.vstack([svm.decide(features(greys, [descriptor], detail)[0]) for greys in batches])
            return {
                "held_out": held_out,
                "on_boxes": on_boxes,
                "cross_validation": np.mean(margins(held_out).argmax(axis=1) == self.lesson.labels),
                "accuracy": self._accuracy_on_boxes(margins(on_boxes)),
            }

        return self._cached(fit, NAMING, descriptor, detail)

    def fused(self, descriptors: list[str], kernel: Kernel, components: int | None, detail: int = DETAIL) -> float:
        """The accuracy on the training videos' boxes of a fusion trained on the crops."""

        def fit() -> dict[str, Array]:
            first = [self.single(descriptor, detail) for descriptor in descriptors]
            combiner, _ = fit_combiner([one["held_out"] for one in first], self.lesson.labels, None, kernel, components)
            fused = combiner.margins(np.hstack([one["on_boxes"] for one in first]))
            return {"accuracy": self._accuracy_on_boxes(fused)}

        return float(self._cached(fit, NAMING, descriptors, kernel, components, detail)["accuracy"])

    def model(self, folder: str) -> Model:
        """What `fishcount train FOLDER --method siani` makes."""
        path = self.cache / self._key(NAMING, folder)
        if (path / "model.json").exists():
            return Model.load(path)
        return train_siani([Source(self.release / folder)], path, max_per_species=self.max_per_species)

    def run(self, model: Model, detector: str, parameters: Mapping[str, Any]) -> pl.DataFrame:
        """The dev videos' found boxes, each named alone with its best guess."""
        found = self.found(self.dev, detector, parameters)

        def name() -> dict[str, Array]:
            fusion, species = Fusion.load(model.path), np.empty(len(found), np.array(model.species).dtype)
            for (video,), boxes in found.with_row_index().group_by("video"):
                rows, crops = zip(*cut_boxes(Path(video), boxes), strict=True)
                species[boxes["index"][list(rows)]] = model.head.judge(fusion.embed(crops)).likely_species
            return {"species": species}

        return found.with_columns(**self._cached(name, DETECTING + NAMING, model.path.name, detector, parameters))

    def _accuracy_on_boxes(self, margins_of_boxes: Array) -> Array:
        guesses = np.array(self.lesson.classes)[margins_of_boxes.argmax(axis=1)]
        return np.array(self.accuracy(guesses == self.training_boxes.species, self.training))

    def _key(self, code: tuple[str, ...], *inputs: object) -> str:
        package = Path(fishcount.__file__).parent
        source = [file.read_text("utf-8") for pattern in code for file in sorted(package.glob(pattern))]
        return key_of(source, self.release, self.max_per_species, *inputs)

    def _cached(self, make: Callable[[], dict[str, Any]], code: tuple[str, ...], *inputs: object) -> dict[str, Array]:
        path = self.cache / f"{self._key(code, *inputs)}.npz"
        if not path.exists():
            with replacing(path) as scratch:
                np.savez(scratch, **make())
        with np.load(path) as saved:
            return dict(saved)
