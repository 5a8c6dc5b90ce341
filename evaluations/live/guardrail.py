"""Judging a reply before it is sent. Nothing is stored, and whatever is not a pass is not a pass."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection

from evaluations.live.lineup import calls_models, stored_version
from evaluations.scoring import units
from evaluations.traces.records import from_attributes
from judges import scoring
from judges.models import Version
from judges.runtime.types import Halt, Outcome, Unit
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.errors import Invalid, Refused
from judgeweb.sql import run


class Checked(NamedTuple):
    judge: str
    version: Version | None
    outcome: Outcome

    @property
    def passed(self) -> bool:
        return self.outcome.status == "scored" and self.outcome.passed is True


def check(*, actor: Actor, judge_names: Sequence[str], attributes: dict[str, Any], name: str = "") -> list[Checked]:
    """Score a span with each judge's production version, whatever its cadence, filter and sampling."""
    actor.require(Role.INGEST, "run a check")
    try:
        span = units.from_record(from_attributes(attributes, name=name))
    except ValueError as error:
        raise Invalid(f"This span cannot be read: {error}", field="span") from None
    names = list(dict.fromkeys(judge_names))
    uids = _production(actor.project.pk, names)
    slow = [name for name in names if (uid := uids.get(name)) and calls_models(uid)]
    if len(slow) < 2:
        return [_check(name, uids, span) for name in names]
    with ThreadPoolExecutor(len(slow)) as pool:
        started = {name: pool.submit(_check_in_thread, name, uids, span) for name in slow}
        return [started[name].result() if name in started else _check(name, uids, span) for name in names]


def _production(project_id: int, names: list[str]) -> dict[str, UUID | None]:
    # Building this query with the ORM would take longer than the judge does.
    statement = """
        SELECT name, (SELECT uid FROM judges_version WHERE id = production_id) FROM judges_judge
        WHERE project_id = %s AND name = ANY(%s)
    """
    return dict(run(statement, project_id, names))


def _check(name: str, uids: dict[str, UUID | None], span: Unit) -> Checked:
    if (uid := uids.get(name)) is None:
        reason = f"“{name}” has no production version." if name in uids else f"There is no evaluator “{name}”."
        return Checked(name, None, Outcome("failed", explanation=reason))
    version = stored_version(uid)
    if (read := version.reads_results_of) and (others := _production(version.judge.project_id, [*read])):
        reason = f"It reads the result of “{min(others)}”, and a span that is only being checked has no results."
        return Checked(name, version, Outcome("failed", explanation=reason))
    try:
        [outcome] = scoring.score(version, [span if version.scope == "span" else units.group([[span]])])
    except (Halt, Refused) as error:
        outcome = Outcome("failed", explanation=str(error))
    if outcome.status == "scored" and outcome.passed is None:
        outcome.explanation = f"“{outcome.label}” is not marked as passing or failing. {outcome.explanation}".strip()
    return Checked(name, version, outcome)


def _check_in_thread(name: str, uids: dict[str, UUID | None], span: Unit) -> Checked:
    try:
        return _check(name, uids, span)
    finally:
        connection.close()
