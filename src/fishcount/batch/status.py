"""Saying how far each video's counts can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fishcount.pipeline.records import Record, Video
from fishcount.video.deployments import missing_chapters

_SLACK_S = 0.5
"""Headers and frames disagree by about this much in sound files."""


def is_cut_short(video: Video) -> bool:
    return video.stated_duration_s - video.duration_s > max(_SLACK_S, 3 * video.frame_s)


def judged(record: Record, failures: Sequence[str], outcome: Mapping[str, Any] | None, settle: bool) -> Record:
    """The record with each video's status and message, and with the time at rest."""
    if outcome is None or not outcome["analysed_s"].any():
        videos = [
            replace(video, status="failed", message=video.message or failure or "no frame can be decoded")
            for video, failure in zip(record.videos, failures, strict=True)
        ]
        return replace(record, videos=videos, analysis=None)
    settled = outcome["settled"].tolist() or None if settle else [0.0, record.duration_s]
    record = replace(record, settled=settled)
    missing = missing_chapters([video.path for video in record.videos])
    videos = []
    for row, video in enumerate(record.videos):
        analysed_s = round(float(outcome["analysed_s"][row]), 3)
        faults = [video.message, failures[row], *_faults(video, analysed_s, int(outcome["lost"][row]), missing[row])]
        faults = [fault for fault in (*faults, *_window_faults(record)) if fault]
        status = "failed" if not analysed_s else "partial" if faults else "ok"
        videos.append(replace(video, status=status, message="; ".join(faults), analysed_s=analysed_s))
    return replace(record, videos=videos)


def _faults(video: Video, analysed_s: float, lost: int, missing: int) -> list[str]:
    faults = []
    if missing:
        faults.append(f"missing chapters before it: {missing}, so its times are estimated")
    if is_cut_short(video):
        faults.append(f"cut short after {video.duration_s:.1f} s of {video.stated_duration_s:.1f} s")
    if lost:
        faults.append(f"damaged or undecodable frames: {lost}")
    elif analysed_s and video.duration_s - analysed_s > max(_SLACK_S, 3 * video.frame_s):
        faults.append(f"{video.duration_s - analysed_s:.1f} s of it have no frames or could not be analysed")
    return faults


def _window_faults(record: Record) -> list[str]:
    start, end = record.window
    if record.settled is None and record.sampling.start_s is None:
        return ["the camera never settles, so all of it was counted and no absence can be told"]
    if start >= min(end, record.duration_s):
        return [f"the sampling window holds none of its {record.duration_s:.1f} s of footage"]
    if (wanted := max(end, start + (record.sampling.length_s or 0))) > min(end, record.duration_s) + 2 * _SLACK_S:
        return [f"usable footage ends at {min(end, record.duration_s):.1f} s, and the window at {wanted:.1f} s"]
    return []
