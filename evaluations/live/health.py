"""How live scoring is doing: what each judge has done, what it has left, and what stops it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db.models import Count as Rows
from django.db.models import F, Min, Q, QuerySet, Sum
from django.utils import timezone

from evaluations.live.models import Count, Job, Stall, Wait
from evaluations.live.queues import hour_of
from evaluations.traces.models import Arrival
from judges.models import Version
from judgeweb.accounts.models import Project

PERIOD = timedelta(hours=24)
BEHIND = timedelta(seconds=30)


@dataclass
class State:
    """Of a production version. `lag` is how long its oldest queued unit has been there."""

    queued: int = 0
    lag: timedelta = timedelta()
    halted: str = ""

    @property
    def is_behind(self) -> bool:
        return self.lag > BEHIND


@dataclass
class Health(State):
    """With the counts of the last PERIOD, and the mean time from a unit being ready to its result."""

    waiting: int = 0
    missed: int = 0
    seen: int = 0
    matched: int = 0
    sampled: int = 0
    scored: int = 0
    skipped: int = 0
    failed: int = 0
    mean_lag: timedelta | None = None


def states(project: Project) -> dict[UUID, State]:
    """By judge id, in two queries. A judge with nothing queued and nothing wrong has the default state."""
    found: dict[UUID, State] = defaultdict(State)
    jobs = Job.objects.filter(version__in=project.judges.values("production")).values_list("version__judge")
    for judge_id, queued, oldest in jobs.annotate(Sum("size"), Min("ready_at")):
        found[judge_id] = State(queued, timezone.now() - oldest)
    for stall in halted(project):
        found[stall["judge_id"]].halted = stall["reason"]
    return found


def halted(project: Project) -> QuerySet:
    stalls = Stall.objects.filter(version__in=project.judges.filter(paused=False).values("production"))
    return stalls.values("reason", judge_id=F("version__judge"), name=F("version__judge__name")).order_by("name")


def of(version: Version) -> Health:
    now = timezone.now()
    counts = Count.objects.filter(version=version, hour__gte=hour_of(now - PERIOD))
    totals = counts.aggregate(**{total: Sum(total, default=0) for total in Count.TOTALS})
    lag_sum, done = totals.pop("lag_sum"), totals["scored"] + totals["skipped"] + totals["failed"]
    jobs = Job.objects.filter(version=version).aggregate(queued=Sum("size", default=0), oldest=Min("ready_at"))
    waits = Wait.objects.filter(version=version).aggregate(
        waiting=Rows("unit_id"), oldest=Min("due_at", filter=Q(due_at__lt=now))
    )
    arrivals = Arrival.objects.filter(project=version.judge.project_id).order_by("pk")
    moments = [jobs["oldest"], waits["oldest"], arrivals.values_list("created_at", flat=True).first()]
    return Health(
        **totals,
        queued=jobs["queued"],
        waiting=waits["waiting"],
        lag=now - min([now, *filter(None, moments)]),
        mean_lag=timedelta(seconds=lag_sum / done) if done else None,
        halted=" ".join(Stall.objects.filter(version=version).values_list("reason", flat=True)),
    )
