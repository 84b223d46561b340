"""Finding each mark's video among a survey's deployments, by its content."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fishcount.corrections.log import Log
from fishcount.corrections.marks import Action, Anchors, Mark, PlacedMark, Unplaced, standing
from fishcount.corrections.renaming import with_renamed_marks
from fishcount.paths import Endings, path_parts
from fishcount.pipeline.records import Record, Video

_TELLING_OPENING = 5
"""Videos that share their first 2 ** 5 coded pictures are one recording, whatever their names."""

Home = tuple[Record, int]
"""A deployment, and a video's place in it."""


class SortedMarks(NamedTuple):
    actions: list[Action]
    """Those that stand, oldest first."""
    by_deployment: dict[str, list[PlacedMark]]
    """Oldest first."""
    homeless: list[Unplaced]


class VideoFinder:
    def __init__(self, records: Iterable[Record]) -> None:
        self._by_content: dict[object, list[Home]] = defaultdict(list)
        self._by_path: dict[str, Home] = {}
        self._found: dict[tuple, Home | None] = {}
        self._of_action: dict[str, tuple[Action, list[tuple[str, PlacedMark | Unplaced]]]] = {}
        for record in records:
            for place, video in enumerate(record.videos):
                self._by_path[video.path] = record, place
                for key in (video.digest, *enumerate(video.openings)):
                    self._by_content[key].append((record, place))

    def sort(self, log: Log) -> SortedMarks:
        """Every mark that is neither undone nor dropped is either given to a deployment or said to be homeless."""
        actions = with_renamed_marks(standing(log.actions))
        dropped = {mark_id for action in actions for mark_id in action.drops}
        marks = SortedMarks(actions, defaultdict(list), [line for line in log.unreadable if line.id not in dropped])
        for action in actions:
            for deployment, mark in self._sorted(action):
                if mark.id in dropped:
                    continue
                if isinstance(mark, Unplaced):
                    marks.homeless.append(mark)
                else:
                    marks.by_deployment[deployment].append(mark)
        return marks._replace(by_deployment=dict(marks.by_deployment))

    def _sorted(self, action: Action) -> list[tuple[str, PlacedMark | Unplaced]]:
        """Each mark with its deployment's name. A review asks again after every action, so the answer is kept."""
        if action.id not in self._of_action or self._of_action[action.id][0] != action:
            marks: list[tuple[str, PlacedMark | Unplaced]] = []
            for number, mark in enumerate(action.marks):
                home, mark_id = self._home_of(mark), f"{action.id}/{number}"
                if home and home[0].analysis:
                    marks.append((home[0].name, PlacedMark(mark_id, home[1], _reshaped(mark, home[0].videos[home[1]]))))
                else:
                    marks.append(("", self._homeless(mark_id, mark)))
            self._of_action[action.id] = action, marks
        return self._of_action[action.id][1]

    def _home_of(self, mark: Mark) -> Home | None:
        key = mark.digest, mark.path, *mark.opening
        if key not in self._found:
            homes = self._by_content.get(mark.digest) or self._by_content.get(tuple(mark.opening), [])
            copies = Endings((home, path_parts(home[0].videos[home[1]].path)) for home in homes)
            closest, shared_parts = copies.closest(path_parts(mark.path))
            is_sure = mark.digest in self._by_content or shared_parts or (homes and mark.opening[0] >= _TELLING_OPENING)
            self._found[key] = closest[0] if is_sure else None
        return self._found[key]

    def _homeless(self, mark_id: str, mark: Mark) -> Unplaced:
        if not (home := self._home_of(mark) or self._by_path.get(mark.path)):
            return Unplaced(mark_id, "its video is not in the survey", mark)
        record, place = home
        if not (record.analysis and record.videos[place].analysed_s):
            return Unplaced(mark_id, "its video could not be analysed", mark)
        return Unplaced(mark_id, "its file now holds other footage", mark, record.name, place)


def _reshaped(mark: Mark, video: Video) -> Mark:
    """A mark without an opening was made on an analysis of release 0.1.0, which ignored pixel shape and mirroring."""
    if mark.opening or not video.from_unshaped:
        return mark
    matrix = np.reshape(video.from_unshaped, (2, 3))

    def moved(anchors: Anchors) -> Anchors:
        rows = np.array(anchors, float)
        one, other = (corner @ matrix[:, :2].T + matrix[:, 2] for corner in (rows[:, 1:3], rows[:, 1:3] + rows[:, 3:]))
        return np.column_stack([rows[:, 0], np.minimum(one, other), np.abs(one - other)]).tolist()

    return replace(mark, boxes=moved(mark.boxes), others=mark.others and list(map(moved, mark.others)))
