"""The views of the whole survey: what is left to check, the counts, and what has been taught."""

from typing import Any

from fishcount.counts.tally import Progress
from fishcount.review.actions.species import checklist_of
from fishcount.review.deployment import DeploymentState
from fishcount.review.session import ReviewSession
from fishcount.survey.lessons import MODELS
from fishcount.survey.tables import species_shown, species_totals
from fishcount.training.lesson_report import outcome_text

_PAGE = 40


def progress_view(session: ReviewSession) -> dict[str, Any]:
    return Progress.of([state.tally for state in session.deployments])._asdict() | {"unplaced": len(session.unplaced)}


def counts_view(session: ReviewSession, first: int) -> dict[str, Any]:
    """A page of deployments against species. Those that failed are listed too, so that none reads as empty."""
    sites, records = {state.record.name: state for state in session.deployments}, list(session.survey.records.values())
    species = species_shown(state.tally for state in session.deployments)
    first = max(min(first, len(records) - 1), 0) // _PAGE * _PAGE
    rows = [
        {"deployment": record.name, "status": record.status}
        | (_cells(sites[record.name], species) if record.name in sites else {})
        for record in records[first : first + _PAGE]
    ]
    return {"species": species, "rows": rows, "first": first, "page": _PAGE, "total": len(records)}


def _cells(state: DeploymentState, species: list[str]) -> dict[str, Any]:
    cells = list(map(state.tally.cell, species))
    return {"site": state.number, "all_fish": state.tally.all_fish_max_n, "left": len(state.left), "cells": cells}


def species_view(session: ReviewSession) -> dict[str, Any]:
    totals = [total for total in species_totals([state.tally for state in session.deployments]) if total["tracks"]]
    return {"totals": totals, "checklist": len(checklist_of(session))}


def lesson_view(session: ReviewSession) -> dict[str, Any]:
    """With the present lesson's test, in words, and the names that it changed."""
    survey, view = session.survey, species_view(session) | {"lesson": None}
    if survey.settings.is_taught and "individuals" in (report := survey.model.made.get("lesson", {})):
        lessons = (action.notes for action in reversed(session.corrections.actions) if MODELS in action.notes)
        species = {name: row | {"outcome": outcome_text(row)} for name, row in report["species"].items()}
        changes = next(
            (notes.get("changes") for notes in lessons if notes[MODELS][1]["model"] == survey.settings.model), None
        )
        view["lesson"] = {"outcome": outcome_text(report), "species": species, "changes": changes or []}
    return view
