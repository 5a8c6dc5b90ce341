"""Starting, stopping and resuming runs."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from evaluations.runs import costs
from evaluations.runs.models import ACTIVE, Chunk, Run, State
from evaluations.scoring import selection
from judges import scoring
from judges.filters import syntax
from judges.models import Version
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.errors import Conflict, Invalid
from judgeweb.sql import id_array
from judgeweb.work import ring, workers_alive

CHUNK_SIZE = {False: 5_000, True: 64}
THREADS = {False: 4, True: 8}
"""Both by whether the version calls models: such runs wait on the network. The others take turns with the database
and the sandbox, and four keep a worker and its second core busy."""


def selected(run: Run) -> QuerySet:
    """The units that a run's settings choose, newest first. The run need not be saved."""
    if run.start and run.end and run.start >= run.end:
        raise Invalid("The end must be after the start.", field="end")
    found = selection.judged_by(run.version, run.filter, start=run.start, end=run.end, sampling_rate=run.sampling_rate)
    return found.order_by(*selection.NEWEST_FIRST)[: run.limit]


@transaction.atomic
def start_run(
    *,
    actor: Actor,
    version: Version,
    filter: str = "",
    start: datetime | None = None,
    end: datetime | None = None,
    sampling_rate: float = 100,
    limit: int | None = None,
    cost_cap: float | None = None,
) -> Run:
    """Score history. Judges that the version is stacked on score it first."""
    actor.require(Role.DEVELOPER, "start a run")
    choice = {"filter": filter, "start": start, "end": end, "sampling_rate": sampling_rate, "limit": limit}
    return _start(actor, version, {}, cost_cap=cost_cap, **choice)


@transaction.atomic
def run_on(
    *,
    actor: Actor,
    version: Version,
    scope: str,
    ids: Sequence[int] | QuerySet,
    title: str,
    cost_cap: float | None = None,
) -> Run:
    """Score just these units, whatever the version's filter says. `ids` may be a query for one column of them."""
    actor.require(Role.DEVELOPER, "start a run")
    run = _create(actor, version, scope=scope, title=title, cost_cap=cost_cap)
    _plan(run, ids)
    return run


@transaction.atomic
def cancel_run(*, actor: Actor, run: Run) -> None:
    _take(actor, run)
    if run.is_active:
        run.state, run.progressed_at = State.CANCELLED, timezone.now()
        run.save()
        actor.record("run.cancel", f"Cancelled a run of {_name(run)}")
    elif run.state != State.CANCELLED:
        raise Conflict(f"This run has already {run.state}.")


@transaction.atomic
def resume_run(*, actor: Actor, run: Run, cost_cap: float | None = None) -> None:
    """The run keeps its cap unless it is given another. Infinity removes it."""
    _take(actor, run)
    if run.is_active:
        return
    if not run.can_resume:
        raise Conflict("This run has nothing left to score.")
    if cost_cap is not None:
        run.cost_cap = costs.checked_cap(run.version, cost_cap)
    if run.cap_reached:
        raise Conflict("This run has reached its cap. Give it a higher one.", field="cost_cap")
    actor.record("run.resume", f"Resumed a run of {_name(run)}")
    _restart(run)


@transaction.atomic
def retry_failures(*, actor: Actor, run: Run) -> None:
    """Score the run's failed units again, along with any that it has not reached."""
    _take(actor, run)
    if not run.failed:
        raise Conflict("This run has no failures to retry.")
    failures = run.failures.values_list("unit_ids", flat=True).iterator(100)
    Chunk.objects.bulk_create((Chunk(run=run, unit_ids=ids, is_retry=True) for ids in failures), batch_size=100)
    run.failures.all().delete()
    actor.record("run.retry", f"Retried {run.failed:,} failures in a run of {_name(run)}")
    run.failed = 0
    _restart(run)


def plan_waiting_runs() -> None:
    """Choose the units of each run whose upstream runs have ended."""
    ready = Run.objects.filter(state__in=ACTIVE, planned=False).exclude(after__state__in=ACTIVE)
    for pk in ready.values_list("pk", flat=True):
        with transaction.atomic():
            for run in ready.filter(pk=pk).select_for_update(skip_locked=True):
                _plan_after_upstream(run)


