"""The agreement plot, as SVG: a panel for each species, with fishcount's MaxN against the lab's."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from fishcount.formats.markup import printable

_SIDE, _STEP_X, _STEP_Y, _LEFT, _TOP = 170, 236, 252, 62, 96
_COLUMNS, _MOST_PANELS = 4, 40
_KEY = "Below the dashed line fishcount counts too few. Larger dots are more deployments. Square-root scales."
_STYLE = (
    "text{font:11px sans-serif;fill:#444}.title{font-size:13px;fill:#111}.species{font-style:italic}"
    ".grid{stroke:#e4e4e4}.equal{stroke:#888;stroke-dasharray:4 3}circle{fill:#0b6e8a;fill-opacity:.6}"
)


def agreement_plot(scores: Mapping[str, Any]) -> str:
    """All fish, then all species that could be named together, then the most counted of them one by one."""
    agreement = scores["agreement"]
    rows = {name: row for name, row in agreement["per_species"].items() if row["can_be_named"]}
    pairs = [pair for pair in scores["pairs"] if pair["species"] in rows]
    panels = [_panel("All fish, as summed MaxN", "title", scores["all_fish"]["bias"], scores["per_deployment"])]
    panels += [_panel("All that can be named", "title", agreement["bias"], pairs)] * bool(pairs)
    for name in sorted(rows, key=lambda name: -rows[name]["manual"] - rows[name]["fishcount"])[: _MOST_PANELS - 2]:
        panels.append(_panel(name, "title species", rows[name]["bias"], [p for p in pairs if p["species"] == name]))
    width = max(min(len(panels), _COLUMNS), 3) * _STEP_X + 30
    height = math.ceil(len(panels) / _COLUMNS) * _STEP_Y + _TOP - 30
    placed = "\n".join(
        f'<g transform="translate({_LEFT + n % _COLUMNS * _STEP_X} {_TOP + n // _COLUMNS * _STEP_Y})">{panel}</g>'
        for n, panel in enumerate(panels)
    )
    title = f"MaxN by fishcount against manual counts, in {scores['scope']['deployments']} deployments"
    return f"""<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<style>{_STYLE}</style><rect width="100%" height="100%" fill="white"/>
<text class="title" x="20" y="24">{title}</text>
<text x="20" y="42">{_KEY}</text>
{placed}
</svg>
"""


def _panel(title: str, style: str, bias: float | None, pairs: Sequence[Mapping[str, Any]]) -> str:
    dots = Counter((pair["manual"], pair["fishcount"]) for pair in pairs)
    most = max([4, *map(max, dots)])

    def along(count: int) -> float:
        return round(8 + (_SIDE - 16) * math.sqrt(count / most), 1)

    parts = [f'<text class="{style}" y="-22">{escape(printable(title[:32]))}</text>']
    parts.append(f'<text y="-7">{"no counts" if bias is None else f"bias {bias:+.2f}, {len(pairs)} pairs"}</text>')
    last = -math.inf
    for tick in (0, *(step * 10**power for power in range(10) for step in (1, 2, 5))):
        if tick <= most and (place := along(tick)) - last > 20:
            last, up = place, _SIDE - place
            parts.append(f'<path class="grid" d="M{place} 0V{_SIDE}M0 {up}H{_SIDE}"/>')
            parts.append(f'<text x="{place}" y="{_SIDE + 13}" text-anchor="middle">{tick}</text>')
            parts.append(f'<text x="-4" y="{up + 4}" text-anchor="end">{tick}</text>')
    parts.append(f'<path class="equal" d="M0 {_SIDE}L{_SIDE} 0"/>')
    parts.append(f'<text x="{_SIDE / 2}" y="{_SIDE + 28}" text-anchor="middle">manual</text>')
    parts.append(f'<text transform="translate(-32 {_SIDE / 2}) rotate(-90)" text-anchor="middle">fishcount</text>')
    for (manual, found), times in dots.items():
        where = f'cx="{along(manual)}" cy="{_SIDE - along(found):.1f}" r="{min(3 * times**0.35, 14):.1f}"'
        parts.append(f"<circle {where}><title>manual {manual}, fishcount {found}: {times}</title></circle>")
    return "".join(parts)
