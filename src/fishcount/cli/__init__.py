"""The `fishcount` command. Each subcommand is a thin call of the Python API, in a module of its own."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from fishcount.cli import counting, results, review, training
from fishcount.errors import FishcountError

WRONG_CALL, INTERRUPTED = 2, 130

app = App(
    name="fishcount",
    help="Find, track, identify and count fish per species in fixed-camera underwater video.",
    version=lambda: version("fishcount"),
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: Sequence[Callable[..., int | None]] = (
    counting.demo,
    counting.count,
    review.review,
    results.correct,
    training.train,
    results.export,
    results.evaluate,
    counting.identify,
    training.tune,
)
for place, command in enumerate(_COMMANDS):
    app.command(command, sort_key=place)


def run(arguments: Sequence[str]) -> int:
    """The exit status: 0 all done, 1 some input failed or was partial and the rest is done, 2 a wrong call."""
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except (CycloptsError, FishcountError) as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        print("fishcount: stopped; the same command resumes", file=sys.stderr)
        return INTERRUPTED
    print("fishcount:", " ".join(message.splitlines()), file=sys.stderr)
    return WRONG_CALL


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    log = logging.getLogger("fishcount")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # Dask logs a traceback for each try to reach a scheduler that is gone, which the run reports in one line.
    for name in ("distributed.client", "distributed.batched", "distributed.core", "tornado.application"):
        logging.getLogger(name).disabled = True
    status = run(sys.argv[1:])
    # All is saved by now, so Ctrl+C while the workers are put away may simply end the process.
    signal.signal(signal.SIGINT, lambda *_: os._exit(status))
    sys.stdout.flush()
    sys.exit(status)
