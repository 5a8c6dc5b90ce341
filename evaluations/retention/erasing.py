"""The one way that traces are deleted, with all that hangs on them.

Locks are taken in the writers' order: traces, sessions by name, the project's units, and last its live scoring.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime

from django.db.models import F, Max, Min, OuterRef, QuerySet, Subquery
from django.db.models.functions import Collate

from evaluations import keeping
from evaluations.experiments.models import OutsideScore
from evaluations.live import routing
from evaluations.live.models import SentExample, Wait
from evaluations.review.models import Review
from evaluations.scoring.models import Result
from evaluations.traces.models import Session, Span, Trace
from judges.models import Version
from judgeweb import sql
from judgeweb.accounts.models import Project


def erase(project: Project, traces: QuerySet[Trace], *, expired_at: datetime | None = None) -> set[int]:
    """Delete the traces that this locking query gives, inside a transaction. Returns the ids of the units that went.

    With `expired_at` it is retention: labelled units are spared, and a session that stays keeps its later verdicts.
    """
    found = list(traces.only("trace_id", "in_session").order_by(Collate("trace_id", "C")))
    if not found:
        return set()
    sessions = Session.objects.filter(id__any={trace.in_session_id for trace in found if trace.in_session_id})
    list(sessions.select_for_update().order_by(Collate("session_id", "C")).values_list("pk"))
    sql.lock(keeping.UNITS, project.pk)
    owners = dict(Span.objects.filter(in_trace__any=[trace.pk for trace in found]).values_list("pk", "in_trace"))
    if expired_at:
        found = _unlabelled(found, owners)
    trace_ids = {trace.pk for trace in found}
    span_ids = [pk for pk, owner in owners.items() if owner in trace_ids]
    Span.objects.filter(id__any=span_ids).delete()
    Trace.objects.filter(id__any=trace_ids).delete()
    emptied = _leave_sessions(project, found, expired_at)
    routing.lock(project.pk)
    for scope, ids in (("span", span_ids), ("trace", trace_ids), ("session", emptied)):
        _forget(project, scope, ids)
    for scope, targets in (("trace", [trace.trace_id for trace in found]), ("session", emptied.values())):
        OutsideScore.objects.filter(project=project, scope=scope, target__in=targets).delete()
    return {*span_ids, *trace_ids, *emptied}


def _unlabelled(traces: Sequence[Trace], owners: dict[int, int]) -> list[Trace]:
    """A labelled unit must stay fit to be judged again: a span needs its trace, and a session all of its traces."""
    ids = [*owners, *(pk for trace in traces for pk in (trace.pk, trace.in_session_id) if pk)]
    labelled = {owners.get(pk, pk) for pk in Review.objects.filter(unit_id__any=ids).values_list("unit_id", flat=True)}
    return [trace for trace in traces if trace.pk not in labelled and trace.in_session_id not in labelled]


def _leave_sessions(project: Project, traces: Sequence[Trace], expired_at: datetime | None) -> dict[int, str]:
    """Returns the name of each session that had no other trace, by id."""
    losses = Counter(trace.in_session_id for trace in traces if trace.in_session_id)
    sessions = Session.objects.filter(id__any=losses).values_list("pk", "session_id", "trace_count")
    emptied = {pk: name for pk, name, count in sessions if count <= losses[pk]}
    Session.objects.filter(id__any=emptied).delete()
    staying = losses.keys() - emptied.keys()
    rest = Trace.objects.filter(in_session=OuterRef("pk")).values("in_session")
    for loss in {losses[pk] for pk in staying}:
        Session.objects.filter(id__any=[pk for pk in staying if losses[pk] == loss]).update(
            trace_count=F("trace_count") - loss,
            revision=F("revision") + 1,
            start_time=Subquery(rest.annotate(time=Min("start_time")).values("time")),
            end_time=Subquery(rest.annotate(time=Max("end_time")).values("time")),
        )
    if staying:
        # A session's verdict can quote any of its traces.
        verdicts = Result.objects.filter(version__any=_versions(project, "session"), unit_id__any=staying)
        (verdicts.filter(created_at__lt=expired_at) if expired_at else verdicts).delete()
    return emptied


def _forget(project: Project, scope: str, ids: Collection[int]) -> None:
    if not ids:
        return
    versions = _versions(project, scope)
    Result.objects.filter(version__any=versions, unit_id__any=ids).delete()
    Wait.objects.filter(version__any=versions, unit_id__any=ids).delete()
    SentExample.objects.filter(judge__in=set(versions.values()), unit_id__any=ids).delete()
    Review.objects.filter(unit_id__any=ids).delete()


def _versions(project: Project, scope: str) -> dict:
    """The judge's id, by version id. Results are indexed by version first."""
    return dict(Version.objects.filter(judge__project=project, scope=scope).values_list("pk", "judge"))
