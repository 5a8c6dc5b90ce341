"""Background work. The database is the truth and the broker is a doorbell.

Work is a row, written in the transaction that causes it. A task claims it with a lease, and deletes it in the
transaction that stores its results. A sweep rings for whatever is due, so a lost message or a dead process only delays.
"""

import logging
import os
import socket
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import Any, Self, TypeVar
from uuid import UUID, uuid4

from celery import current_app
from django.db import connection, models, transaction
from django.db.models.functions import Now

from judgeweb.models import Heartbeat

LEASE = timedelta(seconds=10)

log = logging.getLogger(__name__)
stopping = threading.Event()
"""Set when this process is told to stop: loops finish their step and leave."""

_schedule: list[tuple[float, Callable[[], None]]] = []
_held: dict[UUID, type["Work"]] = {}
_lock = threading.Lock()
_draining: Counter[Hashable] = Counter()
_rung_while_busy: set[Hashable] = set()


class WorkQuerySet(models.QuerySet):
    def due(self) -> Self:
        return self.filter(due_at__lte=Now())


class Work(models.Model):
    """A claim moves `due_at` one lease ahead, so abandoned work simply falls due again."""

    due_at = models.DateTimeField(db_default=Now())
    claim = models.UUIDField(null=True)
    attempts = models.IntegerField(db_default=0)

    objects = WorkQuerySet.as_manager()

    class Meta:
        abstract = True

    def finish(self) -> bool:
        """Delete this work, inside the transaction that stores its results. False: it is no longer ours, store none."""
        return bool(self._mine().delete()[0])

    def postpone(self, seconds: float, **changes: Any) -> bool:
        return bool(self._mine().update(claim=None, due_at=Now() + timedelta(seconds=seconds), **changes))

    def _mine(self) -> models.QuerySet:
        return type(self).objects.filter(pk=self.pk, claim=self.claim)


W = TypeVar("W", bound=Work)


@contextmanager
def claimed(work: models.QuerySet[W], limit: int = 1) -> Iterator[list[W]]:
    """Lease up to `limit` due rows, oldest first, for as long as the block runs."""
    claim = uuid4()
    with transaction.atomic():
        due = work.filter(due_at__lte=Now()).select_for_update(skip_locked=True, of=["self"])
        rows = list(due.order_by("pk")[:limit])
        work.model.objects.filter(pk__in=[row.pk for row in rows]).update(
            claim=claim, due_at=Now() + LEASE, attempts=models.F("attempts") + 1
        )
    for row in rows:
        row.claim, row.attempts = claim, row.attempts + 1
    _held[claim] = work.model
    try:
        yield rows
    finally:
        del _held[claim]


def ring(task: str, *args: object) -> None:
    """Tell a worker, after the commit, that there is work. A broker that is down is no reason to fail the caller."""

    def send() -> None:
        current_app.send_task(task, args, retry=False)

    transaction.on_commit(send, robust=True)


def drain(key: Hashable, step: Callable[[], bool], *, threads: int = 1) -> None:
    """Repeat `step` until it finds nothing to do, unless enough of this process's threads are already on `key`."""
    with _lock:
        if _draining[key] >= threads:
            _rung_while_busy.add(key)
            return
        _draining[key] += 1
    try:
        while not stopping.is_set() and (step() or _was_rung(key)):
            pass
    finally:
        with _lock:
            _draining[key] -= 1
            if not _draining[key]:
                del _draining[key]


def _was_rung(key: Hashable) -> bool:
    with _lock:
        rung = key in _rung_while_busy
        _rung_while_busy.discard(key)
    return rung


def release_connection() -> None:
    """Give this thread's connection back to the pool before a long wait."""
    if not connection.in_atomic_block:
        connection.close()


def every(seconds: float) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Run this function regularly in every worker process. It must be safe to run in several at once."""

    def register(function: Callable[[], None]) -> Callable[[], None]:
        _schedule.append((seconds, function))
        return function

    return register


def run_schedule() -> None:
    """Start a thread for each regular function, so that a slow one cannot let a lease lapse.

    Each keeps to its own moment in the second. Together they would hold a connection each, and its memory.
    """
    for place, (seconds, function) in enumerate(_schedule):
        timing = (place / len(_schedule), seconds)
        threading.Thread(target=_repeat, args=(function, *timing), name=function.__name__, daemon=True).start()


def _repeat(function: Callable[[], None], delay: float, seconds: float) -> None:
    first = monotonic() + delay
    while not stopping.wait(delay):
        try:
            function()
        except Exception:
            log.exception("%s failed, and will be tried again", function.__name__)
        finally:
            connection.close()
        delay = seconds - (monotonic() - first) % seconds


def workers_alive() -> int:
    return Heartbeat.objects.filter(seen_at__gt=Now() - LEASE).count()


@every(LEASE.total_seconds() / 4)
def keep_alive() -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(worker=f"{socket.gethostname()}:{os.getpid()}")],
        update_conflicts=True,
        unique_fields=["worker"],
        update_fields=["seen_at"],
    )
    for claim, model in _held.copy().items():
        model.objects.filter(claim=claim).update(due_at=Now() + LEASE)


@every(3600)
def forget_dead_workers() -> None:
    Heartbeat.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()
