"""The survey's working files. Each is named after all that it was made from, so none is ever out of date."""

import filecmp
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from fishcount.errors import FishcountError
from fishcount.model import DETECTOR, Model
from fishcount.storage import key_of, replacing


@dataclass(frozen=True)
class Store:
    survey: Path

    def path_of(self, kind: str, name: str) -> Path:
        """Of an "index", "chunk", "analysis" or "stills"."""
        return self.survey / "store" / kind / name[:1] / f"{name}.npz"

    def model_path(self, name: str) -> Path:
        return self.survey / "store" / "model" / name

    def table_path(self, name: str) -> Path:
        return self.survey / "store" / "table" / name

    def keep_model(self, model: Model) -> Model:
        """A copy that stays with the survey, with the default detectors if the model has none."""
        files = {name: model.path / name for name in (*model.digests, "model.json")}
        if DETECTOR not in files:
            default = Model.load()
            files = {path.name: path for path in default.detectors.values()} | files
            digests = default.digests_of("detector")
        else:
            digests = []
        folder = self.model_path(key_of(model.digests, digests))
        if not (folder / "model.json").exists():
            for name, source in files.items():
                self._keep_file(source, folder / name)
        return Model.load(folder)

    def _keep_file(self, source: Path, path: Path) -> None:
        """Each lesson makes a model with the same networks, so they share their space where the drive allows."""
        with replacing(path) as scratch:
            for kept in path.parent.parent.glob(f"*/{path.stem}.onnx"):
                if not scratch.exists() and filecmp.cmp(kept, source, shallow=False):
                    with suppress(OSError):
                        scratch.hardlink_to(kept)
            if not scratch.exists():
                shutil.copyfile(source, scratch)

    def keep_table(self, table: Path) -> str:
        """Copy a deployments table, for when its own file is out of reach. Returns the copy's name."""
        content = table.read_bytes()
        name = f"{key_of(hashlib.sha256(content).hexdigest())}/{table.name}"
        with replacing(self.table_path(name)) as scratch:
            scratch.write_bytes(content)
        return name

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
