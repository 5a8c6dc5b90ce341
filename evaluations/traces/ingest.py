"""The one way that spans are written.

A delivery locks its traces' rows and then their sessions' rows, each in sorted order. So deliveries for one trace take
turns, others run side by side, and none can deadlock.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any

import msgspec
from django.db import connection, transaction

from evaluations.traces import dialects, sql
from evaluations.traces.models import Arrival, Session, Span, Trace, sample_of
from evaluations.traces.records import SpanRecord
from judgeweb.accounts.models import Project
from judgeweb.work import ring


@dataclass
class Ingested:
    new: int = 0
    replaced: int = 0
    unchanged: int = 0


@dataclass(slots=True)
class Delivery:
    """The spans that a delivery brings for one trace, and what is stored of that trace."""

    trace_id: str
    spans: dict[str, SpanRecord] = field(default_factory=dict)
    pk: int = 0
    existed: bool = False
    old_session: str | None = None
    session: str | None = None
    replacing: dict[str, tuple[int, int]] = field(default_factory=dict)
    """By span id, the primary key and revision of each stored copy that gives way."""


class Summary(msgspec.Struct):
    """What a delivery adds to a trace's row."""

    trace_id: str
    sample: float
    start_time: datetime
    end_time: datetime
    environment: str | None
    span_count: int
    root_ended: bool


def ingest(*, project: Project, records: Iterable[SpanRecord], live: bool = True, replace: bool = True) -> Ingested:
    """Store spans in one transaction. A copy of a stored span replaces it only if it is more complete.

    Without `live` they are history: live scoring never sees them, so they fire no alerts and spend no money.
    Without `replace` a stored span always stands.
    """
    records = list(records)
    deliveries = _by_trace(records)
    if not deliveries:
        return Ingested()
    with transaction.atomic():
        summaries = _lock_traces(project, deliveries)
        if known := [delivery for delivery in deliveries if delivery.existed]:
            _drop_repeats(project, known, replace)
            deliveries = [delivery for delivery in deliveries if delivery.spans]
            summaries |= {delivery.trace_id: _summary(delivery) for delivery in known if delivery.spans}
            sql.extend_traces(project.pk, [summaries[delivery.trace_id] for delivery in known if delivery.spans])
        for delivery in deliveries:
            delivery.session = _session(delivery)
        finished = _write_spans(project, deliveries)
        # Sessions come last because many deliveries may share one, and its lock is held until the commit.
        _join_sessions(project, deliveries, summaries)
        if live and finished:
            Arrival.objects.create(project=project, span_ids=finished)
            ring("evaluations.live.tasks.dispatch")
    written = sum(len(delivery.spans) for delivery in deliveries)
    replaced = sum(len(delivery.replacing) for delivery in deliveries)
    return Ingested(written - replaced, replaced, len(records) - written)


def completeness(span: SpanRecord | Span) -> tuple[Any, ...]:
    """Of two copies of a span, the one for which this is greater is kept."""
    update = span.attributes.get("judgment.update_id")
    return (
        span.finished,
        update if isinstance(update, int) else 0,
        span.output is not None,
        span.end_time,
        len(span.attributes),
        len(span.output or "") + len(span.input or ""),
        span.status != "UNSET",
        len((span.extra or {}).get("events", ())),
    )


def _by_trace(records: list[SpanRecord]) -> list[Delivery]:
    traces: defaultdict[str, dict[str, SpanRecord]] = defaultdict(dict)
    for record in records:
        spans = traces[record.trace_id]
        if record.span_id not in spans or completeness(record) > completeness(spans[record.span_id]):
            spans[record.span_id] = record
    return [Delivery(trace_id, traces[trace_id]) for trace_id in sorted(traces)]


def _summary(delivery: Delivery) -> Summary:
    spans = delivery.spans.values()
    return Summary(
        delivery.trace_id,
        sample_of(delivery.trace_id),
        min(map(attrgetter("start_time"), spans)),
        max(map(attrgetter("end_time"), spans)),
        next(filter(None, map(attrgetter("environment"), spans)), None),
        len(spans) - len(delivery.replacing),
        any(span.parent_id is None and span.finished for span in spans),
    )


def _lock_traces(project: Project, deliveries: list[Delivery]) -> dict[str, Summary]:
    summaries = {delivery.trace_id: _summary(delivery) for delivery in deliveries}
    created = sql.create_or_lock_traces(project.pk, list(summaries.values()))
    for delivery in deliveries:
        delivery.pk, delivery.existed = created.get(delivery.trace_id, 0), delivery.trace_id not in created
    return summaries


