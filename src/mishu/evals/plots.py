"""Bar plots as inline SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_LABELS, _LENGTH, _FIGURES, _ROW = 250, 330, 120, 26


@dataclass(frozen=True)
class Bar:
    """`length` and `mark` run from 0 to 1. What was not measured has no length, and gets no bar."""

    label: str
    length: float | None
    figure: str
    mark: float | None = None


def bars(title: str, rows: Sequence[Bar]) -> str:
    parts = []
    for n, bar in enumerate(rows):
        top = n * _ROW
        parts.append(f'<text x="{_LABELS - 8}" y="{top + 17}" text-anchor="end">{escape(bar.label)}</text>')
        if bar.length is not None:
            for kind, width in (("track", _LENGTH), ("bar", bar.length * _LENGTH)):
                parts.append(f'<rect class="{kind}" x="{_LABELS}" y="{top + 5}" width="{width:.1f}" height="16"/>')
        if bar.mark is not None:
            parts.append(f'<rect x="{_LABELS + bar.mark * _LENGTH - 1:.1f}" y="{top + 2}" width="2" height="22"/>')
        parts.append(f'<text x="{_LABELS + _LENGTH + 8}" y="{top + 17}">{escape(bar.figure)}</text>')
    box = f"0 0 {_LABELS + _LENGTH + _FIGURES} {len(rows) * _ROW}"
    return f'<svg role="img" aria-label="{escape(title)}" viewBox="{box}">{"".join(parts)}</svg>'
