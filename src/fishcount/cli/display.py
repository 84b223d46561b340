"""What the commands show while they run and when they end."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from fishcount.survey.survey import Survey

_MOST_ROWS, _MOST_FAULTS = 25, 10
_LOG_EVERY_S = 60


def console(stderr: bool = False) -> Console:
    """Users' file and species names must not be read as markup."""
    plain = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not plain.is_terminal:
        plain.width = 200
    return plain


def say(text: str, stderr: bool = False) -> None:
    console(stderr).print(text, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    columns = (Column(name, justify="right" if place else "left") for place, name in enumerate(header))
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(
            *("" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        )
    console().print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None]]:
    """A bar with the time left, or a line each minute where the output goes to a file."""
    screen = console(stderr=True)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn(), "{task.description}"
    started = logged = time.monotonic()
    with progress.Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal) as bar:
        task = bar.add_task("starting", total=1)

        def show(share: float) -> None:
            nonlocal logged
            if share:
                now = time.monotonic()
                left = f"about {timedelta(seconds=round((now - started) * (1 - share) / share))} left"
                bar.update(task, completed=share, description=left)
                if bar.disable and now - logged > _LOG_EVERY_S:
                    say(f"{share:.0%} done, {left}", stderr=True)
                    logged = now

        yield show


def summarise(survey: Survey) -> int:
    """Show the species found and whatever went wrong. Returns the exit status."""
    from fishcount.survey.summary import extent_line, found_species, passage_totals

    records = survey.records.values()
    if found := found_species(survey.tallies.values())[:_MOST_ROWS]:
        rows = [(row["species"], row["max_n"], row["deployments"], row["tracks"]) for row in found]
        show_table(["species", "highest MaxN", "deployments", "tracks"], rows)
    elif survey.is_complete:
        say("No fish were found.")
    if passage := passage_totals(survey.tallies.values()):
        show_table(["passage", "forward", "backward", "net"], passage)
    elif any(record.shows_passage for record in records):
        say("No fish crossed the line.")
    if unsuccessful := [record.name for record in records if record.is_unsuccessful]:
        say(f"Deployments that the table marks as unsuccessful: {len(unsuccessful)}, as {unsuccessful[0]}.")
    expected = (video for record in records if not record.is_unsuccessful for video in record.videos)
    faulty = [video for video in expected if video.status != "ok"]
    for video in faulty[:_MOST_FAULTS]:
        say(f"{video.path}: {video.status}: {video.message}", stderr=True)
    if len(faulty) > _MOST_FAULTS:
        say(f"{len(faulty) - _MOST_FAULTS} more videos failed or are partial; see videos.csv.", stderr=True)
    for note in survey.notes:
        say(note)
    say(extent_line(survey.records.values()))
    say(f"Results are in {survey.path}: counts.csv and report.html.")
    return 1 if faulty else 0
