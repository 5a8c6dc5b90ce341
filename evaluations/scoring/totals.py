"""Counts and rates of results, read from the tallies. Skips and failures stay out of every rate but the error rate."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db.models import DateTimeField, F, Func, Max, QuerySet, Sum, Value, Window
from django.db.models.functions import Rank

from evaluations.scoring.models import Status, Tally
from judges.models import Version
from judgeweb.sql import place_in

_TONES: dict[bool | None, str] = {True: "pass", False: "fail"}


@dataclass
class Totals:
    scored: int = 0
    skipped: int = 0
    failed: int = 0
    labels: Counter[tuple[str, bool | None]] = field(default_factory=Counter)
    """By label and whether it passed."""
    score_count: int = 0
    score_sum: float = 0
    last_at: datetime | None = None

    @property
    def count(self) -> int:
        return self.scored + self.skipped + self.failed

    @property
    def pass_rate(self) -> float | None:
        passing = sum(count for (_, passed), count in self.labels.items() if passed)
        decided = sum(count for (_, passed), count in self.labels.items() if passed is not None)
        return passing / decided if decided else None

    @property
    def error_rate(self) -> float | None:
        return self.failed / (self.scored + self.failed) if self.scored + self.failed else None

    @property
    def mean_score(self) -> float | None:
        return self.score_sum / self.score_count if self.score_count else None

    @property
    def mix(self) -> list[tuple[str, bool | None, int, str]]:
        """(name, passed, count, tone) for each label, commonest first, then for skips and errors."""
        neutral = sorted(label for label, passed in self.labels if passed is None)
        parts = [
            (label, passed, count, _TONES.get(passed) or f"series-{neutral.index(label) % 6 + 1}")
            for (label, passed), count in self.labels.most_common()
        ]
        unscored = [("skipped", None, self.skipped, "skipped"), ("error", None, self.failed, "error")]
        return parts + [part for part in unscored if part[2]]


def combined(parts: Sequence[Totals]) -> Totals:
    sums = {name: sum(getattr(part, name) for part in parts) for name in (*Status.values, "score_count", "score_sum")}
    last_at = max((part.last_at for part in parts if part.last_at), default=None)
    return Totals(labels=sum((part.labels for part in parts), Counter()), last_at=last_at, **sums)


def of(versions: Iterable[Version]) -> dict[int, Totals]:
    """Each version's totals, by its id."""
    ids = [version.pk for version in versions]
    found = _summed(Tally.objects.filter(version__in=ids), "version")
    return {pk: found[pk,] for pk in ids}


def over_time(ids: list[int], start: datetime, step: timedelta) -> dict[tuple, Totals]:
    """Totals by (judge id, start of the period), from `start` on. A step is a whole number of hours.

    Two versions may have judged the same units, so each hour counts one: the first in `ids` that has results there.
    """
    tallies = Tally.objects.filter(version__in=ids, hour__gte=start)
    place = Window(Rank(), partition_by=["version__judge", "hour"], order_by=place_in(ids, F("version")))
    counted = Tally.objects.filter(pk__in=tallies.annotate(place=place).filter(place=1).values("pk"))
    period = Func(Value(step), F("hour"), Value(start), function="date_bin", output_field=DateTimeField())
    return _summed(counted.annotate(period=period), "version__judge", "period")


def _summed(tallies: QuerySet, *keys: str) -> dict[tuple, Totals]:
    totals: dict[tuple, Totals] = defaultdict(Totals)
    rows: Any = tallies.values_list(*keys, "status", "label", "passed").annotate(
        n=Sum("count"), scores=Sum("score_count"), total=Sum("score_sum"), latest=Max("last_at")
    )
    for *key, status, label, passed, count, score_count, score_sum, last_at in rows.filter(n__gt=0):
        total = totals[tuple(key)]
        setattr(total, status, getattr(total, status) + count)
        if status == Status.SCORED:
            total.labels[label, passed] += count
        total.score_count += score_count
        total.score_sum += score_sum
        total.last_at = max(last_at, total.last_at or last_at)
    return totals
