"""What the benchmarks share: their arguments, timing a whole command, and printing a row of results."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""


def parser_for(about: str | None, parts: dict) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="the parts to run")
    parser.add_argument("--data", type=Path, default=os.environ.get("FISHCOUNT_DATA"), help="the real footage")
    work = Path(tempfile.gettempdir(), "fishcount-benchmarks")
    parser.add_argument("--work", type=Path, default=work, help="where inputs and surveys are kept between runs")
    return parser


def cost_of(*arguments: object, module: str | None = "fishcount") -> Cost:
    """Run a Python command to its end, start-up included."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, *(["-m", module] if module else []), *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while True:
        try:
            if status := process.wait(0.01 if time.perf_counter() < started + 3 else 0.1):
                raise SystemExit(f"{command} ended with status {status}")
            return Cost(time.perf_counter() - started, peak / 1e6)
        except psutil.TimeoutExpired:
            with suppress(psutil.Error, OSError):
                peak = max(peak, *map(_peak_bytes, _family(process)))


def _family(process: psutil.Process) -> list[psutil.Process]:
    # Listing children reads every process on the machine, which is too slow to do often.
    if time.monotonic() > getattr(process, "listed_until", 0):
        process.family, process.listed_until = process.children(recursive=True), time.monotonic() + 0.5
    return [process, *process.family]


def _peak_bytes(process: psutil.Process) -> int:
    if not psutil.LINUX:
        return process.memory_info().rss
    return 1024 * int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].partition("kB")[0] or 0)


def show(name: str, value: object) -> None:
    print(f"| {name} | {f'{value:.3f}' if isinstance(value, float) else value} |", flush=True)
