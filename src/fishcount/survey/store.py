"""The survey's working files. Each is named after all that it was made from, so none is ever out of date."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from fishcount.errors import FishcountError
from fishcount.model import DETECTOR, Model
from fishcount.storage import key_of, replacing

_SAMPLED_BYTES = 1 << 16


@dataclass(frozen=True)
class Store:
    survey: Path

    def path_of(self, kind: str, name: str) -> Path:
        """Of an "index", "chunk" or "analysis"."""
        return self.survey / "store" / kind / name[:1] / f"{name}.npz"

    def model_path(self, name: str) -> Path:
        return self.survey / "store" / "model" / name

    def keep_model(self, model: Model) -> Model:
        """A copy that stays with the survey, with the default detector if the model has none."""
        files = {name: model.path / name for name in (*model.digests, "model.json")}
        if DETECTOR not in files:
            default = Model.load()
            files, digests = {DETECTOR: default.path / DETECTOR} | files, default.digests_of(DETECTOR)
        else:
            digests = []
        folder = self.model_path(key_of(model.digests, digests))
        if not (folder / "model.json").exists():
            for name, source in files.items():
                with replacing(folder / name) as scratch:
                    shutil.copyfile(source, scratch)
        return Model.load(folder)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Hold the survey for a change of its analysis or model. The system lets go if the process dies."""
        try:
            with FileLock(self.survey / ".running", timeout=0):
                for scratch in (*self.survey.glob("store/*/*/.*"), *self.survey.glob("." + "?" * 32 + ".json")):
                    scratch.unlink(missing_ok=True)
                yield
        except Timeout:
            raise FishcountError(f"{self.survey}: another fishcount is counting into this survey") from None

    def writing(self) -> FileLock:
        """Held for a moment by whoever writes tables or corrections."""
        return FileLock(self.survey / ".writing")


def signature_of(video: Path) -> str:
    """Tells a file from all others, wherever it moves, without reading all of it."""
    stat = video.stat()
    with video.open("rb") as file:
        sample = hashlib.sha256()
        for place in (0, stat.st_size // 2, max(stat.st_size - _SAMPLED_BYTES, 0)):
            file.seek(place)
            sample.update(file.read(_SAMPLED_BYTES))
    return key_of(stat.st_size, stat.st_mtime_ns, sample.hexdigest())
