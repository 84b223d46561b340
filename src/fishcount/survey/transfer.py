"""Laying marks over an analysis that they were not made on, whose frames, boxes and tracks may all differ.

A mark is a path. It takes the boxes along it, and the rest of their tracks. Where it finds none, it brings its own.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fishcount.geometry import Array, areas, lengths, shared_area
from fishcount.pipeline.analysis import BOX, TRACK, Analysis, box_rows, by_track
from fishcount.species import NOT_FISH
from fishcount.survey.corrections import Mark
from fishcount.survey.records import Video

_SAME_FISH, _SAME_OBJECT = 0.2, 0.5
"""The least overlap for a name, and for a rejection, which must not take the fish beside what was rejected."""
_LEAST_AGREEMENT = 1 / 3
"""Of the frames that a path and a track share. With less, they only cross."""
_LENGTHS_PER_S = 3.0
_FURTHEST_S = 2.0
"""How far from a marked frame that is no longer analysed another may stand in for it."""
_NOBODY = -1

Placed = tuple[int, Mark]
"""A mark with its video's place in the deployment."""


@dataclass
class _Fish:
    """All that was said of one track of one analysis."""

    latest: Mark
    by_video: dict[int, Mark] = field(default_factory=dict)

    @property
    def is_rejected(self) -> bool:
        return self.latest.species == NOT_FISH


def transfer(analysis: Analysis, videos: Sequence[Video], marks: Sequence[Placed]) -> tuple[Analysis, dict[int, Mark]]:
    """The analysis with the fish that it missed, and the mark that decides each track. Later marks win."""
    fish, layer = _fish_of(marks), _Layer(analysis, videos)
    # A mark may speak of boxes that the marks of an earlier analysis brought, so analyses take turns.
    for source in dict.fromkeys(mark.analysis for _, mark in marks):
        layer.lay({number: one for number, one in enumerate(fish) if one.latest.analysis == source})
    return layer.finished([one.latest for one in fish])


def with_added(analysis: Analysis, marks: Sequence[Placed]) -> Analysis:
    """The analysis with a new track for each fish that a person added to one of its own frames."""
    boxes = np.zeros(len(marks), BOX)
    for row, (video, mark) in enumerate(marks):
        first, analysed = _frames_of(analysis.frames, video)
        at = first + min(int(np.searchsorted(analysed, mark.boxes[0][0])), len(analysed) - 1)
        boxes[row] = at, len(analysis.tracks) + row, mark.boxes[0][1:], 1
    return _extended(analysis, joined(analysis.boxes, boxes), len(marks))


def ranges(starts: Array, stops: Array) -> Array:
    """The whole numbers from each start up to its stop, end to end."""
    sizes = stops - starts
    return np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum())


def joined(*tables: Array) -> Array:
    """NumPy joins structured arrays field by field, which is several times slower than this."""
    return np.concatenate([np.ascontiguousarray(table).view(np.uint8) for table in tables]).view(tables[0].dtype)


def _fish_of(marks: Sequence[Placed]) -> list[_Fish]:
    """In the order in which each was last marked."""
    fish: dict[tuple[str, int], _Fish] = {}
    for video, mark in marks:
        earlier = fish.pop((mark.analysis, mark.track), _Fish(mark))
        fish[mark.analysis, mark.track] = _Fish(mark, earlier.by_video | {video: mark})
    # A duplicate was a slip of its own analysis. In another, the one box there is the fish.
    return [one for one in fish.values() if one.latest.basis != "duplicate"]


def _frames_of(frames: Array, video: int) -> tuple[int, Array]:
    """The first row of a video's analysed frames, and their numbers."""
    own = frames["video"] == video
    return int(own.argmax()), frames["frame"][own]


def _extended(analysis: Analysis, boxes: Array, more: int) -> Analysis:
    """New tracks have no crops, so no portrait and an embedding of zeros."""
    tracks = np.zeros(more, TRACK)
    tracks["portrait"] = -1
    embeddings = np.pad(analysis.embeddings, ((0, more), (0, 0)))
    return Analysis(analysis.frames, boxes, joined(analysis.tracks, tracks), embeddings)


