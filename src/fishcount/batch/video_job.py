"""The work on a deployment of videos, any of which may be a time-lapse."""

import hashlib
import math
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from fishcount.batch import tasks
from fishcount.batch.clock import place_videos
from fishcount.batch.job import Chunk, Job
from fishcount.batch.tasks import ChunkOrder, Task
from fishcount.pipeline.index import index_summary
from fishcount.pipeline.lapse import is_time_lapse
from fishcount.pipeline.records import Video
from fishcount.storage import key_of, load_arrays

_LAPSE_CHUNK = 240
"""Analysed pictures to a chunk."""


class VideoJob(Job):
    _indexing: dict[str, Task]

    def _has_index(self, video: Video) -> bool:
        return self._store.path_of("index", video.index).exists()

    def _index_tasks(self) -> list[Task]:
        self._indexing = {}
        for video in self.record.videos:
            if video.index and not video.digest:
                index = self._store.path_of("index", video.index)
                self._indexing[video.path] = Task(index, tasks.index_video, (Path(video.path), index))
        return list(self._indexing.values())

    def _placed(self) -> tuple[list[Video], datetime | None]:
        videos = [self._on_true_clock(self._indexed(video)) for video in self.record.videos]
        return place_videos(videos, self._deployment.times)

    def _indexed(self, video: Video) -> Video:
        task = self._indexing.pop(video.path, None)
        if task and task.failure:
            return replace(video, message=task.failure)
        if task or video.interval_s:
            return replace(video, interval_s=None, **index_summary(self._store.path_of("index", video.index)))
        return video

    def _on_true_clock(self, video: Video) -> Video:
        if video.digest and (interval_s := self.record.sampling.interval_s):
            stated_s = video.stated_duration_s * interval_s / video.frame_s
            video = replace(video, interval_s=interval_s, frame_s=interval_s, duration_s=video.frames * interval_s)
            video = replace(video, stated_duration_s=stated_s, looks_like_lapse=False)
        if video.looks_like_lapse and self._stats[video.path] and not self._is_analysed(video):
            # The verdict was that of another model or other settings.
            video = replace(video, looks_like_lapse=False)
        step_s = max(video.frame_s, 1 / (self._rate_for(video) or math.inf))
        is_apart = step_s > self._batch.method.stages.lapse.apart_s or video.looks_like_lapse
        return replace(video, is_apart=is_apart and not self._batch.given)

    def _is_analysed(self, video: Video) -> bool:
        return all(task.output.exists() for task in self._tasks(video))

    def _rate_for(self, video: Video) -> float | None:
        return None if video.looks_like_lapse else self._batch.settings.rate_for(video.width * video.height)

    def _plan_chunks(self) -> list[Chunk]:
        videos = enumerate(self.record.videos)
        return [
            Chunk(task, range(row, row + 1)) for row, video in videos if video.digest for task in self._tasks(video)
        ]

    def _tasks(self, video: Video) -> list[Task]:
        method, rate, count, lapse_frames = self._batch.method, self._rate_for(video), video.chunks, None
        if video.is_apart:
            lapse_frames = round(_LAPSE_CHUNK * max(1, 1 / (rate or math.inf) / video.frame_s))
            count = math.ceil(video.frames / lapse_frames)
        given = self._batch.given(video) if self._batch.given else None
        boxes = given is not None and hashlib.sha256(given.tobytes()).hexdigest()
        name = key_of(method.chunk_key, video.digest, video.from_unshaped, rate, video.interval_s, lapse_frames, boxes)
        source, planned = (Path(video.path), self._store.path_of("index", video.index)), []
        for number in range(count):
            output = self._store.path_of("chunk", f"{name}-{number}")
            order = ChunkOrder(number, rate, video.interval_s, lapse_frames, given)
            planned.append(Task(output, tasks.analyse, (*source, order, method, output), video.stat[0] / count))
        return planned

    def _reconsider(self) -> list[Task]:
        """A video whose fish jump from frame to frame is a time-lapse, and is analysed again as one."""
        settings, videos = self._batch.method.stages.lapse, list(self.record.videos)
        continuity = defaultdict(list)
        for task, (row,) in self._chunks:
            video = videos[row]
            if not (video.is_apart or video.interval_s or task.failure or self._was_joined(video, task)):
                continuity[row].append(load_arrays(task.output, "continuity")["continuity"])
        noticed = [row for row, chunks in continuity.items() if is_time_lapse(chunks, settings)]
        if not noticed:
            return []
        for row in noticed:
            videos[row] = replace(videos[row], looks_like_lapse=True, is_apart=True)
        done = {chunk.task.output: chunk.task for chunk in self._chunks}
        self.record = replace(self.record, videos=videos)
        self._chunks = [chunk._replace(task=done.get(chunk.task.output, chunk.task)) for chunk in self._plan_chunks()]
        return [chunk.task for chunk in self._chunks if chunk.videos[0] in noticed]

    def _was_joined(self, video: Video, task: Task) -> bool:
        """Then an earlier run took it for ordinary video, and its chunks need not be opened again."""
        earlier = self._batch.earlier.get(video.path)
        return earlier is not None and task.output.stem in earlier.chunks
