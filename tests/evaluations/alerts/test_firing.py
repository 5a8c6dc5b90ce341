import pytest

from evaluations.alerts import tasks
from evaluations.alerts.models import Firing, Hit
from evaluations.live import arrivals, services
from judges.runtime.types import Output
from judgeweb.errors import Invalid
from tests.fixtures import KEYWORD_SOURCE
from tests.support.live_fixtures import action_group, pass_time, work_off

LENGTH = "class Evaluator:\n    def evaluate(self, span):\n        return float(len(span.output))"


def fired():
    return [[unit.get("excerpt") for unit in firing.data["units"]] for firing in Firing.objects.order_by("pk")]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ({"kind": "any"}, ["Hooli", "Hi"]),
        ({"kind": "binary", "value": True}, ["Hooli"]),
        ({"kind": "binary", "value": False}, ["Hi"]),
        ({"kind": "categorical", "values": ["FLAGGED"]}, ["Hooli"]),
        ({"kind": "categorical", "values": ["FLAGGED", "ok"]}, ["Hooli", "Hi"]),
    ],
)
def test_a_group_fires_on_the_verdicts_that_it_names_and_never_on_a_skip(make_live, make_spans, when, expected):
    outputs = [Output("flagged", False), Output("ok", True)]
    make_live(score_type="binary", outputs=outputs, action_groups=[action_group(when=when)])
    make_spans("Hooli", "Hi", {"input.value": "no output"})
    work_off()
    assert [sorted(units) for units in fired()] == [sorted(expected)]


@pytest.mark.parametrize(
    ("operator", "expected"), [("lt", "a"), ("lte", "a bb"), ("eq", "bb"), ("gte", "bb ccc"), ("gt", "ccc")]
)
def test_a_numeric_condition_compares_the_score(make_live, make_spans, operator, expected):
    when = {"kind": "numeric", "operator": operator, "value": 2}
    make_live(source=LENGTH, score_type="numeric", outputs=[], action_groups=[action_group(when=when)])
    make_spans("a", "bb", "ccc")
    work_off()
    assert [sorted(units) for units in fired()] == [expected.split()]


def test_a_group_keeps_to_its_environments_and_can_be_off(make_live, make_spans):
    make_live(action_groups=[action_group(environment_names=["prod"]), action_group(id="off", enabled=False)])
    make_spans(
        "Hooli", *({"output.value": f"Hooli {name}", "deployment.environment": name} for name in ("prod", "dev"))
    )
    work_off()
    assert fired() == [["Hooli prod"]]


def test_it_takes_n_within_the_window_and_then_n_more(make_live, make_spans):
    make_live(action_groups=[action_group(count=3, window=300)])
    for number, minutes_later in enumerate([6, 1, 1, 1, 1, 1]):
        make_spans(f"Hooli {number}")
        work_off()
        pass_time(minutes=minutes_later)
    assert fired() == [["Hooli 1", "Hooli 2", "Hooli 3"]]


def test_a_backlog_is_not_mistaken_for_a_burst(make_live, make_spans):
    make_live(action_groups=[action_group(count=3, window=300)])
    for _ in range(4):
        make_spans("Hooli")
        pass_time(hours=1)
    work_off()
    assert (fired(), Hit.objects.count()) == ([], 4)


def test_the_cooldown_keeps_it_quiet(make_live, make_spans):
    make_live(action_groups=[action_group(window=60, cooldown=600)])
    for number in range(3):
        make_spans(f"Hooli {number}")
        work_off()
        pass_time(minutes=6)
    assert fired() == [["Hooli 0"], ["Hooli 2"]]


def test_a_fresh_verdict_does_not_raise_the_same_alert_twice(make_live, make_spans):
    version = make_live(scope="trace", action_groups=[action_group()])
    [root] = make_spans("Hooli")
    work_off(seconds=3)
    make_spans({"output.value": "late", "trace_id": root.trace_id, "parent_id": root.span_id})
    work_off(seconds=3)
    assert (version.results.get().revision, Firing.objects.count()) == (1, 1)


def test_a_verdict_that_turns_bad_fires(make_live, make_spans):
    make_live(action_groups=[action_group()])
    for output in ("Try", "Try Hooli"):
        make_spans({"output.value": output, "trace_id": "a" * 32, "span_id": "b" * 16})
        work_off()
    assert fired() == [["Try Hooli"]]


def test_runs_and_score_now_page_nobody(make_live, make_spans, run_all, admin):
    version = make_live(action_groups=[action_group()])
    first, _ = make_spans("Hooli", "Hooli", live=False)
    services.score_now(actor=admin, judge=version.judge, unit_id=first.pk)
    work_off()
    assert run_all(version).labels == {"flagged": 2}
    assert fired() == []


def test_a_run_that_gets_there_first_does_not_swallow_the_alert(make_live, make_spans, run_all, project):
    version = make_live(action_groups=[action_group()])
    make_spans("Hooli")
    arrivals.step(project.pk)
    run_all(version)
    work_off()
    assert (fired(), version.results.count()) == ([["Hooli"]], 1)


def test_old_firings_are_forgotten_but_for_the_last_of_each_group(make_live, make_spans):
    make_live(action_groups=[action_group(("email", {"email_address": "oncall@example.com"}))])
    for number in range(3):
        make_spans(f"Hooli {number}")
        work_off()
        pass_time(minutes=10)
    pass_time(days=31)
    tasks.forget_old_alerts()
    assert (fired(), Hit.objects.count()) == ([[]], 0)


def test_a_rule_on_a_label_that_cannot_be_given_is_refused(make_judge):
    misspelt = [action_group(when={"kind": "categorical", "values": ["ok", "flaged"]})]
    with pytest.raises(Invalid, match="waits for “flaged”, which is not one of the labels: flagged, ok"):
        make_judge(action_groups=misspelt)
    assert make_judge(source=KEYWORD_SOURCE, action_groups=misspelt).action_groups
