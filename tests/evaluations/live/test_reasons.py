import pytest
from django.urls import reverse

from evaluations.live import arrivals, reasons, stalls
from judges.services import releases
from judgeweb.work import keep_alive
from tests.fixtures import signed_in
from tests.support.live_fixtures import labels, work_off


@pytest.fixture
def why(project):
    keep_alive()
    return lambda span: {reason.judge.name: reason.text for reason in reasons.explain(project, "span", span.pk)}


def test_each_judge_without_a_result_gives_its_true_reason(make_live, make_judge, make_spans, admin, developer, why):
    make_live("scored")
    make_live("draft", actor=developer)
    make_judge("on-demand")
    make_live("prod-only", environments=["prod"])
    make_live("tools", filter="kind = 'TOOL'")
    make_live("sampled", sampling_rate=0)
    make_live("sessions", scope="session")
    make_live("traces", scope="trace")
    paused = [make_live(name).judge for name in ("paused", "was-paused")]
    for judge in paused:
        releases.set_paused(actor=admin, judge=judge, paused=True)
    [span] = make_spans({"output.value": "Hi", "parent_id": "1" * 16})
    work_off()
    releases.set_paused(actor=admin, judge=paused[1], paused=False)
    make_live("newer")
    assert why(span) == {
        "draft": "It has no production version yet.",
        "on-demand": "It runs on demand only.",
        "prod-only": "It runs in prod, and this span names no environment.",
        "tools": "Its filter did not match: kind = 'TOOL'",
        "sampled": "Not in its 0% sample.",
        "sessions": "It judges sessions, and this is in none.",
        "traces": "Waiting for the trace’s root span.",
        "paused": "The evaluator is paused.",
        "was-paused": "This span arrived while the evaluator was paused.",
        "newer": "This span arrived before version 0.0 was promoted.",
    }


def test_work_on_its_way_says_where_it_is(make_live, make_spans, project, why):
    gate = make_live("gate")
    make_live("stacked", filter="eval.gate.label = 'ok'")
    make_live("sessions", scope="session", session_count_enabled=True, session_min_traces=3)
    [span] = make_spans({"output.value": "Hi", "session.id": "chat"})
    assert set(why(span).values()) == {"Just arrived."}
    arrivals.step(project.pk)
    assert why(span) == {
        "gate": "Queued.",
        "stacked": "Waiting for the result of “gate”.",
        "sessions": "Waiting for 2 more traces, or for the session to go idle.",
    }
    stalls.record(gate, "The key is wrong.", in_filter=False)
    assert why(span)["gate"] == "Kept until the evaluator can go on. The key is wrong."


def test_history_is_not_passed_off_as_queued(make_live, make_spans, why):
    make_live("rivals")
    [span] = make_spans("Hi", live=False)
    assert "imported as history" in why(span)["rivals"]


def test_score_now_ignores_the_settings_and_then_reloads_the_panel(make_judge, make_spans, project, developer):
    version, browser = make_judge(sampling_rate=0, filter="name = 'other'"), signed_in(developer)
    [span] = make_spans("Hooli")
    url = reverse("live:score", args=[project.slug, "span", span.pk, version.judge_id, span.pk])
    assert url in browser.get(reverse("live:reasons", args=[project.slug, "span", span.pk])).text
    assert "Queued" in browser.post(url).text
    work_off()
    assert labels(version) == ["flagged"]
    reply = browser.get(reverse("live:reasons", args=[project.slug, "span", span.pk]), {"expected": version.judge_id})
    assert "scored" in reply["HX-Trigger"]


def test_a_failure_can_be_retried(make_live, make_spans, project, developer):
    version = make_live(source="class Evaluator:\n    def evaluate(self, span):\n        return 1 / 0")
    [span] = make_spans("Hi")
    work_off()
    first, browser = version.results.get().created_at, signed_in(developer)
    assert "Retry" in browser.get(reverse("live:reasons", args=[project.slug, "span", span.pk])).text
    browser.post(reverse("live:score", args=[project.slug, "span", span.pk, version.judge_id, span.pk]))
    work_off()
    assert version.results.get().created_at > first


def test_viewers_cannot_score_and_nobody_reaches_another_project(make_judge, make_spans, viewer, admin, other_project):
    judge, slug = make_judge().judge, admin.project.slug
    [own], [foreign] = make_spans("Hi"), make_spans("Hi", project=other_project)
    assert (
        signed_in(viewer).post(reverse("live:score", args=[slug, "span", own.pk, judge.pk, own.pk])).status_code == 403
    )
    browser = signed_in(admin)
    assert browser.post(reverse("live:score", args=[slug, "span", own.pk, judge.pk, foreign.pk])).status_code == 404
    assert browser.get(reverse("live:reasons", args=[slug, "span", foreign.pk])).status_code == 404


def test_the_banner_and_the_health_card_say_what_has_stopped(make_live, viewer, project):
    version, browser, banner = make_live(), signed_in(viewer), reverse("live:banner", args=[project.slug])
    assert "No worker is running" in browser.get(banner).text
    keep_alive()
    assert browser.get(banner).text.strip() == ""
    stalls.record(version, "Today’s budget is spent.", in_filter=False)
    for url in (banner, reverse("live:health", args=[project.slug, version.judge_id])):
        assert "Today’s budget is spent." in browser.get(url).text
