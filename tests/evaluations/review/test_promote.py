import pytest

from evaluations.datasets.rows import Row
from evaluations.datasets.services import create_dataset
from evaluations.experiments.services import run_on_dataset
from evaluations.review import services
from evaluations.review.evidence import Evidence
from evaluations.review.models import PromotionRequest
from evaluations.review.services import Opinion
from judges.models import Judge, Version
from judges.services import releases
from judgeweb.errors import Conflict, Forbidden, Invalid
from tests.fixtures import KEYWORD_SOURCE, signed_in, work_off_runs


@pytest.fixture
def spans(make_spans):
    return make_spans(*["Hooli"] * 2, *["Globex"] * 8, *["fine"] * 30)


@pytest.fixture
def candidate(spans, make_judge, make_version):
    """Catches the eight that production misses, and misses the two that it catches."""
    return make_version(make_judge(), keywords=["Globex"])


@pytest.fixture
def labelled(admin, spans, candidate):
    opinions = [Opinion("span", span.pk, "ok" if span.output == "fine" else "flagged") for span in spans]
    services.add_reviews(actor=admin, judge=candidate.judge, opinions=opinions)


def gather(actor, candidate):
    services.gather(actor=actor, versions=[candidate.judge.production, candidate])
    work_off_runs()


def test_compare_by_api(api, admin, candidate):
    url = f"judges/{candidate.judge_id}/compare?from=0.0&to=0.1"
    assert api.get(url).json()["compared"] == 0
    gather(admin, candidate)
    found = api.get(url).json()
    assert (found["compared"], found["changed"], found["newly_failing"], found["newly_passing"]) == (40, 10, 8, 2)
    assert found["scores"] == {"mean_shift": pytest.approx(-6 / 40), "up": 2, "down": 8}


def test_an_error_is_not_a_changed_verdict(api, admin, spans, make_judge, make_version):
    broken = KEYWORD_SOURCE.replace('return EvaluationResult(label="flagged"', "return oops(label=''")
    candidate = make_version(make_judge(source=KEYWORD_SOURCE), source=broken)
    gather(admin, candidate)
    found = api.get(f"judges/{candidate.judge_id}/compare").json()
    assert (found["compared"], found["changed"], found["new_errors"]) == (38, 0, 2)


def test_a_cell_of_the_matrix_opens_its_spans(admin, candidate):
    gather(admin, candidate)
    url = f"/p/support-bot/evaluators/{candidate.judge_id}/compare/"
    assert len(signed_in(admin).get(url).context["rows"]) == 10
    rows = signed_in(admin).get(url, {"was": "flagged:False", "now": "ok:True"}).context["rows"]
    assert [excerpt.output for _, _, excerpt in rows] == ["Hooli", "Hooli"]


@pytest.mark.parametrize(
    ("rule", "passes"),
    [
        ({"min_agreement": 95}, True),
        ({"min_agreement": 96}, False),
        ({"no_regressions": True}, False),
        ({"max_error_rate": 0}, True),
        ({"max_changed": 25}, True),
        ({"max_changed": 24}, False),
    ],
)
def test_a_gate_needs_evidence_and_then_holds_its_line(admin, candidate, labelled, rule, passes):
    services.set_gates(actor=admin, judge=candidate.judge, **rule)
    with pytest.raises(Conflict, match=r"yet to score|too little evidence"):
        releases.promote(actor=admin, version=candidate)
    gather(admin, candidate)
    assert [gate.passed for gate in Evidence(candidate).gates] == [passes]


def test_gates_hold_on_every_route(api, candidate):
    url = f"judges/{candidate.judge_id}"
    assert api.put(f"{url}/gates", {"min_agreement": 50}).json()["min_agreement"] == 50
    numbers = {"sourceVersion": {"major": 0, "minor": 1}, "targetVersion": {"major": 0, "minor": 2}}
    for refused in (
        api.post(f"{url}/promote", {"version": {"major": 0, "minor": 1}}),
        api.patch(url, {"update": {"newVersionFromSource": numbers | {"promoteToProduction": True}}}),
    ):
        assert refused.status_code == 409 and "too few labels" in refused.json()["message"]
    assert (Version.objects.count(), str(Judge.objects.get().production)) == (2, "0.0")


