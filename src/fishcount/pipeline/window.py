"""Whether a deployment's sampling window can be trusted."""

from dataclasses import replace

from fishcount.pipeline.records import Record
from fishcount.video.deployments import SamplingSettings
from fishcount.video.settle import DARK

_SLACK_S = 1.0


def with_sampling(record: Record, sampling: SamplingSettings) -> Record:
    """The record with settings that a person chose, and with what was wrong with the earlier window taken back."""
    fault, videos = _window_fault(record), []
    for video in record.videos:
        message = video.message.removesuffix(fault).removesuffix("; ") if fault else video.message
        videos.append(replace(video, message=message, status="ok" if not message else video.status))
    return with_window_fault(replace(record, videos=videos, sampling=sampling))


def with_window_fault(record: Record) -> Record:
    """The record with whatever is wrong with its window added to each video's message."""
    if not (fault := _window_fault(record)):
        return record
    videos = [
        replace(
            video,
            status="partial" if video.status == "ok" else video.status,
            message=f"{video.message}; {fault}".lstrip("; "),
        )
        for video in record.videos
    ]
    return replace(record, videos=videos)


def _window_fault(record: Record) -> str:
    (start, end), sampling = record.window, record.sampling
    filmed_end = min(end, record.duration_s)
    dark_s = sum(max(min(to, end) - max(since, start), 0) for since, to, reason in record.left_out if reason == DARK)
    if dark_s and dark_s >= filmed_end - start - 1e-3:
        return "it is dark throughout, so no absence can be told"
    if record.settled is None and sampling.start_s is None:
        return "the camera never settles, so all of it was counted and no absence can be told"
    if start >= filmed_end:
        return f"the sampling window holds none of its {record.duration_s:.1f} s of footage"
    if record.stays and sampling.start_s is None:
        stays = " and ".join(f"from {since:.0f} to {to:.0f} s" for since, to in record.stays[:4])
        return f"the camera rests at different places, {stays}; give a window, or choose one in review"
    if (wanted := max(end, start + (sampling.length_s or 0))) > filmed_end + _SLACK_S:
        return f"usable footage ends at {filmed_end:.1f} s, and the window at {wanted:.1f} s"
    return ""
