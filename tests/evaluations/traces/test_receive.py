import gzip
import json
import zlib
from base64 import b64encode
from datetime import UTC, datetime

import pytest
from django.db import connection, transaction
from google.rpc.status_pb2 import Status
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from evaluations.traces import otlp
from evaluations.traces.models import Span, Trace
from judgeweb.errors import Refused
from tests.evaluations.traces.exports import (
    CAPTURES,
    JSON,
    PROTOBUF,
    START,
    TRACE,
    as_json,
    as_protobuf,
    pairs,
    post,
    proto_span,
    send,
    span,
)
from tests.fixtures import ProjectClient

EXPECTED = json.loads((CAPTURES / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_every_capture_is_read_as_expected(api, name):
    expected = EXPECTED[name]
    request = expected["request"]
    reply = post(api, (CAPTURES / name).read_bytes(), request["headers"]["content-type"], request["path"])
    assert reply.status_code == 200
    stored = {row.span_id: row for row in Span.objects.all()}
    assert (len(stored), Trace.objects.count()) == (expected["span_count"], expected["trace_count"])
    assert sum(row.prompt_tokens or 0 for row in stored.values()) == expected["total_prompt_tokens"]
    assert sum(row.completion_tokens or 0 for row in stored.values()) == expected["total_completion_tokens"]
    for facts in expected["spans"]:
        row = stored[facts["span_id"]]
        columns = facts.keys() & {
            "trace_id",
            "name",
            "kind",
            "model",
            "prompt_tokens",
            "completion_tokens",
            "session_id",
        }
        assert {column: getattr(row, column) for column in columns} == {column: facts[column] for column in columns}
        assert facts.get("input_contains", "") in (row.input or "")
        assert facts.get("output_contains", "") in (row.output or "")
        assert (row.status == "ERROR", row.environment, row.finished) == (facts["error"], "staging", True)


def test_nul_gets_a_visible_substitute(api):
    reply = post(api, as_protobuf(proto_span(1, "a\0b", name="c\0d"), proto_span(2, "a\\u0000b")), PROTOBUF)
    assert reply.status_code == 200
    first, second = Span.objects.order_by("span_id")
    assert (first.name, first.output, first.attributes) == ("c␀d", "a␀b", {"output.value": "a␀b"})
    assert second.attributes == {"output.value": "a\\u0000b"}


def test_half_an_emoji_is_replaced_and_a_whole_one_is_not(api):
    nested = json.dumps([{"role": "assistant", "content": "\ud83e \0"}])
    send(api, span(1, {"\ud83e": "\ud83e", "list": ["\ud83e", "🌙"]}), span(2, {"gen_ai.output.messages": nested}))
    first, second = Span.objects.order_by("span_id")
    assert first.attributes == {"�": "�", "list": ["�", "🌙"]}
    assert second.output == "� ␀"


def test_big_integers_keep_their_digits(api):
    output = f'{{"a": {2**64}, "b": {2**64 + 1}}}'
    send(api, span(1, {"id": 2**53 + 1, "output.value": output, "llm.token_count.prompt": 10**30}))
    row = Span.objects.get()
    assert (row.attributes["id"], row.output, row.prompt_tokens) == (2**53 + 1, output, None)
    assert row.attributes["llm.token_count.prompt"] == 10**30


@pytest.mark.parametrize("form", [str, int])
def test_integers_may_be_strings_or_numbers(api, form):
    send(api, span(1, {"llm.token_count.prompt": {"intValue": form(40)}}, startTimeUnixNano=form(START)))
    row = Span.objects.get()
    assert (row.prompt_tokens, row.latency_ms) == (40, 1000)
    assert row.start_time == datetime(2026, 5, 28, 20, 26, 40, 123456, UTC)


def test_nan_and_infinity_are_stored_as_text(api):
    send(api, span(1, {"a": {"doubleValue": "NaN"}, "b": float("-inf"), "output.value": '{"x": NaN}'}))
    nan = [{"key": "a", "value": {"double_value": float("nan")}}]
    post(api, as_protobuf(proto_span(2, attributes=nan)), PROTOBUF)
    stored = [row.attributes for row in Span.objects.order_by("span_id")]
    assert stored == [{"a": "NaN", "b": "-Infinity", "output.value": '{"x": NaN}'}, {"a": "NaN"}]


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("Deflate", zlib.compress)])
def test_compressed_bodies(api, encoding, pack, monkeypatch):
    body = pack(as_protobuf(proto_span(1, "hello" * 1000)))
    assert post(api, body[:-9], PROTOBUF, HTTP_CONTENT_ENCODING=encoding).status_code == 400
    assert post(api, body, PROTOBUF, HTTP_CONTENT_ENCODING="br").status_code == 415
    assert post(api, body, PROTOBUF, HTTP_CONTENT_ENCODING=encoding).status_code == 200
    assert Span.objects.get().output == "hello" * 1000
    monkeypatch.setattr(otlp, "MAX_REQUEST_BYTES", 2**20)
    reply = post(api, pack(bytes(2**21)), PROTOBUF, HTTP_CONTENT_ENCODING=encoding)
    assert (reply.status_code, "limit of 1 MB" in Status.FromString(reply.content).message) == (413, True)


