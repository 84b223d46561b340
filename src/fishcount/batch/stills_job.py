"""The work on a deployment of stills. Thousands make one, so they are indexed and analysed many to a task."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from fishcount.batch import tasks
from fishcount.batch.clock import place_stills
from fishcount.batch.job import Chunk, Job
from fishcount.batch.tasks import Task
from fishcount.pipeline.records import Video
from fishcount.storage import key_of, load_arrays
from fishcount.video.stills import NEARBY

_INDEXED_AT_ONCE, _STILLS_A_CHUNK = 500, 64


class StillsJob(Job):
    _indexing: list[tuple[list[Video], Task]]

    def _index_tasks(self) -> list[Task]:
        new, self._indexing = [still for still in self.record.videos if still.index and not still.digest], []
        for first in range(0, len(new), _INDEXED_AT_ONCE):
            stills = new[first : first + _INDEXED_AT_ONCE]
            output = self._store.path_of("index", key_of([still.index for still in stills]))
            self._indexing.append((stills, Task(output, tasks.index_stills, (_files(stills), output))))
        return [task for _, task in self._indexing]

    def _placed(self) -> tuple[list[Video], datetime | None]:
        found: dict[str, dict] = {}
        for stills, task in self._indexing:
            said = (
                [{"message": task.failure}] * len(stills)
                if task.failure
                else json.loads(load_arrays(task.output)["stills"])
            )
            found |= {still.path: fields for still, fields in zip(stills, said, strict=True)}
        stills = [replace(still, is_apart=True, **found.get(still.path, {})) for still in self.record.videos]
        return place_stills(stills, self._deployment.times, self.record.sampling.interval_s)

    def _plan_chunks(self) -> list[Chunk]:
        stills, method, chunks = self.record.videos, self._batch.method, []
        for first in range(0, len(stills), _STILLS_A_CHUNK):
            own = range(first, min(first + _STILLS_A_CHUNK, len(stills)))
            before = min(first, NEARBY)
            read = stills[first - before : own.stop + NEARBY]
            output = self._store.path_of(
                "chunk", key_of(method.chunk_key, [still.digest for still in read], before, len(own))
            )
            size = sum(stills[row].stat[0] for row in own if stills[row].digest)
            chunks.append(
                Chunk(Task(output, tasks.analyse_stills, (_files(read), before, len(own), method, output), size), own)
            )
        return chunks


def _files(stills: Sequence[Video]) -> list[tuple[Path, str]]:
    """Each picture's path, with the name of its index; empty for one that could not be read."""
    return [(Path(still.path), "" if still.message else still.index) for still in stills]
