"""Putting an export in its place. It replaces nothing but an earlier export of its kind that nobody has changed."""

import json
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fishcount.errors import FishcountError
from fishcount.storage import RECEIPT, is_litter, move_over, replacing


@contextmanager
def placing(output: Path, kind: str, is_folder: bool) -> Iterator[tuple[Path, list[Path]]]:
    """Yield a scratch path to write to, and a list that holds the files in their places once the block ends well."""
    home, receipt = (
        (output, output / RECEIPT) if is_folder else (output.parent, output.with_name(f".{output.name}{RECEIPT}"))
    )
    _replaceable(output, home, receipt, kind)
    is_new = not home.exists()
    home.mkdir(parents=True, exist_ok=True)
    written: list[Path] = []
    try:
        with tempfile.TemporaryDirectory(prefix=".fishcount-", dir=home) as name:
            scratch = Path(name)
            yield scratch if is_folder else scratch / output.name, written
            # Looked at again, as an export of video can take hours.
            old, new = _replaceable(output, home, receipt, kind), _checksums(_files_in(scratch), scratch)
            # Until all files have moved, the receipt vouches for both sets.
            _write_receipt(receipt, kind, [*old.items(), *new.items()])
            for stale in old.keys() - new.keys():
                (home / stale).unlink()
                _remove_empty((home / stale).parent, home)
            for file in new:
                written.append(home / file)
                written[-1].parent.mkdir(parents=True, exist_ok=True)
                move_over(scratch / file, written[-1])
            _write_receipt(receipt, kind, list(new.items()))
    finally:
        if is_new:
            _remove_empty(home, home.parent)


def _replaceable(output: Path, home: Path, receipt: Path, kind: str) -> dict[str, int]:
    """What is in the way, provided that the receipt vouches for all of it."""
    if output.is_symlink() and output != home:
        raise FishcountError(f"{output}: a link is in the way; choose another name")
    if not output.exists() or (output != home and output.is_file() and not output.stat().st_size):
        return {}
    if not (output.is_dir() if output == home else output.is_file()):
        raise FishcountError(
            f"{output}: something else is in the way of the export's {'folder' if output == home else 'file'}"
        )
    files, listed = _files_in(output) if output == home else [output], set()
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = {(name, checksum) for name, checksum in json.loads(receipt.read_bytes())[kind]}
    names = {name for name, _ in listed}
    for file in files:
        if file.relative_to(home).as_posix() not in names:
            what = "exists and is" if file == output else f"holds {file.relative_to(home)}, which is"
            raise FishcountError(f"{output}: {what} not an earlier {kind} export; choose another name")
    found = _checksums(files, home)
    for name, _ in sorted(found.items() - listed):
        raise FishcountError(f"{home / name}: changed since it was exported; move it away or choose another name")
    return found


def _files_in(folder: Path) -> list[Path]:
    """The desktop's own files and hidden ones are neither in the way nor ever removed."""
    shown = (path for path in sorted(folder.rglob("*")) if not any(map(is_litter, path.parts[len(folder.parts) :])))
    return [path for path in shown if path.is_symlink() or not path.is_dir()]


def _checksums(files: list[Path], home: Path) -> dict[str, int]:
    checksums = {}
    for path in files:
        with path.open("rb") as file:
            checksum = 0
            while piece := file.read(1 << 20):
                checksum = zlib.crc32(piece, checksum)
        checksums[path.relative_to(home).as_posix()] = checksum
    return checksums


def _write_receipt(path: Path, kind: str, files: list[tuple[str, int]]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({kind: files}))


def _remove_empty(folder: Path, up_to: Path) -> None:
    with suppress(OSError):
        while folder != up_to:
            folder.rmdir()
            folder = folder.parent
