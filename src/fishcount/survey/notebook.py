"""How a survey shows itself in a notebook."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import timedelta
from html import escape

from fishcount.survey.records import Record
from fishcount.survey.tables import species_totals
from fishcount.survey.tally import Tally

_MOST_SPECIES = 20
_BAR = '<span style="display:inline-block;height:.7em;width:{:.0f}px;background:#2b8ca8"></span> {}'


def summary_html(name: str, records: Collection[Record], tallies: Collection[Tally], notes: Sequence[str]) -> str:
    """Its species, the most widespread first, and whatever a reader should know before trusting the tables."""
    totals = [row for row in species_totals(tallies) if row["max_n"]]
    totals.sort(key=lambda row: (-row["deployments"], -row["max_n"]))
    videos = [video for record in records for video in record.videos]
    analysed = timedelta(seconds=round(sum(video.analysed_s for video in videos)))
    faults = Counter(video.status for video in videos if video.status != "ok")
    lines = [f"Deployments: {len(records)}. Videos: {len(videos)}. Footage analysed: {analysed}."]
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
