"""Working through the chunks of every active run, a step at a time and in turn."""

import logging
from collections import Counter
from functools import partial
from time import monotonic

from celery import shared_task
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from evaluations.runs import services
from evaluations.runs.models import ACTIVE, Chunk, Run, State
from evaluations.scoring.models import Status
from evaluations.scoring.services import Scored, score_units, settled, store
from judges.providers import ledger
from judges.providers.gateway import Payer, database
from judges.runtime.types import Halt
from judgeweb.work import LEASE, claimed, drain, every, ring, stopping

GIVE_UP_AFTER = 50
"""Failures with no success among them."""

MAX_ATTEMPTS = 10

WATCH_SECONDS = 0.5

log = logging.getLogger(__name__)


class CalledOff(Halt):
    """A step was called off, through no fault of the run's."""


@shared_task
def work(calls_models: bool) -> None:
    drain(("runs", calls_models), partial(step, calls_models), threads=services.THREADS[calls_models])


@every(1)
def sweep_runs() -> None:
    active = set(Run.objects.filter(state__in=ACTIVE).values_list("planned", "calls_models"))
    for planned, calls_models in active:
        if not planned:
            services.plan_waiting_runs()
        elif _with_due_chunks(calls_models).exists():
            services.ring_for(calls_models)


def step(calls_models: bool) -> bool:
    """Score about a second's worth of the run that has waited longest. False when there is none."""
    runs = _with_due_chunks(calls_models).select_related("version__judge__project", "version__implementation")
    run = runs.order_by("progressed_at").first()
    if run is None:
        return False
    if run.state == State.QUEUED:
        Run.objects.filter(pk=run.pk, state=State.QUEUED).update(state=State.RUNNING)
    with claimed(run.chunks.all()) as chunks:
        for whole in chunks:
            ids, rest = _one_step_of(whole, run)
            # A run that ends within a second is not worth starting more sandboxes for.
            share = rest and not calls_models and run.elapsed.total_seconds() > 1
            chunk, rest = _split(whole, ids, rest) if share else (whole, rest)
            try:
                _score(run, chunk, ids, rest)
            except Halt as halt:
                _stop(run, chunk, halt)
            except (OperationalError, InterfaceError):
                raise
            except Exception as error:
                log.exception("Run %s failed", run.pk)
                reason = getattr(error, "message", "An internal error stopped it. The log has the details.")
                _stop(run, chunk, Halt(reason))
    return True


def _with_due_chunks(calls_models: bool) -> QuerySet[Run]:
    due = Chunk.objects.due().filter(run=OuterRef("pk"))
    return Run.objects.filter(Exists(due), state__in=ACTIVE, calls_models=calls_models)


def _one_step_of(chunk: Chunk, run: Run) -> tuple[list[int], list[int]]:
    """The units of the next step, and the rest. Those whose results stand cost next to nothing, so all of them go."""
    if len(chunk.unit_ids) <= run.step_size:
        return chunk.unit_ids, []
    free = settled(run.version, run.scope, set(chunk.unit_ids), chunk.redo)
    due = [pk for pk in chunk.unit_ids if pk not in free]
    return [*free, *due[: run.step_size]], due[run.step_size :]


@transaction.atomic
def _split(chunk: Chunk, ids: list[int], rest: list[int]) -> tuple[Chunk, list[int]]:
    """Hand the rest back at once, so that every worker can share a slow judge's run."""
    if not chunk.postpone(0, unit_ids=rest, attempts=0):
        return chunk, rest
    ring("evaluations.runs.tasks.work", False)
    lease = {"claim": chunk.claim, "attempts": chunk.attempts, "due_at": Now() + LEASE}
    return Chunk.objects.create(run_id=chunk.run_id, unit_ids=ids, is_retry=chunk.is_retry, **lease), []


def _score(run: Run, chunk: Chunk, ids: list[int], rest: list[int]) -> None:
    if chunk.attempts > MAX_ATTEMPTS:
        raise Halt(f"A worker died {MAX_ATTEMPTS} times on the same units. The log may say why.")
    began = monotonic()
    payer = _payer(run) if run.calls_models else None
    scored = score_units(run.version, run.scope, ids, redo=chunk.redo, payer=payer)
    rest = scored.unreached + rest
    seconds = monotonic() - began
    with transaction.atomic():
        if chunk.postpone(0, unit_ids=rest, attempts=0) if rest else chunk.finish():
            store(scored)
            _count(run, scored, len(ids) - len(scored.unreached), seconds)
        if scored.halt:
            _stop(run, chunk, scored.halt)
    if not run.is_active:
        services.plan_waiting_runs()


def _payer(run: Run) -> Payer:
    """Lets the calls of a step end soon after the run is cancelled, or the worker is told to stop."""
    look_at = monotonic() + WATCH_SECONDS

    def check() -> None:
        nonlocal look_at
        if monotonic() >= look_at:
            look_at = monotonic() + WATCH_SECONDS
            with database():
                if stopping.is_set() or not Run.objects.filter(pk=run.pk, state__in=ACTIVE).exists():
                    raise CalledOff

    return Payer(run.pk, run.cost_cap, check)


def _count(run: Run, scored: Scored, size: int, seconds: float) -> None:
    labels, statuses = Counter[str](), Counter[str]()
    for (status, label), count in scored.counts().items():
        statuses[status] += count
        labels[label] += count if status == Status.SCORED else 0
    if statuses[Status.FAILED]:
        run.failures.create(unit_ids=scored.ids_with(Status.FAILED))
    run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))
    failed_before = run.failed
    run.scored += statuses[Status.SCORED]
    run.failed += statuses[Status.FAILED]
    # A unit that was deleted meanwhile counts as skipped.
    run.skipped += size - statuses[Status.SCORED] - statuses[Status.FAILED]
    run.reused += len(scored.kept)
    run.labels = dict(labels + Counter(run.labels))
    run.progressed_at = timezone.now()
    if run.calls_models:
        run.tokens, run.cost = ledger.job_totals(run.pk)
    elif scored.fresh:
        # A quick step is mostly overhead, such as a sandbox's start, so only a slow one shrinks the next.
        least = run.step_size if seconds < 1 else 5
        run.step_size = min(max(int(len(scored.fresh) / seconds), least), services.CHUNK_SIZE[False])
    hopeless = not run.scored and run.done < run.total and failed_before < GIVE_UP_AFTER <= run.failed
    if run.failed == run.total or (hopeless and run.is_active):
        example = run.version.results.filter(unit_id__any=scored.ids_with(Status.FAILED)[:1]).first()
        run.state, run.error = State.FAILED, f"Every unit failed. {example.explanation if example else ''}"
    elif run.done == run.total:
        run.state, run.error = State.COMPLETED, ""
    run.save()


@transaction.atomic
def _stop(run: Run, chunk: Chunk, halt: Halt) -> None:
    chunk.postpone(0, attempts=0)
    tokens, cost = ledger.job_totals(run.pk)
    Run.objects.filter(pk=run.pk).update(tokens=tokens, cost=cost)
    if not isinstance(halt, CalledOff):
        Run.objects.filter(pk=run.pk, state__in=ACTIVE).update(state=State.FAILED, error=str(halt))
