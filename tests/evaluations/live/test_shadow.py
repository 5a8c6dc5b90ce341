import pytest

from evaluations.alerts.models import Firing
from judges.services import releases
from judgeweb.errors import Conflict
from tests.support.live_fixtures import action_group, labels, work_off


def test_a_shadow_scores_beside_production_and_has_no_other_effect(make_live, make_version, make_spans, api):
    production = make_live("gate", action_groups=[action_group()], filter="name = 'answer'")
    stacked = make_live("stacked", filter="eval.gate.label = 'flagged'")
    shadow = make_version(production, keywords=["Hello"], filter="")
    reply = api.post(f"judges/{shadow.judge_id}/shadow", {"version": {"major": 0, "minor": 1}})
    assert reply.json()["shadow"] == {"major": 0, "minor": 1}
    make_spans("Hello", {"output.value": "Hello", "name": "plan"})
    work_off()
    assert (labels(production), labels(shadow), labels(stacked)) == (["ok"], ["flagged", "flagged"], [])
    assert [span["attributes"].get("eval.gate.label") for span in api.get("spans").json()["spans"]] == [None, "ok"]
    assert not Firing.objects.exists()


def test_a_stopped_shadow_scores_no_more(make_live, make_version, make_spans, admin, api):
    shadow = make_version(make_live(), keywords=["Hello"])
    releases.set_shadow(actor=admin, judge=shadow.judge, version=shadow)
    assert api.post(f"judges/{shadow.judge_id}/shadow", {"version": None}).json()["shadow"] is None
    make_spans("Hello")
    work_off()
    assert labels(shadow) == []


def test_a_former_production_version_cannot_shadow_because_its_results_show(make_live, make_version, admin):
    former = make_live()
    make_version(former, keywords=["Hello"], promote=True)
    with pytest.raises(Conflict, match="new version"):
        releases.set_shadow(actor=admin, judge=former.judge, version=former)
