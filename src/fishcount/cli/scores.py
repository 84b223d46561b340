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
    "all_fish": {
        "ap": "The detector's AP, before tracking",
        "count_error": "Count error, of all fish",
        "count_bias": "Count bias; below zero is too few",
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
_ALL_FISH = {
    "ratio": "fishcount's total over yours",
    "bias": "Bias for a deployment",
    "max_n_error": "Mean error for a deployment",
    "correlation": "Rank correlation over deployments",
}
_COUNTS_BY_DEPLOYMENT = {"manual": "manual", "fishcount": "fishcount"}
_COUNTS_BY_DEPLOYMENT |= {"manual_at_once": "manual at once", "fishcount_at_once": "fishcount at once"}
_BOXES_BY_DEPLOYMENT = {"labelled": "labelled", "found": "found", "f1": "F1"}
_BOXES_BY_DEPLOYMENT |= {"labelled_max_n": "labelled MaxN", "found_max_n": "found MaxN"}
_PASSES = {"manual_forward": "manual forward", "forward": "forward", "manual_backward": "manual backward"}
_PASSES |= {"backward": "backward", "matched": "matched"}
_PASSAGE = {"recall": "Share of your crossings found", "precision": "Share of its crossings right", "f1": "F1"}
_PASSAGE |= {"net_error": "Net passage, less yours", "same_species": "Matched crossings of the same species"}
_MOST_NAMED, _MOST_DEPLOYMENTS, _ENOUGH_DEPLOYMENTS = 8, 60, 10


def show_scores(scores: Mapping[str, Any]) -> None:
    {"counts": _show_agreement, "boxes": _show_box_scores, "passage": _show_passage}[scores["kind"]](scores)
    if len(scores["per_deployment"]) < _ENOUGH_DEPLOYMENTS:
        say("Intervals resample deployments. With so few they are too narrow, and under three give none.")


def _show_passage(scores: Mapping[str, Any]) -> None:
    scope, passage = scores["scope"], scores["passage"]
    say(f"{scope['deployments']} deployments; your table has no crossing in {scope['without_crossings']} of them.")
    if scope["crossings_left_out"]:
        say(f"Left out: {scope['crossings_left_out']} of your crossings, outside the footage that was counted.")
    rows = [row | {"deployment": name} for name, row in scores["per_deployment"].items() if any(row.values())]
    _show_deployments([passage | {"deployment": "all"}, *rows], _PASSES)
    _show_with_intervals(_PASSAGE, passage, passage["intervals"])


def _show_agreement(scores: Mapping[str, Any]) -> None:
    scope, all_fish = scores["scope"], scores["all_fish"]
    say(f"{scope['deployments']} deployments, {scope['in_the_labs_periods']} of them cut to the lab's own periods.")
    for key, title in _LEFT_OUT.items():
        _name(title, scope[key])
    say("All fish, named or not. Manual and fishcount are sums of MaxN; at once is the most fish in one frame.")
    _show_deployments(scores["per_deployment"], _COUNTS_BY_DEPLOYMENT)
    _show_with_intervals(_ALL_FISH, all_fish, all_fish["intervals"])
    say(
        f"fishcount's MaxN of all fish is surely too low in {all_fish['too_few']} deployments, and surely too high in "
        f"{all_fish['too_many']}. Unidentified fish share one MaxN, so its sums run low until you teach your species."
    )
    _show_species(scores["agreement"])
    say(f"The agreement plot is {scores['plot']}.")


def _show_species(agreement: Mapping[str, Any]) -> None:
    per_species = agreement["per_species"]
    if rows := {name: row for name, row in per_species.items() if row["can_be_named"]}:
        show_table(
            ["species", *_AGREEMENT.values(), "95% interval of bias"],
            [
                (name, *map(row.get, _AGREEMENT), _interval(row["intervals"]["bias"]))
                for name, row in (rows | {"all of these": agreement}).items()
            ],
        )
        say("Bias is fishcount less manual, where either saw the species.")
    others = sorted((name for name in per_species if name not in rows), key=lambda name: -per_species[name]["manual"])
    if lacking := [f"{name} {per_species[name]['manual']}" for name in others if per_species[name]["manual"]]:
        share = 1 - agreement["share_nameable"]
        _name(f"Scored only among all fish: {share:.0%} of the manual count, in taxa that it cannot name", lacking)


def _show_deployments(rows: Sequence[Mapping[str, Any]], columns: Mapping[str, str]) -> None:
    shown = [(row["deployment"], *map(row.get, columns)) for row in rows[:_MOST_DEPLOYMENTS]]
    show_table(["deployment", *columns.values()], shown)
    if len(rows) > len(shown):
        say(f"--json gives the other {len(rows) - len(shown)} deployments too.")


def _show_with_intervals(titles: Mapping[str, str], values: Mapping[str, Any], intervals: Mapping[str, Any]) -> None:
    rows = [(title, values[key], _interval(intervals.get(key))) for key, title in titles.items()]
    show_table(["score", "value", "95% interval"], rows)


def _interval(ends: Sequence[float] | None) -> str:
    return "{:.2f} to {:.2f}".format(*ends) if ends else ""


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
    titles = {key: title for own in _HEADLINES.values() for key, title in own.items()}
    values = {key: scores[part][key] for part, own in _HEADLINES.items() for key in own}
    _show_with_intervals(titles, values, scores["all_fish"]["intervals"])
    _show_deployments(scores["per_deployment"], _BOXES_BY_DEPLOYMENT)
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
