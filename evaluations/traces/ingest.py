"""The one way that spans are written.

A delivery locks its traces' rows and then their sessions' rows, each in sorted order. So deliveries for one trace take
turns, others run side by side, and none can deadlock.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
from django.db import transaction

from evaluations.keeping import keep_project
from evaluations.metrics.models import Intake
from evaluations.traces import dialects, sql
from evaluations.traces.models import Session, Span, Trace, sample_of
from evaluations.traces.records import SpanRecord
from judgeweb.accounts.models import Project
from judgeweb.work import ring


@dataclass
class Ingested:
    new: int = 0
    replaced: int = 0
    unchanged: int = 0


class Summary(msgspec.Struct, gc=False):
    """What a delivery adds to a trace's row."""

    trace_id: str
    sample: float
    start_time: datetime
    end_time: datetime
    environment: str | None
    span_count: int
    root_ended: bool
    in_session_id: int | None = None


class SessionChange(msgspec.Struct, gc=False):
    id: int | None
    session_id: str
    sample: float
    start_time: datetime
    end_time: datetime
    environment: str | None = None
    trace_count: int = 0


class Delivery:
    """The spans that a delivery brings for one trace, and what is stored of that trace."""

    pk: int
    existed = False
    old_session: str | None = None

    def __init__(self, trace_id: str, spans: dict[str, SpanRecord]) -> None:
        self.trace_id, self.spans = trace_id, spans
        # By span id, the primary key and revision of each stored copy that gives way.
        self.replacing: dict[str, tuple[int, int]] = {}
        self.summarize()

    def summarize(self) -> None:
        """A trace is in its root's session, or else in the first that any of its spans named."""
        some = next(iter(self.spans.values()))
        start, end, environment, session, ended = some.start_time, some.end_time, None, self.old_session, False
        for span in self.spans.values():
            start = span.start_time if span.start_time < start else start
            end = span.end_time if span.end_time > end else end
            environment = environment or span.environment
            if span.parent_id is None:
                session, ended = span.session_id or session, ended or span.finished
            else:
                session = session or span.session_id
        count = len(self.spans) - len(self.replacing)
        self.session = session
        self.summary = Summary(self.trace_id, sample_of(self.trace_id), start, end, environment, count, ended)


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
        keep_project(project)
        # Knowing the sessions' ids before their rows are written saves writing each new trace twice.
        session_ids = sql.expected_session_ids(project.pk, {each.session for each in deliveries if each.session})
        _lock_traces(project, deliveries, session_ids)
        if known := [delivery for delivery in deliveries if delivery.existed]:
            _drop_repeats(project, known, replace)
            sql.extend_traces({delivery.pk: delivery.summary for delivery in known if delivery.spans})
            deliveries = [delivery for delivery in deliveries if delivery.spans]
        finished = _write_spans(project, deliveries)
        # Sessions come last because many deliveries may share one, and its lock is held until the commit.
        heirs = _join_sessions(project, deliveries, session_ids)
        if live:
            announce(project, finished)
            announce(project, heirs, gained="session_id")
        written = sum(len(delivery.spans) for delivery in deliveries)
        replaced = sum(len(delivery.replacing) for delivery in deliveries)
        done = Ingested(written - replaced, replaced, len(records) - written)
        Intake.objects.create(project=project, **vars(done))
    return done


def announce(project: Project, span_ids: list[int], gained: str = "") -> None:
    """Tell live scoring of new spans, or of a field that earlier ones have `gained`."""
    if span_ids and sql.announce(project.pk, span_ids, gained):
        ring("evaluations.live.tasks.dispatch", project.pk)


def completeness(span: SpanRecord | Span) -> tuple[Any, ...]:
    """Of two copies of a span, the one for which this is greater is kept."""
    attributes = span.attributes
    update = attributes.get("judgment.update_id")
    return (
        span.finished,
        update if isinstance(update, int) else 0,
        span.output is not None,
        span.end_time,
        len(attributes),
        len(span.output or "") + len(span.input or ""),
        span.status != "UNSET",
    )


def _by_trace(records: list[SpanRecord]) -> list[Delivery]:
    traces: defaultdict[str, dict[str, SpanRecord]] = defaultdict(dict)
    for record in records:
        spans = traces[record.trace_id]
        if record.span_id not in spans or completeness(record) > completeness(spans[record.span_id]):
            spans[record.span_id] = record
    return [Delivery(trace_id, traces[trace_id]) for trace_id in sorted(traces)]


