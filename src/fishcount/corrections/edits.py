"""Changing which boxes are one fish: splitting a track, joining two, and removing a second box on one fish."""

import numpy as np

from fishcount.corrections.apply import CorrectedTracks
from fishcount.corrections.make import exact_marks
from fishcount.corrections.marks import Basis, Mark
from fishcount.errors import FishcountError
from fishcount.geometry import Array, lengths, shared_area, widened
from fishcount.species import NOT_FISH, UNIDENTIFIED

_TOUCHING = 0.1
"""Of its length: how far a box reaches past its edges, as the boxes on a head and a tail may just fail to meet."""


def split(tracks: CorrectedTracks, track: int, frame_row: int) -> list[Mark]:
    """The track is another fish from this frame on. Both parts keep its name."""
    boxes = tracks.boxes_of(track)
    is_later = boxes["frame_row"] >= frame_row
    if is_later.all() or not is_later.any():
        raise FishcountError("Its track starts here. Go to the first frame in which it is on the other fish.")
    name = tracks.species[track], basis_of(tracks, track)
    return [*exact_marks(tracks, boxes[~is_later], *name), *exact_marks(tracks, boxes[is_later], *name)]


def join(tracks: CorrectedTracks, one: int, other: int) -> list[Mark]:
    """Two tracks are one fish. In frames that have both, the second one's box is a duplicate."""
    if one == other:
        raise FishcountError("That is one track already. Choose the other fish.")
    names = {tracks.species[track] for track in (one, other) if tracks.checked[track]}
    if len(names - {UNIDENTIFIED}) > 1 or NOT_FISH in (tracks.species[one], tracks.species[other]):
        raise FishcountError(f"One is {tracks.species[one]} and one {tracks.species[other]}. Name them alike first.")
    first, second = tracks.boxes_of(one), tracks.boxes_of(other)
    is_double = np.isin(second["frame_row"], first["frame_row"])
    if 2 * _touches(second[is_double], first).sum() < is_double.sum():
        raise FishcountError("Both are in view at once, in different places, so they are two fish.")
    boxes = np.concatenate([first, second[~is_double]])
    named = max((one, other), key=lambda track: (tracks.checked[track], tracks.species[track] != UNIDENTIFIED))
    marks = exact_marks(tracks, np.sort(boxes, order="frame_row"), tracks.species[named], basis_of(tracks, named))
    return marks + exact_marks(tracks, second[is_double], NOT_FISH, "duplicate")


def duplicate(tracks: CorrectedTracks, track: int, frame_row: int) -> list[Mark]:
    """The track is a second box on the fish that it overlaps here, in just the frames where the two overlap."""
    boxes, here = tracks.boxes_of(track), tracks.analysis.boxes[tracks.rows_in(frame_row)]
    others = here[(here["track"] != track) & (tracks.species[here["track"]] != NOT_FISH)]
    shared = shared_area(_reach(here[here["track"] == track])[:, None], others["box"]).sum(axis=0)
    if not shared.any():
        raise FishcountError("It overlaps no other box here, so it is no duplicate. X rejects what is not a fish.")
    partner = tracks.boxes_of(others["track"][shared.argmax()])
    return exact_marks(tracks, boxes[_touches(boxes, partner)], NOT_FISH, "duplicate")


def basis_of(tracks: CorrectedTracks, track: int) -> Basis:
    """For a mark that changes a track's boxes, and says nothing new of its name."""
    return tracks.marks[track].basis if track in tracks.marks else "path"


def _reach(boxes: Array) -> Array:
    return widened(boxes["box"], _TOUCHING * lengths(boxes["box"]))


def _touches(boxes: Array, track: Array) -> Array:
    """Whether each box overlaps the track's box in the same frame."""
    nearest = track[np.minimum(track["frame_row"].searchsorted(boxes["frame_row"]), len(track) - 1)]
    return (nearest["frame_row"] == boxes["frame_row"]) & (shared_area(_reach(boxes), nearest["box"]) > 0)
