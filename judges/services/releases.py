"""Moving production: promote, roll back, pause and shadow."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

from judges.models import Judge, Number, Promotion, Version
from judges.services import stacking
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Conflict, Invalid, NotFound


@dataclass
class Assessment:
    """What the checks in the PROMOTION_CHECKS setting found. Objections block a promotion; the evidence is stored."""

    evidence: dict[str, Any] = field(default_factory=dict)
    objections: list[str] = field(default_factory=list)


def assess(candidate: Version) -> Assessment:
    assessment = Assessment()
    for check in _plugins(settings.PROMOTION_CHECKS):
        check(candidate, assessment)
    return assessment


@transaction.atomic
def promote(
    *, actor: Actor, version: Version, reason: str = "", override: bool = False, expected: Number | None = None
) -> Promotion | None:
    """Make this version score live traffic. Promoting it again changes nothing.

    `expected` is the production version that the admin was looking at.
    """
    actor.require(Role.ADMIN, "promote a version")
    judge = version.judge
    lock(judge)
    if version.is_production:
        return None
    _expect(judge, expected)
    stacking.check(version)
    assessment = assess(version)
    if assessment.objections and not override:
        raise Conflict(f"Version {version} does not pass the gates. {' '.join(assessment.objections)}")
    if assessment.objections and not reason.strip():
        raise Invalid("Give a reason for overriding the gates.", field="reason")
    overriding = ", overriding its gates" if assessment.objections else ""
    actor.record("judge.promote", f"Promoted “{judge}” {version}{overriding}" + (f": {reason}" if reason else ""))
    return _move(actor, judge, version, reason=reason, evidence=assessment.evidence, overridden=assessment.objections)


@transaction.atomic
def rollback(*, actor: Actor, judge: Judge, reason: str = "", expected: Number | None = None) -> Promotion:
    actor.require(Role.ADMIN, "roll back")
    lock(judge)
    _expect(judge, expected)
    target = rollback_target(judge)
    if target is None:
        raise Conflict(f"“{judge}” has no earlier production version to return to.")
    summary = f"Rolled “{judge}” back from {judge.production} to {target}"
    actor.record("judge.rollback", summary + (f": {reason}" if reason else ""))
    return _move(actor, judge, target, reason=reason, is_rollback=True)


def rollback_target(judge: Judge) -> Version | None:
    """Promotions stack up and each rollback undoes one, so rolling back twice goes two back, not to and fro."""
    stack: list[int] = []
    for after, is_rollback in judge.promotions.order_by("pk").values_list("after", "is_rollback"):
        stack = stack[:-1] if is_rollback else [*stack, after]
    return judge.versions.get(pk=stack[-2]) if len(stack) > 1 else None


@transaction.atomic
def set_paused(*, actor: Actor, judge: Judge, paused: bool) -> None:
    actor.require(Role.ADMIN, "pause or resume an evaluator")
    judge.paused = paused
    judge.save(update_fields=["paused"])
    actor.record("judge.pause" if paused else "judge.resume", f"{'Paused' if paused else 'Resumed'} “{judge}”")


@transaction.atomic
def set_shadow(*, actor: Actor, judge: Judge, version: Version | None) -> None:
    """Run a version beside production on live traffic, for comparison only."""
    actor.require(Role.DEVELOPER, "shadow a version")
    lock(judge)
    if version is not None and version.pk == judge.production_id:
        raise Conflict(f"Version {version} is in production already.")
    if version is not None and version.pk in judge.lineage:
        raise Conflict(f"Spans show the results of {version}, which was in production. Save it as a new version first.")
    if version is not None:
        stacking.check(version)
    judge.shadow = version
    judge.save(update_fields=["shadow"])
    actor.record("judge.shadow", f"Shadowing “{judge}” {version}" if version else f"Stopped shadowing “{judge}”")


def lock(judge: Judge) -> None:
    """Wait for our turn to change this judge, and read it afresh.

    The lock is the project's, because two changes to different judges could together close a cycle.
    """
    Project.objects.select_for_update(no_key=True).get(pk=judge.project_id)
    try:
        judge.refresh_from_db(fields=["production", "lineage", "shadow"])
    except Judge.DoesNotExist:
        raise NotFound(f"“{judge}” has been deleted.") from None


def _expect(judge: Judge, expected: Number | None) -> None:
    if expected is not None and judge.production is not None and judge.production.number != expected:
        raise Conflict(f"Someone has just moved production to {judge.production}. Look again before you go on.")


def _move(actor: Actor, judge: Judge, version: Version, **record: Any) -> Promotion:
    if mismatch := next(stacking.mismatches(version), None):
        raise Conflict(f"Version {version} cannot go into production. {mismatch}")
    promotion = judge.promotions.create(before=judge.production, after=version, actor=actor.name, **record)
    judge.production, judge.promoted_at = version, promotion.created_at
    judge.lineage = [version.pk, *(pk for pk in judge.lineage if pk != version.pk)]
    if judge.shadow_id == version.pk:
        judge.shadow = None
    judge.save(update_fields=["production", "promoted_at", "lineage", "shadow"])
    for listener in _plugins(settings.PROMOTION_LISTENERS):
        listener(promotion)
    return promotion


def _plugins(paths: list[str]) -> list[Callable[..., None]]:
    return [import_string(path) for path in paths]