def _lock_traces(project: Project, deliveries: list[Delivery], session_ids: dict[str, int]) -> None:
    for delivery in deliveries:
        if delivery.session:
            delivery.summary.in_session_id = session_ids[delivery.session]
    created = sql.create_or_lock_traces(project.pk, [delivery.summary for delivery in deliveries])
    for delivery in deliveries:
        delivery.pk, delivery.existed = created.get(delivery.trace_id, 0), delivery.trace_id not in created


def _drop_repeats(project: Project, known: list[Delivery], replace: bool) -> None:
    """Leave in each delivery only the spans that are new, or more complete than the stored copy."""
    by_id = {delivery.trace_id: delivery for delivery in known}
    for trace_id, pk, session in sql.stored_traces(project.pk, by_id):
        by_id[trace_id].pk, by_id[trace_id].old_session = pk, session
    for copy in sql.stored_spans([(delivery.pk, span_id) for delivery in known for span_id in delivery.spans]):
        delivery = by_id[copy.trace_id]
        if replace and completeness(delivery.spans[copy.span_id]) > completeness(copy):
            delivery.replacing[copy.span_id] = (copy.pk, copy.revision)
        else:
            del delivery.spans[copy.span_id]
    for delivery in known:
        if delivery.spans:
            delivery.summarize()


def _write_spans(project: Project, deliveries: list[Delivery]) -> list[int]:
    """Returns the ids of those that have finished."""
    if stale := [pk for delivery in deliveries for pk, _ in delivery.replacing.values()]:
        sql.delete_spans(stale)
    ids = iter(sql.take_ids(sum(len(delivery.spans) for delivery in deliveries) - len(stale)))
    rows, finished = [], []
    # Lists of results go by id, so ids follow time.
    for delivery in sorted(deliveries, key=lambda delivery: delivery.summary.start_time):
        shared = (project.pk, delivery.pk, delivery.summary.sample)
        for span_id, span in delivery.spans.items():
            pk, revision = delivery.replacing.get(span_id) or (next(ids), -1)
            rows.append((span, (*shared, pk, revision + 1, span.session_id or delivery.session)))
            if span.finished:
                finished.append(pk)
    sql.copy_spans(rows)
    return finished


def _join_sessions(project: Project, deliveries: list[Delivery], expected_ids: dict[str, int]) -> list[int]:
    """Returns the ids of the earlier spans whose session changed."""
    moved = [delivery for delivery in deliveries if delivery.session != delivery.old_session]
    late = [delivery for delivery in moved if delivery.existed]
    # A trace that joins a session late brings along the times of the spans that it already had.
    whole = Trace.objects.in_bulk([delivery.pk for delivery in late])
    changes: dict[str, SessionChange] = {}
    for delivery in deliveries:
        trace = whole.get(delivery.pk, delivery.summary)
        for name, count in ((delivery.session, 1), (delivery.old_session, -1)):
            if name is None:
                continue
            if name not in changes:
                changes[name] = SessionChange(
                    expected_ids.get(name), name, sample_of(name), trace.start_time, trace.end_time
                )
            change = changes[name]
            change.start_time = min(change.start_time, trace.start_time)
            change.end_time = max(change.end_time, trace.end_time)
            change.environment = change.environment or trace.environment
            change.trace_count += count
    ids = sql.extend_sessions(project.pk, [changes[name] for name in sorted(changes)]) if changes else {}
    sql.move_traces(
        {
            each.pk: ids[each.session]
            for each in moved
            if each.session and ids[each.session] != each.summary.in_session_id
        }
    )
    if not late:
        return []
    heirs = _hand_down_sessions(late)
    Session.objects.filter(pk__in=ids.values(), trace_count=0).delete()
    return heirs


def _hand_down_sessions(deliveries: list[Delivery]) -> list[int]:
    """Give a trace's session to its earlier spans that named none. Their content is the same, so results stand."""
    for delivery in deliveries:
        if delivery.old_session:
            earlier = Span.objects.filter(in_trace=delivery.pk, session_id=delivery.old_session).only("attributes")
            heirs = [span.pk for span in earlier if dialects.read(span.attributes).session_id is None]
            Span.objects.filter(pk__in=heirs).update(session_id=None)
    return sql.hand_down_sessions({delivery.pk: delivery.session for delivery in deliveries})
