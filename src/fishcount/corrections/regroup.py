"""Making tracks of the boxes that marks own: each mark's boxes are one track, and the model's others keep theirs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fishcount.corrections.marks import PlacedMark
from fishcount.corrections.pool import NOBODY, BoxPool
from fishcount.geometry import Array, Rows
from fishcount.pipeline.analysis import BOX, TRACK, Analysis, by_track


class Regrouped(NamedTuple):
    analysis: Analysis
    sources: Rows
    owners: dict[int, int]
    """The number of the mark that decides each checked track."""
    brought: frozenset[int]


def regroup(pool: BoxPool, marks: Sequence[PlacedMark]) -> Regrouped:
    """A fish takes over the number, portrait and embedding of a model's track of which it owns more than half."""
    original, boxes = pool.analysis, pool.boxes
    count, sizes = len(original.tracks), np.diff(original.track_starts())
    owned = np.flatnonzero(boxes["owner"] != NOBODY)
    fish = _joined_across_videos(pool, marks, owned)[boxes["owner"][owned]]
    pairs, pair_of, shares = np.unique(fish << 32 | boxes["track"][owned], return_inverse=True, return_counts=True)

    track_of: dict[int, int] = {}
    on_models_tracks = set()
    for pair in np.argsort(-shares, kind="stable").tolist():
        one, track = divmod(int(pairs[pair]), 1 << 32)
        if track < count:
            on_models_tracks.add(one)
            if 2 * shares[pair] > sizes[track]:
                track_of.setdefault(one, track)
    taken_over, sources = np.array(sorted(track_of.values()), int), list(range(count))
    for one in np.unique(fish).tolist():
        if one not in track_of:
            track_of[one] = len(sources)
            sources.append(-1)
    tracks = boxes["track"].copy()
    tracks[owned] = np.array([track_of[one] for one in (pairs >> 32).tolist()], int)[pair_of]

    # What no mark owns of a track that was taken over is split off, and stays unchecked.
    has_rest = np.bincount(boxes["track"][owned], minlength=count)[taken_over] < sizes[taken_over]
    starts = original.track_starts()
    for track in taken_over[has_rest].tolist():
        rows = np.arange(starts[track], starts[track + 1])
        tracks[rows[boxes["owner"][rows] == NOBODY]] = len(sources)
        sources.append(track)

    is_unchanged = np.array_equal(tracks, original.boxes["track"])
    analysis = original if is_unchanged else _rebuilt(pool, tracks, np.array(sources, int))
    brought = frozenset(track for one, track in track_of.items() if one not in on_models_tracks)
    return Regrouped(analysis, np.array(sources, int), {track: one for one, track in track_of.items()}, brought)


def _joined_across_videos(pool: BoxPool, marks: Sequence[PlacedMark], owned: Rows) -> Array:
    """For each mark, the latest mark of its fish. A track that runs through several videos has a mark in each."""
    fish, boxes = np.arange(len(marks), dtype=np.int64), pool.boxes
    before, after = boxes[owned[:-1]], boxes[owned[1:]]
    changes = (np.diff(owned) == 1) & (before["track"] == after["track"]) & (before["owner"] != after["owner"])
    for one, other in zip(before["owner"][changes].tolist(), after["owner"][changes].tolist(), strict=True):
        if marks[one].video != marks[other].video and marks[one].mark.species == marks[other].mark.species:
            earlier, later = sorted((fish[one], fish[other]))
            fish[fish == earlier] = later
    return fish


def _rebuilt(pool: BoxPool, tracks: Rows, sources: Rows) -> Analysis:
    original = pool.analysis
    boxes = pool.boxes[list(BOX.names or ())].astype(BOX)
    boxes["track"] = tracks
    # A track without a source has no crops, so no portrait and an embedding of zeros.
    blank = np.array([(0, 0, 0, 0, (-1, -1))], TRACK)
    rows = np.concatenate([original.tracks, blank])[sources]
    analysis = Analysis(original.frames, by_track(boxes), rows, np.pad(original.embeddings, ((0, 1), (0, 0)))[sources])
    starts, new = analysis.track_starts(), np.arange(len(original.tracks), len(sources))
    rows["best_frame_row"][new] = analysis.boxes["frame_row"][(starts[new] + starts[new + 1]) // 2]
    return analysis
