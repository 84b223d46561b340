"""Accounting for a deployment's time: what is dark, moving, damaged, missing or was never filmed."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fishcount.arrays import runs
from fishcount.geometry import Array
from fishcount.pipeline.records import DAMAGED, MISSING, NOT_FILMED, REPEATED, LeftOut, Video
from fishcount.video.settle import DARK, SettleSettings, Settling, settle

_FEWEST_CLIPS, _LONGEST_CLIP_S = 3, 120.0


def usable_time(
    frames: Array, thumbnails: Array, lost: Array, holes: Array, videos: Sequence[Video], settings: SettleSettings
) -> dict[str, Array]:
    """The arrays that an analysis keeps of it. `frames` and `lost` are FRAME rows on the deployment's clock."""
    duration_s = max(video.start_s + video.duration_s for video in videos)
    times = np.append(frames["time_s"][thumbnails["frame_row"]], duration_s)
    gaps = [
        (earlier.start_s + earlier.duration_s, later.start_s, MISSING if later.clock == "" else NOT_FILMED)
        for earlier, later in pairwise(videos)
        if later.start_s - earlier.start_s - earlier.duration_s > 1e-3
    ]
    if _is_one_unbroken_view(videos, len(gaps)) and len(thumbnails):
        settling = settle(thumbnails, times, np.add.reduceat(frames["span_s"], thumbnails["frame_row"]), settings)
    else:
        is_lit = not (len(thumbnails) and thumbnails["dark"].all())
        settling = Settling((0.0, duration_s) if is_lit else None, [], np.where(thumbnails["dark"], DARK, ""))

    left_out = [LeftOut(*gap) for gap in gaps]
    for reason in set(settling.reasons.tolist()) - {""}:
        left_out += [LeftOut(times[rows[0]], times[rows[-1] + 1], reason) for rows in runs(settling.reasons == reason)]
    left_out += [LeftOut(start, end, MISSING) for start, end in holes.tolist()]
    left_out += [
        LeftOut(video.start_s, video.start_s + video.repeated_s, REPEATED) for video in videos if video.repeated_s
    ]
    ends = lost["time_s"] + lost["span_s"]
    for rows in np.split(np.arange(len(lost)), np.flatnonzero(lost["time_s"][1:] - ends[:-1] > 1e-3) + 1):
        left_out += [LeftOut(lost["time_s"][rows[0]], ends[rows[-1]], DAMAGED)] if len(rows) else []
    return {
        "settled": np.array(settling.window or ()),
        "stays": np.array(settling.stays).reshape(-1, 2),
        "left_out": np.array(sorted(left_out), [("start_s", "f8"), ("end_s", "f8"), ("reason", "U20")]),
    }


def _is_one_unbroken_view(videos: Sequence[Video], gaps: int) -> bool:
    """Between stills or triggered clips the light changes so much that lowering and hauling cannot be told."""
    are_triggered = gaps + 1 >= _FEWEST_CLIPS and np.median([video.duration_s for video in videos]) < _LONGEST_CLIP_S
    return not (any(video.is_apart for video in videos) or (are_triggered and videos[-1].clock != ""))
