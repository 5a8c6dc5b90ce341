"""What each kind of event says. docs/alerts.md describes the data that webhooks receive."""

from typing import Any

from django.conf import settings
from django.db.models.functions import Left
from django.urls import reverse

from evaluations.alerts.models import Event, Firing
from evaluations.scoring.selection import MODELS
from judges.models import Judge, Promotion, Version
from judges.services.actions import ActionGroup
from judgeweb.accounts.models import Project

LISTED_UNITS = 100
EXCERPT_CHARS = 500

_IDS = {"span": ("trace_id", "span_id", "session_id", "name"), "trace": ("trace_id",), "session": ("session_id",)}


def fired(version: Version, group: ActionGroup, unit_ids: list[int]) -> Firing:
    count = f"{len(unit_ids):,} {version.scope}{'s' * (len(unit_ids) != 1)}"
    summary = f"{version.judge}: {count} with {group.when}"
    return _of_group(Event.FIRED, summary, version, group, unit_ids)


def test_of_group(version: Version, group: ActionGroup) -> Firing:
    summary = f"Test of {version.judge}’s alert on {group.when}"
    return _of_group(Event.TEST, summary, version, group, [])


def test_of_webhook(project: Project) -> Firing:
    return _event(Event.TEST, "Test of a webhook for promotions and rollbacks", project, None, {})


def moved(promotion: Promotion) -> Firing:
    judge, before, after = promotion.judge, promotion.before, promotion.after
    event, verb = (Event.ROLLED_BACK, "rolled back") if promotion.is_rollback else (Event.PROMOTED, "promoted")
    data = {
        "from": before and before.number._asdict(),
        "to": after.number._asdict(),
        "actor": promotion.actor,
        "reason": promotion.reason,
    }
    return _event(event, f"{judge}: {verb} to {after} by {promotion.actor}", judge.project, judge, data)


def link(firing: Firing) -> str:
    return settings.PUBLIC_URL + reverse("alerts:firing", args=[firing.project.slug, firing.uid])


def _of_group(event: str, summary: str, version: Version, group: ActionGroup, unit_ids: list[int]) -> Firing:
    data = {
        "version": version.number._asdict(),
        "group": {"id": group.id, "name": group.name},
        "scope": version.scope,
        "unit_count": len(unit_ids),
        "units": _units(version, unit_ids[:LISTED_UNITS]),
    }
    firing = _event(event, summary, version.judge.project, version.judge, data)
    firing.group_id = group.id
    return firing


def _event(event: str, summary: str, project: Project, judge: Judge | None, data: dict[str, Any]) -> Firing:
    about = {"project_id": project.slug, "judge": judge and {"id": str(judge.pk), "name": judge.name}}
    return Firing(project=project, judge=judge, event=event, summary=summary, data=about | data)


def _units(version: Version, ids: list[int]) -> list[dict[str, Any]]:
    excerpt = {"excerpt": Left("output", EXCERPT_CHARS)} if version.scope == "span" else {}
    found = MODELS[version.scope].objects.filter(id__any=ids)
    units = {unit["id"]: unit for unit in found.values("id", "environment", *_IDS[version.scope], **excerpt)}
    results = version.results.filter(unit_id__any=ids).annotate(reason=Left("explanation", EXCERPT_CHARS))
    spans = settings.PUBLIC_URL + reverse("browse:spans", args=[version.judge.project.slug])
    for pk, label, score, passed, explanation in results.values_list("unit_id", "label", "score", "passed", "reason"):
        verdict = {"label": label, "score": score, "passed": passed, "explanation": explanation}
        units.get(pk, {}).update(verdict, url=f"{spans}?scope={version.scope}&unit={pk}")
    return [units[pk] for pk in ids if "label" in units.get(pk, ())]
