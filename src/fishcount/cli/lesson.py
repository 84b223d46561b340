"""Showing what a model learned."""

from typing import TYPE_CHECKING

from fishcount.cli.display import say, show_table
from fishcount.training.lesson_report import outcome_text

if TYPE_CHECKING:
    from fishcount.model import Model


def show_lesson(model: Model) -> None:
    if (lesson := model.made.get("lesson")) and "individuals" in lesson:
        rows: list[tuple] = [
            (name, row["examples"], row["individuals"], outcome_text(row), "needs more examples" * row["needs_more"])
            for name, row in lesson["species"].items()
        ]
        show_table(["species", "examples", "individuals", "on encounters kept out", "advice"], rows)
        say(f"On all encounters kept out: {outcome_text(lesson)}.")
    elif lesson:
        show_table(
            ["species", "examples", f"accuracy on {lesson['kept_out']} kept out", "advice"],
            [
                (name, row["examples"], row["accuracy"], "needs more examples" * row["needs_more"])
                for name, row in lesson["species"].items()
            ],
        )
        if lesson["accuracy"] is not None:
            say(f"Accuracy over all that were kept out: {lesson['accuracy']:.3f}.")
    if mended := model.made.get("mended"):
        rows = [(when, *mended[when].values()) for when in ("before", "after")]
        show_table([f"on {mended['frames_left_out']} frames left out", "found", "false", "missed", "F1"], rows)
        if mended["is_kept"]:
            say(f"The new detector is kept. To use it, count again with --model {model.path}")
        else:
            say("The new detector did no better, so the model keeps the earlier one.")
    if rare := model.made.get("too_few_examples"):
        say(f"Too few examples to learn: {', '.join(rare)}.")
    say(f"{model.path} names {len(model.species)} species: {', '.join(model.species)}.")
