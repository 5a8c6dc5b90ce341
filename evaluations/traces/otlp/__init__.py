"""OTLP export requests, as protobuf or JSON, into span records."""

from evaluations.traces.otlp.batch import MAX_REQUEST_BYTES, MAX_SPAN_BYTES, MAX_SPANS, Batch
from evaluations.traces.otlp.from_json import decode_json, read_request
from evaluations.traces.otlp.from_protobuf import decode_protobuf

__all__ = [
    "MAX_REQUEST_BYTES",
    "MAX_SPANS",
    "MAX_SPAN_BYTES",
    "Batch",
    "decode_json",
    "decode_protobuf",
    "read_request",
]
