"""Joining a deployment's chunks into one table of tracks, on one clock."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fishcount.geometry import Array
from fishcount.pipeline.analysis import BOX, Analysis, box_rows, by_track
from fishcount.pipeline.method import Part, StageSettings
from fishcount.storage import load_arrays
from fishcount.track.link import link_pieces
from fishcount.track.settings import TidySettings
from fishcount.track.tidy import is_double, tidy_track
from fishcount.video.settle import settled_window


def assemble(
    parts: Sequence[Part], videos: int, duration_s: float, keep_all: bool, stages: StageSettings, path: Path
) -> None:
    """Save the deployment's analysis. With `keep_all`, no box is dropped and none is added."""
    extras = [load_arrays(part.chunk, "thumbnails", "lost", "labelled_tracks") for part in parts]
    pieces = _concatenated(parts)
    times = pieces.frames["time_s"]
    labelled = np.concatenate([extra["labelled_tracks"] for extra in extras])
    if len(labelled) and (labelled >= 0).all():
        video = pieces.frames["video"][pieces.tracks["best_frame_row"]]
        track_of = np.unique(video.astype(np.int64) << 32 | labelled, return_inverse=True)[1]
    else:
        track_of = link_pieces(
            pieces.boxes["track"], pieces.boxes["frame_row"], times, pieces.boxes["box"], pieces.embeddings, stages.link
        )
    boxes = pieces.boxes
    boxes["track"] = track_of[boxes["track"]]
    boxes = by_track(boxes) if keep_all else _tidied(by_track(boxes), times, stages.tidy)
    kept = np.unique(boxes["track"])
    boxes["track"] = np.searchsorted(kept, boxes["track"])
    for part, extra in zip(parts, extras, strict=True):
        extra["thumbnails"]["time_s"] += part.start_s
    settled = settled_window(np.concatenate([extra["thumbnails"] for extra in extras]), duration_s, stages.settle)
    Analysis(pieces.frames, boxes, *_merged(pieces, track_of, kept)).save(
        path,
        analysed_s=np.bincount(pieces.frames["video"], pieces.frames["span_s"], videos),
        lost=np.bincount([part.video for part in parts], [extra["lost"] for extra in extras], videos).astype(int),
        settled=np.array(settled or ()),
    )


def _concatenated(parts: Sequence[Part]) -> Analysis:
    chunks = [Analysis.load(part.chunk) for part in parts]
    frames = pieces = 0
    for number, (part, chunk) in enumerate(zip(parts, chunks, strict=True)):
        chunk.frames["video"] = part.video
        chunk.frames["time_s"] += part.start_s
        chunk.boxes["frame_row"] += frames
        chunk.boxes["track"] += pieces
        chunk.tracks["best_frame_row"] += frames
        chunk.tracks["portrait"][:, 0] = number
        frames, pieces = frames + len(chunk.frames), pieces + len(chunk.tracks)
    return Analysis(*(np.concatenate(arrays) for arrays in zip(*(vars(c).values() for c in chunks), strict=True)))


def _tidied(boxes: Array, times: Array, settings: TidySettings) -> Array:
    tidy = [np.zeros(0, BOX)]
    times = np.ascontiguousarray(times)
    for rows in np.split(boxes, np.flatnonzero(np.diff(boxes["track"])) + 1) if len(boxes) else []:
        frame_row, found = tidy_track(rows["frame_row"], np.column_stack([rows["box"], rows["score"]]), times, settings)
        tidy.append(box_rows(frame_row, rows["track"][0], found))
    boxes = np.concatenate(tidy)
    return boxes[~is_double(boxes["track"], boxes["frame_row"], boxes["box"], boxes["score"], settings)]


def _merged(pieces: Analysis, track_of: Array, kept: Array) -> tuple[Array, Array]:
    """The kept tracks' rows, from their best pieces, and their embeddings, from all."""
    order = np.lexsort((-pieces.tracks["quality"], track_of))
    order = order[np.isin(track_of[order], kept)]
    starts = np.searchsorted(track_of[order], kept)
    rows = pieces.tracks[order]
    tracks, embeddings = rows[starts], pieces.embeddings[order[starts]]
    for track, (start, stop) in enumerate(zip(starts, [*starts[1:], len(order)], strict=False)):
        if stop - start > 1 and tracks["crops"][track]:
            weights = rows["crops"][start:stop] * (rows["quality"][start:stop] + 1e-6)
            embeddings[track] = weights @ pieces.embeddings[order[start:stop]] / weights.sum()
            tracks["crops"][track] = rows["crops"][start:stop].sum()
    return tracks, embeddings
