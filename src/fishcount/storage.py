"""Folders that fishcount owns, and writes that a crash cannot leave half done."""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fishcount.errors import DamagedError, FishcountError, InUseError

RECEIPT = ".fishcount-export"
"""Lies in an exported folder, or beside an exported file after its name, and lists what was written, with checksums."""
_DESKTOP_LITTER = {"desktop.ini", "thumbs.db"}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix. It takes `path`'s place, whole, when the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        move_over(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def move_over(scratch: Path, path: Path) -> None:
    try:
        scratch.replace(path)
    except PermissionError as error:
        raise InUseError(f"{path}: open in another program, or read-only; close it and try again") from error


@contextmanager
def restored_on_failure(folder: Path) -> Iterator[None]:
    """If the block fails, a small folder of files is put back as it was, or removed if there was none."""
    with tempfile.TemporaryDirectory() as spare:
        if existed := folder.exists():
            shutil.copytree(folder, spare, dirs_exist_ok=True)
        try:
            yield
        except BaseException:
            if existed:
                shutil.copytree(spare, folder, dirs_exist_ok=True)
            for path in folder.glob("*"):
                if not Path(spare, path.name).exists():
                    path.unlink()
            if folder.exists() and not existed:
                folder.rmdir()
            raise


def save_arrays(path: Path, **arrays: Any) -> None:
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def load_arrays(path: Path, *names: str) -> dict[str, Any]:
    """Those of the named arrays that an .npz file has, or all. Single values come back as plain ones."""
    try:
        with np.load(path) as saved:
            arrays = {name: saved[name] for name in names or saved.files if name in saved}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise FishcountError(f"{path}: missing or damaged; delete it and count again ({error})") from error
    return {name: array.item() if array.ndim == 0 else array for name, array in arrays.items()}


def key_of(*parts: object) -> str:
    """A short name for whatever is made from these parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]


def write_manifest(folder: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    with replacing(folder / f"{kind}.json") as scratch:
        stamped = {"format": f"fishcount {kind}", "version": version} | content
        scratch.write_text(json.dumps(stamped, indent=1, default=vars) + "\n")


def read_manifest(folder: Path, kind: str, version: int) -> dict[str, Any]:
    """The content of `survey.json` or `model.json`, if this release can read it."""
    path = folder / f"{kind}.json"
    if not path.is_file():
        cause = f"not a fishcount {kind} (it has no {path.name})" if folder.exists() else "no such folder"
        raise FishcountError(f"{folder}: {cause}")
    try:
        content = json.loads(path.read_bytes())
        is_ours, is_newer = content["format"] == f"fishcount {kind}", content["version"] > version
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(f"{path}: damaged, or not fishcount's") from error
    if not is_ours:
        raise FishcountError(f"{path}: not fishcount's")
    if is_newer:
        raise FishcountError(f"{folder}: made by a newer fishcount; upgrade to open it")
    return content


def is_litter(name: str) -> bool:
    """Hidden files and the desktop's own do not make a folder used."""
    return name.startswith(".") or name.lower() in _DESKTOP_LITTER


def check_output_folder(folder: Path, kind: str, version: int) -> None:
    """Refuse a folder that holds anything but an earlier survey or model."""
    if folder.exists() and not folder.is_dir():
        raise FishcountError(f"{folder}: a file is in the way of the {kind}'s folder")
    if (folder / f"{kind}.json").exists():
        read_manifest(folder, kind, version)
    elif not all(is_litter(path.name) for path in folder.glob("*")):
        raise FishcountError(f"{folder}: holds something other than a fishcount {kind}; choose a new or empty folder")
