import csv
import json
from io import StringIO

import pytest
from django.urls import reverse

from evaluations.files import exporting
from evaluations.traces.models import Span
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
    make_spans(*({"output.value": str(number), "start_time": NOON} for number in range(5)))
    assert sorted(row["output"] for row in rows(download(viewer))) == list("01234")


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


@pytest.mark.parametrize(
    ("scope", "format"), [("span", "csv"), ("span", "jsonl"), ("trace", "jsonl"), ("session", "jsonl")]
)
def test_an_export_imports_into_another_project(admin, outsider, make_spans, load, scope, format):
    make_spans(
        {
            "output.value": "=1\r\n",
            "session.id": "s1",
            "resource": {"deployment.environment": "prod"},
            "status": "ERROR",
        },
        {"llm.input_messages.0.message.content": "Hi", "llm.token_count.prompt": 3, "session.id": "s1"},
    )
    content = download(admin, scope=scope, format=format)
    assert (load(content, actor=admin).added, load(content, actor=outsider).added) == (0, 2)
    columns = exporting.COLUMNS["span"]
    here, there = (Span.objects.filter(project=each.project).order_by("start_time") for each in (admin, outsider))
    assert list(here.values(*columns)) == list(there.values(*columns))


def test_a_bad_filter_is_refused_and_outsiders_find_nothing(viewer, outsider):
    url = reverse("files:export", args=["support-bot"])
    assert signed_in(viewer).get(url, {"filter": "kind ="}).status_code in (400, 422)
    assert signed_in(viewer).get(url, {"format": "pdf"}).status_code == 422
    assert signed_in(outsider).get(url).status_code == 404