def test_an_override_needs_a_reason_and_is_stored_with_the_evidence(admin, developer, candidate, labelled):
    with pytest.raises(Forbidden):
        services.set_gates(actor=developer, judge=candidate.judge, no_regressions=False)
    services.set_gates(actor=admin, judge=candidate.judge, no_regressions=True)
    gather(admin, candidate)
    with pytest.raises(Invalid, match="reason"):
        releases.promote(actor=admin, version=candidate, override=True)
    move = releases.promote(actor=admin, version=candidate, override=True, reason="Hooli has closed")
    move.refresh_from_db()
    assert "2 of 40 went wrong" in move.overridden[0]
    assert (move.evidence["comparison"]["changed"], move.evidence["gain"]["fixed"]) == (10, 8)
    assert str(releases.rollback(actor=admin, judge=candidate.judge).after) == "0.0"


def test_a_label_that_others_depend_on_is_warned_of(make_judge, make_version):
    from judges.runtime.types import Output

    first = make_judge("gate")
    make_judge("after", filter="eval.gate.label = 'ok'")
    renamed = make_version(first, outputs=[Output("flagged", False), Output("clean", True)])
    assert Evidence(renamed).warnings == ["“after” filters on “ok”, which 0.1 lacks."]


def test_leaving_labelled_units_out_is_not_getting_them_right(api, admin, labelled, candidate, make_version):
    narrower = make_version(candidate.judge.production, filter="output != 'Hooli'")
    gather(admin, narrower)
    assert api.put(f"judges/{candidate.judge_id}/gates", {"no_regressions": True}).status_code == 200
    finding = "0.2 does not take 2 of the labelled units that production gets right"
    assert Evidence(narrower).warnings == [f"{finding}. They are left out of its agreement."]
    with pytest.raises(Conflict, match=finding):
        releases.promote(actor=admin, version=narrower)


def test_a_request_waits_on_the_home_page_until_it_is_promoted(admin, developer, candidate):
    url = f"/p/support-bot/evaluators/{candidate.judge_id}/promote/?version=0.1"
    signed_in(developer).post(url, {"reason": "Catches Globex"})
    assert str(Judge.objects.get().production) == "0.0"
    assert "Catches Globex" in signed_in(admin).get("/p/support-bot/").text
    signed_in(admin).post(url, {"expected": "0.0"})
    assert str(Judge.objects.get().production) == "0.1" and not PromotionRequest.objects.exists()


def test_after_a_rollback_what_the_withdrawn_version_judged_can_be_scored_again(admin, candidate, run_all):
    releases.promote(actor=admin, version=candidate)
    run_all(candidate, limit=5)
    restored = releases.rollback(actor=admin, judge=candidate.judge).after
    client, url = signed_in(admin), f"/p/support-bot/evaluators/{candidate.judge_id}/"
    assert "Re-score with 0.0" in client.get(url).text
    client.post(url + "rescore/")
    work_off_runs()
    assert restored.results.count() == 5 and "Re-score" not in client.get(url).text


def test_a_production_version_whose_filter_is_broken_can_be_replaced(admin, spans, make_judge, make_version):
    gate, broken = make_judge("gate"), make_judge("after", filter="eval.gate.label = 'ok'")
    gate.judge.delete()
    fixed = make_version(broken, filter="")
    gather(admin, fixed)
    assert releases.promote(actor=admin, version=fixed).after == fixed


@pytest.fixture
def start_on_a_dataset(admin):
    dataset = create_dataset(actor=admin, name="Golden", rows=[Row({"output": "Hooli"})])
    return lambda version: run_on_dataset(actor=admin, dataset=dataset, versions=[version])


def test_a_run_on_a_dataset_does_not_stand_in_for_the_evidence(admin, candidate, start_on_a_dataset):
    start_on_a_dataset(candidate)
    gather(admin, candidate)
    assert Evidence(candidate).comparison.compared == 40


def test_a_run_on_a_dataset_does_not_stand_in_for_the_rescore(admin, candidate, run_all, start_on_a_dataset):
    releases.promote(actor=admin, version=candidate)
    run_all(candidate, limit=5)
    rollback = releases.rollback(actor=admin, judge=candidate.judge)
    start_on_a_dataset(rollback.after)
    assert services.awaits_rescore(rollback)
