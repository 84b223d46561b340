"""Joining a deployment's chunks into one table of tracks, on one clock."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fishcount.geometry import Array, Mask, Rows
from fishcount.pictures import is_picture
from fishcount.pipeline.analysis import BOX, Analysis, box_rows, by_track
from fishcount.pipeline.method import Part, StageSettings
from fishcount.pipeline.records import Video
from fishcount.pipeline.usable import usable_time
from fishcount.storage import load_arrays
from fishcount.track.doubles import is_double, relays
from fishcount.track.link import link_pieces
from fishcount.track.settings import LinkSettings, TidySettings
from fishcount.track.tidy import tidy_track

_JOINED: tuple[str, ...] = (
    "frames",
    "boxes",
    "tracks",
    "embeddings",
    "thumbnails",
    "lost",
    "holes",
    "pieces",
    "has_tracks",
    "is_apart",
)
_JOINED += ("faint",)
_FRAME_ROWS = {"boxes": "frame_row", "faint": "frame_row", "thumbnails": "frame_row", "tracks": "best_frame_row"}


def assemble(parts: Sequence[Part], videos: Sequence[Video], keep_all: bool, stages: StageSettings, path: Path) -> None:
    """Save the deployment's analysis. With `keep_all`, no box is dropped and none is added.

    Its `detections` are the detector's own boxes, as they were before tracks were tidied.
    """
    pieces, more = _concatenated(parts, videos)
    times = np.ascontiguousarray(pieces.frames["time_s"])
    if len(more["labelled"]) and (more["labelled"] >= 0).all():
        video = pieces.frames["video"][pieces.tracks["best_frame_row"]]
        track_of: Array = np.unique(video.astype(np.int64) << 32 | more["labelled"], return_inverse=True)[1]
    else:
        link = replace(stages.link, hand_over_s=0) if keep_all else stages.link
        track_of = _linked(pieces, more["is_apart"], times, link)
    boxes, is_final = pieces.boxes, more["is_apart"][pieces.boxes["track"]] | keep_all
    boxes["track"] = track_of[boxes["track"]]
    tidy, part_of = tidied(boxes[~is_final], times, stages.tidy)
    track_of = _renumbered(track_of, part_of)
    boxes = by_track(np.concatenate([boxes[is_final], tidy]))
    kept = np.unique(boxes["track"])
    boxes["track"] = np.searchsorted(kept, boxes["track"])
    Analysis(pieces.frames, boxes, *_merged(pieces, track_of, kept)).save(
        path,
        detections=np.concatenate([pieces.boxes, more["faint"]]),
        analysed_s=np.bincount(pieces.frames["video"], pieces.frames["span_s"], len(videos)),
        lost=np.bincount(more["lost"]["video"], minlength=len(videos)),
        **usable_time(pieces.frames, more["thumbnails"], more["lost"], more["holes"], videos, stages.settle),
    )


def _concatenated(parts: Sequence[Part], videos: Sequence[Video]) -> tuple[Analysis, dict[str, Array]]:
    """The chunks end to end, and what else they hold. Time that an earlier video shows too is taken once."""
    starts_s, durations_s = np.array([(video.start_s, video.duration_s) for video in videos]).T
    new_from_s = np.array([video.start_s + video.repeated_s if video.repeated_s else -np.inf for video in videos])
    columns: dict[str, list[Array]] = {}
    # A season's embeddings are too many to hold twice, as joining a list of them would.
    embeddings, frames, pieces = bytearray(), 0, 0
    for number, part in enumerate(parts):
        chunk: dict[str, Any] = load_arrays(part.chunk, *_JOINED)
        for table in (chunk["frames"], chunk["lost"]):
            table["video"] += part.video
            table["time_s"] += starts_s[table["video"]]
            if is_picture(Path(videos[part.video].path)):
                table["span_s"] = durations_s[table["video"]]
        chunk["holes"] += starts_s[part.video]
        chunk["labelled"] = np.where(chunk.pop("has_tracks"), chunk.pop("pieces"), -1)
        chunk["is_apart"] = np.full(len(chunk["tracks"]), chunk["is_apart"])
        _drop_first_frames(chunk, int((chunk["frames"]["time_s"] < new_from_s[chunk["frames"]["video"]]).sum()))
        for table, column in _FRAME_ROWS.items():
            chunk[table][column] += frames
        chunk["boxes"]["track"] += pieces
        chunk["tracks"]["portrait"][:, 0] = number
        frames, pieces = frames + len(chunk["frames"]), pieces + len(chunk["tracks"])
        width = chunk["embeddings"].shape[1]
        embeddings += chunk.pop("embeddings").tobytes()
        for name, table in chunk.items():
            columns.setdefault(name, []).append(table)
    joined = {name: np.concatenate(columns.pop(name)) for name in list(columns)}
    joined["embeddings"] = np.frombuffer(embeddings, np.float16).reshape(pieces, width)
    return Analysis(*(joined.pop(name) for name in _JOINED[:4])), joined


def _drop_first_frames(chunk: dict[str, Any], count: int) -> None:
    if not count:
        return
    boxes = chunk["boxes"][chunk["boxes"]["frame_row"] >= count]
    kept, boxes["track"] = np.unique(boxes["track"], return_inverse=True)
    chunk |= {name: chunk[name][kept] for name in ("tracks", "embeddings", "labelled", "is_apart")}
    chunk |= {"frames": chunk["frames"][count:], "boxes": boxes}
    chunk |= {name: chunk[name][chunk[name]["frame_row"] >= count] for name in ("thumbnails", "faint")}
    for table, column in _FRAME_ROWS.items():
        chunk[table][column] = np.maximum(chunk[table][column] - count, 0)


def _linked(pieces: Analysis, is_apart: Mask, times: Array, settings: LinkSettings) -> Rows:
    """The track of each piece. Those of pictures that are far apart are joined to none."""
    followed, boxes = np.flatnonzero(~is_apart), pieces.boxes[~is_apart[pieces.boxes["track"]]]
    piece, embeddings = followed.searchsorted(boxes["track"]), pieces.embeddings[followed]
    track_of = len(followed) + np.arange(len(is_apart))
    # Given boxes may have no score.
    found = np.column_stack([boxes["box"], np.nan_to_num(boxes["score"])])
    track_of[followed] = link_pieces(piece, boxes["frame_row"], times, found, embeddings, settings)
    return track_of


def _one_a_frame(boxes: Array) -> Array:
    """Sorted by track and time. Where one piece of a track hands over to the next, the surer box stays."""
    boxes = boxes[np.lexsort((-boxes["score"], boxes["frame_row"], boxes["track"]))]
    return boxes[(np.diff(boxes["track"], prepend=-1) != 0) | (np.diff(boxes["frame_row"], prepend=-1) != 0)]


def tidied(boxes: Array, times: Array, settings: TidySettings) -> tuple[Array, dict[int, int]]:
    """What counts of the BOX rows of linked tracks; and for each track that took a fish over, the one it joins."""
    boxes, tidy = _one_a_frame(boxes), [np.zeros(0, BOX)]
    for rows in np.split(boxes, np.flatnonzero(np.diff(boxes["track"])) + 1) if len(boxes) else []:
        found = np.column_stack([rows["box"], rows["score"], rows["clarity"]])
        frame_row, found = tidy_track(rows["frame_row"], found, times, settings)
        tidy.append(box_rows(frame_row, rows["track"][0], found))
    boxes = np.concatenate(tidy)
    part_of: dict[int, int] = {}
    for earlier, later in relays(boxes["track"], boxes["frame_row"], boxes["box"], settings):
        part_of[later] = part_of.get(earlier, earlier)
    boxes["track"] = _renumbered(boxes["track"], part_of)
    boxes = _one_a_frame(boxes)
    return boxes[~is_double(boxes["track"], boxes["frame_row"], boxes["box"], boxes["score"], settings)], part_of


def _renumbered(track: Array, part_of: dict[int, int]) -> Array:
    numbers = np.arange(track.max(initial=-1) + 1)
    numbers[list(part_of)] = list(part_of.values())
    return numbers[track]


def _merged(pieces: Analysis, track_of: Array, kept: Array) -> tuple[Array, Array]:
    """The kept tracks' rows, from their best pieces, and their embeddings, from all."""
    order = np.lexsort((-pieces.tracks["quality"], track_of))
    order = order[np.isin(track_of[order], kept)]
    starts = np.searchsorted(track_of[order], kept)
    rows = pieces.tracks[order]
    if np.array_equal(order[starts], np.arange(len(track_of))):
        # Each piece is a track, as among stills. A season has too many embeddings to copy for nothing.
        return rows, pieces.embeddings
    tracks, embeddings = rows[starts], pieces.embeddings[order[starts]]
    for track, (start, stop) in enumerate(zip(starts, [*starts[1:], len(order)], strict=False)):
        if stop - start > 1 and tracks["crops"][track]:
            weights = rows["crops"][start:stop] * (rows["quality"][start:stop] + 1e-6)
            embeddings[track] = weights @ pieces.embeddings[order[start:stop]] / weights.sum()
            tracks["crops"][track] = rows["crops"][start:stop].sum()
    return tracks, embeddings
