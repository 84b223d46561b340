"""What a review says of a survey's footage: the tracks that were checked, and the frames in which all fish are."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from fishcount.corrections.labelled import WHOLE_FRAMES
from fishcount.counts.audit import audited_frames
from fishcount.counts.sampled import SampledTracks
from fishcount.errors import FishcountError
from fishcount.geometry import Array, Mask
from fishcount.species import CROWD
from fishcount.survey.survey import Survey
from fishcount.survey.tables import box_table


class Reviewed(NamedTuple):
    """Of one video or still. Its tables have the columns of `Survey.boxes`."""

    path: Path
    whole_frames: Array
    """The frames in which she left every fish with a box, and every box on a fish."""
    whole_boxes: pl.DataFrame
    other_boxes: pl.DataFrame
    """Those of other frames that have a checked track. Unchecked ones are CROWD: neither surely fish nor water."""


def reviewed_footage(survey: Survey) -> Iterator[Reviewed]:
    survey.warn_of_unplaced()
    audited = audited_frames(survey.corrections.actions, survey.records.values())
    labelled = [action.notes[WHOLE_FRAMES] for action in survey.corrections.actions if WHOLE_FRAMES in action.notes]
    for name, record in survey.records.items():
        whole_rows = [*audited.get(name, ()), *(row for rows in labelled for row in rows.get(record.analysis, ()))]
        if not (whole_rows or name in survey.corrections.by_deployment):
            continue
        corrected = survey.tracks(name)
        frames, boxes = corrected.analysis.frames, corrected.analysis.boxes
        is_whole = _is_whole(corrected)
        is_whole[whole_rows] = True
        # A second box on a fish is neither another fish nor water, and a point does not show where a fish ends.
        unsure = [track for track, mark in corrected.marks.items() if not mark.says_what_it_shows]
        points = [track for track, mark in corrected.marks.items() if mark.basis == "point"]
        is_whole[boxes["frame_row"][np.isin(boxes["track"], points)]] = False
        is_used, in_whole = ~np.isin(boxes["track"], unsure), is_whole[boxes["frame_row"]]
        whole, others = (box_table(corrected, is_used & wanted, 0) for wanted in (in_whole, ~in_whole))
        others = others.filter(pl.col("checked").any().over("video", "frame"))
        others = others.with_columns(species=pl.when("checked").then("species").otherwise(pl.lit(CROWD)))
        wholes, rests = (table.partition_by("video", as_dict=True) for table in (whole, others))
        for place, video in enumerate(corrected.record.videos):
            rows = corrected.analysis.frame_rows_of(place)
            own = frames["frame"][rows][is_whole[rows]]
            if len(own) or (video.path,) in rests:
                if not (path := survey.locate(video)):
                    raise FishcountError(f"{video.path}: not found; count again where the footage now is")
                yield Reviewed(
                    path, own, wholes.get((video.path,), whole.clear()), rests.get((video.path,), whole.clear())
                )


def _is_whole(corrected: SampledTracks) -> Mask:
    """For each frame: she saw it whole, in confirming it or in correcting a still, and left no fish unchecked."""
    frames, boxes = corrected.analysis.frames, corrected.analysis.boxes
    is_seen = np.zeros(len(frames), bool)
    in_frames = [track for track, mark in corrected.marks.items() if mark.basis != "crop"]
    is_seen[boxes["frame_row"][np.isin(boxes["track"], in_frames)]] = True
    is_seen &= np.array([video.is_apart for video in corrected.record.videos])[frames["video"]]
    is_seen[[one.frame_row for one in corrected.confirmations if not one.is_crossing]] = True
    return is_seen & (corrected.fish_per_frame(corrected.counted & ~corrected.checked[boxes["track"]]) == 0)
