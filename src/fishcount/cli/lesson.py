"""Showing what a model learned."""

from typing import TYPE_CHECKING

from fishcount.cli.display import say, show_table

if TYPE_CHECKING:
    from fishcount.model import Model


def show_lesson(model: "Model") -> None:
    if lesson := model.made.get("lesson"):
        rows = lesson["species"].items()
        show_table(
            ["species", "examples", f"accuracy on {lesson['kept_out']} kept out", "advice"],
            [(name, row["examples"], row["accuracy"], "needs more examples" * row["needs_more"]) for name, row in rows],
        )
        if lesson["accuracy"] is not None:
            say(f"Accuracy over all that were kept out: {lesson['accuracy']:.3f}.")
    if rare := model.made.get("too_few_examples"):
        say(f"Too few examples to learn: {', '.join(rare)}.")
    say(f"{model.path} names {len(model.species)} species: {', '.join(model.species)}.")
