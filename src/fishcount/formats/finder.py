"""Which videos a row of the deployments table means."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from fishcount.formats.names import name_key
from fishcount.formats.tabular.sheet import Sheet
from fishcount.formats.tabular.typed import items_in
from fishcount.paths import Endings, path_parts
from fishcount.video.deployments import SIDES, in_order, recordings, side_of

_WHICH_SIDE = "must say whether left or right counts"


class Finder:
    """A cell names a file, a folder or a pattern, by as much of its path as tells it from the others."""

    def __init__(self, sheet: Sheet, videos: Sequence[Path]) -> None:
        self._sheet = sheet
        self._cells = {column: sheet.text(column).to_list() for column in ("files", "left", "right")}
        self._chapters = {video: group for group in recordings(videos) for video in group}
        self._texts = {video: "/".join(["", *_keys(str(video))]) for video in videos}
        self._videos_in: dict[Path, list[Path]] = defaultdict(list)
        for video in videos:
            for home in dict.fromkeys((video.with_suffix(""), video, *video.parents)):
                self._videos_in[home].append(video)
        # Files and folders by their own name, together with that of any folder above them or with none.
        self._homes: dict[tuple[str, str], list[Path]] = defaultdict(list)
        for home in self._videos_in:
            *above, own = _keys(str(home)) or [""]
            for folder in {"", *above}:
                self._homes[own, folder].append(home)

    def files_of(
        self, name: str, rows: list[int], camera: str | None, campaign: str | None
    ) -> tuple[list[Path], list[Path]]:
        """A deployment's files that count, and those of its other camera. A `campaign` is a folder to look in first."""
        plain, left, right = (self._listed(campaign or name, rows, column) for column in self._cells)
        side = SIDES.get((camera or "").casefold())
        if left or right:
            if left and right and not side:
                self._sheet.fail(rows[0], "camera", _WHICH_SIDE)
            counted, others = (right, left) if right and (side == "right" or not left) else (left, right)
            return list(dict.fromkeys([*plain, *counted])), others
        files = plain or self._find(name, campaign or name, rows[0], "deployment") or [Path(name)]
        sides = [side_of(file) for file in files]
        if {"left", "right"} <= set(sides):
            if not side:
                self._sheet.fail(rows[0], "camera", _WHICH_SIDE)
            chosen = [found == side for found in sides]
        else:
            chosen = [name_key(camera or "") in _keys(str(file)) for file in files]
            if side and not any(chosen) and len({file.parent for file in files}) > 1 and not any(sides):
                self._sheet.fail(rows[0], "camera", "fits no folder or file; list the files under left and right")
        counted = [file for file, is_chosen in zip(files, chosen, strict=True) if is_chosen] or files
        return counted, sorted(set(files) - set(counted))

    def _listed(self, name: str, rows: list[int], column: str) -> list[Path]:
        files = []
        for row in rows:
            for item in items_in(self._cells[column][row]):
                whole = self._find(item, name, row, column)
                parts = [] if whole else items_in(item, ",")
                files += whole or [f for part in parts for f in self._find(part, name, row, column) or [_missing(part)]]
        return list(dict.fromkeys(files))

    def _find(self, item: str, name: str, row: int, column: str) -> list[Path]:
        parts, own = _keys(item.strip('"')), name_key(name)
        if not parts:
            return []
        if re.search(r"[*?]", item):
            pattern = re.compile(fnmatch.translate("*/" + "/".join(parts).replace("[", "[[]")))
            found = [video for video, text in self._texts.items() if pattern.match(text)]
            return self._recordings([video for video in found if own in _keys(str(video))] or found)

        def fitting(folder: str) -> set[Path]:
            homes, shared = Endings(
                (home, _keys(str(home))) for home in self._homes.get((parts[-1], folder), [])
            ).closest(parts)
            # A path from another computer differs at its start, but must agree in the file's own folder.
            if shared < min(len(parts), 2):
                return set()
            return {home for home in homes if own in _keys(str(home))} or set(homes)

        best = fitting(own) or fitting(parts[-2] if len(parts) > 1 else "")
        outermost = [home for home in sorted(best) if best.isdisjoint(home.parents)]
        if len(outermost) > 1:
            self._sheet.fail(row, column, f"could mean {outermost[0]} or {outermost[1]}; give its folder too")
        return self._recordings(self._videos_in[outermost[0]]) if outermost else []

    def _recordings(self, videos: Sequence[Path]) -> list[Path]:
        """Naming one chapter names the recording."""
        return in_order(list(dict.fromkeys(chapter for video in videos for chapter in self._chapters[video])))


@lru_cache(maxsize=1 << 16)
def _keys(path: str) -> tuple[str, ...]:
    return tuple(name_key(part) for part in path_parts(path))


def _missing(item: str) -> Path:
    """Relative, which marks it as not among the inputs. A table alone never makes a file be read."""
    path = Path(item)
    return path.relative_to(path.anchor)
