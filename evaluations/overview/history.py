"""Judges' results over time, period by period."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from math import ceil
from uuid import UUID

from django.db.models import Max, Min
from django.utils import timezone

from evaluations.scoring import totals
from evaluations.scoring.models import Tally
from evaluations.scoring.totals import Totals

HOUR = timedelta(hours=1)
_STEPS = [HOUR * hours for hours in (1, 2, 3, 6, 12, 24, 24 * 7, 24 * 30, 24 * 365)]


@dataclass
class Timeline:
    start: datetime
    step: timedelta
    length: int

    @classmethod
    def covering(cls, first: datetime, last: datetime, most: int) -> "Timeline":
        """At most about `most` periods, which begin at round hours of the reader's day."""
        step = next((step for step in _STEPS if (last - first) / step < most), _STEPS[-1])
        midnight = timezone.localtime(first).replace(hour=0, minute=0, second=0, microsecond=0)
        # Tallies are by the UTC hour, which not every zone's midnight is.
        origin = midnight.astimezone(UTC).replace(minute=0)
        start = origin + (first - origin) // step * step
        return cls(start, step, ceil((last + HOUR / 3600 - start) / step))

    @cached_property
    def periods(self) -> list[datetime]:
        return [self.start + self.step * index for index in range(self.length)]

    def position(self, moment: datetime) -> float:
        return (moment - self.start) / (self.step * self.length)


def extent(version_ids: Iterable[int]) -> tuple[datetime, datetime] | None:
    """The first and last hour with results. Client clocks that are wildly wrong do not stretch it."""
    now = timezone.now()
    hours = Tally.objects.filter(version__in=version_ids, hour__range=(now - timedelta(days=3650), now + 24 * HOUR))
    found = hours.aggregate(first=Min("hour"), last=Max("hour"))
    return (found["first"], found["last"]) if found["first"] else None


def series(lineages: Mapping[UUID, Sequence[int]], timeline: Timeline) -> list[list[Totals]]:
    """Each period's totals, for each judge. Its versions' ids are listed best first."""
    found = totals.over_time([pk for lineage in lineages.values() for pk in lineage], timeline.start, timeline.step)
    return [[found[judge, at] for at in timeline.periods] for judge in lineages]
