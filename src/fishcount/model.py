"""A model on disk: `model.json`, `head.npz`, the identifier's files and, if it has its own, the detectors."""

import hashlib
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fishcount.errors import FishcountError
from fishcount.identify import IDENTIFIERS
from fishcount.identify.head import Head
from fishcount.storage import check_output_folder, read_manifest, replacing, write_manifest

FORMAT_VERSION = 2
DEFAULT_MODEL = Path(__file__).with_name("models") / "default"
HEAD, DETECTOR, STRONG_DETECTOR = "head.npz", "detector.onnx", "detector-strong.onnx"


@dataclass(frozen=True)
class Model:
    path: Path
    method: str
    """The kind of identifier."""
    head: Head
    made: dict[str, Any]
    """How it was made, and what was measured then."""
    digests: dict[str, str]
    """The SHA-256 of each of its files."""

    @classmethod
    def load(cls, path: Path | str | None = None) -> Model:
        """Open a model's folder, or the model that ships with fishcount."""
        folder = DEFAULT_MODEL if path is None else Path(path).absolute()
        about = read_manifest(folder, "model", FORMAT_VERSION)
        try:
            if about["method"] not in IDENTIFIERS:
                raise FishcountError(f"{folder}: made by a newer fishcount; upgrade to open it")
            for name, digest in about["files"].items():
                if Path(name).name != name or _digest((folder / name).read_bytes()) != digest:
                    raise FishcountError(f"{folder / name}: damaged, or not the file that the model was saved with")
            return cls(folder, about["method"], Head.load(folder / HEAD), about["made"], about["files"])
        except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise FishcountError(f"{folder}: the model is incomplete ({error})") from error

    @classmethod
    def save(cls, path: Path, method: str, head: Head, files: Mapping[str, bytes], made: dict[str, Any]) -> Model:
        """Write a model into a new folder or over an earlier model. `files` are all but the head, by name."""
        check_model_folder(path)
        for name in {DETECTOR, STRONG_DETECTOR} - files.keys():
            (path / name).unlink(missing_ok=True)
        for name, content in files.items():
            with replacing(path / name) as scratch:
                scratch.write_bytes(content)
        head.save(path / HEAD)
        digests = {name: _digest((path / name).read_bytes()) for name in (*files, HEAD)}
        about = {"method": method, "species": head.species, "made": {"fishcount": version("fishcount")} | made}
        write_manifest(path, "model", FORMAT_VERSION, about | {"files": digests})
        return cls.load(path)

    @property
    def species(self) -> list[str]:
        return self.head.species

    @property
    def detectors(self) -> dict[str, Path]:
        """The detector networks in its folder, by their names in `Network`."""
        paths = {"weights": self.path / DETECTOR, "strong_weights": self.path / STRONG_DETECTOR}
        return {name: path for name, path in paths.items() if path.exists()}

    def files(self, *prefixes: str) -> dict[str, bytes]:
        """The content of its files whose names start so."""
        return {name: (self.path / name).read_bytes() for name in self.digests if name.startswith(prefixes)}

    def digests_of(self, prefix: str) -> list[str]:
        return [digest for name, digest in sorted(self.digests.items()) if name.startswith(prefix)]


def check_model_folder(path: Path) -> None:
    """Refuse an output folder that holds something else. Call it before any long training."""
    check_output_folder(path, "model", FORMAT_VERSION)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
