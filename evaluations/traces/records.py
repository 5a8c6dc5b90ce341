"""A span on its way in: decoded and read, but not yet stored."""

import re
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from typing import Any

import msgspec

from evaluations.traces import dialects
from evaluations.traces.values import Attributes, as_text, first
from judgeweb.storable import MAX_DEPTH, clean, clean_text

MAX_SESSION_ID = 500
ENVIRONMENT_KEYS = ("langfuse.environment", "deployment.environment.name", "deployment.environment")

_RESULT_KEY = re.compile(r"(trace_|session_)?eval\.")
_MILLISECOND = timedelta(milliseconds=1)
_encode = msgspec.json.Encoder().encode


class BadSpan(ValueError):
    """One span cannot be stored. Those around it can."""


class SpanRecord(msgspec.Struct, frozen=True, gc=False):
    """The Span model's fields, with its two JSON columns already encoded. Make one with `from_attributes`."""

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
    environment: str | None
    model: str | None
    prompt_tokens: int | None
    completion_tokens: int | None
    input: str | None
    output: str | None
    session_id: str | None
    attributes_json: bytes
    extra_json: bytes | None

    @property
    def attributes(self) -> Attributes:
        return msgspec.json.decode(self.attributes_json)


class Origin:
    """What spans take from the resource that sent them, worked out once for them all."""

    def __init__(self, resource: Attributes) -> None:
        self.resource = clean(resource)
        self.session_id = as_text(self.resource.get("session.id")) or None
        self.environment = as_text(first(self.resource, ENVIRONMENT_KEYS)) or None
        self.extra = self.extra_with(None, None)

    def extra_with(self, events: list[Any] | None, links: list[Any] | None) -> bytes | None:
        parts = {"resource": self.resource, "events": clean(events, limit=2 * MAX_DEPTH), "links": clean(links)}
        return _encode({key: part for key, part in parts.items() if part}) if any(parts.values()) else None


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
    return build(
        trace_id=trace_id or token_hex(16),
        span_id=span_id or token_hex(8),
        parent_id=parent_id,
        name=clean_text(name),
        start_time=start_time,
        end_time=end_time or start_time,
        status=status,
        status_message=clean_text(status_message),
        attributes=clean(attributes),
        origin=Origin(resource or {}),
        events=events,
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
    origin: Origin,
    events: list[Any] | None = None,
    links: list[Any] | None = None,
) -> SpanRecord:
    """Read the attributes into a record. A span with no end time has not finished."""
    encoded = _encode(attributes)
    if b"\\u0000" in encoded or "\0" in name or "\0" in status_message:
        name, status_message, attributes = clean((name, status_message, attributes), limit=2 * MAX_DEPTH)
        encoded = _encode(attributes)
    if "_eval." in "_" + "_".join(attributes):
        # `eval.*` names our own results, so a sender's keys of that form are set apart.
        attributes = {f"sent.{key}" if _RESULT_KEY.match(key) else key: value for key, value in attributes.items()}
        encoded = _encode(attributes)
    reading = dialects.read(attributes)
    session_id = reading.session_id or origin.session_id
    if session_id and len(session_id) > MAX_SESSION_ID:
        raise BadSpan(f"its session id is longer than the limit of {MAX_SESSION_ID} characters")
    # Judgment's SDKs send a span as it starts, too, with no length and no output.
    opening = reading.output is None and end_time == start_time and "judgment.update_id" in attributes
    finished = end_time is not None and not opening
    if end_time is None or end_time < start_time:
        end_time = start_time
    return SpanRecord(
        trace_id,
        span_id,
        None if parent_id == span_id else parent_id,
        name,
        reading.kind,
        start_time,
        end_time,
        (end_time - start_time) / _MILLISECOND,
        finished,
        status,
        status_message,
        as_text(own) if (own := first(attributes, ENVIRONMENT_KEYS)) else origin.environment,
        reading.model,
        reading.prompt_tokens,
        reading.completion_tokens,
        reading.input,
        reading.output,
        session_id,
        encoded,
        origin.extra_with(events, links) if events or links else origin.extra,
    )
