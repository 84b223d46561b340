"""Making marks: writing down a fish so that it can be found again in any analysis of its video."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fishcount.corrections.apply import CorrectedTracks
from fishcount.corrections.marks import DRAWN_TRACKS, Anchors, Basis, Mark
from fishcount.corrections.paths import LENGTHS_PER_S, anchors_of
from fishcount.geometry import Array, lengths, shared_area, widened
from fishcount.pipeline.analysis import box_rows

_BEYOND_ENDS_S = 1.0
"""Tracks this soon before or after a fish are recorded too, as another analysis may join one of them to it."""


def marks_for(
    tracks: CorrectedTracks, track: int, species: str, frame_row: int | None = None, basis: Basis = "frame"
) -> list[Mark]:
    """Marks that give a track a name, one for each video that it is in. `frame_row` is the frame that she saw."""
    if track in tracks.brought:
        # Only its mark makes this track, so the new mark must take that one's place.
        return [replace(tracks.marks[track], species=species, basis=basis)]
    boxes = tracks.analysis.boxes[tracks.starts[track] : tracks.starts[track + 1]]
    videos = tracks.analysis.frames["video"][boxes["frame_row"]]
    return [_mark(tracks, boxes[videos == video], species, frame_row, basis) for video in sorted(set(videos.tolist()))]


def mark_for_missed(tracks: CorrectedTracks, frame_row: int, box: Sequence[float], species: str) -> Mark:
    """A mark that adds a fish to one frame."""
    mark = _mark(tracks, box_rows(frame_row, -1, np.array([[*box, 1]])), species, frame_row, "frame")
    return replace(mark, boxes=[[mark.boxes[0][0], *map(float, box)]])


def _mark(tracks: CorrectedTracks, boxes: Array, species: str, frame_row: int | None, basis: Basis) -> Mark:
    frames, track = tracks.analysis.frames, int(boxes["track"][0])
    place = int(frames["video"][boxes["frame_row"][0]])
    video = tracks.record.videos[place]
    anchors, hidden_after = anchors_of(frames, boxes, frame_row)
    # An opening that ends before the mark does lies in the part of a half-copied file that was there.
    openings = list(enumerate(video.openings))[: max(int(anchors[-1][0]).bit_length(), 1)]
    return Mark(
        video.digest,
        video.path,
        species,
        anchors,
        str(tracks.record.analysis),
        track if track >= 0 else DRAWN_TRACKS + secrets.randbelow(2**50),
        hidden_after,
        basis,
        others=_others(tracks, boxes, place),
        opening=openings[-1] if openings else (),
    )


def _others(tracks: CorrectedTracks, own: Array, video: int) -> list[Anchors]:
    """The stretches of other tracks that touch this one, or that it could run into just past its ends."""
    frames, boxes = tracks.analysis.frames, tracks.analysis.boxes
    first_s, last_s = frames["time_s"][own["frame_row"][[0, -1]]]
    beyond_s = 0 if tracks.record.videos[video].is_apart else _BEYOND_ENDS_S
    around = np.arange(*tracks.frame_times.searchsorted([first_s - beyond_s, last_s + beyond_s + 1e-6]))
    rows = tracks.frame_index.boxes_in(around[frames["video"][around] == video])[1]
    rows = rows[boxes["track"][rows] != own["track"][0]]
    if not len(rows):
        return []
    nearest = own[np.minimum(own["frame_row"].searchsorted(boxes["frame_row"][rows]), len(own) - 1)]
    apart_s = np.abs(tracks.frame_times[boxes["frame_row"][rows]] - tracks.frame_times[nearest["frame_row"]])
    reach = lengths(nearest["box"]) * LENGTHS_PER_S * np.minimum(apart_s, _BEYOND_ENDS_S)
    touching = np.sort(rows[shared_area(widened(nearest["box"], reach), boxes["box"][rows]) > 0])
    stretches = np.split(touching, np.flatnonzero(np.diff(boxes["track"][touching])) + 1) if len(touching) else []
    return [anchors_of(frames, boxes[stretch[0] : stretch[-1] + 1])[0] for stretch in stretches]
