"""`train --full` on reviewed surveys: the detector learns from her corrections, and is kept only if it does better."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from fishcount.detect.motion import Moment, moment_of_still, thumbnail
from fishcount.detect.network import Network
from fishcount.errors import FishcountError
from fishcount.evaluation.all_fish import are_hits
from fishcount.geometry import Array, Boxes
from fishcount.model import Model
from fishcount.pipeline.method import STAGES
from fishcount.species import NOT_FISH
from fishcount.storage import key_of
from fishcount.survey.survey import Survey
from fishcount.training.data.footage import Footage, load_footage
from fishcount.training.data.patches import PatchMaker
from fishcount.training.data.sources import gather
from fishcount.training.data.specimens import labelled_specimens
from fishcount.training.networks.detector_training import FILES, shapes_of, train_detectors
from fishcount.training.networks.distillation import FAST, STRONG
from fishcount.training.networks.identifier_training import kept_identifier
from fishcount.training.networks.weights import save_weights, saved_detectors, with_weights
from fishcount.training.recipe import Recipe, Source
from fishcount.training.teach.teaching import NothingToTeachError, lesson_from

_USUAL_MINUTES, _WRAPPING_UP_S = 15.0, 60.0
_FEWEST_FRAMES = 12
_STRETCHES, _LEFT_OUT_STRETCHES = 8, (2, 6)
"""The whole frames, in order, are cut into stretches, so that few of those left out border on those learned."""
_MOST_STEPS_A_FRAME = 60
"""More would only learn her frames by heart."""


class _Tally(NamedTuple):
    found: int
    false: int
    missed: int

    @property
    def f1(self) -> float:
        return 2 * self.found / max(2 * self.found + self.false + self.missed, 1)


def mend_detector(
    sources: Sequence[Source], output: Path, base: Model | None, minutes: float | None, replacing: bool
) -> Model:
    """The identifier stays as it is, so the model keeps its species and learns hers as a lesson."""
    ends = time.monotonic() + 60 * (minutes or _USUAL_MINUTES)
    start, work = with_weights(base or Survey(sources[0].path).model), output / ".training"
    detectors, identifier = saved_detectors(start), kept_identifier(start)
    head, taught = start.head, dict[str, object]()
    with suppress(NothingToTeachError):
        head, taught = lesson_from(sources, start, replacing)
    clips = [footage for source in sources for footage in load_footage(gather(source).clips, work / "frames")]
    learned, left_out = _parted(clips, sources[0].path)

    are_stills = 2 * sum(not footage.backgrounds for footage in left_out) > len(left_out)
    name = STRONG if are_stills and STRONG in detectors else FAST
    steps = _MOST_STEPS_A_FRAME * sum(len(footage.labelled) for footage in learned)
    recipe = Recipe(tuple(sources), detectors=(name,), detector_steps=steps)
    run = work / key_of(start.digests, minutes, [(str(one.path), one.boxes.tolist()) for one in learned])
    run.mkdir(parents=True, exist_ok=True)
    before = _tally(start.path / FILES[name], left_out)
    patches = PatchMaker([(sources[0], learned)], [one for footage in learned for one in labelled_specimens(footage)])
    torch.manual_seed(0)
    seconds = max(ends - time.monotonic() - _WRAPPING_UP_S, 1)
    trained, files, _ = train_detectors(saved_detectors(start), patches, recipe, run, seconds)
    (run / FILES[name]).write_bytes(files[FILES[name]])
    after = _tally(run / FILES[name], left_out)

    is_kept = after.f1 > before.f1
    detectors, files = (detectors | trained, files) if is_kept else (detectors, {})
    mended: dict[str, object] = {
        "frames_left_out": sum(len(footage.labelled) for footage in left_out),
        "is_kept": is_kept,
    }
    mended |= {when: own._asdict() | {"f1": round(own.f1, 4)} for when, own in (("before", before), ("after", after))}
    made = {"by": "mending", "mended": mended} | shapes_of(detectors) | identifier.made | taught
    model = Model.save(output, "network", head, start.files("detector", "identifier") | files, made)
    save_weights(output, {**detectors, "identifier": identifier.network})
    shutil.rmtree(work, ignore_errors=True)
    return model


def _parted(clips: Sequence[Footage], survey: Path) -> tuple[list[Footage], list[Footage]]:
    """The footage to learn from, and a quarter of the whole frames to judge by."""
    whole = [(one.path, frame) for one in clips if not one.only_clear_fish for frame in one.labelled.tolist()]
    if len(whole) < _FEWEST_FRAMES:
        raise FishcountError(
            f"{survey}: every fish is checked in only {len(whole)} frames, and judging a new detector takes "
            f"{_FEWEST_FRAMES}; audit more frames in review"
        )
    stretches = np.array_split(np.arange(len(whole)), _STRETCHES)
    judged = {whole[row] for number in _LEFT_OUT_STRETCHES for row in stretches[number]}
    learned, left_out = [], []
    for one in clips:
        is_judged = np.array([(one.path, frame) in judged for frame in one.labelled.tolist()])
        if not one.only_clear_fish:
            learned.append(_only(one, one.labelled[~is_judged]))
            left_out.append(_only(one, one.labelled[is_judged]))
        elif all(path != one.path for path, _ in judged):
            # Tracks that run through a judged frame would give its answer away.
            learned.append(one)
    return [one for one in learned if len(one.labelled)], [one for one in left_out if len(one.labelled)]


def _only(footage: Footage, frames: Array) -> Footage:
    rows = np.isin(footage.box_frames, frames)
    boxes = {name: getattr(footage, name)[rows] for name in ("box_frames", "boxes", "species")}
    return replace(footage, labelled=frames, **boxes)


def _tally(detector: Path, clips: Sequence[Footage]) -> _Tally:
    network = Network(detector)
    tally = np.zeros(3, int)
    for moment, fish in (pair for footage in clips for pair in _moments(footage)):
        found = network.find(moment)
        hits = are_hits(found[found[:, 4] >= STAGES.lapse.lowest_score], fish)
        tally += hits.sum(), (~hits).sum(), len(fish) - hits.sum()
    return _Tally(*tally.tolist())


def _moments(footage: Footage) -> Iterator[tuple[Moment, Boxes]]:
    for frame in footage.labelled.tolist():
        if footage.backgrounds:
            around = np.clip([frame - 1, frame + 1], 0, len(footage.frames) - 1)
            moment = Moment(footage.frames[frame], footage.backgrounds[0], *footage.frames[around])
        else:
            pictures = [footage.frames[0], *footage.neighbours[: STAGES.lapse.neighbours]]
            moment = moment_of_still(pictures, list(map(thumbnail, pictures)))
        yield moment, footage.boxes[(footage.box_frames == frame) & (footage.species != NOT_FISH)]
