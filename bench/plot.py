"""The speed of each case beside its peer, as an SVG picture."""

import math
from collections.abc import Mapping
from html import escape

from bench.report import Report

WIDTH, LEFT, TOP, ROW = 760, 330, 34, 22
TICKS = [1, 2, 5, 10, 20, 50, 100]
BAR, INK, RULE = "#2b7a78", "#222", "#ddd"


def place(ratio: float) -> int:
    """On a log scale. A ratio beyond it stops at its end."""
    share = math.log(max(ratio, 1), TICKS[-1])
    return round(LEFT + min(share, 1) * (WIDTH - LEFT - 60))


def text(x: int, y: int, words: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{INK}">{escape(words)}</text>'


def box(x: int, y: int, width: int, height: int, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{colour}"/>'


def bar(y: int, label: str, ratio: float) -> list[str]:
    end = place(ratio)
    return [
        text(LEFT - 8, y + 12, label, "end"),
        box(LEFT, y + 2, end - LEFT, 13, BAR),
        text(end + 6, y + 12, f"{ratio:.1f}", "start"),
    ]


def draw(reports: Mapping[str, Report]) -> str:
    speeds = [
        (f"{case}: {target.label}", target.value)
        for case, report in reports.items()
        for target in report.targets
        if "times as fast" in target.label
    ]
    bottom = TOP + ROW * len(speeds)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="12">',
        box(0, 0, WIDTH, bottom + 26, "white"),
        text(LEFT, 18, "How many times as fast evtok is, on a log scale", "start"),
    ]
    for tick in TICKS:
        parts.append(box(place(tick), TOP - 4, 1, bottom - TOP + 4, RULE))
        parts.append(text(place(tick), bottom + 15, str(tick), "middle"))
    for row, (label, ratio) in enumerate(speeds):
        parts += bar(TOP + ROW * row, label, ratio)
    return "\n".join([*parts, "</svg>", ""])
