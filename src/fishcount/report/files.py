"""Keeping a survey's CSV tables and report up to date with its results and corrections."""

import logging
import zlib
from contextlib import suppress
from pathlib import Path

from fishcount.errors import InUseError
from fishcount.formats.tabular.sheet import write_csv
from fishcount.report.page import write_report
from fishcount.storage import key_of, replacing
from fishcount.survey.survey import Survey

_NEWER = ".newer.csv"


def write_results(survey: Survey, report: bool = True) -> None:
    """Does nothing if they are up to date."""
    has_line = any(record.sampling.line for record in survey.records.values())
    names = ["counts", "deployments", "videos", *["passage", "crossings"] * has_line]
    outputs = [*(survey.path / f"{name}.csv" for name in names), survey.path / "report.html"]
    stamp = survey.path / "store" / "tables.stamp"
    made_from = key_of(survey.manifest, zlib.crc32(survey.log_content))
    if stamp.exists() and stamp.read_bytes() == _stamp(made_from, outputs):
        return
    stale = [output for name, output in zip(names, outputs, strict=False) if not _write_table(survey, name, output)]
    for name in () if has_line else ("passage", "crossings"):
        try:
            (survey.path / f"{name}.csv").unlink(missing_ok=True)
        except PermissionError:
            stale.append(survey.path / f"{name}.csv")
    if report:
        write_report(survey, outputs[-1])
    if stale:
        raise InUseError(
            f"{', '.join(map(str, stale))}: out of date, as another program has it open. All else is saved, and the "
            f"new table is beside it as {_beside(stale[0]).name}. Close it, and the next command on this survey "
            "brings it up to date"
        )
    if report:
        with replacing(stamp) as scratch:
            scratch.write_bytes(_stamp(made_from, outputs))


def catch_up(survey: Path) -> None:
    """Replace the tables that were open in another program when they were last written."""
    if any(survey.glob(f"*{_NEWER}")):
        try:
            write_results(Survey(survey))
        except InUseError as error:
            logging.getLogger("fishcount").warning("%s.", error)


def _write_table(survey: Survey, name: str, path: Path) -> bool:
    """False if a spreadsheet holds the file, so that the table had to go beside it."""
    table = getattr(survey, name)
    try:
        with replacing(path) as scratch:
            write_csv(table, scratch)
    except InUseError:
        with suppress(InUseError), replacing(_beside(path)) as scratch:
            write_csv(table, scratch)
        return False
    with suppress(PermissionError):
        _beside(path).unlink(missing_ok=True)
    return True


def _beside(table: Path) -> Path:
    return table.with_name(table.stem + _NEWER)


def _stamp(made_from: str, outputs: list[Path]) -> bytes:
    """Changes when any of the files is touched."""
    stats = [path.exists() and (path.stat().st_size, path.stat().st_mtime_ns) for path in outputs]
    return key_of(made_from, stats).encode()