@pytest.mark.parametrize("spell", [str.lower, str.upper, lambda text: b64encode(bytes.fromhex(text)).decode()])
def test_ids_in_json_are_the_same_as_in_protobuf(api, spell):
    ids = {"traceId": spell(TRACE), "spanId": spell("cd" * 8)}
    body = as_json(span(**ids, parentSpanId=spell("ef" * 8), links=[ids], unknown=1, status={"code": "STATUS_CODE_OK"}))
    assert post(api, body, "application/json; charset=utf-8").status_code == 200
    row = Span.objects.get()
    assert (row.trace_id, row.span_id, row.parent_id, row.status) == (TRACE, "cd" * 8, "ef" * 8, "OK")
    assert row.extra["links"] == [{"trace_id": TRACE, "span_id": "cd" * 8, "attributes": {}}]


def test_replies_have_the_format_of_the_request(api):
    reply = post(api, as_protobuf(proto_span()), PROTOBUF, HTTP_ACCEPT=PROTOBUF)
    assert (reply.status_code, reply["Content-Type"], reply.content) == (200, PROTOBUF, b"")
    assert "JSON" in post(api, b"{").json()["message"]
    assert post(api, b"x", "text/plain").status_code == 415
    api.credentials()
    reply = post(api, as_protobuf(proto_span()), PROTOBUF)
    assert (reply.status_code, reply["Content-Type"]) == (401, PROTOBUF)
    assert "API key" in Status.FromString(reply.content).message


def test_bad_spans_are_counted_and_good_ones_kept(api):
    deep = "x"
    for _ in range(40):
        deep = [deep]
    bad = [span(spanId=""), span(spanId="abcdef"), span(2, attributes={"a": 1}), span(3, {"a": deep}), "span"]
    partial = post(api, as_json(span(1), *bad)).json()["partialSuccess"]
    assert int(partial["rejectedSpans"]) == 5
    for cause in ("span 2: it has no span id", "3 bytes instead of 8", "$.attributes", "limit of 32 levels"):
        assert cause in partial["errorMessage"]
    body = as_protobuf(proto_span(4), proto_span(0), proto_span(5, "half")).replace(b"half", b"h\xed\xa0\xbe")
    assert ExportTraceServiceResponse.FromString(post(api, body, PROTOBUF).content).partial_success.rejected_spans == 2
    assert sorted(int(row.span_id) for row in Span.objects.all()) == [1, 4]


