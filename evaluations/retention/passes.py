"""A pass over a project, in transactions short enough for ingest and scoring to go on between them."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import models, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now

from evaluations import keeping
from evaluations.alerts.firing import drop_excerpts
from evaluations.alerts.models import Firing, Hit
from evaluations.datasets.models import Example
from evaluations.experiments.models import LocalScore, OutsideScore
from evaluations.live import routing
from evaluations.live.models import Job
from evaluations.retention.erasing import erase
from evaluations.scoring.models import Result, Tally
from evaluations.scoring.selection import MODELS
from evaluations.traces.models import Session, Trace
from judges.models import Version
from judges.providers.models import CachedReply
from judgeweb import sql
from judgeweb.accounts.models import Project
from judgeweb.work import stopping

TRACES_AT_ONCE = 500
SPANS_AT_ONCE = 2_000
ROWS_AT_ONCE = 2_000


class Stopped(Exception):
    """The worker is stopping, or the retention has changed. Another pass takes it from here."""


def expire(project: Project) -> None:
    """Delete what arrived longer ago than the project keeps things."""
    days = project.retention_days
    same_retention = Project.objects.filter(pk=project.pk, retention_days=days)
    cutoff = same_retention.values_list(Now() - timedelta(days=days or 0), flat=True).first()
    if not days or cutoff is None:
        return
    old = Trace.objects.filter(project=project, changed_at__lt=cutoff)
    for ids in _batches(old):
        with transaction.atomic():
            if not same_retention.exists():
                raise Stopped
            # A trace that is locked is getting a span, and so is not old.
            erase(project, old.filter(id__any=ids).select_for_update(skip_locked=True), expired_at=cutoff)
    _delete(CachedReply.objects.filter(project=project, created_at__lt=cutoff))
    _drop_stray_scores(project, cutoff)
    _drop_empty_jobs(project, cutoff)
    drop_excerpts(Firing.objects.filter(project=project, created_at__lt=cutoff))


def purge(project: Project) -> None:
    """Empty a deleted project, the large tables in batches, and then delete its row."""
    traces = Trace.objects.filter(project=project)
    for ids in _batches(traces):
        with transaction.atomic():
            erase(project, traces.filter(id__any=ids).select_for_update())
    versions = list(Version.objects.filter(judge__project=project).values_list("pk", flat=True))
    _delete(LocalScore.objects.filter(experiment__project=project))
    for model in (CachedReply, OutsideScore, Firing, Example):
        _delete(model._default_manager.filter(project=project))
    with transaction.atomic():
        sql.lock(keeping.UNITS, project.pk)
        routing.lock(project.pk)
        # Deleting results adds tallies, so those go last.
        Result.objects.filter(version__any=versions).delete()
        Tally.objects.filter(version__any=versions).delete()
        Hit.objects.filter(judge__project=project).delete()
        project.delete()


def _batches(traces: QuerySet[Trace]) -> Iterator[list[int]]:
    """Walks the index by time once, so that spared traces are not read again and again."""
    rest = traces
    while rows := list(
        rest.order_by("start_time", "id").values_list("start_time", "id", "span_count")[:TRACES_AT_ONCE]
    ):
        ids: list[int] = []
        spans = 0
        for time, pk, count in rows:
            if ids and spans + count > SPANS_AT_ONCE:
                break
            ids.append(pk)
            last, spans = time, spans + count
        _check_stopping()
        yield ids
        rest = traces.filter(start_time__gte=last).exclude(start_time=last, id__lte=ids[-1])


def _drop_stray_scores(project: Project, cutoff: datetime) -> None:
    """An outside score goes with its trace or session, which may never have come."""
    trace = Trace.objects.filter(project=project, trace_id=OuterRef("target"))
    session = Session.objects.filter(project=project, session_id=OuterRef("target"))
    _delete(project.outside_scores.filter(~Exists(trace), ~Exists(session), created_at__lt=cutoff))


def _drop_empty_jobs(project: Project, cutoff: datetime) -> None:
    """A paused judge keeps its queue. Ids that are gone from a job with others left are passed over in scoring."""
    jobs = Job.objects.filter(version__judge__project=project, ready_at__lt=cutoff)
    for pk, scope, ids in jobs.values_list("pk", "version__scope", "unit_ids").iterator(100):
        if not MODELS[scope].objects.filter(id__any=ids).exists():
            Job.objects.filter(pk=pk).delete()


def _delete(rows: QuerySet) -> None:
    model: type[models.Model] = rows.model
    while ids := _some(rows):
        model._default_manager.filter(pk__in=ids).only("pk").delete()


def _some(rows: QuerySet) -> list:
    _check_stopping()
    return list(rows.order_by().values_list("pk", flat=True)[:ROWS_AT_ONCE])


def _check_stopping() -> None:
    if stopping.is_set():
        raise Stopped
