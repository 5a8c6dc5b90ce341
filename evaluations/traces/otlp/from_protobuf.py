from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from evaluations.traces import records
from evaluations.traces.otlp import batch
from evaluations.traces.values import Attributes
from judgeweb.errors import Refused
from judgeweb.storable import number


def _envelope() -> Any:
    """The request's message type with each span left as bytes, so that one broken span does not spoil the rest."""
    pool = descriptor_pool.DescriptorPool()
    for file in (*trace_pb2.DESCRIPTOR.dependencies, trace_pb2.DESCRIPTOR):
        copy = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        for field in (field for message in copy.message_type for field in message.field if field.name == "spans"):
            field.type = field.TYPE_BYTES
            field.ClearField("type_name")
        pool.Add(copy)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(trace_pb2.TracesData.DESCRIPTOR.full_name))


Envelope = _envelope()


def decode_protobuf(body: bytes) -> batch.Batch:
    try:
        request = Envelope.FromString(body)
    except DecodeError:
        raise Refused("The body is not an OTLP trace export in protobuf.") from None
    found = batch.Batch()
    for group in request.resource_spans:
        if scopes := [scope for scope in group.scope_spans if scope.spans]:
            origin = records.Origin(_attributes(group.resource.attributes))
            for scope in scopes:
                found.add(scope.spans, _fields, origin)
    return found


def _fields(encoded: bytes) -> dict[str, Any]:
    batch.check_size(len(encoded))
    try:
        span = trace_pb2.Span.FromString(encoded)
    except DecodeError:
        raise records.BadSpan("it is not a span, is nested too deeply, or holds text that is not UTF-8") from None
    status, end, events, links = span.status, span.end_time_unix_nano, span.events, span.links
    return {
        "trace_id": batch.hex_id(span.trace_id, 16, "trace id"),
        "span_id": batch.hex_id(span.span_id, 8, "span id"),
        "parent_id": batch.parent_id(span.parent_span_id),
        "name": span.name,
        "start_time": batch.start_time(span.start_time_unix_nano),
        "end_time": batch.moment(end) if end else None,
        "status": batch.STATUSES.get(status.code, "UNSET"),
        "status_message": status.message,
        "attributes": _attributes(span.attributes),
        "events": [batch.event(e.name, e.time_unix_nano, _attributes(e.attributes)) for e in events]
        if events
        else None,
        "links": [batch.link(to.trace_id, to.span_id, _attributes(to.attributes)) for to in links] if links else None,
    }


def _attributes(pairs: Sequence[KeyValue]) -> Attributes:
    return {pair.key: (value := pair.value).string_value or value.int_value or _value(value) for pair in pairs[:]}


def _value(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case "int_value":
            return value.int_value
        case "double_value":
            return number(value.double_value)
        case "string_value":
            return value.string_value
        case "bool_value":
            return value.bool_value
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return b64encode(value.bytes_value).decode()
    return None
