"""Export requests, built by hand."""

import json
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

CAPTURES = Path(__file__).parent / "captures"
PROTOBUF, JSON = "application/x-protobuf", "application/json"
TRACE = "ab" * 16
START = 1_780_000_000_123_456_789


def value(item):
    if isinstance(item, dict):
        return item
    if isinstance(item, list):
        return {"arrayValue": {"values": list(map(value, item))}}
    return {{str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}[type(item)]: item}


def pairs(attributes):
    return [{"key": key, "value": value(item)} for key, item in attributes.items()]


def span(number=1, attrs=None, *, parent=None, **fields):
    return {
        "traceId": TRACE,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": f"step {number}",
        "startTimeUnixNano": str(START),
        "endTimeUnixNano": str(START + 10**9),
        "attributes": pairs(attrs or {}),
        **fields,
    }


def as_json(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


def as_protobuf(*spans):
    return ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": spans}]}]).SerializeToString()


def proto_span(number=1, text="", **fields):
    return {
        "trace_id": bytes.fromhex(TRACE),
        "span_id": number.to_bytes(8),
        "start_time_unix_nano": START,
        "end_time_unix_nano": START + 10**9,
        "attributes": [{"key": "output.value", "value": {"string_value": text}}],
        **fields,
    }


def post(api, body, content_type=JSON, path="/v1/traces", **headers):
    return api.generic("POST", path, body, content_type, **headers)


def send(api, *spans):
    reply = post(api, as_json(*spans))
    assert (reply.status_code, reply.json()) == (200, {})
