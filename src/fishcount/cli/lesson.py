"""Showing what a model learned."""

from typing import TYPE_CHECKING

from fishcount.cli.display import say

if TYPE_CHECKING:
    from fishcount.model import Model


def show_lesson(model: "Model") -> None:
    say(f"{model.path} names {len(model.species)} species: {', '.join(model.species)}.")
