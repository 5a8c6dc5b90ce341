from datetime import timedelta

import pytest

from evaluations.scoring import selection
from judges.filters.syntax import FilterError
from judges.services import releases
from tests.fixtures import NOON

TRACE = "ab" * 16


@pytest.fixture
def names(project):
    def find(text, scope="span"):
        field = {"span": "name", "trace": "trace_id", "session": "session_id"}[scope]
        return sorted(selection.units(project, scope, text).values_list(field, flat=True))

    return find


@pytest.fixture
def spans(make_spans, other_project):
    make_spans({"name": "foreign", "output.value": "Hooli"}, project=other_project)
    return make_spans(
        {"name": "a", "output.value": "Try HOOLI, 100% ÉCOLE", "user.id": "u1", "n": 2**53 + 1, "on": True},
        {"name": "b", "output.value": '{"answer": {"items": [1, 7]}}', "n": "12", "metadata": '{"env": "prod"}'},
        {"name": "c", "trace_id": TRACE, "span_id": "1" * 16, "session.id": "s", "n": "many", "metadata": "{oops"},
        {"name": "d", "trace_id": TRACE, "parent_id": "1" * 16, "openinference.span.kind": "TOOL", "status": "ERROR"},
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "abcd"),
        ("kind = 'tool'", "d"),
        ("status != 'error' AND name NOT IN ('a', 'b')", "c"),
        ("output CONTAINS 'hooli'", "a"),
        ("output CONTAINS 'école'", "a"),
        ("output CONTAINS '%'", "a"),
        ("output CONTAINS '_'", ""),
        ("output LIKE 'Try%\\'", ""),
        ("output LIKE 'Try%'", "a"),
        ("output NOT CONTAINS 'hooli'", "b"),
        ("NOT output CONTAINS 'hooli'", "bcd"),
        ("parent_id IS NOT NULL", "d"),
        ("attributes.user.id IN ('u1', 'u2')", "a"),
        ("attributes.user.id != 'u2'", "a"),
        ("attributes.n = 9007199254740993", "a"),
        ("attributes.n = 9007199254740992", ""),
        ("attributes.n > 10", "ab"),
        ("attributes.on = true", "a"),
        ("metadata.env = 'prod'", "b"),
        ("attributes.output.value.answer.items.-1 = 7", "b"),
        ("attributes.n IS NULL", "d"),
        (f"trace_id = '{TRACE.upper()}'", "cd"),
        ("latency_ms >= 500 AND start_time < '2026-06-01 14:00:02.5+02:00'", "ab"),
        ("name = 'a''; DROP TABLE traces_span; --' OR attributes.\"'%s\" = '%(x)s'", ""),
    ],
)
def test_a_filter_selects(spans, names, text, expected):
    assert names(text) == list(expected)


def test_a_trace_or_session_qualifies_through_one_span(spans, names):
    assert names("kind = 'TOOL' AND status = 'ERROR'", "trace") == [TRACE]
    assert names("kind = 'TOOL' AND name = 'c'", "trace") == []
    assert names("kind = 'TOOL'", "session") == ["s"]


def test_each_trigger_may_be_met_by_a_different_span(spans, make_judge):
    conditions = [{"field": "span_name", "operator": "equals", "value": name} for name in "cd"]
    version = make_judge(scope="trace", triggers={"kind": "and", "conditions": conditions})
    assert [trace.trace_id for trace in selection.judged_by(version)] == [TRACE]


def test_results_follow_production_and_fall_back_to_the_one_before(
    spans, names, admin, make_judge, make_version, run_all
):
    first = make_judge()
    run_all(first)
    second = make_version(first, keywords=["answer"])
    run_all(second, filter="name = 'b'")
    assert names("eval.no-competitors.label = 'flagged'") == ["a"]
    assert names("eval.no-competitors@0.1.label = 'flagged'") == ["b"]
    releases.promote(actor=admin, version=second)
    assert names("eval.no-competitors.label = 'FLAGGED'") == ["a", "b"]
    assert names("eval.no-competitors.passed = true") == []


def test_a_skip_is_not_a_label(spans, names, make_judge, run_all):
    run_all(make_judge())
    assert names("eval.no-competitors.label != 'flagged'") == ["b"]
    assert names("eval.no-competitors.label IS NULL") == names("eval.no-competitors.status = 'skipped'") == ["c", "d"]


def test_a_traces_verdict_selects_its_spans(make_spans, names, make_judge, run_all):
    make_spans({"name": "root", "trace_id": TRACE, "output.value": "Hooli"}, {"name": "leaf", "trace_id": TRACE}, "ok")
    run_all(make_judge("whole", scope="trace"))
    assert names("trace_eval.whole.label = 'flagged'") == ["leaf", "root"]
    assert names("trace_eval.whole.label = 'flagged'", "trace") == [TRACE]
    with pytest.raises(FilterError, match="write trace_eval"):
        names("eval.whole.label = 'flagged'")
    with pytest.raises(FilterError, match="no evaluator “typo”"):
        names("eval.typo.label = 'flagged'")


def test_samples_nest_and_keep_traces_whole(make_spans, make_judge):
    make_spans(*({"trace_id": f"{n // 2 + 1:032x}"} for n in range(400)))
    version = make_judge()
    small, large = (list(selection.judged_by(version, sampling_rate=rate)) for rate in (10, 50))
    assert set(small) < set(large) and 160 < len(large) < 240
    assert len(large) == 2 * len({span.trace_id for span in large})
    assert not selection.judged_by(version, sampling_rate=0).exists()


def test_a_time_range_includes_its_start_and_not_its_end(make_spans, project):
    spans = make_spans("a", "b", "c")
    found = selection.units(project, start=NOON + timedelta(seconds=1), end=NOON + timedelta(seconds=2))
    assert list(found) == [spans[1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("attributes.n IN (12, 'many')", "ab"),
        ("attributes.n NOT IN (12, 'few')", "b"),
        ("attributes.n NOT IN (1, 'many')", "a"),
        ("METADATA.user.id = 'u'", "ab"),
        ('metadata."user.id" IS NULL', "c"),
        ("metadata.list.-1.a.b = 1", "a"),
        ("attributes.turn.-1.text = 'last'", "a"),
        ("attributes.turn.-2.text = 'first'", "a"),
        ("attributes.turn.-1.parts.-1.kind = 'x'", "a"),
        ("attributes.turn.-3.text IS NULL", "abc"),
        ("attributes.literal.-1 = 1", "b"),
        ("output CONTAINS 'ΛΆΘΟΣ' AND input CONTAINS 'λάθος'", "a"),
    ],
)
def test_a_filter_reads_values_as_an_evaluator_does(make_spans, names, text, expected):
    turns = {"turn.2.text": "first", "turn.10.text": "last", "turn.10.parts.0": '{"kind": "x"}', "turn.count": 2}
    greek = {"output.value": "λάθος", "input.value": "ΛΆΘΟΣ"}
    make_spans(
        {"name": "a", "n": 12.0, "metadata": '{"user.id": "u", "list": [{"a.b": 1}]}'} | turns | greek,
        {"name": "b", "n": "many", "metadata": '{"user": {"id": "u"}}', "literal.-1": 1},
        {"name": "c", "metadata": '{"user": "u"}'},
    )
    assert names(text) == list(expected)
