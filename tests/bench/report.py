"""The figures of all runs, as tables and as the README's chart."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable
from html import escape

CONTENDERS = ("tailrace", "Debezium", "source alone", "producer alone")
CHARTED = ("snapshot, rows/s", "stream, rows/s", "stream, CPU s a million rows", "stream, peak MiB")

# By measure, then by contender.
Figures = dict[str, dict[str, list[float]]]


def no_figures() -> Figures:
    return defaultdict(lambda: defaultdict(list))


def collect(title: str, trial: Iterable[tuple[str, str, float]]) -> Figures:
    """Shows each figure as it comes."""
    figures = no_figures()
    for what, contender, figure in trial:
        figures[what][contender].append(figure)
        print(f"{title}: {contender}: {what}: {figure:,.2f}", file=sys.stderr, flush=True)
    return figures


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def _cell(values: list[float]) -> str:
    if not values:
        return ""
    spread = f" ({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
    return number(statistics.median(values)) + spread


def table(
    title: str,
    figures: Figures,
    pair: tuple[str, str] = CONTENDERS[:2],
    others: tuple[str, ...] = CONTENDERS[2:],
) -> str:
    """Markdown, with medians, the least and the greatest run, and the ratio of the two tools' medians."""
    rows = [[title, *pair, "ratio", *others]]
    for measure, runs in sorted(figures.items()):
        ours, theirs, *ceilings = (runs.get(contender, []) for contender in pair + others)
        comparable = ours and theirs and statistics.median(theirs) > 0
        ratio = f"{statistics.median(ours) / statistics.median(theirs):.3g}" if comparable else ""
        rows.append([measure, _cell(ours), _cell(theirs), ratio, *map(_cell, ceilings)])
    return markdown(rows)


def markdown(rows: list[list[str]]) -> str:
    widths = [max(len(row[i]) for row in rows) for i in range(len(rows[0]))]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def chart(by_server: dict[str, Figures]) -> str:
    """An SVG of the medians: a column for each server, and a pair of bars for each measure."""
    column, band, bar_max = 400, 76, 230
    shapes = []
    for x, (server, figures) in enumerate(by_server.items()):
        left = 16 + x * column
        shapes.append(f'<text x="{left}" y="28" font-size="16" font-weight="bold">{escape(server)}</text>')
        for y, measure in enumerate(CHARTED):
            top = 56 + y * band
            shapes.append(f'<text x="{left}" y="{top}">{escape(measure[0].upper() + measure[1:])}</text>')
            longest = max(
                statistics.median(f[measure][c]) for f in by_server.values() for c in CONTENDERS[:2]
            )
            for i, (contender, colour) in enumerate(zip(CONTENDERS, ("#0969da", "#8c959f"), strict=False)):
                value = statistics.median(figures[measure][contender])
                width, row = round(value / longest * bar_max), top + 8 + i * 22
                shapes += [
                    f'<text x="{left}" y="{row + 14}" fill="#57606a">{contender}</text>',
                    f'<rect x="{left + 72}" y="{row}" width="{width}" height="18" rx="2" fill="{colour}"/>',
                    f'<text x="{left + 78 + width}" y="{row + 14}">{number(value)}</text>',
                ]
    size = f'width="{column * len(by_server)}" height="{44 + band * len(CHARTED)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} rx="6" fill="#ffffff"/>', *shapes, "</svg>\n"])
