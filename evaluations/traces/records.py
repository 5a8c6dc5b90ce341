"""A span on its way in: decoded and read, but not yet stored."""

import re
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any

import msgspec

from evaluations.traces import dialects
from evaluations.traces.values import Attributes, as_text, clean, clean_text, first

MAX_SESSION_ID = 500
ENVIRONMENT_KEYS = ("langfuse.environment", "deployment.environment.name", "deployment.environment")

_RESULT_KEY = re.compile(r"(trace_|session_)?eval\.")


class BadSpan(ValueError):
    """One span cannot be stored. Those around it can."""


class SpanRecord(msgspec.Struct, kw_only=True, gc=False):
    """The fields are those of the Span model."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    kind: str
    start_time: datetime
    end_time: datetime
    latency_ms: float
    finished: bool
    status: str
    status_message: str
    session_id: str | None
    environment: str | None
    model: str | None
    prompt_tokens: int | None
    completion_tokens: int | None
    input: str | None
    output: str | None
    attributes: Attributes
    extra: dict[str, Any] | None


def from_attributes(
    attributes: Attributes,
    *,
    name: str = "",
    trace_id: str | None = None,
    span_id: str | None = None,
    parent_id: str | None = None,
    start_time: datetime | None = None,
    end_time: datetime | None = None,
    status: str = "UNSET",
    status_message: str = "",
    resource: Attributes | None = None,
    events: list[dict[str, Any]] | None = None,
) -> SpanRecord:
    """A record for flat attributes in any dialect. Ids default to new ones and times to now. Raises ValueError."""
    start_time = start_time or end_time or datetime.now(UTC)
    extra = {key: value for key, value in (("resource", resource), ("events", events)) if value}
    return build(
        trace_id=trace_id or token_hex(16),
        span_id=span_id or token_hex(8),
        parent_id=parent_id,
        name=name,
        start_time=start_time,
        end_time=end_time or start_time,
        status=status,
        status_message=status_message,
        attributes=clean(attributes),
        extra=clean(extra),
    )


def build(
    *,
    trace_id: str,
    span_id: str,
    parent_id: str | None,
    name: str,
    start_time: datetime,
    end_time: datetime | None,
    status: str,
    status_message: str,
    attributes: Attributes,
    extra: dict[str, Any],
) -> SpanRecord:
    """Read the attributes into a record, which keeps them. A span with no end time has not finished."""
    reading = dialects.read(attributes)
    resource = extra.get("resource", {})
    session_id = reading.session_id or _label(resource.get("session.id"))
    if session_id and len(session_id) > MAX_SESSION_ID:
        raise BadSpan(f"its session id is longer than the limit of {MAX_SESSION_ID} characters")
    # Judgment's SDKs send a span as it starts, too, with no length and no output.
    opening = end_time == start_time and reading.output is None and "judgment.update_id" in attributes
    finished = end_time is not None and not opening
    end_time = max(start_time, end_time or start_time)
    return SpanRecord(
        trace_id=trace_id,
        span_id=span_id,
        parent_id=None if parent_id == span_id else parent_id,
        name=clean_text(name),
        kind=reading.kind,
        start_time=start_time,
        end_time=end_time,
        latency_ms=round((end_time - start_time).total_seconds() * 1e6) / 1e3,
        finished=finished,
        status=status,
        status_message=clean_text(status_message),
        session_id=session_id,
        environment=_label(first(attributes, ENVIRONMENT_KEYS) or first(resource, ENVIRONMENT_KEYS)),
        model=reading.model,
        prompt_tokens=reading.prompt_tokens,
        completion_tokens=reading.completion_tokens,
        input=reading.input,
        output=reading.output,
        attributes=_without_results(attributes),
        extra=extra or None,
    )


def _label(value: Any) -> str | None:
    return clean_text(as_text(value)) if value else None


def _without_results(attributes: Attributes) -> Attributes:
    """`eval.*` names our own results, so a sender's keys of that form are kept as `sent.eval.*`."""
    if "_eval." not in "_".join(["", *attributes]):
        return attributes
    return {f"sent.{key}" if _RESULT_KEY.match(key) else key: value for key, value in attributes.items()}