def _drop_repeats(project: Project, known: list[Delivery], replace: bool) -> None:
    """Leave in each delivery only the spans that are new, or more complete than the stored copy."""
    by_id = {delivery.trace_id: delivery for delivery in known}
    stored = Trace.objects.filter(project=project, trace_id__in=by_id)
    for trace_id, pk, session in stored.values_list("trace_id", "pk", "in_session__session_id"):
        by_id[trace_id].pk, by_id[trace_id].old_session = pk, session
    copies = sql.stored_spans([(delivery.pk, span_id) for delivery in known for span_id in delivery.spans])
    for copy in copies:
        delivery = by_id[copy.trace_id]
        if replace and completeness(delivery.spans[copy.span_id]) > completeness(copy):
            delivery.replacing[copy.span_id] = (copy.pk, copy.revision)
        else:
            del delivery.spans[copy.span_id]


def _session(delivery: Delivery) -> str | None:
    """A trace is in its root's session, or else in the first that any of its spans named."""
    named = delivery.old_session
    for span in delivery.spans.values():
        if span.session_id and span.parent_id is None:
            return span.session_id
        named = named or span.session_id
    return named


def _write_spans(project: Project, deliveries: list[Delivery]) -> list[int]:
    """Returns the ids of those that have finished."""
    if stale := [pk for delivery in deliveries for pk, _ in delivery.replacing.values()]:
        sql.delete_spans(stale)
    ids = iter(sql.take_ids(sum(len(delivery.spans) for delivery in deliveries) - len(stale)))
    finished = []
    with connection.cursor() as cursor, sql.copy_spans(cursor) as write:
        for delivery in deliveries:
            sample = sample_of(delivery.trace_id)
            for span_id, span in delivery.spans.items():
                pk, revision = delivery.replacing.get(span_id) or (next(ids), -1)
                write(span, pk, project.pk, delivery.pk, revision + 1, sample, span.session_id or delivery.session)
                if span.finished:
                    finished.append(pk)
    return finished


def _join_sessions(project: Project, deliveries: list[Delivery], summaries: dict[str, Summary]) -> None:
    moved = [delivery for delivery in deliveries if delivery.session != delivery.old_session]
    # A trace that joins a session late brings along the times of the spans that it already had.
    late = Trace.objects.filter(pk__in=[delivery.pk for delivery in moved if delivery.existed])
    whole = {trace.trace_id: trace for trace in late} if any(delivery.existed for delivery in moved) else {}
    changes: dict[str, dict[str, Any]] = {}
    for delivery in deliveries:
        trace = whole.get(delivery.trace_id) or summaries[delivery.trace_id]
        for session, count in ((delivery.session, 1), (delivery.old_session, -1)):
            if session is not None:
                _add_to_session(changes, session, trace, count)
    if not changes:
        return
    pks = sql.extend_sessions(project.pk, [changes[session] for session in sorted(changes)])
    sql.move_traces([(delivery.pk, pks[delivery.session]) for delivery in moved if delivery.session])
    if whole:
        _hand_down_sessions([delivery for delivery in moved if delivery.existed])
        Session.objects.filter(pk__in=pks.values(), trace_count=0).delete()


def _add_to_session(changes: dict[str, dict[str, Any]], session: str, trace: Summary | Trace, count: int) -> None:
    change = changes.get(session) or changes.setdefault(session, {"session_id": session, "sample": sample_of(session)})
    change["start_time"] = min(change.get("start_time", trace.start_time), trace.start_time)
    change["end_time"] = max(change.get("end_time", trace.end_time), trace.end_time)
    change["environment"] = change.get("environment") or trace.environment
    change["trace_count"] = change.get("trace_count", 0) + count


def _hand_down_sessions(deliveries: list[Delivery]) -> None:
    """Give a trace's session to its earlier spans that named none. Their content is the same, so results stand."""
    for delivery in deliveries:
        if delivery.old_session:
            earlier = Span.objects.filter(in_trace=delivery.pk, session_id=delivery.old_session).only("attributes")
            heirs = [span.pk for span in earlier if dialects.read(span.attributes).session_id is None]
            Span.objects.filter(pk__in=heirs).update(session_id=None)
    sql.hand_down_sessions([(delivery.pk, delivery.session) for delivery in deliveries])
