from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evaluations.alerts.models import Firing
from evaluations.live import arrivals, health, jobs, services, tasks
from evaluations.live.models import Count, Job, Wait
from evaluations.scoring import selection
from evaluations.traces.models import Arrival
from judges import scoring
from judges.runtime.types import OWN_TRACE_PREFIX, Halt
from judges.services import releases
from tests.support.live_fixtures import action_group, labels, pass_time, work_off


@pytest.fixture
def during_scoring(monkeypatch):
    """Runs `interruption` each time that a batch is about to be scored, until the returned list is emptied."""
    score, interruptions = scoring.score, []

    def interrupted(*args, **options):
        for interruption in interruptions:
            interruption()
        return score(*args, **options)

    monkeypatch.setattr(scoring, "score", interrupted)
    return lambda interruption: interruptions.append(interruption) or interruptions


def raising(error):
    def interruption():
        raise error

    return interruption


def test_arriving_spans_are_scored_and_leave_no_work_behind(make_live, make_spans):
    version = make_live()
    make_spans("Try Hooli", "Hello", {"input.value": "no output"})
    work_off()
    assert labels(version) == ["flagged", "ok", "skipped"]
    assert not any(model.objects.exists() for model in (Arrival, Wait, Job))


def test_on_demand_judges_drafts_history_and_other_projects_are_left_alone(
    make_live, make_judge, make_spans, developer, other_project
):
    continuous, on_demand, draft = make_live(), make_judge("on-demand"), make_live("draft", actor=developer)
    make_spans("history", live=False)
    make_spans("elsewhere", project=other_project)
    make_spans("live")
    work_off()
    assert (labels(continuous), labels(on_demand), labels(draft)) == (["ok"], [], [])


def test_environments_filter_and_triggers_all_apply(make_live, make_spans):
    triggers = [{"field": "span_name", "operator": "equals", "value": "answer"}]
    version = make_live(environments=["prod"], filter="kind = 'LLM'", triggers=triggers)
    good = {"output.value": "Hooli", "deployment.environment": "prod"}
    chosen, *_ = make_spans(
        good,
        good | {"deployment.environment": "staging"},
        {"output.value": "Hooli"},
        good | {"name": "plan"},
        good | {"openinference.span.kind": "TOOL"},
    )
    work_off()
    assert [result.unit_id for result in version.results.all()] == [chosen.pk]
    counted = health.of(version)
    assert (counted.seen, counted.matched, counted.sampled, counted.scored) == (5, 1, 1, 1)


@pytest.mark.parametrize("rate", [0, 30, 100])
def test_the_sample_is_the_one_that_a_run_would_take(make_live, make_spans, rate):
    version = make_live(sampling_rate=rate)
    make_spans(*({"output.value": "Hi", "trace_id": f"{number:032x}"} for number in range(1, 201)))
    work_off()
    expected = set(selection.judged_by(version, sampling_rate=rate).values_list("pk", flat=True))
    assert {result.unit_id for result in version.results.all()} == expected
    assert len(expected) == pytest.approx(2 * rate, rel=0.3)
    assert (health.of(version).matched, health.of(version).sampled) == (200, len(expected))


def test_the_senders_clock_does_not_matter(make_live, make_spans):
    version, now = make_live(), datetime.now(UTC)
    for start in (now + timedelta(days=400), now - timedelta(days=400), now):
        make_spans({"output.value": "Hi", "start_time": start})
        work_off()
    assert labels(version) == ["ok"] * 3


def test_an_unfinished_copy_is_never_judged_and_a_fuller_one_is_judged_afresh(make_live, make_spans):
    version, start = make_live(), datetime.now(UTC)
    span = {"trace_id": "a" * 32, "span_id": "b" * 16, "start_time": start}
    make_spans(span | {"judgment.update_id": 0, "end_time": start})
    work_off()
    assert labels(version) == []
    make_spans(span | {"judgment.update_id": 1, "output.value": "Hello"})
    work_off()
    assert labels(version) == ["ok"]
    make_spans(span | {"judgment.update_id": 2, "output.value": "Hello, Hooli"})
    work_off()
    assert labels(version) == ["flagged"]


def test_a_backlog_is_worked_off_in_batches(make_live, make_spans, monkeypatch):
    monkeypatch.setattr(arrivals, "SPANS_AT_ONCE", 50)
    version, traces = make_live(), make_live("traces", scope="trace")
    for _ in range(5):
        make_spans(*["Hi"] * 40)
    work_off(hours=3)
    assert labels(version) == labels(traces) == ["ok"] * 200
    assert health.of(version).scored == 200


def test_queued_work_goes_to_the_version_that_is_rolled_back_to(make_live, make_version, make_spans, admin, project):
    good = make_live()
    bad = make_version(good, keywords=["Hello"], promote=True)
    make_spans("Hello")
    arrivals.step(project.pk)
    releases.rollback(actor=admin, judge=bad.judge)
    work_off()
    assert (labels(good), labels(bad)) == (["ok"], [])


def test_waiting_work_goes_to_a_promoted_version_of_another_scope(make_live, make_version, make_spans):
    before = make_live(scope="trace")
    make_spans("Hooli")
    work_off()
    after = make_version(before, scope="span", promote=True)
    work_off(seconds=3)
    assert (labels(before), labels(after)) == ([], ["flagged"])


def test_a_move_to_on_demand_drops_what_nobody_asked_for(make_live, make_version, make_spans, project):
    before = make_live()
    make_spans("Hi")
    arrivals.step(project.pk)
    after = make_version(before, cadence="on_demand", promote=True)
    work_off()
    assert labels(before) == labels(after) == []


