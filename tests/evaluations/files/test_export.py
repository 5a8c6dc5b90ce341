import csv
import json
from datetime import timedelta
from io import StringIO

import pytest
from django.urls import reverse

from evaluations.browse import portions
from evaluations.files import exporting
from evaluations.traces.ingest import ingest
from evaluations.traces.models import Span
from evaluations.traces.otlp.batch import event, link
from evaluations.traces.records import Origin, build
from judgeweb.sql import run
from judgeweb.storable import MAX_DEPTH
from tests.fixtures import NOON, signed_in


def download(actor, **query):
    reply = signed_in(actor).get(reverse("files:export", args=["support-bot"]), query)
    assert reply.streaming and reply["Content-Disposition"].startswith("attachment")
    return b"".join(reply.streaming_content)


def rows(content):
    return list(csv.DictReader(StringIO(content.decode("utf-8-sig"), newline="")))


def test_a_filtered_list_comes_with_its_results(viewer, make_spans, make_judge, run_all, other_project):
    make_spans("Try Hooli", "Fine", {"output.value": "Hooli 秋", "id": 2**64 + 1})
    make_spans("Hooli elsewhere", project=other_project)
    run_all(make_judge("rivals"))
    query = {"filter": "eval.rivals.label = 'flagged'"}
    table = rows(download(viewer, format="csv", **query))
    assert [(row["output"], row["eval.rivals.label"], row["eval.rivals.passed"]) for row in table] == [
        ("Hooli 秋", "flagged", "false"),
        ("Try Hooli", "flagged", "false"),
    ]
    assert json.loads(table[0]["attributes"])["id"] == 2**64 + 1
    [line] = download(viewer, format="jsonl", start=NOON.replace(second=1).isoformat(), **query).splitlines()
    assert json.loads(line)["attributes"]["eval.rivals.label"] == "flagged"


def test_spans_that_start_together_each_come_once(viewer, make_spans, monkeypatch):
    monkeypatch.setitem(exporting.BATCH, "span", 2)
    make_spans(*({"output.value": str(number), "start_time": NOON} for number in range(9)))
    assert sorted(row["output"] for row in rows(download(viewer))) == list("012345678")
    for output in "048":
        assert [row["output"] for row in rows(download(viewer, filter=f"output = '{output}'"))] == [output]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1"])
def test_a_cell_is_never_a_formula(viewer, make_spans, text):
    make_spans({"output.value": text, "name": text})
    [row] = rows(download(viewer))
    assert row["output"] == row["name"] == f"'{text}"


@pytest.mark.parametrize("scope", ["trace", "session"])
def test_traces_and_sessions(viewer, make_spans, make_judge, run_all, scope):
    make_spans({"input.value": "Who?", "output.value": "Hooli", "session.id": "s1"})
    run_all(make_judge("rivals", scope=scope))
    [row] = rows(download(viewer, scope=scope))
    assert (row["input"], row["output"], row[f"{scope}_eval.rivals.label"]) == ("Who?", "Hooli", "flagged")
    assert json.loads(download(viewer, scope=scope, format="jsonl"))["spans"][0]["output"] == "Hooli"


