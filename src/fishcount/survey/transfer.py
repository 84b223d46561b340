"""Laying marks over an analysis, whether or not it is the one that they were made on."""

from collections.abc import Sequence

import numpy as np

from fishcount.geometry import Array, iou
from fishcount.pipeline.analysis import TRACK, Analysis, box_rows, by_track
from fishcount.species import NOT_FISH
from fishcount.survey.corrections import Mark

_SAME_FISH = 0.3

Placed = tuple[int, Mark]
"""A mark with its video's place in the deployment."""


def apply_marks(analysis: Analysis, name: str, marks: Sequence[Placed]) -> tuple[Analysis, dict[int, Mark]]:
    """The analysis with the fish that it missed, and the mark that decides each track. Later marks win."""
    decided: dict[int, Mark] = {}
    own_tracks = len(analysis.tracks)
    latest = {(mark.analysis, mark.track, video): order for order, (video, mark) in enumerate(marks)}
    marks = [marks[order] for order in sorted(latest.values())]
    # Foreign marks and added fish come first: they make the tracks that later marks may speak of.
    loose = [(video, mark) for video, mark in marks if mark.analysis != name or mark.track >= own_tracks]
    if loose:
        analysis, decided = _Transfer(analysis, name).of(loose)
    order_of = {id(mark): order for order, (_, mark) in enumerate(marks)}
    for order, (_, mark) in enumerate(marks):
        if mark.analysis == name and mark.track < own_tracks and order >= order_of[id(decided.get(mark.track, mark))]:
            decided[mark.track] = mark
    return analysis, decided


class _Transfer:
    def __init__(self, analysis: Analysis, name: str) -> None:
        self._analysis, self._name = analysis, name
        self._boxes = analysis.boxes.copy()
        self._frame_keys = analysis.frames["video"].astype(np.int64) << 32 | analysis.frames["frame"]
        self._rows_at: dict[int, list[int]] = {}
        for row, at in enumerate(self._boxes["at"].tolist()):
            self._rows_at.setdefault(at, []).append(row)
        self._owner = np.full(len(self._boxes), -1)
        """The mark that decides each box."""
        self._claimed: dict[tuple[str, int], int] = {}
        self._missed: list[tuple[Array, int]] = []

    def of(self, marks: Sequence[Placed]) -> tuple[Analysis, dict[int, Mark]]:
        for order, (video, mark) in enumerate(marks):
            self._place(order, video, mark, marks)
        return self._rebuilt([mark for _, mark in marks])

    def _place(self, order: int, video: int, mark: Mark, marks: Sequence[Placed]) -> None:
        anchors = np.array(mark.boxes, float).reshape(-1, 5)
        at = self._nearest_frames(video, anchors[:, 0].astype(np.int64))
        if at is None:
            return
        at, first = np.unique(at, return_index=True)
        boxes = anchors[first, 1:]
        hits = np.array([self._hit(mark, one, box) for one, box in zip(at.tolist(), boxes, strict=True)])
        for track in np.unique(self._boxes["track"][hits[hits >= 0]]):
            rows = np.arange(*np.searchsorted(self._boxes["track"], [track, track + 1]))
            # Where the person saw this fish the mark overrules; elsewhere on the track it only fills in.
            inside = (self._boxes["at"][rows] >= at[0]) & (self._boxes["at"][rows] <= at[-1])
            self._owner[rows[inside | (self._owner[rows] < 0)]] = order
            hits[(hits < 0) & np.isin(at, self._boxes["at"][rows])] = len(self._boxes)
        unseen = box_rows(at, 0, np.column_stack([boxes, np.ones(len(at))]))[hits < 0]
        # A fish that was marked in two earlier analyses is still one fish.
        self._missed = [
            (self._without(rows, unseen) if marks[o][1].analysis != mark.analysis else rows, o)
            for rows, o in self._missed
        ]
        if len(unseen) and (mark.species != NOT_FISH or mark.analysis == self._name):
            self._missed.append((unseen, order))

    def _nearest_frames(self, video: int, frames: Array) -> Array | None:
        first, stop = np.searchsorted(self._frame_keys, [video << 32, (video + 1) << 32])
        analysed = self._analysis.frames["frame"][first:stop]
        return first + np.searchsorted((analysed[:-1] + analysed[1:]) / 2, frames) if len(analysed) else None

    def _hit(self, mark: Mark, at: int, box: Array) -> int:
        """The box that shows the same fish. Two fish of one analysis never become one."""
        rows = [
            row for row in self._rows_at.get(at, []) if self._claimed.get((mark.analysis, row)) in (None, mark.track)
        ]
        if mark.analysis == self._name or not rows:
            return -1
        overlap = iou(box[None], self._boxes["box"][rows])[0]
        if overlap.max() < _SAME_FISH:
            return -1
        self._claimed[mark.analysis, rows[overlap.argmax()]] = mark.track
        return rows[overlap.argmax()]

    @staticmethod
    def _without(rows: Array, others: Array) -> Array:
        same = (rows["at"][:, None] == others["at"]) & (iou(rows["box"], others["box"]) >= _SAME_FISH)
        return rows[~same.any(axis=1)]

    def _rebuilt(self, marks: Sequence[Mark]) -> tuple[Analysis, dict[int, Mark]]:
        """A track that holds fish of two marked species is split."""
        boxes, decided = self._boxes, {}
        tracks, embeddings = [self._analysis.tracks], [self._analysis.embeddings]
        count = len(self._analysis.tracks)
        home: dict[int, int] = {}
        number_of: dict[tuple[int, str], int] = {}
        original = boxes["track"].copy()
        for track, order in np.unique(np.column_stack([original, self._owner])[self._owner >= 0], axis=0).tolist():
            kind = track, marks[order].species
            if kind not in number_of and track in decided:
                tracks.append(self._analysis.tracks[track : track + 1])
                embeddings.append(np.zeros_like(self._analysis.embeddings[:1]))
                number_of[kind], count = count, count + 1
            home[order] = number_of.setdefault(kind, track)
            decided[home[order]] = marks[order]
            rows = self._analysis.rows_of(track)
            boxes["track"][rows][self._owner[rows] == order] = home[order]
        added = []
        for rows, order in self._missed:
            if len(rows) and order not in home:
                tracks.append(np.array([(rows["at"][0], 0, np.sqrt(rows["box"][0, 2:].prod()), 0, (-1, -1))], TRACK))
                embeddings.append(np.zeros((1, self._analysis.embeddings.shape[1]), np.float16))
                home[order], decided[count], count = count, marks[order], count + 1
            rows["track"] = home.get(order, 0)
            added.append(rows)
        boxes = by_track(np.concatenate([boxes, *added]))
        return Analysis(self._analysis.frames, boxes, np.concatenate(tracks), np.concatenate(embeddings)), decided