def test_a_rollback_in_the_middle_of_a_batch_fires_nothing_of_the_withdrawn_version(
    make_live, make_version, make_spans, admin, during_scoring
):
    good = make_live(action_groups=[action_group()])
    bad = make_version(good, keywords=["Hello"], promote=True)
    make_spans("Hello")
    once = during_scoring(lambda: releases.rollback(actor=admin, judge=bad.judge) and once.clear())
    work_off()
    assert (labels(good), Firing.objects.count()) == (["ok"], 0)


def test_a_deleted_judges_work_goes_with_it(make_live, make_spans, project):
    version = make_live()
    make_spans("Hi")
    arrivals.step(project.pk)
    version.judge.delete()
    assert tasks.due() == []


def test_a_pause_keeps_what_is_queued_and_passes_over_what_arrives(make_live, make_spans, project, api):
    version = make_live()
    make_spans("Hooli")
    arrivals.step(project.pk)
    assert api.post(f"judges/{version.judge_id}/pause").json() == {"paused": True, "shadow": None}
    make_spans("during the pause")
    work_off()
    assert labels(version) == []
    api.post(f"judges/{version.judge_id}/resume")
    work_off()
    assert labels(version) == ["flagged"]
    assert health.of(version).missed == 1


def test_an_admin_can_discard_the_queue(make_live, make_spans, project, admin):
    version = make_live()
    make_spans("Hooli")
    arrivals.step(project.pk)
    services.discard_queue(actor=admin, judge=version.judge)
    work_off()
    assert labels(version) == []


def test_a_halt_keeps_the_work_backs_off_and_shows(make_live, make_spans, project, during_scoring):
    version = make_live()
    make_spans("Hooli", "Hi")
    halting = during_scoring(raising(Halt("Today’s budget is spent.")))
    work_off()
    state = health.states(project)[version.judge_id]
    assert (state.halted, state.queued) == ("Today’s budget is spent.", 2)
    halting.clear()
    work_off()
    assert labels(version) == []
    work_off(seconds=6)
    assert labels(version) == ["flagged", "ok"]
    assert health.states(project)[version.judge_id] == health.State()


def test_an_error_that_keeps_coming_ends_as_a_failure(make_live, make_spans, during_scoring):
    version = make_live()
    make_spans("Hi")
    during_scoring(raising(RuntimeError("a bug")))
    for _ in range(jobs.MAX_ATTEMPTS + 1):
        assert labels(version) == []
        work_off(minutes=2)
    assert labels(version) == ["failed"]
    assert not Job.objects.exists()


def test_a_worker_that_lost_its_lease_stores_nothing(make_live, make_spans, project, during_scoring):
    version = make_live()
    make_spans("Hi")
    arrivals.step(project.pk)
    losing = during_scoring(lambda: Job.objects.update(claim=None))
    jobs.step(project.pk, version.pk, False)
    assert labels(version) == []
    losing.clear()
    work_off(seconds=11)
    assert (labels(version), health.of(version).scored) == (["ok"], 1)


def test_a_unit_that_crashes_the_judge_fails_alone(make_live, make_spans):
    source = "class Evaluator:\n    def evaluate(self, span):\n        return span.output[1] and 'ok'"
    version = make_live(source=source)
    make_spans("ab", "a", "abc")
    work_off()
    assert labels(version) == ["ok", "failed", "ok"]


def test_a_broken_filter_stops_only_its_own_judge_and_loses_nothing(make_live, make_spans):
    gate, other = make_live("gate"), make_live("other")
    broken = make_live("broken", filter="eval.gate.label = 'ok' OR kind = 'LLM'")
    gate.judge.delete()
    make_spans("Hooli")
    work_off()
    assert labels(other) == ["flagged"]
    assert "no evaluator “gate”" in health.of(broken).halted
    make_live("gate")
    work_off(seconds=6)
    assert (health.of(broken).halted, labels(broken)) == ("", ["flagged"])


def test_a_judges_own_model_calls_are_not_judged(make_llm_judge, make_live, make_spans, provider, mock):
    model_judges = [make_llm_judge(scope, cadence="continuous", scope=scope) for scope in ("span", "trace")]
    make_spans("Hooli")
    work_off(seconds=3)
    prompt = model_judges[0].results.get().metadata["prompt"]
    template = make_live()
    make_spans({"output.value": "Hooli", "trace_id": OWN_TRACE_PREFIX + "0" * 16})
    work_off(seconds=3)
    assert labels(template) == []
    make_spans({"input.value": prompt, "output.value": "Hooli"})
    work_off(seconds=3)
    assert [labels(version) for version in model_judges] == [["flagged"], ["flagged"]]


def test_merging_the_counts_keeps_their_sums(make_live, make_spans):
    version = make_live()
    for _ in range(3):
        make_spans("Hi", "Hooli")
        work_off()
    before, rows = health.of(version), Count.objects.count()
    tasks.merge_counts()
    tasks.forget_leftovers()
    assert Count.objects.count() < rows
    assert (health.of(version).seen, health.of(version).scored) == (before.seen, before.scored) == (6, 6)


def test_lag_is_the_age_of_the_oldest_work(make_live, make_spans, project, api):
    version = make_live()
    make_spans("Hi")
    arrivals.step(project.pk)
    pass_time(minutes=10)
    reply = api.get(f"judges/{version.judge_id}/health").json()
    assert (reply["queued"], reply["lag_seconds"] // 60, reply["workers"]) == (1, 10, 0)
    assert health.states(project)[version.judge_id].is_behind


def test_the_idle_sweep_is_one_query(make_live):
    make_live()
    with CaptureQueriesContext(connection) as queries:
        tasks.sweep_live()
    assert len(queries) == 1