def send_awkward_spans(project):
    def span(number, attributes, **fields):
        place = {"trace_id": "ab" * 16, "span_id": f"{number:016x}", "parent_id": f"{1:016x}"}
        times = {"start_time": NOON + timedelta(microseconds=number), "end_time": NOON + timedelta(seconds=1)}
        rest = {"name": "step", "status": "OK", "status_message": "", "origin": Origin({})}
        return build(**place | times | rest | fields, attributes=attributes)

    deep = "bottom"
    for _ in range(MAX_DEPTH):
        deep = {"in": deep}
    records = [
        span(
            1,
            {"output.value": "=1\r\n", "session.id": "-s1", "nested": {"list": [{"a": 1}], "none": None}, "empty": ""},
            name="'=name",
            status="ERROR",
            status_message="-1: “timeout”",
            origin=Origin({"deployment.environment": "prod", "service.name": "bot"}),
            events=[event("exception", 10**18, {"exception.message": "Boom", "deep": deep})],
            links=[link(b"\1" * 16, b"\2" * 8, {"why": "retry"})],
        ),
        span(2, {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Hi", "gen_ai.usage.input_tokens": 3}),
        span(3, {"deep": deep, "metadata": {"a": 1}, "llm.token_count.total": "3", "null": None}, name="NaN"),
        span(4, {}, end_time=None, name=""),
    ]
    ingest(project=project, records=records, live=False)


def stored(project, **conditions):
    columns = (*exporting.COLUMNS["span"], "attributes", "extra")
    return list(Span.objects.filter(project=project, **conditions).order_by("start_time").values(*columns))


@pytest.mark.parametrize(
    ("scope", "format"), [("span", "csv"), ("span", "jsonl"), ("trace", "jsonl"), ("session", "jsonl")]
)
def test_an_export_imports_as_the_same_spans(admin, outsider, load, scope, format):
    send_awkward_spans(admin.project)
    content = download(admin, scope=scope, format=format)
    assert (load(content, actor=admin).added, load(content, actor=outsider).added) == (0, 4)
    assert stored(outsider.project) == stored(admin.project)


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_span_keeps_the_session_that_only_its_root_named(admin, outsider, load, format):
    send_awkward_spans(admin.project)
    load(download(admin, format=format, filter="name = 'step'"), actor=outsider)
    assert stored(outsider.project) == stored(admin.project, name="step", session_id="-s1") != []


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_results_arrive_in_another_project_as_sent(admin, outsider, make_spans, make_judge, run_all, load, format):
    make_spans("Try Hooli")
    run_all(make_judge("rivals"))
    load(download(admin, format=format), actor=outsider)
    assert stored(outsider.project)[0]["attributes"]["sent.eval.rivals.label"] == "flagged"


def test_a_cell_that_a_spreadsheet_cut_is_reported(admin, outsider, make_spans, load):
    make_spans("Fine")
    report = load(download(admin).replace(b'""LLM""}', b""), actor=outsider)
    assert report.added == 0 and "32,767" in report.problems[0][1]


@pytest.mark.parametrize("scope", ["span", "trace", "session"])
def test_large_spans_are_sent_a_few_at_a_time(viewer, make_spans, monkeypatch, scope):
    monkeypatch.setattr(portions, "MAX_BYTES", 25_000)
    make_spans(*({"notes": "x" * 10_000, "session.id": f"s{number}"} for number in range(7)))
    pieces = list(exporting.export_units(actor=viewer, format="jsonl", scope=scope))
    assert max(map(len, pieces)) < 35_000
    assert b"".join(pieces).count(b"x" * 10_000) == 7


def test_spans_deleted_during_an_export_are_passed_over(make_spans):
    ids = [span.pk for span in make_spans(*"abcd")]
    Span.objects.filter(pk__in=ids[::2]).delete()
    assert [span.fields["output"] for portion in portions.portions(ids, []) for span in portion] == ["b", "d"]


def test_a_bad_filter_is_refused_and_outsiders_find_nothing(viewer, outsider):
    url = reverse("files:export", args=["support-bot"])
    assert signed_in(viewer).get(url, {"filter": "kind ="}).status_code in (400, 422)
    assert signed_in(viewer).get(url, {"format": "pdf"}).status_code == 422
    assert signed_in(outsider).get(url).status_code == 404


@pytest.mark.parametrize("format", exporting.FORMATS)
def test_an_export_that_is_broken_off_leaves_no_cursor_open(viewer, make_spans, monkeypatch, format):
    monkeypatch.setitem(exporting.BATCH, "span", 1)
    make_spans(*"abcde")
    content = exporting.export_units(actor=viewer, format=format)
    assert next(content) and next(content) and run("SELECT name FROM pg_cursors")
    content.close()
    assert run("SELECT name FROM pg_cursors") == []
