"""Spans, traces and sessions as lines of a list. Only the start of each text leaves the database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, Count, F, OuterRef, Q, Subquery, Sum, TextField, When
from django.db.models.functions import Right, Substr
from django.db.models.lookups import IsNull

from evaluations.scoring.fetching import fetch
from evaluations.traces.models import Session, Span, Trace

PREVIEW_LENGTH = 200
CONVERSATION_TAIL = 4000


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
    texts = {
        "sent": Substr("input", 1, length),
        "received": Substr("output", 1, length),
        "tail": Case(When(kind="LLM", then=Right("input", CONVERSATION_TAIL)), output_field=TextField()),
    }
    columns = ("pk", "name", "kind", "status", "start_time", "end_time", "prompt_tokens", "completion_tokens")
    found = fetch(Span.objects.filter(id__any=ids).annotate(**texts).values_list(*columns, *texts))
    return {
        pk: Row(
            pk=pk,
            name=name,
            kind=kind,
            start_time=start,
            duration=end - start,
            input=(length == PREVIEW_LENGTH and last_question(tail)) or sent,
            output=received,
            tokens=_total(prompt, completion),
            failed=status == "ERROR",
        )
        for pk, name, kind, status, start, end, prompt, completion, sent, received, tail in found
    }


def last_question(conversation: str | None) -> str:
    """Every call to a model begins with the same system prompt, which would make every line look alike."""
    _, found, question = (conversation or "").rpartition("\n\nuser: ")
    return question[:PREVIEW_LENGTH] if found else ""


def traces(ids: Sequence[int], length: int | None = PREVIEW_LENGTH) -> dict[int, Row]:
    """A trace goes by its root. Where the root has no input or output, the first or last span with one stands in."""
    own = Span.objects.filter(in_trace=OuterRef("pk")).values("pk")
    roots_first = IsNull(F("parent_id"), False)
    found = (
        Trace.objects.filter(id__any=ids, span_count__gt=0)
        .annotate(
            root=Subquery(own.order_by(roots_first, "start_time", "-latency_ms")[:1]),
            asked=Subquery(own.exclude(input=None).order_by(roots_first, "start_time", "-latency_ms")[:1]),
            answered=Subquery(own.exclude(output=None).order_by(roots_first, "-end_time")[:1]),
        )
        .in_bulk()
    )
    parts = spans([pk for trace in found.values() for pk in (trace.root, trace.asked, trace.answered) if pk], length)
    sums: Any = (
        Span.objects.filter(in_trace__any=ids)
        .values_list("in_trace")
        .annotate(Sum("prompt_tokens"), Sum("completion_tokens"), errors=Count("pk", Q(status="ERROR")))
    )
    return {
        pk: replace(
            parts[trace.root],
            **_extent(trace, parts.get(trace.asked), parts.get(trace.answered)),
            tokens=_total(prompt, completion),
            failed=errors > 0,
            size=trace.span_count,
        )
        for pk, prompt, completion, errors in sums
        if (trace := found.get(pk)) and trace.root in parts
    }


def sessions(ids: Sequence[int]) -> dict[int, Row]:
    own = Trace.objects.filter(in_session=OuterRef("pk")).values("pk")
    found = Session.objects.filter(id__any=ids).annotate(
        first=Subquery(own.order_by("start_time", "pk")[:1]), last=Subquery(own.order_by("-start_time", "-pk")[:1])
    )
    turns = traces([pk for session in found for pk in (session.first, session.last) if pk])
    return {
        session.pk: Row(
            name=session.session_id,
            kind="SESSION",
            size=session.trace_count,
            **_extent(session, turns.get(session.first), turns.get(session.last)),
        )
        for session in found
    }


def _extent(unit: Trace | Session, first: Row | None, last: Row | None) -> dict[str, Any]:
    return {
        "pk": unit.pk,
        "start_time": unit.start_time,
        "duration": unit.end_time - unit.start_time,
        "input": first and first.input,
        "output": last and last.output,
    }


def _total(prompt: Any, completion: Any) -> int | None:
    return None if prompt is None and completion is None else int((prompt or 0) + (completion or 0))
