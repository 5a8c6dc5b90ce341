"""Trying a draft on the latest units that it applies to, beside what production says of them. Stores nothing."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

from evaluations.scoring import selection, services
from evaluations.scoring.models import Result
from judges import scoring
from judges.models import Version
from judges.runtime.types import Halt, Outcome
from judgeweb.sql import time_limit

SEARCH_SECONDS = 10


class Tried(NamedTuple):
    """`outcome` is None while the unit is only listed, and `before` where production's verdict is not known."""

    unit_id: int
    outcome: Outcome | None = None
    before: Outcome | None = None

    @property
    def changed(self) -> bool:
        return bool(self.outcome and self.before and verdict_of(self.outcome) != verdict_of(self.before))


def latest(draft: Version, limit: int) -> dict[int, int]:
    """Each unit's revision by its id, newest first."""
    found = selection.judged_by(draft).order_by(*selection.NEWEST_FIRST)
    with time_limit(SEARCH_SECONDS):
        return dict(found.values_list("pk", "revision")[:limit])


def try_on(draft: Version, units: dict[int, int]) -> list[Tried]:
    outcomes = services.judge(draft, draft.scope, list(units), debug=True)
    before = _production(draft, units)
    return [Tried(pk, outcomes.get(pk, services.NOTHING_TO_SEE), before.get(pk)) for pk in units]


def verdict_of(outcome: Outcome) -> tuple[str, str, bool | None]:
    return outcome.status, outcome.label, outcome.passed


def _production(draft: Version, units: dict[int, int]) -> dict[int, Outcome]:
    production = draft.judge.production
    if production is None or production.scope != draft.scope:
        return {}
    results = Result.objects.filter(version=production, unit_id__any=list(units))
    rows: Any = results.values_list("unit_id", "revision", "status", "label", "score", "passed", "explanation")
    known = {row[0]: Outcome(*row[2:]) for row in rows if row[1] >= units[row[0]]}
    lacking = frozenset(unit for unit in units.items() if unit[0] not in known)
    if not lacking or scoring.calls_models(production):
        return known
    try:
        return known | _score(production, lacking)
    except Halt:
        return known


@lru_cache(maxsize=4)
def _score(production: Version, units: Collection[tuple[int, int]]) -> dict[int, Outcome]:
    """Remembered, because each keystroke asks again about the same units."""
    return services.judge(production, production.scope, [pk for pk, _ in units])
