import hmac
import socketserver
import threading
from base64 import b64encode

import pytest
from standardwebhooks import Webhook

from evaluations.alerts import tasks
from evaluations.alerts.models import Delivery, Firing
from evaluations.datasets.models import Dataset
from tests.support.live_fixtures import action_group, labels, work_off

SECRET = "whsec_" + b64encode(b"twenty-four bytes of key").decode()
NASTY = "Hooli <!channel> <https://example.com|click> *bold* &\nBcc: other@example.com"


@pytest.fixture
def fire(make_live, make_spans):
    """Fires an alert with this one action, and returns its delivery after the first attempt."""

    def fire(kind, output="Try Hooli", **config):
        make_live(action_groups=[action_group((kind, config))])
        make_spans({"output.value": output, "name": output, "user.id": "<@U1>"})
        work_off()
        return Delivery.objects.get()

    return fire


def test_a_webhook_is_signed_as_the_standard_says(fire, receiver):
    assert fire("webhook", url=receiver.url, secret=SECRET).state == "delivered"
    [request] = receiver.received
    event = Webhook(SECRET).verify(request.body, request.headers)
    assert (event["type"], event["id"]) == ("alert.fired", request.headers["webhook-id"])
    assert event["data"]["summary"] == "no-competitors: 1 span with the label flagged"
    assert [(unit["label"], unit["excerpt"]) for unit in event["data"]["units"]] == [("flagged", "Try Hooli")]


@pytest.mark.parametrize("secret", ["s3cret", "a", "contraseña", "!!!"])
def test_a_plain_secret_is_the_key_as_it_is(fire, receiver, secret):
    fire("webhook", url=receiver.url, secret=secret)
    [(_, headers, body)] = receiver.received
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    expected = b64encode(hmac.digest(secret.encode(), signed, "sha256")).decode()
    assert f"v1,{expected}" in headers["webhook-signature"].split()


def test_retries_back_off_and_repeat_the_same_event(fire, receiver):
    receiver.replies += [(500, {}, b"oops"), (429, {"Retry-After": "120"}, b"")]
    assert fire("webhook", url=receiver.url, secret=SECRET).detail == "HTTP 500 oops"
    for seconds, attempts in ((3, 2), (100, 2), (30, 3), (100_000, 3)):
        work_off(seconds=seconds)
        assert len(receiver.received) == attempts
    assert len({request.headers["webhook-id"] for request in receiver.received}) == 1
    assert Delivery.objects.get().state == "delivered"


def test_a_receiver_that_never_recovers_is_given_up(fire, receiver):
    receiver.replies += [(503, {}, b"")] * 20
    fire("webhook", url=receiver.url, secret=SECRET)
    for _ in range(12):
        work_off(days=1)
    assert (Delivery.objects.get().state, len(receiver.received)) == ("failed", len(tasks.RETRY_SECONDS) + 1)


def test_a_private_address_is_refused_when_connecting(fire, receiver, settings):
    settings.ALLOWED_PRIVATE_HOSTS = []
    delivery = fire("webhook", url=receiver.url, secret=SECRET)
    assert (delivery.state, receiver.received) == ("failed", [])
    assert "JUDGEWEB_ALLOWED_PRIVATE_HOSTS" in delivery.detail


def test_span_text_stays_text_in_slack(fire, receiver):
    fire("slack", NASTY, webhook_url=receiver.url, message="<!here> look", custom_attribute_keys=["user.id"])
    texts = [block["text"] for block in receiver.received[0].json["blocks"]]
    plain = "".join(text["text"] for text in texts if text["type"] == "plain_text")
    assert "&lt;!channel&gt;" in plain
    assert "user.id: &lt;@U1&gt;" in plain
    assert "<" not in plain
    message, link = (text["text"] for text in texts if text["type"] == "mrkdwn")
    assert (message, "Hooli" in link) == ("<!here> look", False)


def test_span_text_stays_in_the_plain_body_of_an_email(fire, settings, mailoutbox):
    settings.EMAIL_CONFIGURED = True
    fire("email", NASTY, email_address="oncall@example.com")
    [mail] = mailoutbox
    assert mail.subject == "[Support bot] Competitors · no-competitors: 1 span with the label flagged"
    assert (mail.recipients(), mail.content_subtype, NASTY in mail.body) == (["oncall@example.com"], "plain", True)


@pytest.mark.parametrize(
    ("kind", "config", "cause"),
    [
        ("email", {"email_address": "oncall@example.com"}, "EMAIL_URL"),
        ("slack", {"channel_id": "C1"}, "incoming-webhook"),
        ("dataset", {"dataset_id": "gone"}, "no dataset"),
        ("run_behavior", {"judge_ids": ["gone"]}, "deleted"),
    ],
)
def test_an_action_that_cannot_work_says_why(fire, kind, config, cause):
    delivery = fire(kind, **config)
    assert delivery.state == "failed"
    assert cause in delivery.detail


def test_the_spans_are_added_to_a_dataset(fire, project):
    dataset = Dataset.objects.create(project=project, name="Mentions")
    assert fire("dataset", dataset_id=str(dataset.pk)).state == "delivered"
    assert dataset.examples.get().as_unit()["output"] == "Try Hooli"


def test_judges_that_run_each_other_do_not_loop(make_live, make_judge, make_version, make_spans):
    def running(*versions):
        return [action_group(("run_behavior", {"judge_ids": [str(version.judge_id) for version in versions]}))]

    first = make_live("first")
    second = make_judge("second", scope="trace", action_groups=running(first))
    make_version(first, action_groups=running(first, second), promote=True)
    make_spans("Hooli", "Hi")
    work_off(seconds=3)
    assert (labels(second), Firing.objects.count()) == (["flagged"], 2)
    assert {delivery.state for delivery in Delivery.objects.all()} == {"delivered"}


class RefusingMailServer(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 Hello\r\n")
        for line in self.rfile:
            self.wfile.write(self.server.refusal if line.upper().startswith(b"DATA") else b"250 OK\r\n")


@pytest.mark.parametrize(("refusal", "state"), [("554 It is spam", "failed"), ("451 Try later", "pending")])
def test_a_mail_server_is_asked_again_only_if_it_may_yet_take_the_message(fire, settings, refusal, state):
    with socketserver.TCPServer(("127.0.0.1", 0), RefusingMailServer) as server:
        server.refusal = f"{refusal}\r\n".encode()
        settings.EMAIL_CONFIGURED, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        threading.Thread(target=server.handle_request, daemon=True).start()
        delivery = fire("email", email_address="oncall@example.com")
    assert (delivery.state, delivery.detail) == (state, f"The mail server did not take it: {refusal}")
