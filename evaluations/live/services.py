"""Scoring on request."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from django.db import transaction
from django.utils import timezone

from evaluations.live import queues, routing
from evaluations.live.choosing import Choice, choose
from evaluations.live.lineup import Lineup, current
from evaluations.live.models import Job, Stall, Wait
from evaluations.relatives import pairs, related
from evaluations.scoring.selection import MODELS
from evaluations.traces.models import Span, Trace
from judges.models import Cadence, Judge, Version
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Conflict, NotFound, Refused


@dataclass
class Admission:
    """Which judges took a trace, and why the others did not."""

    trace_id: str
    admitted: list[str] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)


@transaction.atomic
def score_now(*, actor: Actor, judge: Judge, unit_id: int) -> None:
    """Score one unit with the production version, ahead of the queue and whatever its settings. It fires no action."""
    actor.require(Role.DEVELOPER, "score a unit")
    if (version := judge.production) is None:
        raise Conflict(f"“{judge}” has no production version.")
    unit = MODELS[version.scope].objects.filter(project=actor.project, pk=unit_id)
    if not unit.exists():
        raise NotFound(f"This project has no such {version.scope}.")
    if version.scope == "span" and Span.objects.filter(pk=unit_id, finished=False).exists():
        raise Conflict("This span has not finished yet.")
    queues.enqueue(version, [unit_id], timezone.now(), alerts=False, urgent=True)
    actor.record("live.score", f"Scored a {version.scope} with “{judge}” {version}")


@transaction.atomic
def evaluate_traces(
    *, actor: Actor, traces: Sequence[Trace], judge_names: Collection[str] | None, alerts: bool
) -> list[Admission]:
    """Show stored traces to the named judges, or to every continuous one. Their filters and sampling apply."""
    actor.require(Role.DEVELOPER, "ask for evaluations")
    routing.lock(actor.project.pk)
    lineup = current(actor.project.pk)
    admissions = {trace.pk: Admission(trace.trace_id) for trace in traces}
    judges = actor.project.judges.filter(name__in=judge_names) if judge_names else actor.project.judges.all()
    for judge in judges:
        version = lineup.production.get(judge.name)
        if reason := _refusal(version, named=bool(judge_names)):
            choices = dict.fromkeys(admissions, reason)
        else:
            assert version is not None
            choices = _foresee(version, admissions)
            _request(lineup, judge, "trace", admissions, alerts=alerts)
        for pk, admission in admissions.items():
            if choices[pk] == Choice.CHOSEN:
                admission.admitted.append(judge.name)
            else:
                admission.skipped.append({"judge": judge.name, "reason": choices[pk]})
    actor.record("live.evaluate", f"Asked for the evaluation of {len(traces):,} traces")
    return list(admissions.values())


def run_judges(project: Project, judge_ids: Collection[str], scope: str, ids: Collection[int]) -> str:
    """An alert's action. It cannot loop, because a unit fires each action group only once."""
    routing.lock(project.pk)
    lineup, wanted = current(project.pk), {pk.lower() for pk in judge_ids}
    judges = [v.judge for v in lineup.production.values() if str(v.judge_id) in wanted and not v.judge.paused]
    if not judges:
        raise Conflict("Each of its evaluators is deleted, paused or without a production version.")
    for judge in judges:
        _request(lineup, judge, scope, ids, alerts=True)
    left_out = " The others are deleted, paused or not in production." * (len(judges) < len(wanted))
    return f"Passed to {', '.join(judge.name for judge in judges)}.{left_out}"


@transaction.atomic
def discard_queue(*, actor: Actor, judge: Judge) -> None:
    """Drop the work of a paused or halted judge. A run can still score those units."""
    actor.require(Role.ADMIN, "discard queued work")
    # Jobs go before the lock is taken, as they do when a worker finishes one.
    Job.objects.filter(version__judge=judge).delete()
    routing.lock(judge.project_id)
    for model in (Wait, Stall):
        model.objects.filter(version__judge=judge).delete()
    actor.record("live.discard", f"Discarded the queued work of “{judge}”")


def _refusal(version: Version | None, *, named: bool) -> str:
    if version is None:
        return "no_production_version"
    if version.judge.paused:
        return "paused"
    return "on_demand_not_requested" if version.cadence == Cadence.ON_DEMAND and not named else ""


def _foresee(version: Version, trace_ids: Collection[int]) -> dict[int, str]:
    """For each trace, how far the best of its units gets. A stacked filter cannot be known yet, so it counts as met."""
    links = pairs("trace", trace_ids, version.scope)
    try:
        choices = choose(version, {unit for _, unit in links})
    except Refused:
        return dict.fromkeys(trace_ids, Choice.CHOSEN)
    foreseen: dict[int, str] = dict.fromkeys(trace_ids, "no_session" if version.scope == "session" else "unfinished")
    stacked, rank = bool(version.filters_on), list(Choice).index
    for choice, trace in sorted(((choices[u], t) for t, u in links if u in choices), key=lambda pair: rank(pair[0])):
        foreseen[trace] = Choice.CHOSEN if stacked and choice is Choice.NO_MATCH else choice
    return foreseen


def _request(lineup: Lineup, judge: Judge, scope: str, ids: Collection[int], *, alerts: bool) -> None:
    for version in lineup.versions.values():
        if version.judge_id == judge.pk:
            routing.offer(version, related(scope, ids, version.scope), timezone.now(), alerts=alerts, asked=True)
    routing.ring_for(lineup.project_id)
