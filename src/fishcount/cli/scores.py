"""Showing scores."""

from collections.abc import Mapping, Sequence
from typing import Any

from fishcount.cli.display import say, show_table

_HEADLINES = {
    "detection": {
        "f1_all_frames": "Detection F1, all frames",
        "f1_labelled_frames": "Detection F1, frames with a label",
        "reef_f1": "Reef F1 (small unmatched boxes forgiven)",
        "precision": "Precision",
        "recall": "Recall",
    },
    "naming": {
        "accuracy": "Species accuracy of matched boxes",
        "mean_recall": "Mean recall over species",
        "named": "Share given a name",
        "right_among_named": "Right among those named",
        "other_taxa_named": "Other taxa given one of the model's names",
    },
    "counting": {"ncs_weighted": "NCS, weighted", "ncs_mean": "NCS, plain mean", "max_n_error": "MaxN error"},
}


_PER_SPECIES = {"labelled": "labelled", "found": "found", "matched": "matched", "precision": "precision"}
_PER_SPECIES |= {"recall": "recall", "f1": "F1", "ncs": "NCS", "max_n_error": "MaxN error"}
_AGREEMENT = {"pairs": "deployments", "manual": "manual", "fishcount": "fishcount", "bias": "bias"}
_AGREEMENT |= {"max_n_error": "MaxN error", "exact": "exact", "missed": "missed", "extra": "extra"}
_LEFT_OUT = {
    "partial": "Compared, though only partly analysed",
    "not_analysed": "Left out, as they could not be counted",
    "only_in_the_counts": "Left out, as the survey lacks them",
    "only_in_the_survey": "Left out, as the manual counts lack them",
}
_MOST_NAMED = 8


def show_scores(scores: Mapping[str, Any]) -> None:
    (_show_agreement if scores["kind"] == "counts" else _show_box_scores)(scores)


def _show_agreement(scores: Mapping[str, Any]) -> None:
    scope, agreement = scores["scope"], scores["agreement"]
    say(f"{scope['deployments']} deployments, {scope['in_the_labs_periods']} of them cut to the lab's own periods.")
    for key, title in _LEFT_OUT.items():
        _name(title, scope[key])
    per_species = agreement["per_species"]
    rows = {name: row for name, row in per_species.items() if row["can_be_named"]} | {"all of these": agreement}
    show_table(["species", *_AGREEMENT.values()], [(name, *map(row.get, _AGREEMENT)) for name, row in rows.items()])
    say("Manual and fishcount are sums of MaxN. Bias is fishcount less manual, where either saw the species.")
    others = sorted((name for name in per_species if name not in rows), key=lambda name: -per_species[name]["manual"])
    if lacking := [f"{name} {per_species[name]['manual']}" for name in others if per_species[name]["manual"]]:
        _name(
            f"Not scored: {1 - agreement['share_nameable']:.0%} of the manual count, in taxa that it cannot name",
            lacking,
        )
    if unnamed := sum(per_species[name]["fishcount"] for name in others):
        say(f"fishcount's MaxN of unidentified fish adds up to {unnamed}.")
    say(f"The agreement plot is {scores['plot']}.")


def _name(title: str, names: Sequence[str]) -> None:
    if names:
        say(f"{title} ({len(names)}): {', '.join(names[:_MOST_NAMED])}{', ...' * (len(names) > _MOST_NAMED)}")


def _show_box_scores(scores: Mapping[str, Any]) -> None:
    scope, naming = scores["scope"], scores["naming"]
    say(f"{scope['videos']} videos, {scores['detection']['labelled']} labelled boxes.")
    if scope["videos_left_out"] or scope["labelled_boxes_left_out"]:
        say(
            f"Left out: {scope['videos_left_out']} videos that failed or have no labels, and "
            f"{scope['labelled_boxes_left_out']} labelled boxes in frames that were not counted (see --rate all)."
        )
    if scope["videos_without_fish"]:
        say(f"{scope['videos_without_fish']} of the videos have no labelled box, and are taken to hold no fish.")
    if scope["boxes_were_given"]:
        say("The survey's boxes were given, so only the scores of species say anything of the model.")
    rows = [(title, scores[part][key]) for part, titles in _HEADLINES.items() for key, title in titles.items()]
    show_table(["score", "value"], rows)
    if per_species := scores["counting"]["per_species"]:
        show_table(
            ["species", *_PER_SPECIES.values(), "recall of names"],
            [(name, *map(row.get, _PER_SPECIES), naming["recall"].get(name)) for name, row in per_species.items()],
        )
    if confusion := naming["confusion"]:
        guesses = sorted({guess for row in confusion.values() for guess in row})
        names = [*guesses, *sorted(set(confusion) - set(guesses))]
        show_table(
            ["label, against likely species", *(str(place) for place in range(1, len(guesses) + 1))],
            [(f"{n:2} {name}", *map(confusion.get(name, {}).get, guesses)) for n, name in enumerate(names, 1)],
        )
