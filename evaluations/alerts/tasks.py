"""Carrying out deliveries, and trying again."""

import logging
from contextlib import nullcontext

from celery import shared_task
from django.db import InterfaceError, OperationalError, transaction
from django.db.models.functions import Now

from evaluations.alerts.firing import DELIVERIES_AT_ONCE, KEEP, drop_excerpts, ring_for
from evaluations.alerts.models import ActionType, Delivery, Event, Firing, Hit, State
from evaluations.alerts.senders import SENDERS, NotDelivered
from judgeweb.errors import Refused
from judgeweb.work import claimed, drain, every

RETRY_SECONDS = (2, 10, 60, 300, 1800, 7200, 18_000, 36_000, 36_000)

_IN_THE_DATABASE = (ActionType.DATASET, ActionType.RUN_JUDGES)

log = logging.getLogger(__name__)


@shared_task
def deliver() -> None:
    drain("deliveries", step, threads=DELIVERIES_AT_ONCE)


@every(1)
def sweep_deliveries() -> None:
    ring_for(Delivery.objects.due().filter(state=State.PENDING)[:DELIVERIES_AT_ONCE].count())


@every(3600)
def forget_old_alerts() -> None:
    Hit.objects.filter(expires_at__lt=Now()).delete()
    # Each group's last firing stays, because its cooldown runs from it.
    last = Firing.objects.filter(event=Event.FIRED, judge__isnull=False).order_by("judge_id", "group_id", "-created_at")
    old = Firing.objects.filter(created_at__lt=Now() - KEEP).exclude(pk__in=last.distinct("judge_id", "group_id"))
    while ids := list(old.values_list("pk", flat=True)[:1000]):
        Firing.objects.filter(pk__in=ids).only("pk").delete()
    drop_excerpts(Firing.objects.filter(created_at__lt=Now() - KEEP))


def step() -> bool:
    """Make one attempt at the oldest delivery that is due. False when there is none."""
    with claimed(Delivery.objects.filter(state=State.PENDING).select_related("firing__project")) as deliveries:
        for delivery in deliveries:
            try:
                _attempt(delivery)
            except NotDelivered as error:
                _failed(delivery, error)
            except Refused as error:
                _failed(delivery, NotDelivered(error.message, retry=False))
            except (OperationalError, InterfaceError):
                raise
            except Exception:
                log.exception("Delivery %s failed", delivery.pk)
                _failed(delivery, NotDelivered("An internal error stopped it. The log has the details.", retry=True))
    return bool(deliveries)


def _attempt(delivery: Delivery) -> None:
    once = delivery.type in _IN_THE_DATABASE
    with transaction.atomic() if once else nullcontext():
        detail = SENDERS[delivery.type](delivery)
        if not delivery.postpone(0, state=State.DELIVERED, detail=detail) and once:
            transaction.set_rollback(True)


def _failed(delivery: Delivery, error: NotDelivered) -> None:
    if error.retry and delivery.attempts <= len(RETRY_SECONDS) and delivery.firing.event != Event.TEST:
        seconds = max(RETRY_SECONDS[delivery.attempts - 1], min(error.after, RETRY_SECONDS[-1]))
        delivery.postpone(seconds, detail=str(error))
    else:
        delivery.postpone(0, state=State.FAILED, detail=str(error))
