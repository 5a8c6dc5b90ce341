import pytest

from evaluations.live import arrivals, health, jobs, services
from evaluations.live.models import Wait
from judges.services import releases, versions
from judgeweb.errors import Conflict, Invalid
from tests.support.live_fixtures import labels, work_off

GATED = "eval.gate.label = 'ok'"


def test_a_chain_of_judges_each_waits_for_the_one_before(make_live, make_spans):
    gate = make_live("gate")
    second = make_live("second", keywords=["Globex"], filter=GATED)
    third = make_live("a-third", keywords=["Initech"], filter="eval.second.label = 'ok'")
    make_spans("Hooli", "Globex", "Initech")
    work_off()
    assert [labels(version) for version in (gate, second, third)] == [
        ["flagged", "ok", "ok"],
        ["flagged", "ok"],
        ["flagged"],
    ]
    assert not Wait.objects.exists()
    assert (health.of(second).seen, health.of(second).matched) == (3, 2)


ECHO = """
class Evaluator:
    def evaluate(self, span):
        return span.field("%s")  # Neither eval.gone.label nor its own eval.a-reader.label is waited for.
"""


@pytest.mark.parametrize("scope", ["span", "trace"])
def test_a_judge_that_reads_a_result_waits_for_it(make_live, make_spans, admin, scope):
    field = f"{'trace_' * (scope == 'trace')}eval.Тон v1.2.label"
    check = {"check": "exact_match", "field": f"attributes.{field}", "value": "flagged"}
    readers = [make_live("a-reader", source=ECHO % field), make_live("a-template", config={"expression": check})]
    gate = make_live("Тон v1.2", scope=scope)
    make_spans("Hooli", "Hi")
    work_off()
    work_off(seconds=3)
    assert [labels(reader) for reader in readers] == [["flagged", "ok"]] * 2
    with pytest.raises(Conflict, match="uses this evaluator's results"):
        versions.delete_judge(actor=admin, judge=gate.judge)


def test_a_run_of_a_judge_that_reads_a_result_runs_that_judge_first(make_judge, make_spans, run_all):
    make_spans("Hooli")
    make_judge("gate")
    assert run_all(make_judge("a-reader", source=ECHO % "eval.gate.label")).labels == {"flagged": 1}


def test_a_negated_filter_is_not_tested_before_the_result_is_there(make_live, make_spans):
    make_live("gate")
    stacked = make_live("stacked", filter="NOT eval.gate.label = 'flagged'")
    make_spans("Hooli", "Hi")
    work_off()
    assert labels(stacked) == ["ok"]


@pytest.mark.parametrize("gate", [{"sampling_rate": 0}, {"cadence": "on_demand"}, {"filter": "name = 'other'"}])
def test_nothing_waits_for_a_result_that_will_not_come(make_live, make_spans, gate):
    make_live("gate", **gate)
    stacked = make_live("stacked", filter=f"{GATED} OR output = 'Hooli'")
    make_spans("Hooli", "Hi")
    work_off()
    assert labels(stacked) == ["flagged"]
    assert not Wait.objects.exists()


def test_a_pause_of_the_gate_ends_the_wait_and_its_late_result_still_counts(make_live, make_spans, admin, project):
    gate, stacked = make_live("gate"), make_live("stacked", filter=GATED)
    make_spans("Hi")
    arrivals.step(project.pk)
    releases.set_paused(actor=admin, judge=gate.judge, paused=True)
    work_off(seconds=6)
    assert not Wait.objects.exists()
    releases.set_paused(actor=admin, judge=gate.judge, paused=False)
    work_off()
    assert labels(stacked) == ["ok"]


def test_a_result_that_a_run_stored_first_still_releases(make_live, make_spans, project, run_all):
    gate, stacked = make_live("gate"), make_live("stacked", filter=GATED)
    make_spans("Hi")
    arrivals.step(project.pk)
    run_all(gate)
    work_off()
    assert labels(stacked) == ["ok"]


@pytest.mark.parametrize("gate_scope", ["span", "trace", "session"])
@pytest.mark.parametrize("scope", ["span", "trace", "session"])
def test_stacking_works_across_scopes(make_live, make_spans, gate_scope, scope):
    make_live("gate", scope=gate_scope)
    prefix = {"span": "eval", "trace": "trace_eval", "session": "session_eval"}[gate_scope]
    stacked = make_live("stacked", scope=scope, filter=f"NOT {prefix}.gate.label = 'flagged'")
    make_spans({"output.value": "Hooli", "session.id": "one"}, {"output.value": "Hi", "session.id": "two"})
    for seconds in (0.01, 3, 300):
        work_off(seconds=seconds)
    assert labels(stacked) == ["ok"]
    assert not Wait.objects.exists()


