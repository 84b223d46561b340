"""Telling which file a path means when it was written on another computer, or before the footage moved."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

PathLike = str | os.PathLike[str]


def as_paths(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))


def absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolving a link would lose the user's file name)


def path_parts(path: str) -> list[str]:
    """The folders and the name, whichever slashes separate them."""
    return [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..")]


class Endings[Item]:
    """Finds the items whose paths end most like a given one. Paths are given as their parts."""

    def __init__(self, paths: Iterable[tuple[Item, Sequence[str]]]) -> None:
        self._items: dict[tuple[str, ...], list[Item]] = defaultdict(list)
        for item, parts in paths:
            for start in range(len(parts) + 1):
                self._items[tuple(parts[start:])].append(item)

    def closest(self, parts: Sequence[str]) -> tuple[list[Item], int]:
        """The items that share the most last parts with these, and how many that is. With none shared, all tie."""
        for start in range(len(parts) + 1):
            if items := self._items.get(tuple(parts[start:])):
                return items, len(parts) - start
        return [], 0
