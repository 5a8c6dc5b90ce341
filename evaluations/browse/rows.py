"""Spans, traces and sessions as lines of a list. Only the start of each text leaves the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Substr

from evaluations.traces.models import Session, Span, Trace

PREVIEW_LENGTH = 200


@dataclass(slots=True)
class Row:
    pk: int
    name: str
    kind: str
    start_time: datetime
    duration: timedelta
    input: str | None
    output: str | None
    tokens: int | None = None
    failed: bool = False
    size: int = 0
    """A trace's spans, or a session's turns."""


def rows(scope: str, ids: Sequence[int]) -> list[Row]:
    found = {"span": spans, "trace": traces, "session": sessions}[scope](ids)
    return [found[pk] for pk in ids if pk in found]


def spans(ids: Sequence[int], length: int | None = PREVIEW_LENGTH) -> dict[int, Row]:
    found = Span.objects.filter(id__any=ids).values_list(
        *("pk", "name", "kind", "start_time", F("end_time") - F("start_time")),
        *(Substr("input", 1, length), Substr("output", 1, length), "prompt_tokens", "completion_tokens", "status"),
    )
    return {row[0]: Row(*row[:7], tokens=_total(*row[7:9]), failed=row[9] == "ERROR") for row in found}


def traces(ids: Sequence[int], length: int | None = PREVIEW_LENGTH) -> dict[int, Row]:
    """A trace goes by its root. Where the root has no input or output, the first or last span with one stands in."""
    own = Span.objects.filter(in_trace=OuterRef("pk")).values("pk")
    roots_first = Q(parent_id__isnull=False)
    found = Trace.objects.filter(id__any=ids, span_count__gt=0).annotate(
        root=Subquery(own.order_by(roots_first, "start_time", "-latency_ms")[:1]),
        asked=Subquery(own.exclude(input=None).order_by(roots_first, "start_time", "-latency_ms")[:1]),
        answered=Subquery(own.exclude(output=None).order_by(roots_first, "-end_time")[:1]),
    )
    parts = spans([pk for trace in found for pk in (trace.root, trace.asked, trace.answered) if pk], length)
    sums = Span.objects.filter(in_trace__any=ids).values_list("in_trace")
    sums = sums.annotate(Sum("prompt_tokens"), Sum("completion_tokens"), errors=Count("pk", Q(status="ERROR")))
    totals = {pk: (_total(prompt, completion), errors > 0) for pk, prompt, completion, errors in sums}
    return {
        trace.pk: Row(
            *(trace.pk, parts[trace.root].name, parts[trace.root].kind, trace.start_time),
            trace.end_time - trace.start_time,
            *_ends(parts.get(trace.asked), parts.get(trace.answered)),
            *totals[trace.pk],
            size=trace.span_count,
        )
        for trace in found
        if trace.root in parts and trace.pk in totals
    }


def sessions(ids: Sequence[int]) -> dict[int, Row]:
    own = Trace.objects.filter(in_session=OuterRef("pk")).values("pk")
    found = Session.objects.filter(id__any=ids).annotate(
        first=Subquery(own.order_by("start_time", "pk")[:1]), last=Subquery(own.order_by("-start_time", "-pk")[:1])
    )
    turns = traces([pk for session in found for pk in (session.first, session.last) if pk])
    return {
        session.pk: Row(
            *(session.pk, session.session_id, "SESSION", session.start_time, session.end_time - session.start_time),
            *_ends(turns.get(session.first), turns.get(session.last)),
            size=session.trace_count,
        )
        for session in found
    }


def _ends(first: Row | None, last: Row | None) -> tuple[str | None, str | None]:
    return first.input if first else None, last.output if last else None


def _total(prompt: Any, completion: Any) -> int | None:
    return None if prompt is None and completion is None else int((prompt or 0) + (completion or 0))
