from datetime import timedelta

import pytest

from evaluations.live import health, timing
from evaluations.traces.services import tag_trace
from tests.fixtures import NOON
from tests.support.live_fixtures import labels, work_off

TRACE, ROOT = "a" * 32, "1" * 16
COUNTING = """
class Evaluator:
    def evaluate(self, unit):
        return EvaluationResult(label=f"{len(unit.spans)} spans, {len(unit.turns)} turns")
"""


def child(**fields):
    return {"output.value": "Hi", "trace_id": TRACE, "parent_id": ROOT} | fields


def root(**fields):
    return {"output.value": "Hi", "trace_id": TRACE, "span_id": ROOT} | fields


def turn(session="chat"):
    return {"output.value": "Hi", "session.id": session}


def test_a_slow_trace_is_judged_once_when_its_root_has_ended_and_it_is_quiet(make_live, make_spans):
    version = make_live(scope="trace", source=COUNTING)
    make_spans(child())
    work_off()
    work_off(seconds=74)
    make_spans(root(start_time=NOON, end_time=NOON + timedelta(seconds=74)))
    work_off()
    assert labels(version) == []
    work_off(seconds=3)
    assert labels(version) == ["2 spans, 1 turns"]


def test_a_trace_with_no_root_is_judged_later_and_again_when_the_root_comes(make_live, make_spans):
    version = make_live(scope="trace", source=COUNTING)
    make_spans(child())
    work_off()
    work_off(seconds=timing.WITHOUT_ROOT.total_seconds())
    assert labels(version) == ["1 spans, 1 turns"]
    make_spans(root())
    work_off(seconds=3)
    assert labels(version) == ["2 spans, 1 turns"]


def test_one_filter_chooses_the_traces_and_the_other_the_spans_that_are_seen(make_live, make_spans):
    version = make_live(scope="trace", source=COUNTING, filter="name = 'refund'", span_filter="name != 'noise'")
    make_spans(root(), child(name="refund"), child(name="noise"), "a trace with no refund")
    work_off(seconds=3)
    assert labels(version) == ["2 spans, 1 turns"]


def test_a_session_is_judged_when_idle_and_afresh_after_later_turns(make_live, make_spans):
    version = make_live(scope="session", source=COUNTING, session_idle_enabled=True, session_max_wait_minutes=10)
    for _ in range(2):
        make_spans(turn(), "in no session")
        work_off()
        work_off(minutes=9)
    assert labels(version) == []
    work_off(minutes=2)
    assert labels(version) == ["2 spans, 2 turns"]
    make_spans(turn())
    work_off(minutes=11)
    assert labels(version) == ["3 spans, 3 turns"]


def test_a_session_is_judged_after_each_so_many_new_traces(make_live, make_spans):
    settings = {"session_count_enabled": True, "session_min_traces": 2, "session_idle_enabled": False}
    version, seen = make_live(scope="session", source=COUNTING, **settings), []
    for _ in range(4):
        make_spans(turn())
        work_off()
        assert labels(version) == (seen[-1] if seen else [])
        work_off(days=1)
        seen.append(labels(version))
    assert seen == [[], ["2 spans, 2 turns"], ["2 spans, 2 turns"], ["4 spans, 4 turns"]]


def test_a_session_that_never_goes_idle_is_judged_in_the_end(make_live, make_spans):
    version = make_live(scope="session", session_max_wait_minutes=30)
    for _ in range(5):
        assert labels(version) == []
        make_spans(turn())
        work_off()
        work_off(minutes=20)
    assert labels(version) == ["ok"]


def test_many_sessions_at_once_each_get_their_outcome(make_live, make_spans):
    version = make_live(scope="session")
    make_spans(*(turn(f"chat-{number}") for number in range(120)))
    work_off(minutes=6)
    assert labels(version) == ["ok"] * 120


@pytest.mark.parametrize("scope", ["span", "trace", "session"])
def test_a_late_tag_reaches_the_judges_that_filter_on_tags(make_live, make_spans, admin, scope):
    [span] = make_spans({"output.value": "Hooli", "session.id": "s"})
    tagged = make_live("tagged", scope=scope, filter="tags = 'disliked'")
    work_off(minutes=10)
    other = make_live("other", scope=scope)
    assert labels(tagged) == []
    for _ in range(2):
        tag_trace(actor=admin, trace_id=span.trace_id, tags=["disliked"])
        work_off(minutes=10)
    assert (labels(tagged), labels(other), health.of(tagged).matched) == (["flagged"], [], 1)


def test_the_session_of_a_late_root_reaches_the_judges_that_filter_on_it(make_live, make_spans):
    version, trace, root = make_live(filter="session_id = 's' AND output = 'Hooli'"), "a" * 32, "b" * 16
    other = make_live("other")
    make_spans({"output.value": "Hooli", "trace_id": trace, "parent_id": root})
    work_off()
    make_spans({"output.value": "Hi", "trace_id": trace, "span_id": root, "session.id": "s"})
    work_off()
    assert (labels(version), health.of(other).seen) == (["flagged"], 2)
