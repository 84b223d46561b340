"""Data frames in place of files. They are written out and read back, so that one reader checks both."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from fishcount.errors import FishcountError, FormatError
from fishcount.paths import PathLike


class PandasFrame(Protocol):
    def to_csv(self, path: Any, /, *, index: bool) -> Any: ...


Table = PathLike | pl.DataFrame | PandasFrame


def is_path(table: object) -> bool:
    return isinstance(table, str | os.PathLike)


@contextmanager
def as_file(table: Table | None, name: str) -> Iterator[Any]:
    """The table's path, which for a data frame lasts until the block ends. None stays None."""
    if table is None or isinstance(table, str | os.PathLike):
        yield None if table is None else Path(table)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.csv")
        try:
            _write(table, path)
            yield path
        except (FormatError, pl.exceptions.PolarsError) as error:
            raise FormatError(str(error).replace(str(path), f"the data frame of {name}")) from error


def _write(table: Any, path: Path) -> None:
    if isinstance(table, pl.DataFrame):
        lists = pl.selectors.by_dtype(pl.List(pl.String))
        durations = pl.selectors.duration()
        spelt = (durations.dt.total_milliseconds() / 1000).cast(str) + " s"
        table.with_columns(lists.list.join(";"), spelt).write_csv(path)
    elif hasattr(table, "to_csv"):
        # An index with a name holds data, such as the deployments' names.
        table.to_csv(path, index=any(table.index.names))
    else:
        raise FishcountError(
            f"{path.stem} must be a path, or a Polars or pandas data frame, not {type(table).__name__}"
        )
