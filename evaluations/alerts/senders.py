"""How each type of action is carried out. A sender returns what happened, or raises NotDelivered."""

import html
import smtplib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import standardwebhooks
from django.conf import settings
from django.core.mail import EmailMessage
from django.utils import timezone
from django.utils.encoding import force_str
from django.utils.text import Truncator

from evaluations.alerts import events
from evaluations.alerts.models import ActionType, Delivery, Firing
from evaluations.datasets.services import add_units, find_dataset
from evaluations.relatives import FROM_SPAN
from evaluations.traces.models import Span
from judges.runtime.fields import as_text
from judges.services.actions import reveal
from judgeweb import outbound
from judgeweb.accounts.access import Actor
from judgeweb.work import release_connection

SHOWN_UNITS = 5
SLACK_SECTION_CHARS = 3000

Sender = Callable[[Delivery], str]
SENDERS: dict[str, Sender] = {}


class NotDelivered(Exception):
    def __init__(self, message: str, *, retry: bool, after: float = 0) -> None:
        super().__init__(message)
        self.retry = retry
        self.after = after


def sender(action_type: str) -> Callable[[Sender], Sender]:
    return lambda function: SENDERS.setdefault(action_type, function)


@sender(ActionType.WEBHOOK)
def send_webhook(delivery: Delivery) -> str:
    firing, config, now = delivery.firing, delivery.config, timezone.now()
    data = firing.data | {"summary": firing.summary, "url": events.link(firing)}
    body = msgspec.json.encode({"id": firing.uid, "type": firing.event, "timestamp": firing.created_at, "data": data})
    headers = {
        "webhook-id": str(firing.uid),
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(key.sign(str(firing.uid), now, body) for key in _keys(reveal(config["secret"]))),
    }
    if config.get("authorization"):
        headers["Authorization"] = reveal(config["authorization"])
    # Standard Webhooks: every reply but 2xx is tried again, and 410 asks us to stop.
    return _post(config["url"], body, headers, retry=lambda status: status != 410)


@sender(ActionType.SLACK)
def send_to_slack(delivery: Delivery) -> str:
    firing, config = delivery.firing, delivery.config
    if not config.get("webhook_url"):
        raise NotDelivered("This action has no Slack incoming-webhook address. Add one to it.", retry=False)
    title = _for_slack(_title(firing))
    # Only the action's own message may mention people or hold links. What came from a span is plain text.
    texts = [("plain_text", title), ("mrkdwn", config.get("message") or "")]
    texts += [("plain_text", _for_slack(text)) for text in _paragraphs(firing, config.get("custom_attribute_keys"))]
    texts += [("mrkdwn", f"<{events.link(firing)}|Open in Judgeweb>")]
    blocks = [
        {"type": "section", "text": {"type": kind, "text": text[:SLACK_SECTION_CHARS]}} for kind, text in texts if text
    ]
    body = msgspec.json.encode({"text": title, "mrkdwn": False, "unfurl_links": False, "blocks": blocks})
    return _post(reveal(config["webhook_url"]), body, {}, retry=lambda status: status == 429 or status >= 500)


@sender(ActionType.EMAIL)
def send_email(delivery: Delivery) -> str:
    if not settings.EMAIL_CONFIGURED:
        raise NotDelivered("This server cannot send email. The operator can set EMAIL_URL.", retry=False)
    firing = delivery.firing
    subject = Truncator(" ".join(f"[{firing.project.name}] {_title(firing)}".split())).chars(200)
    body = "\n\n".join([_title(firing), events.link(firing), *_paragraphs(firing)])
    release_connection()
    try:
        EmailMessage(subject, body, to=[delivery.config["email_address"]]).send()
    except smtplib.SMTPRecipientsRefused as error:
        [(code, _)] = error.recipients.values()
        raise NotDelivered(f"The mail server refused the address ({code}).", retry=code < 500) from None
    except smtplib.SMTPResponseException as error:
        said = f"{error.smtp_code} {force_str(error.smtp_error, errors='replace')}"
        # A refused sign-in or sender is the operator's to fix, after which the same message will do.
        final = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
        raise NotDelivered(f"The mail server did not take it: {said}", retry=not final) from None
    except OSError as error:
        raise NotDelivered(f"The mail server did not take it: {error}", retry=True) from None
    return "The mail server took it."


@sender(ActionType.DATASET)
def add_to_dataset(delivery: Delivery) -> str:
    firing = delivery.firing
    dataset = find_dataset(firing.project, delivery.config["dataset_id"])
    actor = Actor.for_command(firing.project, f"Alert of “{firing.data['judge']['name']}”")
    add_units(actor=actor, dataset=dataset, scope=firing.data["scope"], ids=unit_ids(firing))
    return f"Added to “{dataset.name}”."


def unit_ids(firing: Firing) -> list[int]:
    return list(firing.hits.order_by("unit_id").values_list("unit_id", flat=True))


def _keys(secret: str) -> list[standardwebhooks.Webhook]:
    """The standard's libraries read any secret as base64, and other code takes it as it is. The header holds both."""
    keys = []
    with suppress(ValueError, standardwebhooks.webhooks.EmptyWebhookSecretError):
        keys.append(standardwebhooks.Webhook(secret))
    if not keys or not secret.startswith("whsec_"):
        keys.append(standardwebhooks.Webhook(secret.encode()))
    return keys


def _post(url: str, body: bytes, headers: dict[str, str], *, retry: Callable[[int], bool]) -> str:
    release_connection()
    try:
        reply = outbound.post(url, body, {"Content-Type": "application/json"} | headers)
    except outbound.Unreachable as error:
        raise NotDelivered(str(error), retry=True) from None
    if 200 <= reply.status < 300:
        return f"HTTP {reply.status}"
    after = float(reply.retry_after) if reply.retry_after.isdecimal() else 0
    raise NotDelivered(f"HTTP {reply.status} {reply.text}".strip(), retry=retry(reply.status), after=after)


def _title(firing: Firing) -> str:
    name = firing.data["group"]["name"]
    return f"{name} · {firing.summary}" if name else firing.summary


def _paragraphs(firing: Firing, attribute_keys: list[str] | None = None) -> list[str]:
    paragraphs = []
    for unit in firing.data["units"][:SHOWN_UNITS]:
        name = unit.get("name") or unit.get("trace_id") or unit["session_id"]
        lines = [f"{name[: events.EXCERPT_CHARS]}: {unit['label']}", unit["explanation"]]
        if unit.get("excerpt"):
            lines.append(f"Output: {unit['excerpt']}")
        attributes = _attributes(firing.data["scope"], unit["id"]) if attribute_keys else {}
        lines += [f"{key}: {as_text(attributes[key]):.200}" for key in attribute_keys or () if key in attributes]
        paragraphs.append("\n".join(filter(None, lines)))
    if (more := firing.data["unit_count"] - len(paragraphs)) > 0:
        paragraphs.append(f"And {more:,} more.")
    return paragraphs


def _attributes(scope: str, unit_id: int) -> dict[str, Any]:
    """A span's own, or those of the first and outermost span of a trace or session."""
    spans = Span.objects.filter(**{FROM_SPAN[scope]: unit_id}).order_by("start_time", "-latency_ms")
    return spans.values_list("attributes", flat=True).first() or {}


def _for_slack(text: str) -> str:
    return html.escape(text, quote=False)