def test_logs_are_refused_and_an_empty_export_is_not(api):
    record = {"time_unix_nano": START, "body": {"string_value": "hi"}, "trace_id": bytes.fromhex(TRACE)}
    logs = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": [record]}]}])
    assert post(api, logs.SerializeToString(), PROTOBUF).status_code == 400
    assert post(api, b'{"resourceLogs": []}').status_code == 400
    assert post(api, b"{}").status_code == 200
    assert not Trace.objects.exists()


def test_colliding_keys_all_read_back(api):
    attributes = {"a": 1, "a.b": 2, "c.d": 3, "c": 4, "x.0": False, "x.name": "", "llm.mine": 0.0}
    send(api, span(1, attributes))
    assert Span.objects.get().attributes == attributes


def test_events_and_the_resource_are_kept(api):
    request = json.loads(as_json(span(events=[{"name": "exception", "attributes": pairs({"exception.type": "E"})}])))
    request["resourceSpans"][0]["resource"] = {"attributes": pairs({"deployment.environment": "prod"})}
    post(api, json.dumps(request))
    row = Span.objects.get()
    assert (row.environment, row.extra["resource"]) == ("prod", {"deployment.environment": "prod"})
    assert row.extra["events"][0]["attributes"] == {"exception.type": "E"}


def test_a_span_of_megabytes_is_kept_and_one_past_the_limit_is_named(api):
    body = as_protobuf(proto_span(1, "x" * 5_000_000), proto_span(2, "x" * otlp.MAX_SPAN_BYTES))
    partial = ExportTraceServiceResponse.FromString(post(api, body, PROTOBUF).content).partial_success
    assert (partial.rejected_spans, "limit of 16 MB" in partial.error_message) == (1, True)
    assert len(Span.objects.get().output) == 5_000_000
    assert post(api, as_protobuf(proto_span(2, "x" * otlp.MAX_SPAN_BYTES)), PROTOBUF).status_code == 413


def test_too_many_spans_are_refused(api):
    reply = post(api, as_json(*[{}] * (otlp.MAX_SPANS + 1)))
    assert (reply.status_code, "100,000" in reply.json()["message"]) == (413, True)


def test_a_database_that_refuses_writes_gives_a_retryable_503(api):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL transaction_read_only = on")
        reply = post(api, as_json(span()))
        transaction.set_rollback(True)
    assert (reply.status_code, reply["Retry-After"]) == (503, "1")
    send(api, span())


def test_the_key_names_the_project_and_a_viewers_cannot_send(project, other_project):
    assert post(ProjectClient(project, "viewer"), as_json(span())).status_code == 403
    assert post(ProjectClient(other_project, "ingest"), as_json(span()), JSON, "/otel/v1/traces").status_code == 200
    assert Span.objects.get().project == other_project


@pytest.mark.parametrize(("secret", "status"), [("{key}", 200), ("sk-lf-other", 401)])
def test_langfuse_sends_the_key_as_its_secret(api, secret, status):
    credentials = b64encode(f"pk-lf-any:{secret.format(key=api.token)}".encode()).decode()
    api.credentials(HTTP_AUTHORIZATION=f"Basic {credentials}")
    assert post(api, as_json(span()), path="/api/public/otel/v1/traces").status_code == status


FIELDS = st.sampled_from([*span(), "status", "code", "events", "links", "key", "value", "intValue", "arrayValue"])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=2),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.dictionaries(FIELDS, ANYTHING, max_size=2))
def test_no_json_span_spoils_its_neighbour(changes):
    batch = otlp.decode_json(as_json(span(1), span(2) | changes))
    assert batch.records[0].name == "step 1"
    assert len(batch.records) + len(batch.problems) == 2


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 5000), st.binary(min_size=1, max_size=4))
def test_damaged_protobuf_is_decoded_or_refused(at, damage):
    body = (CAPTURES / "otel-genai.pb").read_bytes()
    try:
        batch = otlp.decode_protobuf(body[:at] + damage + body[at + len(damage) :])
    except Refused as refusal:
        assert refusal.status == 400
    else:
        assert all(len(record.span_id) == 16 for record in batch.records)
