"""Keeping a survey's CSV tables and report up to date with its results and corrections."""

import zlib
from pathlib import Path

from fishcount.formats.tabular.sheet import write_csv
from fishcount.report.page import write_report
from fishcount.storage import key_of, replacing
from fishcount.survey.survey import Survey


def write_results(survey: Survey, report: bool = True) -> None:
    """Does nothing if they are up to date."""
    has_line = any(record.sampling.line for record in survey.records.values())
    names = ["counts", "deployments", "videos", *["passage", "crossings"] * has_line]
    outputs = [*(survey.path / f"{name}.csv" for name in names), survey.path / "report.html"]
    stamp = survey.path / "store" / "tables.stamp"
    made_from = key_of(survey.manifest, zlib.crc32(survey.log_content))
    if stamp.exists() and stamp.read_bytes() == _stamp(made_from, outputs):
        return
    for name, output in zip(names, outputs, strict=False):
        with replacing(output) as scratch:
            write_csv(getattr(survey, name), scratch)
    for name in () if has_line else ("passage", "crossings"):
        (survey.path / f"{name}.csv").unlink(missing_ok=True)
    if report:
        write_report(survey, outputs[-1])
        with replacing(stamp) as scratch:
            scratch.write_bytes(_stamp(made_from, outputs))


def _stamp(made_from: str, outputs: list[Path]) -> bytes:
    """Changes when any of the files is touched."""
    stats = [path.exists() and (path.stat().st_size, path.stat().st_mtime_ns) for path in outputs]
    return key_of(made_from, stats).encode()
