"""The geometry of an evaluator's charts. Across is in percent, so they fit any width; up is in pixels."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import pairwise
from math import ceil, floor, log10
from typing import Any

from django.utils import timezone

from evaluations.overview.history import Timeline
from evaluations.scoring.totals import Totals
from judges.models import Promotion

BARS_HEIGHT, SCORE_HEIGHT = 180, 72
_TICKS = 6
_MARKER_GAP = 0.05


def label_mix(timeline: Timeline, periods: list[Totals], total: Totals) -> dict[str, Any]:
    tones = {(label, passed): tone for label, passed, _, tone in total.mix}
    top = _round_up(max(period.count for period in periods))
    width = 1 / timeline.length
    bars = []
    for index, (at, period) in enumerate(zip(timeline.periods, periods, strict=True)):
        parts, y = [], float(BARS_HEIGHT)
        # Failures lie at the bottom, where their heights can be compared.
        for label, passed, count, _ in sorted(period.mix, key=lambda part: part[1] is not False):
            height = max(count / top * BARS_HEIGHT, 1)
            y -= height
            parts.append({"y": f"{y:.1f}", "height": f"{height:.1f}", "tone": tones[label, passed]})
        if parts:
            counts = ", ".join(f"{label} {count:,}" for label, _, count, _ in period.mix)
            title = f"{timezone.localtime(at):%b %d, %H:%M}: {counts}"
            bars.append({"x": _percent((index + 0.12) * width), "parts": parts, "title": title})
    rules = [{"y": BARS_HEIGHT * (2 - half) // 2, "value": top * half // 2} for half in range(3)]
    return {"bars": bars, "bar_width": _percent(width * 0.76), "rules": rules, "height": BARS_HEIGHT}


def score_line(timeline: Timeline, periods: list[Totals]) -> dict[str, Any] | None:
    means = {index: mean for index, period in enumerate(periods) if (mean := period.mean_score) is not None}
    if not means:
        return None
    low, high = min(0, *means.values()), max(1, *means.values())
    points = [
        (_percent((index + 0.5) / timeline.length), f"{SCORE_HEIGHT * (high - mean) / (high - low):.1f}")
        for index, mean in means.items()
    ]
    rules = [{"y": 0, "value": high}, {"y": SCORE_HEIGHT, "value": low}]
    return {"segments": list(pairwise([points[0], *points])), "rules": rules, "height": SCORE_HEIGHT}


def ticks(timeline: Timeline) -> list[dict[str, str]]:
    per_day = max(timedelta(days=1) // timeline.step, 1)
    stride = ceil(timeline.length / _TICKS)
    by_day = stride * 2 > per_day
    local = [timezone.localtime(at) for at in timeline.periods]
    if by_day:
        stride = ceil(stride / per_day) * per_day
        local = local[min(range(min(per_day, len(local))), key=lambda index: local[index].hour) :]
    return [
        {"x": _percent(timeline.position(at)), "text": f"{at:%b} {at.day}" if by_day or not at.hour else f"{at:%H:%M}"}
        for at in local[::stride]
    ]


def markers(timeline: Timeline, promotions: Iterable[Promotion]) -> list[dict[str, Any]]:
    """A line for each move of production, given newest first. Where they crowd, only the newest is named."""
    marks, named = [], 2.0
    for promotion in promotions:
        if 0 <= (position := timeline.position(promotion.created_at)) <= 1:
            roomy = named - position > _MARKER_GAP
            named = position if roomy else named
            marks.append({"x": _percent(position), "promotion": promotion, "named": roomy})
    return marks


def _round_up(count: int) -> int:
    """An even, round number, so that its half is one too."""
    unit = 10 ** floor(log10(max(count, 1)))
    return next(unit * factor for factor in (2, 4, 6, 8, 10) if unit * factor >= count)


def _percent(share: float) -> str:
    return f"{share:.3%}"
