"""A project's Prometheus metrics. All come from running totals in the database, so every process gives the same."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Count as Rows
from django.db.models import F, Min, Q, Sum
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from evaluations.alerts.models import Delivery
from evaluations.alerts.models import State as DeliveryState
from evaluations.live.models import Count, Job, Stall, Wait
from evaluations.metrics.models import Intake
from evaluations.runs.models import ACTIVE, State
from evaluations.scoring.models import Status, Tally
from evaluations.traces.models import Arrival
from judges.models import Version
from judgeweb.accounts.models import Project
from judgeweb.work import workers_alive


class ProjectCollector:
    """A series is there with 0 before its first event, or Prometheus would miss that event."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.judges = list(project.judges.values_list("name", flat=True))
        self.versions = Version.objects.filter(judge__project=project)

    def collect(self) -> Iterator[Metric]:
        yield self.gauge("workers", "Worker processes of the server that are alive.", [(workers_alive(),)])
        yield from self.ingest()
        yield from self.results()
        yield from self.lag()
        yield from self.other_work()

    def ingest(self) -> Iterator[Metric]:
        totals = _sums(Intake.objects.filter(project=self.project), Intake.TOTALS)
        spans = [(outcome, totals[outcome]) for outcome in Intake.SPANS]
        yield self.counter("ingest_spans", "Spans sent or imported.", spans, "outcome")
        yield self.counter("ingest_refused_requests", "Exports refused whole.", [(totals["refused"],)])

    def results(self) -> Iterator[Metric]:
        pairs = [(judge, status) for judge in self.judges for status in Status.values]
        tallies = Tally.objects.filter(version__in=self.versions).values_list("version__judge__name", "status")
        stored = {(judge, status): count for judge, status, count in tallies.annotate(Sum("count"))}
        rows = [(*pair, stored.get(pair, 0)) for pair in pairs]
        yield self.gauge("results", "Stored results on traffic, live and from runs.", rows, "evaluator", "status")
        live = self.by_judge(Count, **{name: Sum(name) for name in (*Status.values, "lag_sum")})
        rows = [(judge, status, live[judge].get(status, 0)) for judge, status in pairs]
        yield self.counter("live_results", "Units that live scoring has finished.", rows, "evaluator", "status")
        waited = [(judge, totals.get("lag_sum", 0)) for judge, totals in live.items()]
        yield self.counter("live_delay_seconds", "From ready to result, summed over those units.", waited, "evaluator")

    def lag(self) -> Iterator[Metric]:
        arrived = Arrival.objects.filter(project=self.project).aggregate(oldest=Min("created_at"))["oldest"]
        due = Wait.objects.filter(project=self.project, due_at__lt=timezone.now()).aggregate(oldest=Min("due_at"))
        behind = max(_age(arrived), _age(due["oldest"]))
        yield self.gauge("dispatch_lag_seconds", "Age of the oldest unit not yet handed to evaluators.", [(behind,)])
        jobs = self.by_judge(Job, queued=Sum("size"), oldest=Min("ready_at")).items()
        queued = [(judge, job.get("queued", 0)) for judge, job in jobs]
        yield self.gauge("live_queued_units", "Units chosen and not yet scored.", queued, "evaluator")
        ages = [(judge, _age(job.get("oldest"))) for judge, job in jobs]
        yield self.gauge("live_lag_seconds", "Age of the oldest of those units.", ages, "evaluator")
        stalls = self.by_judge(Stall, n=Rows("version", filter=Q(version=F("version__judge__production"))))
        halted = [(judge, bool(stall.get("n"))) for judge, stall in stalls.items()]
        yield self.gauge("live_halted", "1 while the production version cannot go on.", halted, "evaluator")

    def other_work(self) -> Iterator[Metric]:
        runs = self.project.runs
        yield self.gauge("runs", "Runs.", _by_state(runs, State.values), "state")
        left = Sum(F("total") - F("scored") - F("skipped") - F("failed"), default=0)
        units = runs.filter(state__in=ACTIVE).aggregate(left=left)["left"]
        yield self.gauge("run_queued_units", "Units that active runs have left.", [(units,)])
        deliveries = _by_state(Delivery.objects.filter(firing__project=self.project), DeliveryState.values)
        yield self.gauge("alert_deliveries", "Deliveries of alerts that are on record.", deliveries, "state")
        spent = _sums(self.project.spending, ("calls", "cost"))
        yield self.counter("model_calls", "Calls that a provider has answered.", [(spent["calls"],)])
        yield self.counter("model_cost_dollars", "Their cost, as the daily cap counts it.", [(spent["cost"],)])

    def by_judge(self, model: Any, **aggregates: Any) -> dict[str, dict[str, Any]]:
        rows = model.objects.filter(version__in=self.versions).values(judge=F("version__judge__name"))
        return {judge: {} for judge in self.judges} | {row["judge"]: row for row in rows.annotate(**aggregates)}

    def counter(self, name: str, meaning: str, rows: Iterable[tuple], *labels: str) -> Metric:
        return self._filled(CounterMetricFamily(f"judgeweb_{name}", meaning, labels=["project", *labels]), rows)

    def gauge(self, name: str, meaning: str, rows: Iterable[tuple], *labels: str) -> Metric:
        return self._filled(GaugeMetricFamily(f"judgeweb_{name}", meaning, labels=["project", *labels]), rows)

    def _filled(self, family: CounterMetricFamily | GaugeMetricFamily, rows: Iterable[tuple]) -> Metric:
        for *labels, value in rows:
            family.add_metric([self.project.slug, *labels], value)
        return family


def _sums(rows: Any, names: Iterable[str]) -> dict[str, float]:
    return rows.aggregate(**{name: Sum(name, default=0) for name in names})


def _by_state(rows: Any, states: Iterable[str]) -> list[tuple[str, int]]:
    counts = dict(rows.order_by().values_list("state").annotate(Rows("pk")))
    return [(state, counts.get(state, 0)) for state in states]


def _age(moment: datetime | None) -> float:
    return max((timezone.now() - moment).total_seconds(), 0) if moment else 0
