from datetime import timedelta

import pytest
from django.db.models.functions import Now

from evaluations.alerts.models import Firing
from evaluations.datasets import services as datasets
from evaluations.live import arrivals
from evaluations.live.models import Job, Wait
from evaluations.retention import passes, tasks
from evaluations.retention.services import set_retention
from evaluations.review.services import Opinion, add_reviews
from evaluations.scoring import totals
from evaluations.scoring.models import Result
from evaluations.traces.models import Session, Span, Trace
from judges.services.releases import set_paused
from tests.fixtures import NOON, ProjectClient, signed_in
from tests.support.live_fixtures import action_group, pass_time, work_off

TRACE = "ab" * 16


@pytest.fixture
def expire(admin):
    def expire(days=7):
        set_retention(actor=admin, days=days)
        assert tasks.step() and not tasks.step()

    return expire


def outputs():
    return sorted(Span.objects.values_list("output", flat=True))


def test_nothing_expires_by_default(make_spans):
    make_spans("old")
    pass_time(days=5000)
    assert not tasks.step() and outputs() == ["old"]


def test_age_goes_by_the_last_arrival_not_by_the_senders_clock(make_spans, other_project, expire):
    make_spans({"output.value": "old", "start_time": NOON + timedelta(days=9000)})
    make_spans({"output.value": "continued", "trace_id": TRACE})
    make_spans("elsewhere", project=other_project)
    pass_time(days=8)
    make_spans({"output.value": "imported", "start_time": NOON - timedelta(days=9000)})
    make_spans({"output.value": "late", "trace_id": TRACE})
    expire()
    assert outputs() == ["continued", "elsewhere", "imported", "late"]
    assert Trace.objects.count() == 3


def test_results_go_in_batches_and_the_tallies_follow(make_spans, make_judge, run_all, expire, monkeypatch):
    monkeypatch.setattr(passes, "SPANS_AT_ONCE", 2)
    make_spans(*({"output.value": "Hooli", "session.id": f"s{n % 2}", "start_time": NOON} for n in range(7)))
    pass_time(days=8)
    make_spans({"output.value": "fine", "session.id": "new"})
    versions = [make_judge(scope, scope=scope) for scope in ("span", "trace", "session")]
    assert [run_all(version).scored for version in versions] == [8, 8, 3]
    expire()
    assert Result.objects.count() == 3
    assert [dict(total.labels) for total in totals.of(versions).values()] == [{("ok", True): 1}] * 3


@pytest.mark.parametrize(("scope", "kept"), [("span", "ab"), ("trace", "ab"), ("session", "abc")])
def test_a_labelled_unit_keeps_all_it_needs(scope, kept, admin, make_spans, make_judge, run_all, expire, monkeypatch):
    monkeypatch.setattr(passes, "TRACES_AT_ONCE", 1)
    together = [{"output.value": text, "trace_id": TRACE, "session.id": "s"} for text in "ab"]
    span, *_ = make_spans(*together, {"output.value": "c", "session.id": "s"}, {"output.value": "d", "session.id": "t"})
    unit = {"span": span.pk, "trace": span.in_trace_id, "session": span.in_trace.in_session_id}[scope]
    version = make_judge(scope=scope)
    run_all(version)
    add_reviews(actor=admin, judge=version.judge, opinions=[Opinion(scope, unit, "ok")])
    pass_time(days=8)
    expire()
    assert outputs() == list(kept)
    assert version.results.filter(unit_id=unit).exists() and version.judge.reviews.count() == 1
    assert list(Session.objects.values_list("session_id", "trace_count")) == [("s", len(kept) - 1)]


def test_a_dataset_keeps_its_copy(admin, make_spans, expire):
    [span] = make_spans("copied")
    dataset = datasets.create_dataset(actor=admin, name="Hard cases")
    datasets.add_units(actor=admin, dataset=dataset, scope="span", ids=[span.pk])
    pass_time(days=8)
    expire()
    assert outputs() == [] and dataset.examples.get().as_unit()["output"] == "copied"


def test_a_session_that_goes_on_loses_its_old_traces_and_verdicts(make_spans, make_judge, run_all, expire):
    make_spans(*[{"output.value": "Hooli", "session.id": "s"}] * 2)
    old, recent = make_judge("old", scope="session"), make_judge("recent", scope="session")
    run_all(old)
    pass_time(days=8)
    Result.objects.update(created_at=Now() - timedelta(days=8))
    [new] = make_spans({"output.value": "fine", "session.id": "s"})
    run_all(recent)
    expire()
    session = Session.objects.get()
    assert (session.trace_count, session.start_time, session.end_time) == (1, new.start_time, new.end_time)
    assert Result.objects.get().version == recent
    assert run_all(recent).labels == {"ok": 1}


def test_queued_work_goes_too(admin, make_spans, make_live, expire):
    paused, _ = make_live("spans"), make_live("sessions", scope="session")
    make_spans({"output.value": "old", "session.id": "s"})
    arrivals.step(admin.project.pk)
    set_paused(actor=admin, judge=paused.judge, paused=True)
    assert Job.objects.exists() and Wait.objects.exists()
    pass_time(days=8)
    expire()
    assert not Job.objects.exists() and not Wait.objects.exists()


def test_replies_and_alerts_stop_quoting_what_has_expired(project, make_spans, make_live, expire):
    make_live(action_groups=[action_group()])
    for text in ("Hooli, long ago", "Hooli, today"):
        pass_time(days=8)
        project.cached_replies.update(created_at=Now() - timedelta(days=8))
        make_spans(text)
        work_off()
        project.cached_replies.create(key=text.encode(), reply=text.encode())
    expire()
    quoted = [[unit["excerpt"] for unit in firing.data["units"]] for firing in Firing.objects.order_by("pk")]
    assert quoted == [[], ["Hooli, today"]]
    assert bytes(project.cached_replies.get().reply) == b"Hooli, today"


def test_turning_it_off_stops_a_pass_under_way(admin, make_spans, monkeypatch):
    monkeypatch.setattr(passes, "TRACES_AT_ONCE", 1)
    make_spans("a", "b", "c")
    pass_time(days=8)
    set_retention(actor=admin, days=7)
    erase = passes.erase
    monkeypatch.setattr(passes, "erase", lambda *a, **k: (erase(*a, **k), set_retention(actor=admin, days=None)))
    assert tasks.step() and not tasks.step()
    assert outputs() == ["b", "c"]


def test_the_page_says_how_much_would_go_before_it_saves(admin, project, make_spans):
    make_spans("a", "b")
    pass_time(days=8)
    client, address = signed_in(admin), f"/p/{project.slug}/settings/data/"

    def saved(**form):
        reply = client.post(address, form)
        project.refresh_from_db()
        return project.retention_days, reply.text

    days, text = saved(days=7, confirmed=9)
    assert days is None and "2 traces are older" in text
    assert [saved(**form)[0] for form in ({"days": 7, "confirmed": 7}, {"days": 0}, {"days": 30}, {})] == [
        7,
        7,
        30,
        None,
    ]


def test_the_api_reads_and_sets_it(api, project):
    assert api.put("retention", {"days": 30}).json() == {"days": 30}
    assert "1 to 3,650 days" in api.put("retention", {"days": 0}).json()["message"]
    assert ProjectClient(project, "viewer").get("retention").json() == {"days": 30}
    assert project.audit.last().summary == "Set the retention to 30 days"
