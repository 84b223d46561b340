"""Saying how far each video's counts can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fishcount.pipeline.records import LeftOut, Record, Video
from fishcount.pipeline.window import with_window_fault
from fishcount.video.deployments import missing_chapters
from fishcount.video.settle import ELSEWHERE, MOVING

_SLACK_S = 0.5
"""Headers and frames disagree by about this much in sound files."""


def is_cut_short(video: Video) -> bool:
    return video.stated_duration_s - video.duration_s > max(_SLACK_S, 3 * video.frame_s)


def judged(record: Record, failures: Sequence[str], outcome: Mapping[str, Any] | None, settle: bool) -> Record:
    """The record with each video's status and message, and with its usable time."""
    if outcome is None or not outcome["analysed_s"].any():
        videos = [
            replace(video, status="failed", message=video.message or failure or "no frame can be decoded")
            for video, failure in zip(record.videos, failures, strict=True)
        ]
        return replace(record, videos=videos, analysis=None)
    left_out = [LeftOut(*row) for row in outcome.get("left_out", np.zeros(0)).tolist()]
    if settle:
        stays = outcome.get("stays", np.zeros(0)).tolist()
        record = replace(record, settled=outcome["settled"].tolist() or None, stays=stays, left_out=left_out)
    else:
        left_out = [stretch for stretch in left_out if stretch.reason not in (MOVING, ELSEWHERE)]
        record = replace(record, settled=[0.0, record.duration_s], left_out=left_out)
    missing, videos = missing_chapters([video.path for video in record.videos]), []
    for row, video in enumerate(record.videos):
        analysed_s = round(float(outcome["analysed_s"][row]), 3)
        faults = [video.message or failures[row], *_faults(video, analysed_s, int(outcome["lost"][row]), missing[row])]
        faults = faults[:1] if video.message else list(filter(None, faults))
        status = "failed" if not (analysed_s or video.repeated_s) else "partial" if faults else "ok"
        videos.append(replace(video, status=status, message="; ".join(faults), analysed_s=analysed_s))
    return with_window_fault(replace(record, videos=videos))


def _faults(video: Video, analysed_s: float, lost: int, missing: int) -> list[str]:
    faults, unseen_s = [], video.duration_s - video.repeated_s - analysed_s
    if missing:
        faults.append(f"missing chapters before it: {missing}, so its times are estimated")
    if is_cut_short(video):
        faults.append(f"cut short after {video.duration_s:.1f} s of {video.stated_duration_s:.1f} s")
    if video.repeated_s > 0.9 * video.duration_s > 0:
        faults.append("the file before it covers the same time, so it may be from another camera")
    if lost:
        faults.append(f"damaged or undecodable frames: {lost}")
    elif analysed_s and unseen_s > max(_SLACK_S, 3 * video.frame_s):
        faults.append(f"{unseen_s:.1f} s of it have no frames or could not be analysed")
    return faults
