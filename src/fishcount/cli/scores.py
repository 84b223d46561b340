"""Showing scores."""

from collections.abc import Mapping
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


def show_scores(scores: Mapping[str, Any]) -> None:
    scope, naming = scores["scope"], scores["naming"]
    say(f"{scope['videos']} videos, {scores['detection']['labelled']} labelled boxes.")
    if scope["videos_left_out"] or scope["labelled_boxes_left_out"]:
        say(
            f"Left out: {scope['videos_left_out']} videos that failed or have no labels, and "
            f"{scope['labelled_boxes_left_out']} labelled boxes in frames that were not counted (see --rate all)."
        )
    rows = [(title, scores[part][key]) for part, titles in _HEADLINES.items() for key, title in titles.items()]
    show_table(["score", "value"], rows)
    if per_species := scores["counting"]["per_species"]:
        show_table(
            ["species", "labelled", "found", "matched", "F1", "NCS", "MaxN error", "recall of names"],
            [(name, *row.values(), naming["recall"].get(name)) for name, row in per_species.items()],
        )
    if confusion := naming["confusion"]:
        guesses = sorted({guess for row in confusion.values() for guess in row})
        names = [*guesses, *sorted(set(confusion) - set(guesses))]
        show_table(
            ["label, against likely species", *(str(place) for place in range(1, len(guesses) + 1))],
            [(f"{n:2} {name}", *map(confusion.get(name, {}).get, guesses)) for n, name in enumerate(names, 1)],
        )
