"""Putting a person's labels on the frames that a survey analysed."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from fishcount.corrections.labelled import NONE, Labelled
from fishcount.formats.boxes.labels import BOX_COLUMNS, Labels
from fishcount.geometry import Mask, Rows
from fishcount.pipeline.records import Video
from fishcount.species import CROWD
from fishcount.survey.given import frames_looked_at, frames_of
from fishcount.survey.store import Store
from fishcount.survey.survey import Survey

_FURTHEST_S = 0.5
"""How far from a label's frame an analysed one may stand in for it."""
_SPARSE_S = 1.0
"""Where labelled frames are usually further apart than this, nobody labelled those between them."""


class OnFrames(NamedTuple):
    labelled: Labelled
    covered: Mask
    """For each analysed frame: the labels' format says that it was looked at."""
    surely_seen: Mask
    """The same, but for the frames without a label in videos that were labelled only here and there."""


def on_frames(
    survey: Survey, deployment: str, labels: Labels, by_video: Mapping[tuple, pl.DataFrame], left_out: Counter[str]
) -> OnFrames:
    """`left_out` gains the number of labels that were dropped or moved, by what became of them."""
    tracks, named = survey.tracks(deployment), set(labels.videos)
    frames, parts = tracks.analysis.frames, []
    covered, surely_seen = np.zeros((2, len(frames)), bool)
    for place, video in enumerate(tracks.record.videos):
        rows = tracks.analysis.frame_rows_of(place)
        own, analysed = by_video.get((video.path,), labels.boxes.clear()), frames["frame"][rows]
        if video.path not in named or not len(analysed):
            left_out["in videos that could not be analysed were left out"] += len(own)
            continue
        own = own.with_columns(frame=pl.Series(frames_of(own, video, survey.store), dtype=pl.Int64))
        covered[rows], surely_seen[rows] = _looked_at(own["frame"].to_numpy(), analysed, labels, video, survey.store)
        moved = _moved(own, analysed, surely_seen[rows], video)
        moved = moved.with_columns(frame_row=pl.col("place") + rows.start)
        # Fish in a crowd have no boxes, so no box of that frame can be said to lack a label.
        crowded = moved.filter(species=CROWD)["frame_row"].to_numpy()
        parts.append(_with_sound_tracks(moved.filter(pl.col("species") != CROWD), place))
        for seen in (covered, surely_seen):
            seen[parts[-1]["frame_row"].to_numpy()], seen[crowded] = True, False
        left_out["in frames that were not analysed were left out (see --rate all)"] += len(own) - len(moved)
        left_out["moved to the nearest analysed frame"] += int((~moved["is_exact"]).sum())
        left_out["around crowds were left out"] += len(crowded)
    table = pl.concat([_NO_LABELS, *(part.select(_NO_LABELS.columns) for part in parts)], how="vertical_relaxed")
    table = table.sort("frame_row", maintain_order=True)
    frame_rows, boxes = table["frame_row"].to_numpy(), table.select(BOX_COLUMNS).to_numpy().reshape(-1, 4)
    left_out["outside the sampling window, which do not count"] += int((~tracks.in_window[frame_rows]).sum())
    is_exact = table["is_exact"].to_numpy() & boxes[:, 2:].any(axis=1)
    species = np.array(table["species"].to_list(), object)
    return OnFrames(Labelled(frame_rows, boxes, species, table["track"].to_numpy(), is_exact), covered, surely_seen)


_NO_LABELS = pl.DataFrame(
    schema={"frame_row": int, "track": int, "species": str, "is_exact": bool} | dict.fromkeys(BOX_COLUMNS, float)
)


def _looked_at(labelled: Rows, analysed: Rows, labels: Labels, video: Video, store: Store) -> tuple[Mask, Mask]:
    """For each analysed frame, as `covered` and `surely_seen`."""
    coverage, has_label = labels.coverage.get(video.path), np.isin(analysed, labelled)
    covered = has_label | (coverage is None or np.isin(analysed, frames_looked_at(coverage, video, store)))
    steps_s = np.diff(np.unique(labelled)) * video.frame_s
    is_sparse = len(labelled) > 0 and (not len(steps_s) or np.median(steps_s) > _SPARSE_S)
    # A list of frames, as in COCO and YOLO, says which were looked at however few they are.
    return covered, has_label if is_sparse and not isinstance(coverage, list) else covered


def _moved(own: pl.DataFrame, analysed: Rows, is_seen: Mask, video: Video) -> pl.DataFrame:
    """The labels that have an analysed frame, with its `place`. One that she did not look at takes those nearby."""
    frames = own["frame"].to_numpy()
    places = ((analysed[1:] + analysed[:-1]) / 2).searchsorted(frames)
    is_exact = analysed[places] == frames
    is_near = np.abs(analysed[places] - frames) * video.frame_s <= _FURTHEST_S
    is_point = (own["w"] + own["h"] == 0).to_numpy()
    can_move = is_near & (~is_seen[places] | is_point) & (not video.is_apart)
    own = own.with_columns(place=places, is_exact=is_exact).filter(is_exact | can_move)
    # Several of her frames may fall on one. The fullest stands, so that no fish counts twice.
    fullest = pl.col("frame").get(pl.col("fish").arg_max()).over("place", "species")
    return own.with_columns(fish=pl.len().over("frame", "species")).filter(pl.col("frame") == fullest)


def _with_sound_tracks(own: pl.DataFrame, video: int) -> pl.DataFrame:
    """Her track numbers are used if they can be right: never twice in a frame."""
    tracked = own.drop_nulls("track")
    is_sound = not tracked["track", "frame_row"].is_duplicated().any()
    number = pl.col("track").rank("dense").cast(pl.Int64) + (video << 32)
    return own.with_columns(track=pl.when(is_sound).then(number).fill_null(NONE))
