import re

import pytest
from django.urls import reverse
from standardwebhooks import Webhook

from evaluations.alerts import services
from evaluations.alerts.models import Delivery, Firing
from judges.services import releases
from tests.fixtures import ProjectClient, signed_in
from tests.support.live_fixtures import action_group, work_off


@pytest.fixture
def url(project):
    return lambda name, *args: reverse(f"alerts:{name}", args=[project.slug, *args])


@pytest.fixture
def version(make_live, receiver):
    return make_live(action_groups=[action_group(("webhook", {"url": f"{receiver.url}/token", "secret": "s3cret"}))])


def test_a_firing_shows_its_spans_and_deliveries_and_no_secret(version, make_spans, viewer, outsider, url):
    make_spans("<b>Hooli</b>")
    work_off()
    browser, address = signed_in(viewer), url("firing", Firing.objects.get().uid)
    listed, shown = browser.get(url("list")).text, browser.get(address).text
    assert address in listed
    assert all(text in shown for text in ("&lt;b&gt;Hooli", "HTTP 200", "Delivered"))
    assert not any(secret in listed + shown for secret in ("s3cret", "/token"))
    assert signed_in(outsider).get(address).status_code == 404


@pytest.mark.parametrize(("role", "url"), [("viewer", "127.0.0.1"), ("developer", "/hook/token")])
def test_the_api_gives_a_viewer_only_the_host(version, project, role, url):
    api = ProjectClient(project, role)
    lookup = api.post(f"judges/{version.judge_id}/lookup", {"version": "latest"})
    for reply in (api.get("judges"), api.get("judges/action-groups"), lookup):
        assert re.search(r'"url": ?"(.*?)"', reply.text)[1].endswith(url)


def test_a_reply_that_repeats_the_address_is_kept_from_viewers(version, receiver, make_spans, developer, viewer, url):
    receiver.replies.append((404, {}, b"Cannot POST /hook/token"))
    make_spans("Hooli")
    work_off()
    address = url("firing", Firing.objects.get().uid)
    assert "HTTP 404 Cannot POST /hook/token" in signed_in(developer).get(address).text
    for headers in ({}, {"HX-Request": "true"}):
        shown = signed_in(viewer).get(address, headers=headers).text
        assert ("HTTP 404" in shown, "/token" in shown) == (True, False)


def test_send_test_tries_once_and_a_failure_can_be_retried(version, receiver, developer, viewer, url):
    receiver.replies.append((500, {}, b""))
    assert signed_in(viewer).post(url("test", version.pk), {"group": "group"}).status_code == 403
    browser = signed_in(developer)
    assert browser.post(url("test", version.pk), {"group": "group"}).url == url("firing", Firing.objects.get().uid)
    work_off()
    delivery = Delivery.objects.get()
    assert (delivery.state, receiver.received[0].json["type"]) == ("failed", "test")
    browser.post(url("retry", delivery.pk))
    work_off()
    assert Delivery.objects.get().state == "delivered"


def test_promotions_and_rollbacks_reach_the_projects_webhook(make_judge, make_version, receiver, admin, url):
    version = make_judge()
    reply = signed_in(admin).post(url("add_webhook"), {"url": receiver.url, "authorization": "Bearer abc"})
    secret = re.search(r"whsec_[\w+/]+", reply.text)[0]
    make_version(version, keywords=["Globex"], promote=True)
    releases.rollback(actor=admin, judge=version.judge, reason="Too strict")
    work_off()
    events = [Webhook(secret).verify(request.body, request.headers) for request in receiver.received]
    assert [(event["type"], event["data"]["to"]["minor"]) for event in events] == [
        ("judge.promoted", 1),
        ("judge.rolled_back", 0),
    ]
    assert (events[1]["data"]["reason"], receiver.received[0].headers["Authorization"]) == ("Too strict", "Bearer abc")
    assert secret not in signed_in(admin).get(url("list")).text


def test_only_an_admin_manages_the_projects_webhooks(receiver, admin, developer, url):
    webhook, _ = services.add_webhook(actor=admin, url=receiver.url)
    for address in (url("add_webhook"), url("test_webhook", webhook.pk), url("remove_webhook", webhook.pk)):
        assert signed_in(developer).post(address).status_code == 403
    browser = signed_in(admin)
    assert "starting with https://" in browser.post(url("add_webhook"), {"url": "example.com"}).text
    browser.post(url("test_webhook", webhook.pk))
    browser.post(url("remove_webhook", webhook.pk))
    work_off()
    assert (len(receiver.received), admin.project.webhooks.count()) == (1, 0)
