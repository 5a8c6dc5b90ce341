"""Small pictures of data, drawn on the server."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Any

from django import template
from django.utils.html import format_html

register = template.Library()

SPARK_WIDTH, SPARK_HEIGHT = 96, 24
DIFF_CONTEXT = 3


@register.simple_tag
def sparkline(values: Sequence[float | None], label: str = "Trend", low: float = 0, high: float | None = None) -> str:
    """A line through evenly spaced values. It passes over a None, which is a time without data."""
    known = [(index, value) for index, value in enumerate(values) if value is not None]
    if not known:
        return ""
    spread = ((max(value for _, value in known) if high is None else high) - low) or 1
    step = SPARK_WIDTH / max(len(values) - 1, 1)
    points = [(index * step, SPARK_HEIGHT - 2 - (value - low) / spread * (SPARK_HEIGHT - 4)) for index, value in known]
    # "h0" gives a lone point a round cap to be seen by.
    line = "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points) + "h0"
    return format_html(
        '<svg class="sparkline" viewBox="0 0 {} {}" role="img" aria-label="{}">'
        '<path class="area" d="{}"/><path d="{}"/></svg>',
        SPARK_WIDTH,
        SPARK_HEIGHT,
        label,
        f"{line}V{SPARK_HEIGHT}H{points[0][0]:.1f}z",
        line,
    )


@register.inclusion_tag("components/mix.html")
def mix_bar(counts: Iterable[tuple[str, int, str]], legend: bool = False) -> dict[str, Any]:
    """One bar shared out among (label, count, tone) triples."""
    present = [triple for triple in counts if triple[1]]
    total = sum(count for _, count, _ in present)
    parts, start = [], 0.0
    for label, count, tone in present:
        share = count / total
        parts.append(
            {"label": label, "count": count, "tone": tone, "share": share, "x": f"{start:.2%}", "width": f"{share:.2%}"}
        )
        start += share
    return {"parts": parts, "legend": legend}


@register.inclusion_tag("components/diff.html")
def diff(before: str, after: str) -> dict[str, Any]:
    """The lines that differ between two texts, each as (element, old number, new number, sign, text)."""
    old, new = before.splitlines(), after.splitlines()
    lines: list[tuple[str, int | str, int | str, str, str]] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(DIFF_CONTEXT):
        if lines:
            lines.append(("", "", "", "", ""))
        for change, old_start, old_end, new_start, new_end in group:
            if change == "equal":
                lines += [("div", i + 1, i - old_start + new_start + 1, "", old[i]) for i in range(old_start, old_end)]
            else:
                lines += [("del", i + 1, "", "−", old[i]) for i in range(old_start, old_end)]
                lines += [("ins", "", i + 1, "+", new[i]) for i in range(new_start, new_end)]
    return {"lines": lines}
