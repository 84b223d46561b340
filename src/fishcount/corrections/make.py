"""Making marks: writing down a fish so that it can be found again in any analysis of its video."""

import secrets
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fishcount.corrections.apply import CorrectedTracks
from fishcount.corrections.marks import DRAWN_TRACKS, Anchors, Basis, Mark
from fishcount.corrections.paths import LENGTHS_PER_S, anchors_of
from fishcount.geometry import Array, Mask, lengths, shared_area, widened
from fishcount.pipeline.analysis import box_rows

_BEYOND_ENDS_S = 1.0
"""Tracks this soon before or after a fish are recorded too, as another analysis may join one of them to it."""


def marks_for(
    tracks: CorrectedTracks, track: int, species: str, frame_row: int | None = None, basis: Basis = "frame"
) -> list[Mark]:
    """Marks that give a track a name, one for each video that it is in. `frame_row` is the frame that she saw."""
    earlier = tracks.marks.get(track)
    if track in tracks.brought and earlier and not (earlier.is_exact or earlier.fish):
        # Only its mark makes this track, so the new mark must take that one's place.
        return [replace(earlier, species=species, basis=basis, confirmed_in=None)]
    return _marks(tracks, tracks.boxes_of(track), species, basis, [frame_row])


def confirming_marks(tracks: CorrectedTracks, track: int, frame_row: int, basis: Basis = "frame") -> list[Mark]:
    """Marks that say that she saw the track in this frame, and found it rightly named and boxed."""
    return confirmed(tracks, marks_for(tracks, track, tracks.species[track], frame_row, basis), frame_row)


def confirmed(tracks: CorrectedTracks, marks: list[Mark], frame_row: int | None) -> list[Mark]:
    """One fish's marks, as confirmed in a frame if there is one."""
    if frame_row is None:
        return marks
    video, frame, *_ = tracks.analysis.frames[frame_row].item()
    return [replace(mark, confirmed_in=frame) if _is_in(mark, tracks, video) else mark for mark in marks]


def exact_marks(tracks: CorrectedTracks, boxes: Array, species: str, basis: Basis) -> list[Mark]:
    """Marks that make one fish of just these BOX rows, which are in order of time."""
    marks = _marks(tracks, boxes, species, basis, set(boxes["frame_row"].tolist()))
    return [replace(mark, is_exact=True) for mark in marks]


def labelled_marks(
    tracks: CorrectedTracks, boxes: Array, replaced: Array, goes_on: Mask, species: str, basis: Basis
) -> list[Mark]:
    """Marks that make one fish of BOX rows that she drew, in place of the `replaced` ones. Both are in order of time.

    `goes_on` says of each box whether the fish stays in view until the next.
    """
    frames, marks = tracks.analysis.frames, []

    def anchors(rows: Array, video: int) -> Anchors:
        own = rows[frames["video"][rows["frame_row"]] == video]
        return [
            [frame, *box]
            for frame, box in zip(
                frames["frame"][own["frame_row"]].tolist(), own["box"].astype(float).round(2).tolist(), strict=True
            )
        ]

    seen = frames[boxes["frame_row"]]
    for mark, video in zip(_marks(tracks, boxes, species, basis, ()), np.unique(seen["video"]).tolist(), strict=True):
        hidden_after = seen["frame"][(seen["video"] == video) & ~goes_on].tolist()
        drawn = replace(mark, boxes=anchors(boxes, video), hidden_after=hidden_after, is_exact=True)
        marks.append(replace(drawn, replaces=anchors(replaced, video)))
    return marks


def mark_for_missed(tracks: CorrectedTracks, path: Mapping[int, Sequence[float]], species: str) -> Mark:
    """A mark that adds a fish to one video. `path` has its box in each frame row."""
    frame_rows = sorted(path)
    boxes = box_rows(np.array(frame_rows), -1, np.array([[*path[frame_row], 1] for frame_row in frame_rows]))
    frames = tracks.analysis.frames["frame"][frame_rows].tolist()
    anchors = [[frame, *map(float, path[frame_row])] for frame, frame_row in zip(frames, frame_rows, strict=True)]
    return replace(_mark(tracks, boxes, species, "frame", ()), boxes=anchors)


def _is_in(mark: Mark, tracks: CorrectedTracks, video: int) -> bool:
    """A mark that spans no other video may have been made when its file was only part copied."""
    return not mark.fish or mark.digest == tracks.record.videos[video].digest


def _marks(tracks: CorrectedTracks, boxes: Array, species: str, basis: Basis, anchored: Container) -> list[Mark]:
    videos = tracks.analysis.frames["video"][boxes["frame_row"]]
    marks = [_mark(tracks, boxes[videos == video], species, basis, anchored) for video in np.unique(videos)]
    fish = secrets.token_hex(8) if len(marks) > 1 else ""
    return [replace(mark, fish=fish) for mark in marks]


def _mark(tracks: CorrectedTracks, boxes: Array, species: str, basis: Basis, anchored: Container) -> Mark:
    frames, track = tracks.analysis.frames, int(boxes["track"][0])
    place = int(frames["video"][boxes["frame_row"][0]])
    video = tracks.record.videos[place]
    anchors, hidden_after = anchors_of(frames, boxes, anchored)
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
    around = np.arange(*map(tracks.analysis.frame_row_from, (first_s - beyond_s, last_s + beyond_s + 1e-6)))
    rows = tracks.analysis.frame_index.boxes_in(around[frames["video"][around] == video])[1]
    rows = rows[~np.isin(boxes["track"][rows], own["track"])]
    if not len(rows):
        return []
    nearest = own[np.minimum(own["frame_row"].searchsorted(boxes["frame_row"][rows]), len(own) - 1)]
    apart_s = np.abs(
        tracks.analysis.frame_times[boxes["frame_row"][rows]] - tracks.analysis.frame_times[nearest["frame_row"]]
    )
    reach = lengths(nearest["box"]) * LENGTHS_PER_S * np.minimum(apart_s, _BEYOND_ENDS_S)
    touching = np.sort(rows[shared_area(widened(nearest["box"], reach), boxes["box"][rows]) > 0])
    stretches = np.split(touching, np.flatnonzero(np.diff(boxes["track"][touching])) + 1) if len(touching) else []
    return [anchors_of(frames, boxes[stretch[0] : stretch[-1] + 1])[0] for stretch in stretches]
