"""The views of the whole survey: what is left to check, the counts, and what has been taught."""

from typing import Any

from fishcount.review.desk import Desk, Site
from fishcount.survey.tables import species_shown, species_totals

_PAGE = 40


def progress_view(desk: Desk) -> dict[str, Any]:
    return {
        "checks": sum(len(site.species) for site in desk.sites),
        "left": sum(len(site.left) for site in desk.sites),
    }


def counts_view(desk: Desk, first: int) -> dict[str, Any]:
    """A page of deployments against species. Those that failed are listed too, so that none reads as empty."""
    sites, records = {site.record.name: site for site in desk.sites}, list(desk.survey.records.values())
    species = species_shown(site.tally for site in desk.sites)
    first = max(min(first, len(records) - 1), 0) // _PAGE * _PAGE
    rows = [
        {"deployment": record.name, "status": record.status}
        | (_cells(sites[record.name], species) if record.name in sites else {})
        for record in records[first : first + _PAGE]
    ]
    return {"species": species, "rows": rows, "first": first, "page": _PAGE, "total": len(records)}


def _cells(site: Site, species: list[str]) -> dict[str, Any]:
    cells = list(map(site.tally.cell, species))
    return {"site": site.number, "all_fish": site.tally.all_fish_max_n, "left": len(site.left), "cells": cells}


def lesson_view(desk: Desk) -> dict[str, Any]:
    totals = [total for total in species_totals([site.tally for site in desk.sites]) if total["tracks"]]
    return {"totals": totals, "lesson": desk.survey.model.made.get("lesson") if desk.survey.about["taught"] else None}
