import re
from datetime import timedelta
from itertools import count

import pytest
from django.db import connection
from django.db.models import BooleanField, Func
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from evaluations.browse import search, views
from evaluations.scoring import selection
from tests.fixtures import signed_in


def listed(response):
    return [row for row, _ in response.context["rows"]]


def test_each_evaluator_has_a_column_of_chips(visit, make_spans, make_judge, run_all):
    make_spans("Try Hooli")
    run_all(make_judge())
    make_judge("unused")
    make_judge("of-traces", scope="trace")
    response = visit()
    assert [judge.name for judge, _ in response.context["columns"]] == ["no-competitors", "unused"]
    [(_, cells)] = response.context["rows"]
    flagged, nothing, _ = cells.split("</td>")
    assert 'class="chip fail"' in flagged and "v0.0" not in flagged
    assert nothing == '<td class="judged" data-label="unused">'


def test_a_former_production_versions_result_is_marked(visit, make_spans, make_judge, make_version, run_all):
    make_spans("Try Hooli")
    first = make_judge()
    run_all(first)
    make_version(first, keywords=["Globex"], promote=True)
    assert '<small class="version">v0.0</small>' in visit().text


def test_rows_are_drawn_again_in_their_order_and_only_if_they_are_the_projects(visit, make_spans, other_project):
    first, second, _ = make_spans("first", "second", "not on show")
    [foreign] = make_spans("secret", project=other_project)
    response = visit("again/", rows=f"{first.pk} {foreign.pk} nonsense {'9' * 30} {second.pk}")
    assert re.findall(r'id="row-(\d+)"', response.text) == [str(first.pk), str(second.pk)]
    assert "rows=" not in response.text


def test_a_model_call_is_previewed_by_its_last_question(visit, make_spans):
    turns = [("system", "Be kind."), ("user", "Hello"), ("assistant", "Hi"), ("user", "Where is it?")]
    attributes = {}
    for number, (role, text) in enumerate(turns):
        attributes |= {f"llm.input_messages.{number}.message.role": role}
        attributes |= {f"llm.input_messages.{number}.message.content": text}
    make_spans(attributes)
    assert listed(visit())[0].input == "Where is it?"


def test_a_trace_goes_by_its_root_and_borrows_what_the_root_lacks(visit, make_spans):
    trace = {"trace_id": "a" * 32}
    child = trace | {"parent_id": "1" * 16, "llm.token_count.prompt": 5}
    make_spans(
        child | {"input.value": "inner", "output.value": "first", "status": "ERROR"},
        trace | {"span_id": "1" * 16, "name": "agent", "input.value": "question"},
        child | {"output.value": "last"},
    )
    (row,) = listed(visit(scope="trace"))
    assert (row.name, row.input, row.output) == ("agent", "question", "last")
    assert (row.size, row.tokens, row.failed) == (3, 10, True)


def test_a_session_shows_how_it_began_and_ended(visit, make_spans):
    make_spans(*({"session.id": "chat", "input.value": f"q{n}", "output.value": f"a{n}"} for n in range(3)))
    (row,) = listed(visit(scope="session"))
    assert (row.name, row.input, row.output, row.size) == ("chat", "q0", "a2", 3)


def test_a_period_narrows_the_list_and_its_count(visit, make_spans):
    make_spans("old", {"output.value": "new", "start_time": timezone.now() - timedelta(minutes=5)})
    response = visit(period="1h")
    assert [row.output for row in listed(response)] == ["new"]
    assert visit(f"count/?{response.context['query']}").text == "1 span"


def test_a_filter_error_keeps_the_text_and_marks_the_place(visit, make_spans):
    make_spans("one")
    text = visit(filter="kind = 'LLM' AND latncy_ms > 3").text
    assert "AND <mark>latncy_ms</mark> &gt; 3" in text
    assert "Did you mean latency_ms?" in text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"start": "soon"}, "Start: Enter a valid date"),
        ({"start": "0001-01-01T00:00+10:00"}, "Start: Enter a valid date"),
        ({"start": "2026-02-01", "end": "2026-01-01"}, "must come after the start"),
        ({"scope": "x"}, "Scope: Select a valid choice"),
        ({"cursor": "x"}, "not a cursor"),
        ({"filter": "name = 'none'"}, "Nothing matches"),
        ({"scope": "session"}, "No sessions yet"),
    ],
)
def test_an_address_that_lists_nothing_says_why(visit, make_spans, query, message):
    make_spans("one")
    assert message in visit(**query).text


def test_a_search_that_runs_out_of_time_keeps_its_finds_and_can_go_on(visit, make_spans, monkeypatch):
    make_spans("hit old", "miss", "miss", "hit new")
    monkeypatch.setattr(search, "FIRST_STRETCH", 2)
    monkeypatch.setattr(search, "monotonic", count(step=views.SEARCH_SECONDS).__next__)
    paused = visit(filter="output CONTAINS 'hit'")
    assert [row.output for row in listed(paused)] == ["hit new"]
    assert "Keep searching" in paused.text
    rest = visit(filter="output CONTAINS 'hit'", cursor=str(paused.context["page"].next))
    assert [row.output for row in listed(rest)] == ["hit old"]


def test_a_query_that_never_ends_is_stopped(visit, make_spans, monkeypatch):
    make_spans("one")
    units, stall = selection.units, Func(template="pg_sleep(30) IS NULL", output_field=BooleanField())

    def slow(project, scope="span", filter="", **times):
        return units(project, scope, **times).filter(*[stall] if filter else [])

    monkeypatch.setattr(selection, "units", slow)
    monkeypatch.setattr(views, "SEARCH_SECONDS", 0.1)
    monkeypatch.setattr(views, "COUNT_SECONDS", 0.1)
    assert "The search was stopped after 0.1 s" in visit(filter="kind = 'LLM'").text
    assert visit("count/", filter="kind = 'LLM'").text == "Too slow to count"


@pytest.mark.parametrize("scope", ["span", "trace", "session"])
def test_more_rows_take_no_more_queries(visit, make_spans, make_judge, run_all, scope):
    version, counts = make_judge(scope=scope), []
    for size in 1, 20:
        make_spans(*({"output.value": "Hooli", "session.id": f"{size}-{n}"} for n in range(size)))
        run_all(version)
        with CaptureQueriesContext(connection) as queries:
            visit(scope=scope)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_an_outsider_finds_no_list(project, outsider):
    assert signed_in(outsider).get(f"/p/{project.slug}/spans/").status_code == 404
