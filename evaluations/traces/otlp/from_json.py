"""OTLP/JSON. Unlike protobuf's own JSON it has hex ids, and any field may be absent, null or unknown."""

from base64 import b64decode
from typing import Annotated, Any

import msgspec

from evaluations.traces import records
from evaluations.traces.otlp import batch
from evaluations.traces.values import Attributes
from judgeweb.errors import Refused
from judgeweb.storable import MAX_DEPTH, TooDeep, clean, loads, number

Nanoseconds = Annotated[int, msgspec.Meta(ge=0)] | None
STATUS_CODES: dict[Any, int] = {"STATUS_CODE_OK": 1, "STATUS_CODE_ERROR": 2, "1": 1, "2": 2, 1: 1, 2: 2}


class Shape(msgspec.Struct, rename="camel", gc=False):
    pass


class Array(Shape):
    values: "list[Value | None] | None" = None


class Pairs(Shape):
    values: "list[Pair] | None" = None


class Value(Shape):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    bytes_value: str | None = None
    array_value: Array | None = None
    kvlist_value: Pairs | None = None


class Pair(Shape):
    key: str = ""
    value: Value | None = None


class Described(Shape):
    attributes: list[Pair] | None = None


class Event(Described):
    name: str | None = None
    time_unix_nano: Nanoseconds = None


class Link(Described):
    trace_id: str | None = None
    span_id: str | None = None


class Status(Shape):
    code: int | str | None = None
    message: str | None = None


class Span(Link):
    parent_span_id: str | None = None
    name: str | None = None
    start_time_unix_nano: Nanoseconds = None
    end_time_unix_nano: Nanoseconds = None
    status: Status | None = None
    events: list[Event] | None = None
    links: list[Link] | None = None


class Scope(Shape):
    spans: list[Any] | None = None


class Group(Shape):
    resource: Described | None = None
    scope_spans: list[Scope] | None = None
    instrumentation_library_spans: list[Scope] | None = None


class Request(Shape):
    resource_spans: list[Group] | None = None


def decode_json(body: bytes) -> batch.Batch:
    try:
        return read_request(loads(body))
    except ValueError as error:
        raise Refused(f"The body is not JSON that can be read: {error}.") from None


def read_request(data: Any) -> batch.Batch:
    """The spans of one parsed request."""
    if not isinstance(data, dict) or (data and "resourceSpans" not in data):
        raise Refused("This is not an OTLP trace export: it has no “resourceSpans”.")
    found = batch.Batch()
    try:
        for group in msgspec.convert(data, Request, strict=False).resource_spans or ():
            origin = records.Origin(_attributes((group.resource or Described()).attributes))
            for scope in group.scope_spans or group.instrumentation_library_spans or ():
                found.add(scope.spans or (), _fields, origin)
    except (ValueError, RecursionError) as error:
        raise Refused(f"This is not an OTLP trace export: {error}.") from None
    return found


def _fields(data: Any) -> dict[str, Any]:
    try:
        batch.check_size(len(msgspec.json.encode(data)))
    except UnicodeEncodeError:
        # Each level of an attribute's value takes up to four levels of JSON.
        return _fields(clean(data, limit=5 * MAX_DEPTH))
    span = msgspec.convert(data, Span, strict=False)
    status, end = span.status or Status(), _time(span.end_time_unix_nano)
    return {
        "trace_id": batch.hex_id(_id(span.trace_id, 16), 16, "trace id"),
        "span_id": batch.hex_id(_id(span.span_id, 8), 8, "span id"),
        "parent_id": batch.parent_id(_id(span.parent_span_id, 8)),
        "name": span.name or "",
        "start_time": batch.start_time(_time(span.start_time_unix_nano)),
        "end_time": batch.moment(end) if end else None,
        "status": batch.STATUSES.get(STATUS_CODES.get(status.code, 0), "UNSET"),
        "status_message": status.message or "",
        "attributes": _attributes(span.attributes),
        "events": [
            batch.event(e.name or "", _time(e.time_unix_nano), _attributes(e.attributes)) for e in span.events or ()
        ],
        "links": [
            batch.link(_id(to.trace_id, 16), _id(to.span_id, 8), _attributes(to.attributes)) for to in span.links or ()
        ],
    }


def _id(text: str | None, size: int) -> bytes:
    """Hex, as the specification says; or base64, as a stock protobuf library writes it, if the length is right."""
    try:
        return bytes.fromhex(text or "")
    except ValueError:
        pass
    try:
        if len(raw := b64decode(text or "", altchars="-_", validate=True)) == size:
            return raw
    except ValueError:
        pass
    raise records.BadSpan(f"the id {text!r:.50} is not {size * 2} hex digits")


def _time(nanoseconds: int | None) -> int:
    if nanoseconds and nanoseconds >= 2**64:
        raise records.BadSpan("one of its times is too large to be nanoseconds since 1970")
    return nanoseconds or 0


def _attributes(pairs: list[Pair] | None, depth: int = 0) -> Attributes:
    return {pair.key: _value(pair.value, depth) for pair in pairs or ()}


def _value(value: Value | None, depth: int) -> Any:
    if value is None:
        return None
    for plain in (value.string_value, value.int_value, value.bool_value, value.bytes_value):
        if plain is not None:
            return plain
    if value.double_value is not None:
        return number(value.double_value)
    if depth >= MAX_DEPTH:
        raise TooDeep
    if value.array_value is not None:
        return [_value(item, depth + 1) for item in value.array_value.values or ()]
    return value.kvlist_value and _attributes(value.kvlist_value.values, depth + 1)
