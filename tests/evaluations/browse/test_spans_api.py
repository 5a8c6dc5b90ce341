from datetime import timedelta

import pytest

from evaluations.browse import portions, search
from evaluations.scoring import units
from tests.fixtures import NOON, ProjectClient


def outputs(api, **query):
    """Every page's outputs, by following the cursors."""
    pages, cursor = [], ""
    while cursor is not None:
        body = api.get("spans", query | {"cursor": cursor}).json()
        pages.append([span["output"] for span in body["spans"]])
        cursor = body["next_cursor"]
    return pages


def test_pages_run_from_newest_to_oldest(api, make_spans):
    make_spans(*"abcde")
    assert outputs(api, limit=2) == [["e", "d"], ["c", "b"], ["a"]]


def test_large_spans_end_a_page_early(api, make_spans, monkeypatch):
    monkeypatch.setattr(portions, "MAX_BYTES", 15_000)
    make_spans(*({"output.value": text, "notes": "x" * 10_000, "start_time": NOON} for text in "abcde"))
    pages = outputs(api, limit=1000)
    assert (list(map(len, pages)), sorted(text for page in pages for text in page)) == ([2, 2, 1], [*"abcde"])


def test_a_span_is_listed_as_an_evaluator_gets_it(api, project, make_spans, make_judge, run_all):
    (span,) = make_spans({"llm.output_messages.0.message.content": "Hooli", "session.id": "chat"})
    for scope in ("span", "trace", "session"):
        run_all(make_judge(scope, scope=scope))
    assert api.get("spans").json()["spans"] == [units.spans(project, [span.pk])[span.pk]]


def test_a_full_last_page_has_no_cursor(api, make_spans):
    make_spans(*"ab")
    assert outputs(api, limit=2) == [["b", "a"]]


@pytest.mark.parametrize("stretch", [1, 2, 3, 100])
@pytest.mark.parametrize("limit", [1, 4, 50])
def test_each_match_comes_once_though_spans_start_together(api, make_spans, monkeypatch, stretch, limit):
    monkeypatch.setattr(search, "FIRST_STRETCH", stretch)
    texts = [f"{'hit' if n % 3 else 'miss'} {n}" for n in range(30)]
    make_spans(
        *({"output.value": text, "start_time": NOON + timedelta(seconds=n // 7)} for n, text in enumerate(texts))
    )
    pages = outputs(api, filter="output CONTAINS 'hit'", limit=limit)
    assert sorted(text for page in pages for text in page) == sorted(text for text in texts if "hit" in text)
    assert all(len(page) == limit for page in pages[:-1])


def test_spans_carry_their_results_and_filter_by_them(api, make_spans, make_judge, run_all):
    make_spans("Try Hooli", "Fine")
    run_all(make_judge())
    flagged = {"filter": "eval.no-competitors.label = 'flagged'"}
    (span,) = api.get("spans", flagged).json()["spans"]
    assert (span["output"], span["attributes"]["eval.no-competitors.label"]) == ("Try Hooli", "flagged")
    assert api.get("spans/count", flagged).json() == {"count": 1}


def test_the_range_includes_its_start_and_not_its_end(api, make_spans):
    spans = make_spans(*"abc")
    times = {"start": spans[1].start_time.isoformat(), "end": spans[2].start_time.isoformat()}
    assert outputs(api, **times) == [["b"]]
    assert api.get("spans/count", times).json() == {"count": 1}


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ({"limit": 1001}, "limit"),
        ({"cursor": "x"}, "cursor"),
        ({"cursor": f"{'9' * 18}_1"}, "cursor"),
        ({"filter": "kind = 'LLM' AND"}, "column 17"),
        ({"start": "soon"}, "start"),
        ({"fliter": "kind = 'LLM'"}, "fliter: Unknown parameter"),
    ],
)
def test_bad_input_is_named(api, query, named):
    response = api.get("spans", query)
    assert response.status_code == 422
    assert named in response.json()["message"]


def test_a_trace_comes_with_its_spans_and_results(api, make_spans, make_judge, run_all):
    trace = {"trace_id": "ab" * 16, "session.id": "chat"}
    make_spans(trace | {"span_id": "1" * 16, "output.value": "Hooli"}, trace | {"parent_id": "1" * 16, "name": "child"})
    run_all(make_judge(scope="trace"))
    body = api.get(f"traces/{'AB' * 16}").json()
    assert [span["name"] for span in body["spans"]] == ["answer", "child"]
    assert (body["session_id"], body["attributes"]["trace_eval.no-competitors.label"]) == ("chat", "flagged")


def test_a_key_sees_only_its_own_project(make_spans, other_project):
    (span,) = make_spans("private")
    other = ProjectClient(other_project)
    assert outputs(other) == [[]]
    assert other.get("spans/count").json() == {"count": 0}
    assert other.get(f"traces/{span.trace_id}").status_code == 404


def test_an_ingest_key_reads_nothing(project):
    client = ProjectClient(project, "ingest")
    assert [client.get(path).status_code for path in ("spans", "spans/count", "traces/ab")] == [403] * 3
