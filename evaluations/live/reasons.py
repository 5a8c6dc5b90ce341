"""Why a unit has no result from a judge, read from the scheduler's own queues and choices."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.utils import timezone

from evaluations.live import queues, routing, timing
from evaluations.live.choosing import Choice, choose
from evaluations.live.lineup import Lineup, current
from evaluations.live.models import Count, Stall, Wait
from evaluations.relatives import related
from evaluations.scoring.models import Result, Status
from evaluations.scoring.selection import MODELS
from evaluations.traces.models import Arrival, TracedUnit
from judges.models import Judge, Version
from judgeweb.accounts.models import Project
from judgeweb.errors import Refused
from judgeweb.work import workers_alive

_IN_PROGRESS = ("queued", "arrived", "waiting")


@dataclass
class Reason:
    judge: Judge
    code: str
    text: str
    unit_id: int | None = None
    """The unit that could be scored now, if there is one."""
    until: datetime | None = None

    @property
    def in_progress(self) -> bool:
        return self.code in _IN_PROGRESS


def explain(project: Project, scope: str, unit_id: int) -> list[Reason]:
    """One for each judge with no current result, or a failure, on this unit or on the trace or session around it."""
    scopes = list(MODELS)[list(MODELS).index(scope) :]
    holders = {wider: related(scope, [unit_id], wider) for wider in scopes}
    units = {wider: MODELS[wider].objects.filter(pk__in=ids).only(*_FIELDS).first() for wider, ids in holders.items()}
    explainer = _Explainer(current(project.pk), units)
    return [reason for judge in project.judges.all() if (reason := explainer.reason(judge))]


_FIELDS = ("revision", "changed_at", "environment")


class _Explainer:
    def __init__(self, lineup: Lineup, units: dict[str, Any]) -> None:
        self.lineup, self.units = lineup, units
        ids = [unit.pk for unit in units.values() if unit]
        own = {"version__in": [version.pk for version in lineup.production.values()]}
        results = Result.objects.filter(**own, unit_id__any=ids).values_list("version", "revision", "status")
        self.results = {version: (revision, status) for version, revision, status in results}
        self.waits = {wait.version_id: wait for wait in Wait.objects.filter(**own, unit_id__any=ids)}
        self.queued = {version for version, _ in queues.queued(own["version__in"], ids)}
        self.stalls = dict(Stall.objects.filter(**own).values_list("version", "reason"))

    def reason(self, judge: Judge) -> Reason | None:
        version = self.lineup.production.get(judge.name)
        if version is None:
            return Reason(judge, "no_production_version", "It has no production version yet.")
        if version.scope not in self.units:
            return None
        if (unit := self.units[version.scope]) is None:
            text = "It judges sessions, and this is in none." if self.units["trace"] else "This span has not finished."
            return Reason(judge, "no_unit", text)
        revision, status = self.results.get(version.pk, (-1, None))
        up_to_date = revision >= unit.revision
        if up_to_date and status != Status.FAILED:
            return None
        if pending := self._pending(version, unit):
            return pending
        code, text = ("failed", "It failed.") if up_to_date else self._passed_over(version, unit)
        changed = f"The {version.scope} has changed since its verdict. " if status and not up_to_date else ""
        return Reason(judge, code, changed + text, None if code == Choice.UNFINISHED else unit.pk)

    def _pending(self, version: Version, unit: TracedUnit) -> Reason | None:
        judge, wait = version.judge, self.waits.get(version.pk)
        if wait is None and version.pk not in self.queued:
            return None
        if version.pk in self.stalls:
            return Reason(judge, "halted", f"Kept until the evaluator can go on. {self.stalls[version.pk]}", unit.pk)
        if wait is not None and version.pk not in self.queued and (waiting := self._waiting(version, unit, wait)):
            return Reason(judge, "waiting", waiting, unit.pk, wait.ready_at if _is_ahead(wait.ready_at) else None)
        if not self._worker_alive:
            return Reason(judge, "queued", "Queued, but no worker is running.")
        return Reason(judge, "queued", "Queued, but the evaluator is paused." if judge.paused else "Queued.", unit.pk)

    def _waiting(self, version: Version, unit: Any, wait: Wait) -> str:
        if wait.ready_at and not _is_ahead(wait.ready_at):
            upstream = routing.held_up(self.lineup, version, [unit.pk]).get(unit.pk)
            return f"Waiting for the result of “{upstream.judge}”." if upstream else ""
        if version.scope == "trace":
            return f"Waiting for {'the trace to go quiet' if unit.root_ended else 'the trace’s root span'}."
        rule = timing.session_rule(version)
        if rule.traces and len(wait.new_traces) >= rule.traces:
            return "Waiting for the session’s latest trace to finish."
        missing = rule.traces and rule.traces - len(wait.new_traces)
        ends = [missing and f"{missing} more trace{'s' * (missing != 1)}", rule.idle and "the session to go idle"]
        return f"Waiting for {', or for '.join(end for end in ends if isinstance(end, str))}."

    def _passed_over(self, version: Version, unit: TracedUnit) -> tuple[str, str]:
        judge, scope = version.judge, version.scope
        try:
            choice = choose(version, [unit.pk]).get(unit.pk, Choice.NO_MATCH)
        except Refused as error:
            return "halted", f"Its filter cannot run. {error.message}"
        if choice is Choice.UNFINISHED:
            return choice, "This span has not finished."
        if judge.paused:
            return "paused", "The evaluator is paused."
        if not self.lineup.is_continuous(version):
            return "on_demand", "It runs on demand only."
        if self._undispatched(scope, unit):
            return "arrived", "Just arrived." if self._worker_alive else "Queued, but no worker is running."
        if choice is not Choice.CHOSEN:
            return choice, _not_chosen(version, unit, choice)
        if judge.promoted_at and unit.changed_at < judge.promoted_at:
            return "before_promotion", f"This {scope} arrived before version {version} was promoted."
        if Count.objects.filter(version=version, hour=queues.hour_of(unit.changed_at), missed__gt=0).exists():
            return "was_paused", f"This {scope} arrived while the evaluator was paused."
        return "not_live", f"This {scope} was imported as history, did not match when it arrived, or was discarded."

    def _undispatched(self, scope: str, unit: TracedUnit) -> bool:
        arrivals = Arrival.objects.filter(project=self.lineup.project_id, gained="")
        return arrivals.exists() and arrivals.filter(span_ids__overlap=[*related(scope, [unit.pk], "span")]).exists()

    @cached_property
    def _worker_alive(self) -> bool:
        return bool(workers_alive())


def _is_ahead(moment: datetime | None) -> bool:
    return moment is not None and moment > timezone.now()


def _not_chosen(version: Version, unit: TracedUnit, choice: Choice) -> str:
    match choice:
        case Choice.OWN_CALL:
            return "This is an evaluator’s own model call, and judging it could loop."
        case Choice.OTHER_ENVIRONMENT:
            here = f"is in “{unit.environment}”" if unit.environment else "names no environment"
            return f"It runs in {', '.join(version.environments or ())}, and this {version.scope} {here}."
        case Choice.NOT_SAMPLED:
            return f"Not in its {version.sampling_rate:g}% sample."
    only_filter = version.filter and not version.triggers
    return f"Its filter did not match: {version.filter}" if only_filter else "Its filter or triggers did not match."