class _Layer:
    """Boxes, and the fish that owns each. Fish are numbered so that the later marked has the higher number."""

    def __init__(self, analysis: Analysis, videos: Sequence[Video]) -> None:
        self._analysis, self._videos = analysis, videos
        self._frames = [_frames_of(analysis.frames, video) for video in range(len(videos))]
        self._boxes = analysis.boxes.copy()
        self._owner = np.full(len(self._boxes), _NOBODY)

    def lay(self, fish: dict[int, _Fish]) -> None:
        """The fish of one analysis, no two of which are the same."""
        paths = {number: self._path_of(one) for number, one in fish.items()}
        at, track = self._boxes["at"].copy(), self._boxes["track"].copy()
        rows_of = _Rows(track)
        hits = self._hits(fish, paths, _Rows(at))
        followers: dict[int, dict[int, Array]] = defaultdict(dict)
        taken: dict[int, list[Array]] = defaultdict(list)
        for number, rows in hits.items():
            for one in np.unique(track[rows]).tolist():
                shared = np.isin(at[rows_of([one])], paths[number][0]["at"]).sum()
                if len(on_track := rows[track[rows] == one]) >= _LEAST_AGREEMENT * shared:
                    followers[one][number] = on_track
            taken[number].append(at[rows])
        homes = {}
        for one, claims in followers.items():
            rows = rows_of([one])
            owner = self._owners_along(rows, claims, fish, hits)
            self._owner[rows] = np.maximum(self._owner[rows], owner)
            for number in claims:
                taken[number].append(at[rows[owner == number]])
                if (owner == number).all():
                    homes[number] = one
        brought = []
        for number in (number for number, one in fish.items() if not one.is_rejected):
            path = paths[number][0]
            path = path[~np.isin(path["at"], np.concatenate([at[:0], *taken[number]]))]
            path["track"] = homes.get(number, len(self._analysis.tracks) + number)
            brought.append((path, np.full(len(path), number)))
        self._boxes = joined(self._boxes, *(path for path, _ in brought))
        self._owner = np.concatenate([self._owner, *(owner for _, owner in brought)])

    def _path_of(self, fish: _Fish) -> tuple[Array, float]:
        """Its box in each analysed frame, and the seconds by which that may be out of date."""
        path, late_s = [np.zeros(0, BOX)], 0.0
        for video, mark in sorted(fish.by_video.items()):
            (first, analysed), anchors = self._frames[video], np.array(mark.boxes, float)
            marked = anchors[:, 0]
            rows = np.arange(np.searchsorted(analysed, int(marked[0])), np.searchsorted(analysed, int(marked[-1]) + 1))
            before = marked[np.searchsorted(marked, analysed[rows], side="right") - 1]
            rows = rows[(before == analysed[rows]) | ~np.isin(before, mark.hidden_after)]
            if not len(rows) and len(analysed) and len(fish.by_video) == 1:
                off_s = np.maximum(marked[0] - analysed, analysed - marked[-1]).clip(0) * self._videos[video].frame_s
                late_s = float(off_s.min())
                rows = off_s.argmin(keepdims=True)[: int(late_s <= _FURTHEST_S)]
            found = [np.interp(analysed[rows], marked, column) for column in anchors.T[1:]]
            path.append(box_rows(first + rows, 0, np.column_stack([*found, np.ones(len(rows))])))
        return joined(*path), 0.0 if fish.is_rejected else late_s

    def _hits(
        self, fish: dict[int, _Fish], paths: dict[int, tuple[Array, float]], rows_at: "_Rows"
    ) -> dict[int, Array]:
        """The rows of the boxes on each path. In each frame, the best overlaps pair off first."""
        pairs = []
        for number, (path, late_s) in paths.items():
            rows = rows_at(path["at"])
            at = self._boxes["at"][rows]
            mine, theirs = path["box"][np.searchsorted(path["at"], at)], self._boxes["box"][rows]
            reach = lengths(mine)[:, None] * _LENGTHS_PER_S * late_s * np.array([-1, -1, 2, 2])
            mine, theirs = mine + reach, theirs + reach
            shared = shared_area(mine, theirs)
            overlap = shared / np.maximum(areas(mine) + areas(theirs) - shared, 1e-9)
            near = overlap >= (_SAME_OBJECT if fish[number].is_rejected else _SAME_FISH)
            pairs += [(*pair, number) for pair in zip(*(c[near].tolist() for c in (overlap, at, rows)), strict=True)]
        found: dict[int, dict[int, int]] = defaultdict(dict)
        claimed = set()
        for _, frame, row, number in sorted(pairs, reverse=True):
            if row not in claimed and frame not in found[number]:
                claimed.add(row)
                found[number][frame] = row
        return {number: np.array(list(rows.values())) for number, rows in found.items()}

    def _owners_along(
        self, rows: Array, claims: dict[int, Array], fish: dict[int, _Fish], hits: dict[int, Array]
    ) -> Array:
        """Each box of a track goes to the fish that was on the track nearest in time, if that can be there."""
        at = self._boxes["at"]
        hit_at = at[np.concatenate(list(claims.values()))]
        order = np.argsort(hit_at)
        hit_by = np.repeat(list(claims), [len(hit) for hit in claims.values()])[order]
        owner = hit_by[np.searchsorted((hit_at[order][:-1] + hit_at[order][1:]) / 2, at[rows])]
        for number, hit in claims.items():
            is_elsewhere = np.isin(at[rows], at[hits[number]]) & ~np.isin(rows, hit)
            is_beyond = (at[rows] < at[hit].min()) | (at[rows] > at[hit].max())
            # Weed that a fish's track begins on must not cost the whole fish.
            is_spared = is_beyond & fish[number].is_rejected & (is_beyond.mean() > 0.5)
            owner[(owner == number) & (is_elsewhere | is_spared)] = _NOBODY
        return owner

    def finished(self, marks: Sequence[Mark]) -> tuple[Analysis, dict[int, Mark]]:
        """Split each track that holds two species, or boxes that no mark speaks of. Those keep the track's number."""
        boxes, owner, own_tracks = self._boxes, self._owner, len(self._analysis.tracks)
        rows_of = _Rows(boxes["track"].copy())
        decided: dict[int, Mark] = {}
        new_tracks: dict[int, int] = {}
        for track in np.unique(boxes["track"][owner != _NOBODY]).tolist():
            rows = rows_of([track])
            numbers, sizes = np.unique(owner[rows], return_counts=True)
            stays = track < own_tracks and numbers[0] != _NOBODY and marks[numbers[sizes.argmax()]].species
            for number in numbers[numbers != _NOBODY].tolist():
                home = track
                if marks[number].species != stays:
                    home = new_tracks.setdefault(number, own_tracks + len(new_tracks))
                    boxes["track"][rows[owner[rows] == number]] = home
                decided[home] = marks[number]
        return _extended(self._analysis, by_track(boxes), len(new_tracks)), decided


class _Rows:
    """Finds the rows at which a column has given values."""

    def __init__(self, column: Array) -> None:
        self._order = np.argsort(column, kind="stable")
        self._sorted = column[self._order]

    def __call__(self, values: Sequence[int] | Array) -> Array:
        wanted = np.asarray(values, self._sorted.dtype)
        return self._order[ranges(self._sorted.searchsorted(wanted), self._sorted.searchsorted(wanted, "right"))]
