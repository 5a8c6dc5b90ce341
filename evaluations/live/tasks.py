"""The doorbells of live scoring, and the sweeps that ring them when a message is lost or a time has come."""

from datetime import timedelta
from functools import partial
from threading import Semaphore
from time import monotonic

from celery import shared_task
from django.db.models.functions import Now

from evaluations import tallying
from evaluations.alerts.models import ActionType, Delivery
from evaluations.alerts.senders import sender, unit_ids
from evaluations.live import arrivals, jobs, queues, routing, services
from evaluations.live.models import Count, Job, SentExample, Stall, Wait
from judges.models import Version
from judgeweb.sql import run
from judgeweb.work import drain, every, release_connection, stopping

KEEP = timedelta(days=30)
MODEL_THREADS_PER_VERSION = 2
DISPATCH_INTERVAL = 0.2
"""In seconds. A batch costs much the same whatever its size, so what arrives meanwhile is gathered into one."""

_waiting_on_models = Semaphore(32)
"""Leaves threads over for quick judges, however many slow ones there are."""


@shared_task
def dispatch(project_id: int) -> None:
    def step() -> bool:
        rest_until = monotonic() + DISPATCH_INTERVAL
        if arrivals.step(project_id):
            return True
        release_connection()
        stopping.wait(rest_until - monotonic())
        return False

    drain(("dispatch", project_id), step)


@shared_task
def score(project_id: int, version_id: int, urgent: bool, calls_models: bool) -> None:
    step = partial(jobs.step, project_id, version_id, urgent)
    if not calls_models:
        drain(("live", version_id, urgent), step)
    elif _waiting_on_models.acquire(blocking=False):
        try:
            drain(("live", version_id, urgent), step, threads=MODEL_THREADS_PER_VERSION)
        finally:
            _waiting_on_models.release()


@sender(ActionType.RUN_JUDGES)
def run_judges(delivery: Delivery) -> str:
    firing = delivery.firing
    return services.run_judges(firing.project, delivery.config["judge_ids"], firing.data["scope"], unit_ids(firing))


def due() -> list[tuple]:
    """All there is to do, in one query: (project, None, …) to dispatch, or (project, version, urgent, uid) to score."""
    return run("""
        SELECT project_id, NULL::int, NULL::bool, NULL::uuid FROM traces_arrival
        UNION SELECT project_id, NULL, NULL, NULL FROM live_wait WHERE due_at <= statement_timestamp()
        UNION ALL SELECT project_id, version.id, urgent, uid
        FROM (SELECT DISTINCT version_id, urgent FROM live_job WHERE due_at <= statement_timestamp()) AS job
        JOIN judges_version AS version ON version.id = version_id JOIN judges_judge AS judge ON judge.id = judge_id
        WHERE urgent OR (version.id IN (production_id, shadow_id)) IS NOT TRUE OR NOT paused AND NOT EXISTS (
            SELECT FROM live_stall WHERE version_id = version.id AND NOT in_filter AND retry_at > statement_timestamp()
        )
    """)


@every(1)
def sweep_live() -> None:
    for project_id, version_id, urgent, uid in due():
        if version_id is None:
            routing.ring_for(project_id)
        else:
            queues.ring_for(project_id, version_id, uid, urgent)


@every(20)
def merge_counts() -> None:
    tallying.merge(Count, by=("version_id", "hour"), sums=Count.TOTALS)


@every(3600)
def forget_leftovers() -> None:
    """Old examples, sessions that never got their traces, and what was written just as its judge was deleted."""
    SentExample.objects.filter(created_at__lt=Now() - KEEP).delete()
    Wait.objects.filter(ready_at=None, created_at__lt=Now() - KEEP).delete()
    for model in (Job, Stall, Count):
        model.objects.exclude(version__in=Version.objects.all()).delete()
