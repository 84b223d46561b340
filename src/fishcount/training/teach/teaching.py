"""Teaching species: a lesson on top of a model, from checked tracks, crops and labelled footage."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fishcount.corrections.renaming import with_renamed_species
from fishcount.errors import FishcountError
from fishcount.identify import load_identifier
from fishcount.identify.head import Head
from fishcount.identify.lesson import Examples
from fishcount.identify.verdict import species_among
from fishcount.model import Model, check_model_folder
from fishcount.report.files import write_results
from fishcount.species import NOT_FISH, UNIDENTIFIED
from fishcount.storage import restored_on_failure
from fishcount.survey.lessons import changes_text, taught_with
from fishcount.survey.survey import Survey
from fishcount.training.data.sources import is_survey
from fishcount.training.recipe import Source
from fishcount.training.teach.examples import crop_examples, survey_examples, tidied
from fishcount.training.teach.testing import tested_lesson

log = logging.getLogger(__name__)


class NothingToTeachError(FishcountError):
    """No source names or rejects a fish."""


def teach(
    sources: Sequence[Source],
    output: Path,
    base: Model | None = None,
    *,
    replacing: bool = False,
    notes: Mapping[str, Any] | None = None,
) -> Model:
    """Save a model with the sources' species, and let it rename the unchecked tracks of the surveys among them.

    It keeps the species of `base`, or else of the first survey's model, unless it is `replacing` them. Each survey's
    log gets an action; a review gives `notes` for it, and writes the tables itself. If any step fails, the output and
    the surveys stay as they were.
    """
    surveys = [Survey(source.path) for source in sources if is_survey(source.path)]
    replacing = replacing or not (base or surveys)
    base = base or (surveys[0].model if surveys else Model.load())
    check_model_folder(output)
    head, made = lesson_from(sources, base, replacing)
    with ExitStack() as steps:
        lessons = [steps.enter_context(taught_with(survey, notes or {})) for survey in surveys]
        steps.enter_context(restored_on_failure(output))
        model = Model.save(output, "network", head, base.files("detector", "identifier"), {"by": "teaching"} | made)
        for survey, apply in zip(surveys, lessons, strict=True):
            log.info("%s: %s", survey.path.name, changes_text(apply(model)))
    for survey in (Survey(survey.path) for survey in surveys if notes is None):
        survey.warn_of_unplaced()
        write_results(survey)
    return model


def lesson_from(sources: Sequence[Source], base: Model, replacing: bool = False) -> tuple[Head, dict[str, Any]]:
    """The head of `base` with what the sources teach, and what a model's `made` says of that."""
    surveys = [Survey(source.path) for source in sources if is_survey(source.path)]
    for survey in surveys:
        base = with_renamed_species(base, survey.renamings)
    head, report = tested_lesson(*_examples_and_base(sources, surveys, base, replacing))
    made = {"sources": [source.path.name for source in sources], "lesson": report}
    return head, made | {"renamings": base.made.get("renamings", [])}


def _examples_and_base(
    sources: Sequence[Source], surveys: Sequence[Survey], base: Model, replacing: bool
) -> tuple[Examples, Head]:
    """All that the new lesson learns from, and the head that it goes on top of."""
    if base.method != "network":
        raise FishcountError(f"{base.path}: a {base.method} model cannot be taught; train a new one by that method")
    for survey in surveys:
        if survey.model.digests_of("identifier") != base.digests_of("identifier"):
            raise FishcountError(f"{survey.path}: was counted with another network than {base.path}; count it again")
    parts = [part for survey in surveys for part in survey_examples(survey)]
    others = [source for source in sources if not is_survey(source.path)]
    parts += crop_examples(others, load_identifier(base.method, base.path))
    if not any(set(part.species.tolist()) - {UNIDENTIFIED} for part in parts):
        raise NothingToTeachError(f"{sources[0].path}: no fish has a species yet; name a few in review, or give labels")
    if base.head.lesson and not replacing:
        # What a survey says now takes the place of what it said then.
        earlier = base.head.lesson.examples
        digests = [video.digest for one in surveys for record in one.records.values() for video in record.videos]
        parts.insert(0, earlier[~np.isin(earlier.origins, [digest for digest in digests if digest])])
    examples, head = tidied(Examples.joined(parts), base.species), replace(base.head, lesson=None)
    if replacing:
        if not (taught := species_among(examples.species.tolist())):
            raise FishcountError(f"{sources[0].path}: no fish has a species, so the model would name none")
        head = head.renamed(lambda name: name if name in (*taught, NOT_FISH) else UNIDENTIFIED)
    return examples, head
