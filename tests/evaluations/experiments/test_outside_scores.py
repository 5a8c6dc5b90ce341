from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from evaluations.experiments.models import OutsideScore
from evaluations.retention.passes import expire
from tests.fixtures import signed_in

TRACE = {"type": "trace", "trace_id": "AB" * 16}


def send(api, **changes):
    return api.post("judge-results", {"judge_name": "thumbs", "target": TRACE, "value": True} | changes)


def test_a_score_sent_before_its_trace_shows_on_it(api, viewer, make_spans):
    send(api, reason="Liked <b>it</b>")
    send(api, judge_name="resolved", target={"type": "session", "session_id": "s1"}, value=0.75)
    span, other = make_spans({"trace_id": "ab" * 16, "session.id": "s1"}, "unrelated")

    def shown(scope, pk):
        text = signed_in(viewer).get(reverse("experiments:outside", args=[viewer.project.slug, scope, pk])).text
        return "Liked &lt;b&gt;" in text, "0.75" in text

    assert shown("span", span.pk) == shown("trace", span.in_trace_id) == (True, True)
    assert shown("session", span.in_trace.in_session_id) == (False, True)
    assert shown("span", other.pk) == (False, False)


def test_a_judges_labels_say_whether_the_value_passes(api, make_judge):
    send(api, judge_id=make_judge("rivals").judge_id, value="Flagged")
    assert OutsideScore.objects.values_list("name", "label", "passed").get() == ("rivals", "flagged", False)


def test_a_key_stores_a_score_once(api):
    assert send(api, idempotency_key="k").json() == send(api, idempotency_key="k").json()
    assert send(api, idempotency_key="k", value=False).status_code == 409


@pytest.mark.parametrize("changes", [{"judge_name": None}, {"target": {"type": "session"}}, {"value": [1]}])
def test_an_incomplete_score_names_the_field(api, changes):
    reply = send(api, **changes)
    assert (reply.status_code, reply.json()["message"].startswith(*changes)) == (422, True)


def test_retention_takes_a_score_once_its_trace_is_gone(api, project, make_spans):
    send(api)
    send(api, judge_name="kept", target={"type": "trace", "trace_id": make_spans("here")[0].trace_id})
    OutsideScore.objects.update(created_at=timezone.now() - timedelta(8))
    project.retention_days = 7
    project.save()
    expire(project)
    assert OutsideScore.objects.get().name == "kept"
