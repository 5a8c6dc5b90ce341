"""One page of the units that a filter matches, newest first, in bounded time."""

import re
from datetime import UTC, datetime, timedelta
from time import monotonic
from typing import NamedTuple, Self

from django.db.models import Q, QuerySet

from evaluations.scoring import selection
from judgeweb.accounts.models import Project
from judgeweb.errors import Invalid
from judgeweb.sql import TooSlow, time_limit

FIRST_STRETCH = 10_000
GROWTH = 4

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Position(NamedTuple):
    """A unit's place in the list. As text, it is a cursor."""

    start_time: datetime
    pk: int

    def __str__(self) -> str:
        return f"{(self.start_time - _EPOCH) // _MICROSECOND}_{self.pk}"

    @classmethod
    def parse(cls, cursor: str) -> Self:
        try:
            if parts := re.fullmatch(r"(-?[0-9]{1,18})_([0-9]{1,18})", cursor):
                return cls(_EPOCH + int(parts[1]) * _MICROSECOND, int(parts[2]))
        except OverflowError:
            pass
        raise Invalid("This is not a cursor that an earlier page gave.", field="cursor")

    # In both, the plain bound on the time is what lets the index be used.
    def older(self) -> Q:
        return Q(start_time__lte=self.start_time) & (Q(start_time__lt=self.start_time) | Q(pk__lt=self.pk))

    def not_older(self) -> Q:
        return Q(start_time__gte=self.start_time) & (Q(start_time__gt=self.start_time) | Q(pk__gte=self.pk))


class Page(NamedTuple):
    ids: list[int]
    next: Position | None
    stopped: bool = False
    """Time ran out. Everything down to `next` has been searched."""


def search(
    project: Project,
    scope: str,
    filter: str = "",
    *,
    start: datetime | None = None,
    end: datetime | None = None,
    cursor: str = "",
    limit: int,
    seconds: float,
) -> Page:
    """Search ever longer stretches of history until the page is full.

    PostgreSQL cannot guess how common a word or an attribute is, and when it guesses rare it reads every span before
    it sorts. By stretches, a common term costs only the first, and a search that runs out of time keeps its finds.
    """
    everything = selection.units(project, scope, start=start, end=end)
    matches = selection.units(project, scope, filter, start=start, end=end)
    reached = Position.parse(cursor) if cursor else None
    deadline = monotonic() + seconds
    found: list[Position] = []
    stretch, allowed, by_stretches = FIRST_STRETCH, seconds, bool(filter)
    while allowed > 0.001:
        try:
            with time_limit(allowed):
                few = selection.shortlist(project, scope, filter) if stretch == FIRST_STRETCH * GROWTH else None
                if few is not None:
                    matches, by_stretches = matches.filter(few), False
                edge = (
                    next(iter(_positions(everything, reached)[stretch - 1 : stretch]), None) if by_stretches else None
                )
                within = matches.filter(Position(*edge).not_older()) if edge else matches
                found += [Position(*row) for row in _positions(within, reached)[: limit + 1 - len(found)]]
        except TooSlow:
            if stretch == FIRST_STRETCH:
                raise
            break
        if len(found) > limit or edge is None:
            return Page([unit.pk for unit in found[:limit]], found[limit - 1] if len(found) > limit else None)
        reached, stretch, allowed = Position(*edge), stretch * GROWTH, deadline - monotonic()
    return Page([unit.pk for unit in found], reached, stopped=True)


def _positions(units: QuerySet, after: Position | None) -> QuerySet:
    rest = units.filter(after.older()) if after else units
    return rest.order_by(*selection.NEWEST_FIRST).values_list("start_time", "pk")


def count_matches(project: Project, scope: str, filter: str = "", *, seconds: float, **period: datetime | None) -> int:
    """Exact, or `TooSlow`."""
    with time_limit(seconds):
        return selection.count(project, scope, filter, **period)
