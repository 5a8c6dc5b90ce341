import json
from pathlib import Path

import pytest

from evaluations.datasets.models import Example
from evaluations.traces.dialects import details
from evaluations.traces.models import Arrival, Span
from judgeweb.errors import Forbidden
from tests.evaluations.files.test_import_tables import table
from tests.evaluations.traces.exports import CAPTURES, as_json, as_protobuf, proto_span, span

PUBLIC = Path(__file__).parents[4] / "shared/data/public"
public = pytest.mark.skipif(not PUBLIC.exists(), reason="The public files are not beside this checkout")

JSONS = [as_json(span(1)), as_json(span(2))]
PROTOBUFS = [as_protobuf(proto_span(1, "x" * 300)), as_protobuf(proto_span(2))]


@pytest.mark.parametrize(
    "content",
    [
        as_json(span(1), span(2)),
        b"\n".join(JSONS),
        b"[" + b",".join(JSONS) + b"]",
        "\n".join(json.dumps(json.loads(request), indent=2) for request in JSONS),
        b"".join(PROTOBUFS),
        b"".join(len(request).to_bytes(4) + request for request in PROTOBUFS),
    ],
    ids=["json", "lines", "array", "indented", "protobuf", "collector's protobuf"],
)
def test_otlp_files(load, content):
    assert str(load(content)) == "2 spans added"
    assert str(load(content)) == "0 spans added, 2 already there"
    assert not Arrival.objects.exists()


def test_a_capture_and_a_cut_off_one(load):
    assert load((CAPTURES / "pydantic-ai.pb").read_bytes()).added == 14
    report = load(b"".join(PROTOBUFS)[:-5])
    assert (report.added, report.problems[0][0]) == (1, "request 2")


def test_a_viewer_cannot_import(load, viewer):
    with pytest.raises(Forbidden):
        load(JSONS[0], actor=viewer)


ARIZE = {
    "context.trace_id": "0AF76519-16cd-43dd-8448-eb211c80319c",
    "context.span_id": "b7ad6b7169203331",
    "parent_id": None,
    "name": "ChatCompletion",
    "start_time": 1772460300000,
    "end_time": 1772460301500,
    "status_code": "ERROR",
    "attributes.openinference.span.kind": "LLM",
    "attributes.llm.input_messages": [{"message.role": "user", "message.content": "It's late"}],
    "attributes.llm.token_count.prompt": 21.0,
    "attributes.session.id": "s1",
    "attributes.metadata": {"tier": "pro"},
    "eval.tone.label": "rude",
}


@pytest.mark.parametrize(
    "content", [json.dumps(ARIZE), table([["", *ARIZE], [0, *ARIZE.values()]])], ids=["json", "csv"]
)
def test_a_dataframe_of_spans(load, content):
    assert load(content).added == 1
    row = Span.objects.get()
    assert (row.trace_id, row.parent_id, row.latency_ms) == ("0af7651916cd43dd8448eb211c80319c", None, 1500)
    assert (row.input, row.prompt_tokens, row.session_id, row.status) == ("It's late", 21, "s1", "ERROR")
    assert (row.attributes["metadata"], row.attributes["sent.eval.tone.label"]) == ('{"tier": "pro"}', "rude")


def test_spans_as_phoenixs_api_gives_them(load):
    row = {
        "context": {"trace_id": "ab" * 16, "span_id": "cd" * 8},
        "span_kind": "TOOL",
        "start_time": "2026-03-02T14:05:00+00:00",
        "attributes": {"output": {"value": "done"}},
    }
    report = load(json.dumps({"data": [row, row | {"context": {}}], "next_cursor": "abc"}))
    assert report.problems == [("line 1, entry 2", "it has no trace id")]
    assert Span.objects.values_list("kind", "output").get() == ("TOOL", "done")


@public
@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("otlp-proto-example/trace.json", "1 span added"),
        ("otlp-file-exporter/collector-nethttp.jsonl", "2 spans added"),
        ("otlp-file-exporter/spec-example.jsonl", "0 spans added, 8 rejected"),
        ("export-phoenix/phoenix_llm_spans.jsonl", "10 spans added"),
        ("export-phoenix/phoenix_retriever_spans.jsonl", "6 spans added"),
    ],
)
def test_public_trace_files(load, name, outcome):
    report = load((PUBLIC / name).read_bytes())
    assert str(report) == outcome
    assert all(problem.endswith("it has no trace id") for _, problem in report.problems)
    if "llm" in name:
        assert set(Span.objects.values_list("kind", "model")) == {("LLM", "deepseek/deepseek-chat")}
        assert not Span.objects.filter(output__startswith='{"text"').exists()
    if "retriever" in name:
        assert any(details(row.attributes).documents for row in Span.objects.all())


@public
def test_public_phoenix_dataset(load):
    report = load((PUBLIC / "export-phoenix/phoenix_dataset_ui.csv").read_bytes(), dataset="Phoenix")
    assert str(report) == "40 examples added"
    assert Example.objects.filter(data__has_key="input").count() == 26


def test_a_status_is_read_in_any_spelling_or_reported(load):
    statuses = ["error ", "STATUS_CODE_ERROR", "StatusCode.ERROR", 2, "Ok.", "", "broken"]
    rows = [["a" * 32, f"{number + 1:016x}", "2026-03-31", status] for number, status in enumerate(statuses)]
    report = load(table([["trace_id", "span_id", "start_time", "status"], *rows]))
    assert [*Span.objects.order_by("span_id").values_list("status", flat=True)] == [*["ERROR"] * 4, "OK", "UNSET"]
    assert report.problems == [("line 8", "its status, “broken”, is not OK, ERROR or UNSET")]
