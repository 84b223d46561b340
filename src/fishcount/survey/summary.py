"""A survey in a few lines, for the terminal and for a notebook."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from fishcount.corrections.marks import Unplaced
from fishcount.counts.account import COUNTED, clock_time, not_filmed_s, seconds_by_reason
from fishcount.counts.tally import Tally
from fishcount.pictures import is_picture
from fishcount.pipeline.records import NOT_FILMED, Record
from fishcount.survey.tables import species_totals

_MOST_SPECIES, _MOST_REASONS = 20, 3
_BAR = '<span style="display:inline-block;height:.7em;width:{:.0f}px;background:#2b8ca8"></span> {}'


def extent_line(records: Collection[Record]) -> str:
    videos = [video for record in records for video in record.videos]
    analysed = clock_time(sum(video.analysed_s for video in videos))
    stills = sum(is_picture(Path(video.path)) for video in videos)
    files = f"Videos: {len(videos) - stills}." + f" Stills: {stills}." * (stills > 0)
    return f"{files} Deployments: {len(records)}. Footage analysed: {analysed}."


def found_species(tallies: Collection[Tally]) -> list[dict[str, Any]]:
    """The totals of each species that was counted, the most widespread first."""
    totals = [row for row in species_totals(tallies) if row["max_n"]]
    return sorted(totals, key=lambda row: (-row["deployments"], -row["max_n"], row["species"]))


def left_out_notes(records: Collection[Record], passed_over: Mapping[str, str]) -> list[str]:
    """The files and the time that do not count, by reason."""
    files = ", ".join(f"{times} ({reason})" for reason, times in Counter(passed_over.values()).most_common())
    seconds: dict[str, float] = defaultdict(float)
    for record in records:
        seconds[NOT_FILMED] += not_filmed_s(record)
        for reason, own in seconds_by_reason(record).items():
            seconds[reason] += own.sum()
    time = ", ".join(
        f"{reason} {clock_time(own)}" for reason, own in seconds.items() if reason != COUNTED and own > 0.5
    )
    said = {"Files passed over": files, "Time left out": time}
    return [f"{title}: {what}. See videos.csv." for title, what in said.items() if what]


def passage_totals(tallies: Collection[Tally]) -> list[tuple[str, int, int, int]]:
    """Each species that crossed, with its crossings forward and backward, and their net."""
    ways = Counter((crossing.species, crossing.direction) for one in tallies for crossing in one.crossings)
    return [
        (name, ways[name, 1], ways[name, -1], ways[name, 1] - ways[name, -1])
        for name in sorted({name for name, _ in ways})
    ]


def unplaced_note(unplaced: Sequence[Unplaced]) -> list[str]:
    """One note if any correction is not in force, and otherwise none."""
    if not unplaced:
        return []
    reasons = Counter(one.reason for one in unplaced).most_common(_MOST_REASONS)
    why = "; ".join(f"{times} as {reason}" for reason, times in reasons)
    return [f"Corrections that could not be placed: {len(unplaced)} ({why}). Place or drop them in fishcount review."]


def summary_html(name: str, records: Collection[Record], tallies: Collection[Tally], notes: Sequence[str]) -> str:
    """Its species, the most widespread first, and whatever a reader should know before trusting the tables."""
    totals, lines = found_species(tallies), [extent_line(records)]
    faults = Counter(video.status for record in records for video in record.videos if video.status != "ok")
    lines += [f"Videos {status}: {times}; see .videos." for status, times in sorted(faults.items())]
    lines += ["No fish were found."] * (not totals and not faults)
    rows = "".join(
        f'<tr><td style="text-align:left"><i>{escape(row["species"])}</i></td>'
        f'<td style="text-align:left">{_BAR.format(100 * row["deployments"] / len(records), row["deployments"])}</td>'
        f"<td>{row['max_n']}</td><td>{row['tracks']}</td><td>{row['checked_tracks']}</td></tr>"
        for row in totals[:_MOST_SPECIES]
    )
    header = "".join(f"<th>{title}</th>" for title in ("species", "deployments", "highest MaxN", "tracks", "checked"))
    table = f"<table style='white-space:nowrap'><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>"
    more = f"{len(totals) - _MOST_SPECIES} more species. " if len(totals) > _MOST_SPECIES else ""
    return (
        f"<div><p><b>Survey {escape(name)}</b><br>{'<br>'.join(map(escape, [*lines, *notes]))}</p>{rows and table}"
        f"<p>{more}Data frames: <code>.counts .deployments .videos .passage .crossings .boxes</code></p></div>"
    )
