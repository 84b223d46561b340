"""A survey in a few lines, for the terminal and for a notebook."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import timedelta
from html import escape
from typing import Any

from fishcount.corrections.marks import Unplaced
from fishcount.counts.tally import Tally
from fishcount.pipeline.records import Record
from fishcount.survey.tables import species_totals

_MOST_SPECIES, _MOST_REASONS = 20, 3
_BAR = '<span style="display:inline-block;height:.7em;width:{:.0f}px;background:#2b8ca8"></span> {}'


def extent_line(records: Collection[Record]) -> str:
    videos = [video for record in records for video in record.videos]
    analysed = timedelta(seconds=round(sum(video.analysed_s for video in videos)))
    return f"Videos: {len(videos)}. Deployments: {len(records)}. Footage analysed: {analysed}."


def found_species(tallies: Collection[Tally]) -> list[dict[str, Any]]:
    """The totals of each species that was counted, the most widespread first."""
    totals = [row for row in species_totals(tallies) if row["max_n"]]
    return sorted(totals, key=lambda row: (-row["deployments"], -row["max_n"], row["species"]))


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
        f"<p>{more}Data frames: <code>.counts .deployments .videos .passage .boxes</code></p></div>"
    )
