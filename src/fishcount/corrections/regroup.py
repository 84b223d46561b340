"""Making tracks of the boxes that marks own: each mark's boxes are one track, and the model's others keep theirs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fishcount.corrections.marks import PlacedMark
from fishcount.corrections.pool import NOBODY, BoxPool
from fishcount.geometry import Array, Rows
from fishcount.pipeline.analysis import TRACK, Analysis, by_track


class Regrouped(NamedTuple):
    analysis: Analysis
    sources: Rows
    owners: dict[int, int]
    """The number of the mark that decides each checked track."""
    brought: frozenset[int]


def regroup(pool: BoxPool, marks: Sequence[PlacedMark]) -> Regrouped:
    """A fish takes over the number, portrait and embedding of a model's track of which it owns more than half."""
    original, boxes = pool.analysis, pool.boxes
    count, sizes = len(original.tracks), np.diff(original.track_starts)
    owned = np.flatnonzero(pool.owners != NOBODY)
    fish = _joined_across_videos(pool, marks, owned)[pool.owners[owned]]
    pairs, pair_of, shares = np.unique(fish << 32 | boxes["track"][owned], return_inverse=True, return_counts=True)

    track_of: dict[int, int] = {}
    main_track_of: dict[int, int] = {}
    for pair in np.argsort(-shares, kind="stable").tolist():
        one, track = divmod(int(pairs[pair]), 1 << 32)
        if track < count:
            main_track_of.setdefault(one, track)
            if 2 * shares[pair] > sizes[track]:
                track_of.setdefault(one, track)
    taken_over, sources = np.array(sorted(track_of.values()), int), list(range(count))
    for one in np.unique(fish).tolist():
        if one not in track_of:
            track_of[one] = len(sources)
            # A part that she only split off keeps the model's name for the whole.
            sources.append(main_track_of.get(one, -1) if marks[one].mark.basis == "path" else -1)
    tracks = boxes["track"].copy()
    tracks[owned] = np.array([track_of[one] for one in (pairs >> 32).tolist()], int)[pair_of]

    # What no mark owns of a track that was taken over is split off, and stays unchecked.
    has_rest = np.bincount(boxes["track"][owned], minlength=count)[taken_over] < sizes[taken_over]
    starts = original.track_starts
    for track in taken_over[has_rest].tolist():
        rows = np.arange(starts[track], starts[track + 1])
        tracks[rows[pool.owners[rows] == NOBODY]] = len(sources)
        sources.append(track)

    is_unchanged = np.array_equal(tracks, original.boxes["track"]) and not pool.has_moved
    analysis = original if is_unchanged else _rebuilt(pool, tracks, np.array(sources, int))
    brought = frozenset(track for one, track in track_of.items() if one not in main_track_of)
    return Regrouped(analysis, np.array(sources, int), {track: one for one, track in track_of.items()}, brought)


def _joined_across_videos(pool: BoxPool, marks: Sequence[PlacedMark], owned: Rows) -> Array:
    """For each mark, the latest mark of its fish. A track that runs through several videos has a mark in each."""
    latest = {placed.mark.fish: number for number, placed in enumerate(marks) if placed.mark.fish}
    fish = np.array([latest.get(placed.mark.fish, number) for number, placed in enumerate(marks)], np.int64)
    # Marks that were made on separate files are one fish too, if the model now follows it from one into the other.
    tracks, owners = pool.boxes["track"][owned], pool.owners[owned]
    changes = (np.diff(owned) == 1) & (np.diff(tracks) == 0) & (np.diff(owners) != 0)
    for one, other in zip(owners[:-1][changes].tolist(), owners[1:][changes].tolist(), strict=True):
        first, second = marks[one], marks[other]
        if first.video != second.video and first.mark.species == second.mark.species and not first.mark.is_exact:
            earlier, later = sorted((fish[one], fish[other]))
            fish[fish == earlier] = later
    return fish


def _rebuilt(pool: BoxPool, tracks: Rows, sources: Rows) -> Analysis:
    original = pool.analysis
    boxes = pool.boxes.copy()
    boxes["track"] = tracks
    # A track without a source has no crops, so no portrait and an embedding of zeros.
    blank = np.array([(0, 0, 0, 0, (-1, -1))], TRACK)
    rows = np.concatenate([original.tracks, blank])[sources]
    analysis = Analysis(original.frames, by_track(boxes), rows, np.pad(original.embeddings, ((0, 1), (0, 0)))[sources])
    # A portrait from another part of the model's track may show another fish.
    own = analysis.boxes
    has_best = np.bincount(own["track"], own["frame_row"] == rows["best_frame_row"][own["track"]], len(rows)) > 0
    starts = analysis.track_starts
    moved = np.flatnonzero((~has_best | (sources < 0)) & (np.diff(starts) > 0))
    rows["best_frame_row"][moved] = own["frame_row"][(starts[moved] + starts[moved + 1]) // 2]
    rows["portrait"][moved] = -1
    return analysis
