import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.alerts.models import Firing
from evaluations.live import arrivals
from tests.fixtures import ProjectClient
from tests.support.live_fixtures import action_group, labels, work_off

COMPARING = """
class Evaluator:
    def evaluate(self, span):
        return "ok" if span.output == span.example["expected_output"] else "flagged"
"""


def asking(judge, **example):
    sent = {"example_id": "e1", "created_at": "2026-06-01T12:00:00", "trace_id": "t", "span_id": "s", **example}
    request = {"eval_name": f"async_evaluate_{judge}_0", "judges": [{"name": judge}], "examples": [sent]}
    return {"output.value": "Hi", arrivals.REQUEST_KEY: json.dumps([request])}


@pytest.mark.parametrize("scope", ["span", "trace"])
@pytest.mark.parametrize("cadence", ["on_demand", "continuous"])
def test_async_evaluate_brings_its_example_to_the_judge(make_judge, make_spans, scope, cadence):
    version = make_judge("same", source=COMPARING, scope=scope, cadence=cadence)
    make_spans(*(asking("same", actual_output="Paris", expected_output=city) for city in ("Paris", "Lyon")))
    work_off(seconds=3)
    assert sorted(labels(version)) == ["flagged", "ok"]


def test_async_evaluate_reaches_only_the_named_judge_and_fires_its_actions(make_judge, make_spans):
    named, other = make_judge("named", action_groups=[action_group()]), make_judge("other")
    make_spans(asking("named", actual_output="Hooli"), asking("unknown"), {arrivals.REQUEST_KEY: "[{"}, "Hooli")
    work_off()
    assert (labels(named), labels(other), Firing.objects.count()) == (["flagged"], [], 1)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.recursive(
        st.none() | st.integers() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_a_request_of_any_other_shape_asks_for_nothing(value):
    assert list(arrivals._read(value)) == list(arrivals._read(json.dumps(value))) == []


def test_evaluate_says_which_judges_took_each_trace(make_judge, make_live, make_spans, api, developer):
    taken = make_judge("taken", scope="trace")
    make_judge("filtered", filter="name = 'other'")
    make_judge("sampled", sampling_rate=0)
    make_judge("draft", actor=developer)
    [span, _] = make_spans("Hooli", "not asked for", live=False)
    names = ["taken", "filtered", "sampled", "draft", "nobody"]
    reply = api.post("traces/evaluate", {"trace_ids": [span.trace_id.upper(), "f" * 32], "judge_names": names}).json()
    reasons = {"draft": "no_production_version", "filtered": "filter_did_not_match", "sampled": "not_sampled"}
    skipped = [{"judge": judge, "reason": reason} for judge, reason in reasons.items()]
    assert reply == {
        "enqueued": 1,
        "trace_count": 1,
        "traces": [{"trace_id": span.trace_id, "admitted": ["taken"], "skipped": skipped}],
        "unknown_judge_names": ["nobody"],
        "unknown_trace_ids": ["f" * 32],
    }
    work_off(seconds=3)
    assert labels(taken) == ["flagged"]


def test_evaluate_all_takes_the_newest_and_pages_nobody(make_judge, make_live, make_spans, api):
    gate, on_demand = make_live("gate", action_groups=[action_group()]), make_judge("on-demand")
    make_spans("oldest", "Hooli", "Hi", live=False)
    stacked = make_live("a-stacked", filter="eval.gate.label = 'flagged'", action_groups=[action_group()])
    reply = api.post("traces/evaluate-all", {"limit": 2}).json()
    assert (reply["enqueued"], reply["limit"]) == (2, 2)
    assert reply["traces"][0]["skipped"] == [{"judge": "on-demand", "reason": "on_demand_not_requested"}]
    work_off()
    assert (sorted(labels(gate)), labels(stacked), labels(on_demand)) == (["flagged", "ok"], ["flagged"], [])
    assert not Firing.objects.exists()


def test_another_projects_trace_is_unknown(make_live, make_spans, api, other_project):
    make_live()
    [span] = make_spans("Hi", project=other_project)
    assert api.post("traces/evaluate", {"trace_ids": [span.trace_id]}).json()["unknown_trace_ids"] == [span.trace_id]


@pytest.mark.parametrize(("role", "route"), [("viewer", "traces/evaluate-all"), ("developer", "judges/{}/pause")])
def test_too_low_a_role_is_refused(make_live, project, role, route):
    assert ProjectClient(project, role).post(route.format(make_live().judge_id), {}).status_code == 403
