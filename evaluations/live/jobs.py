"""Working through one version's queue, a batch at a time."""

import logging
from collections import Counter
from time import monotonic

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from evaluations.alerts import firing
from evaluations.live import queues, routing, stalls
from evaluations.live.lineup import calls_models, current
from evaluations.live.models import Job
from evaluations.scoring.models import Status
from evaluations.scoring.services import Scored, fail_units, score_units, store
from judges.models import Version
from judges.runtime.types import Halt
from judgeweb.errors import Refused
from judgeweb.work import claimed

FIRST_STEP = 200
SMALLEST_STEP = 20
STEP_SECONDS = 2
JOBS_AT_ONCE = 500
MAX_ATTEMPTS = 5

log = logging.getLogger(__name__)
_step_sizes: dict[int, int] = {}
"""By version, how many units take about STEP_SECONDS."""


def step(project_id: int, version_id: int, urgent: bool) -> bool:
    """Score the oldest of what is queued. True if there is more that can be done now."""
    if not (sizes := queues.oldest_jobs(version_id, urgent, JOBS_AT_ONCE)):
        return False
    version = current(project_id).versions.get(version_id)
    if version is None:
        return _hand_over(project_id, version_id, Job.objects.filter(pk__in=[pk for pk, _ in sizes[:10]]))
    retry_at = stalls.retry_at(version, in_filter=False)
    if not urgent and (version.judge.paused or (retry_at and retry_at > timezone.now())):
        return False
    room = queues.JOB_SIZE[True] if calls_models(version.uid) else _step_sizes.get(version_id, FIRST_STEP)
    with claimed(Job.objects.filter(pk__in=_enough(sizes, room)), JOBS_AT_ONCE) as jobs:
        if jobs and _attempt(version, jobs, room) and retry_at:
            stalls.clear(version, in_filter=False)
    return bool(jobs) and (len(sizes) == JOBS_AT_ONCE or sum(size for _, size in sizes) > room)


def _enough(sizes: list[tuple[int, int]], room: int) -> list[int]:
    """The first jobs that fill the room. Only the last can overflow it."""
    taken = []
    for pk, size in sizes:
        if room > 0:
            taken.append(pk)
            room -= size
    return taken


def _attempt(version: Version, jobs: list[Job], room: int) -> bool:
    taken = {}
    for job in jobs:
        taken[job] = job.unit_ids[:room]
        room -= len(taken[job])
    ids = {pk for part in taken.values() for pk in part}
    try:
        _finish(taken, _score(version, ids, hopeless=all(job.attempts > MAX_ATTEMPTS for job in jobs)))
    except (Halt, Refused) as error:
        with transaction.atomic():
            stalls.record(version, str(error), in_filter=False)
            for job in jobs:
                # From here on it is part of the ordinary queue, which backs off.
                job.postpone(0, attempts=0, urgent=False)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        log.exception("Live scoring with version %s failed", version.pk)
        for job in jobs:
            job.postpone(2 ** min(job.attempts, 10))
    else:
        return True
    return False


def _score(version: Version, ids: set[int], *, hopeless: bool) -> Scored:
    if hopeless:
        reason = f"Scoring was cut short {MAX_ATTEMPTS} times, by a crash or an internal error. The log may say why."
        return fail_units(version, version.scope, ids, reason)
    examples, began = queues.sent_examples(version, ids), monotonic()
    scored = score_units(version, version.scope, ids, redo=[Status.FAILED], examples=examples)
    seconds, size = monotonic() - began, _step_sizes.get(version.pk, FIRST_STEP)
    # A small batch that was quick is mostly overhead, and says nothing of the pace.
    if scored.fresh and (len(ids) >= size or seconds > STEP_SECONDS):
        fitting = int(len(scored.fresh) * STEP_SECONDS / seconds)
        _step_sizes[version.pk] = min(max(fitting, SMALLEST_STEP), queues.JOB_SIZE[False])
    return scored


@transaction.atomic
def _finish(taken: dict[Job, list[int]], scored: Scored) -> None:
    """The results, their alerts, the stacked judges' release and the end of the work: all or none."""
    if not _close(taken):
        transaction.set_rollback(True)
        return
    store(scored)
    now, project_id = timezone.now(), scored.version.judge.project_id
    statuses = Counter(judged.outcome.status for judged in scored.fresh) + Counter(s for s, _ in scored.kept.values())
    lag = sum((now - job.ready_at).total_seconds() * len(ids) for job, ids in taken.items())
    queues.count(scored.version, now, lag_sum=lag, **statuses)
    # Production may have moved while we were scoring.
    lineup = current(project_id)
    version = lineup.versions.get(scored.version.pk)
    fresh = {judged.unit_id for judged in scored.fresh}
    for alerts in {job.alerts for job in taken}:
        ids = {pk for job, part in taken.items() if job.alerts == alerts for pk in part}
        if version is None:
            routing.lock(project_id)
            routing.hand_over(lineup, scored.version.pk, ids, now, alerts=alerts)
        elif version.is_production:
            if lineup.downstream(version):
                routing.lock(project_id)
                routing.release(lineup, version, ids, fresh=fresh, alerts=alerts)
            if alerts:
                firing.consider(version, ids)


def _close(taken: dict[Job, list[int]]) -> bool:
    """Take the scored units off their jobs. False if a lease was lost, and another worker has them."""
    done = [job.pk for job, ids in taken.items() if len(ids) == job.size]
    last = next(reversed(taken))
    if Job.objects.filter(pk__in=done, claim=last.claim).delete()[0] < len(done):
        return False
    rest = last.unit_ids[len(taken[last]) :]
    return not rest or last.postpone(0, unit_ids=rest, lowest_id=rest[0], size=len(rest), attempts=0)


@transaction.atomic
def _hand_over(project_id: int, version_id: int, jobs: QuerySet[Job]) -> bool:
    routing.lock(project_id)
    lineup = current(project_id)
    if version_id in lineup.versions:
        return True
    taken = list(jobs.select_for_update(skip_locked=True))
    Job.objects.filter(pk__in=[job.pk for job in taken]).delete()
    for job in taken:
        routing.hand_over(lineup, version_id, job.unit_ids, job.ready_at, alerts=job.alerts)
    return bool(taken)