def test_a_changed_verdict_on_a_trace_brings_a_second_look_at_its_spans(make_live, make_spans):
    source = (
        "class Evaluator:\n    def evaluate(self, trace):\n        return 'ok' if len(trace.spans) > 1 else 'flagged'"
    )
    make_live("gate", scope="trace", source=source)
    stacked = make_live("stacked", filter="trace_eval.gate.label = 'ok'")
    [root] = make_spans("Hooli")
    work_off(seconds=3)
    assert labels(stacked) == []
    make_spans({"output.value": "Hi", "trace_id": root.trace_id, "parent_id": root.span_id})
    work_off(seconds=3)
    assert labels(stacked) == ["flagged", "ok"]


def test_scoring_the_gate_by_hand_lets_the_stacked_judge_go(make_live, make_judge, make_spans, admin):
    gate, stacked = make_judge("gate"), make_live("stacked", filter=GATED)
    [span] = make_spans("Hi")
    work_off()
    services.score_now(actor=admin, judge=gate.judge, unit_id=span.pk)
    work_off()
    assert labels(stacked) == ["ok"]


def test_a_cycle_that_a_rollback_closed_does_not_hang(make_live, make_version, make_spans, admin):
    one = make_live("one")
    two = make_live("two", filter="eval.one.label = 'ok' OR kind = 'LLM'")
    make_version(two, filter="", promote=True)
    one = make_version(one, filter="eval.two.label = 'ok' OR kind = 'LLM'", promote=True)
    releases.rollback(actor=admin, judge=two.judge)
    make_spans("Hi")
    work_off()
    assert labels(one) == labels(two) == ["ok"]


def test_a_slow_judge_holds_up_only_those_stacked_on_it(make_live, make_spans, project):
    make_live("gate")
    stacked, free = make_live("stacked", filter=GATED), make_live("free")
    make_spans("Hi")
    arrivals.step(project.pk)
    for version in (stacked, free):
        jobs.step(project.pk, version.pk, False)
    assert (labels(stacked), labels(free), health.of(stacked).waiting) == ([], ["ok"], 1)


@pytest.mark.parametrize("asks", [{"filter": GATED}, {"source": ECHO % "eval.gate.label"}])
def test_no_move_of_production_strands_a_stacked_judge(make_live, make_version, admin, asks):
    of_traces = make_live("gate", scope="trace")
    with pytest.raises(Conflict, match=r"“gate” judges traces, so write trace_eval\.gate\.label"):
        make_live("stacked", **asks)
    of_spans = make_version(of_traces, scope="span", promote=True)
    make_live("stacked", **asks)
    for move in (
        lambda: releases.rollback(actor=admin, judge=of_spans.judge),
        lambda: releases.promote(actor=admin, version=of_traces, override=True, reason="Now"),
        lambda: make_version(of_spans, scope="session", promote=True),
    ):
        with pytest.raises(Conflict, match="“stacked” needs its verdicts on spans"):
            move()
    of_spans.judge.refresh_from_db()
    assert of_spans.is_production


def test_the_scope_can_change_once_the_stacked_judge_names_both(make_live, make_version, make_spans, admin):
    gate, stacked = make_live("gate"), make_live("stacked", filter=GATED)
    of_traces = make_version(gate, scope="trace")
    stacked = make_version(stacked, filter=f"{GATED} OR trace_{GATED}", promote=True)
    releases.promote(actor=admin, version=of_traces)
    make_spans("Hooli", "Hi")
    work_off(seconds=3)
    assert labels(stacked) == ["ok"]


def test_a_version_that_names_a_deleted_judge_cannot_come_back(make_live, make_version, admin):
    gate, stacked = make_live("gate"), make_live("stacked", filter=GATED)
    draft = make_version(stacked)
    make_version(stacked, filter="", promote=True)
    versions.delete_judge(actor=admin, judge=gate.judge)
    with pytest.raises(Conflict, match="names “gate”, which has been deleted"):
        releases.rollback(actor=admin, judge=stacked.judge)
    with pytest.raises(Invalid, match="no evaluator “gate”"):
        releases.set_shadow(actor=admin, judge=stacked.judge, version=draft)
