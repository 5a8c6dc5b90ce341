"""Tests, retries, and the project's webhooks for promotions and rollbacks."""

from base64 import b64encode
from secrets import token_bytes

from django.db import transaction
from django.db.models.functions import Now

from evaluations.alerts import events
from evaluations.alerts.firing import deliveries_of, publish, ring_for
from evaluations.alerts.models import ActionType, Delivery, Firing, State, Webhook
from judges.models import Promotion, Version
from judges.services import actions
from judgeweb import crypto
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.errors import Conflict, Invalid, NotFound

MAX_WEBHOOKS = 20
MESSAGES = (ActionType.WEBHOOK, ActionType.EMAIL, ActionType.SLACK)


def announce(promotion: Promotion) -> None:
    """Listens for moves of production."""
    if webhooks := Webhook.objects.filter(project=promotion.judge.project_id):
        publish(events.moved(promotion), [webhook.as_delivery() for webhook in webhooks])


@transaction.atomic
def send_test(*, actor: Actor, version: Version, group_id: str) -> Firing:
    """Send a test message by each of a group's webhooks, emails and Slack actions."""
    actor.require(Role.DEVELOPER, "send a test alert")
    group = next((group for group in actions.parse(version.action_groups) if group.id == group_id), None)
    if group is None:
        raise NotFound(f"Version {version} of “{version.judge}” has no such alert.")
    deliveries = [delivery for delivery in deliveries_of(group) if delivery.type in MESSAGES]
    if not deliveries:
        raise Conflict("This alert has no webhook, email or Slack action to test.")
    actor.record("alert.test", f"Sent a test of an alert of “{version.judge}”")
    return publish(events.test_of_group(version, group), deliveries)


@transaction.atomic
def retry(*, actor: Actor, delivery: Delivery) -> None:
    actor.require(Role.DEVELOPER, "retry a delivery")
    failed = Delivery.objects.filter(pk=delivery.pk, state=State.FAILED)
    if failed.update(state=State.PENDING, attempts=0, due_at=Now(), detail=""):
        actor.record("alert.retry", f"Retried a delivery of “{delivery.firing.summary}”")
        ring_for(1)


@transaction.atomic
def add_webhook(*, actor: Actor, url: str, authorization: str = "") -> tuple[Webhook, str]:
    """Returns it with its signing secret, which is never shown again."""
    actor.require(Role.ADMIN, "add a webhook")
    try:
        actions.check_url(url)
    except ValueError:
        raise Invalid("Enter a whole address, starting with https:// or http://", field="url") from None
    if not (authorization.isascii() and authorization.isprintable()):
        raise Invalid("A header can hold only printable ASCII characters.", field="authorization")
    if Webhook.objects.filter(project=actor.project).count() >= MAX_WEBHOOKS:
        raise Invalid(f"A project can have at most {MAX_WEBHOOKS} webhooks.", field="url")
    secret = "whsec_" + b64encode(token_bytes(24)).decode()
    webhook = Webhook.objects.create(
        project=actor.project,
        url=url,
        secret=crypto.encrypt(secret),
        authorization=authorization and crypto.encrypt(authorization),
    )
    actor.record("webhook.add", f"Added a webhook to {webhook.host}")
    return webhook, secret


@transaction.atomic
def remove_webhook(*, actor: Actor, webhook: Webhook) -> None:
    actor.require(Role.ADMIN, "remove a webhook")
    webhook.delete()
    actor.record("webhook.remove", f"Removed the webhook to {webhook.host}")


@transaction.atomic
def send_webhook_test(*, actor: Actor, webhook: Webhook) -> Firing:
    actor.require(Role.ADMIN, "test a webhook")
    actor.record("webhook.test", f"Sent a test to the webhook at {webhook.host}")
    return publish(events.test_of_webhook(actor.project), [webhook.as_delivery()])
