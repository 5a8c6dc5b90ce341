"""A trial's counts, and the rows to list under each of them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from evaluations.browse import rows as listed
from evaluations.preview.trial import Tried, verdict_of
from judgeweb.templatetags.ui import tone

ROWS_PER_VIEW = 50
CHANGED_ROWS = 200
MAX_VERDICTS = 8

_ORDER = ("error", "fail", "neutral", "pass", "skipped")


class Verdict(NamedTuple):
    """One of the counts, which is also a view of the rows."""

    view: str
    status: str
    label: str
    passed: bool | None
    total: int


class Row(NamedTuple):
    tried: Tried
    views: str
    unit: listed.Row


@dataclass
class Summary:
    total: int
    verdicts: list[Verdict]
    other: int
    compared: int
    changed: int
    errors: int
    rows: list[Row]

    @property
    def mix(self) -> list[tuple[str, int, str]]:
        return [(each.label or each.status, each.total, tone(each)) for each in self.verdicts]


def summarize(scope: str, trial: list[Tried]) -> Summary:
    trial = sorted(trial, key=_interest)
    counts = Counter(verdict_of(tried.outcome) for tried in trial if tried.outcome)
    common = sorted(counts, key=lambda kind: (kind[0] == "scored", -counts[kind]))[:MAX_VERDICTS]
    common.sort(key=lambda kind: (kind[0] != "scored", kind[0] == "failed", not kind[2], kind[1]))
    verdicts = {kind: Verdict(_view(kind), *kind, counts[kind]) for kind in common}
    views = _views(trial, verdicts)
    units = {row.pk: row for row in listed.rows(scope, list(views))}
    return Summary(
        total=len(trial),
        verdicts=list(verdicts.values()),
        other=sum(count for kind, count in counts.items() if kind not in verdicts),
        compared=sum(tried.before is not None for tried in trial),
        changed=sum(tried.changed for tried in trial),
        errors=counts["failed", "", None],
        rows=[Row(tried, views[pk], units[pk]) for tried in trial if (pk := tried.unit_id) in units],
    )


def _interest(tried: Tried) -> tuple[bool, int]:
    """What changed comes first, then errors and failing verdicts. Within each, the newest stays first."""
    return not tried.changed, _ORDER.index(tone(tried.outcome))


def _view(kind: tuple[str, str, bool | None]) -> str:
    """A name with no spaces that stays the same from one test to the next."""
    status, label, passed = kind
    return f"{passed}-{label.encode().hex()}" if status == "scored" else status


def _views(trial: list[Tried], verdicts: dict[Any, Verdict]) -> dict[int, str]:
    """The views that list each unit. A view takes its first rows, so the rarest verdict is as easy to reach as any."""
    taken: Counter[str] = Counter()
    found = {}
    for tried in trial:
        verdict = tried.outcome and verdicts.get(verdict_of(tried.outcome))
        views = ["all", *(["changed"] if tried.changed else []), *([verdict.view] if verdict else [])]
        taken.update(views)
        if views := [view for view in views if taken[view] <= (CHANGED_ROWS if view == "changed" else ROWS_PER_VIEW)]:
            found[tried.unit_id] = " ".join(views)
    return found