def ring_for(calls_models: bool, workers: int = 1) -> None:
    for _ in range(THREADS[calls_models] * workers):
        ring("evaluations.runs.tasks.work", calls_models)


def _start(actor: Actor, version: Version, started: dict[str, Run | None], **choice: Any) -> Run:
    run = _create(actor, version, scope=version.scope, **choice)
    found = selected(run)
    started[version.judge.name] = None
    for judge in actor.project.judges.filter(name__in=version.upstream).exclude(production=None):
        upstream = judge.production
        assert upstream is not None
        # A model's verdicts cost money, so those are awaited if someone has asked for them, and never started here.
        if scoring.calls_models(upstream):
            run.after.add(*upstream.runs.filter(state__in=ACTIVE))
            continue
        if judge.name not in started:
            same_sample = (upstream.scope == "session") == (version.scope == "session")
            rate = run.sampling_rate if same_sample else 100
            started[judge.name] = _start(actor, upstream, started, start=run.start, end=run.end, sampling_rate=rate)
        if before := started[judge.name]:
            run.after.add(before)
    if not run.after.filter(state__in=ACTIVE).exists():
        _plan(run, found.values("pk"))
    return run


def _create(actor: Actor, version: Version, cost_cap: float | None = None, **fields: Any) -> Run:
    syntax.parse(fields.get("filter", ""))
    calls_models = scoring.calls_models(version)
    fields["cost_cap"] = costs.checked_cap(version, cost_cap)
    if calls_models:
        # A step is one round of calls, so progress shows and other runs get their turn however slow the model is.
        fields["step_size"] = max(costs.calls_at_once(version) or 0, 4)
    run = Run.objects.create(
        project=actor.project, version=version, started_by=actor.name, calls_models=calls_models, **fields
    )
    actor.record("run.start", f"Started a run of {_name(run)}")
    return run


def _plan_after_upstream(run: Run) -> None:
    try:
        if stopped := run.after.exclude(state=State.COMPLETED).first():
            raise Conflict(f"It needs the results of {_name(stopped)}, whose run ended as {stopped.state}.")
        _plan(run, selected(run).values("pk"))
    except (Conflict, Invalid) as error:
        run.state, run.error = State.FAILED, error.message
        run.save()


def _plan(run: Run, ids: Sequence[int] | QuerySet) -> None:
    """Cut the units into chunks inside the database. They are fixed from here on, so the counts always add up."""
    params: Sequence[Any]
    try:
        if isinstance(ids, QuerySet):
            query, params = ids.query.sql_with_params()
        else:
            query, params = "SELECT unnest(%s::bigint[])", [id_array(dict.fromkeys(ids))]
    except EmptyResultSet:
        query, params = "SELECT 0::bigint WHERE false", []
    size = CHUNK_SIZE[run.calls_models]
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            WITH chosen AS MATERIALIZED (SELECT ARRAY({query}) AS ids),
            chunks AS (
                INSERT INTO runs_chunk (run_id, unit_ids)
                SELECT %s, ids[first : first + {size - 1}]
                FROM chosen, generate_series(1, cardinality(ids), {size}) AS first
                RETURNING cardinality(unit_ids) AS size
            )
            SELECT coalesce(sum(size), 0) FROM chunks
            """,
            [*params, run.pk],
        )
        run.total, run.planned = cursor.fetchone()[0], True
    if not run.total:
        run.state = State.COMPLETED
    run.save()
    ring_for(run.calls_models, workers_alive())


def _take(actor: Actor, run: Run) -> None:
    actor.require(Role.DEVELOPER, "change a run")
    run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))


def _restart(run: Run) -> None:
    run.state, run.error = State.QUEUED, ""
    run.resumed_at, run.done_when_resumed = timezone.now(), run.done
    run.save()
    ring_for(run.calls_models, workers_alive())


def _name(run: Run) -> str:
    return f"“{run.version.judge}” {run.version}"
