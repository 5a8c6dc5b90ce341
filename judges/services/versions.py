"""Creating judges and saving their versions."""

from uuid import UUID

from django.db import IntegrityError, transaction

from judges.models import Judge, Label, Number, Version
from judges.services import drafts, releases, stacking
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.errors import Conflict
from judgeweb.names import one_line


def create_judge(*, actor: Actor, draft: Version, note: str = "") -> Version:
    """Save a new judge as version 0.0: in production if an admin made it, otherwise as a draft."""
    actor.require(Role.DEVELOPER, "create an evaluator")
    drafts.check(draft)
    with transaction.atomic():
        _insert(draft.judge)
        _store(actor, draft, Number(0, 0), note)
        actor.record("judge.create", f"Created “{draft.judge}”")
        if actor.is_admin:
            releases.promote(actor=actor, version=draft, reason="First version")
    return draft


def save_version(
    *,
    actor: Actor,
    draft: Version,
    number: Number | None = None,
    major: bool = False,
    note: str = "",
    promote: bool = False,
    expected_latest: Number | None = None,
) -> Version:
    """Save a version as `number`, or as the next one. If another was saved since `expected_latest`, say so instead."""
    actor.require(Role.DEVELOPER, "save a version")
    if promote:
        actor.require(Role.ADMIN, "promote a version")
    drafts.check(draft)
    judge = draft.judge
    with transaction.atomic():
        releases.lock(judge)
        if expected_latest is not None and (latest := judge.latest()).number != expected_latest:
            raise Conflict(f"{latest.author} saved version {latest} while you were editing.", field="expected_latest")
        number = number or next_number(judge, major=major)
        if judge.versions.filter(major=number.major, minor=number.minor).exists():
            raise Conflict(f"“{judge}” already has a version {number}.", field="targetVersion")
        _store(actor, draft, number, note)
        actor.record("judge.save", f"Saved “{judge}” {number}")
        if promote:
            releases.promote(actor=actor, version=draft, reason=note)
    return draft


def next_number(judge: Judge, *, major: bool = False) -> Number:
    highest = Number(*judge.versions.values_list("major", "minor").latest("major", "minor"))
    return Number(highest.major + 1, 0) if major else Number(highest.major, highest.minor + 1)


@transaction.atomic
def describe_judge(*, actor: Actor, judge: Judge, description: str) -> None:
    actor.require(Role.DEVELOPER, "change an evaluator")
    judge.description = description
    judge.save(update_fields=["description"])
    actor.record("judge.describe", f"Changed the description of “{judge}”")


@transaction.atomic
def describe_label(*, actor: Actor, label: Label, description: str) -> None:
    actor.require(Role.DEVELOPER, "change a label")
    label.description = description
    label.save(update_fields=["description"])
    actor.record("label.describe", f"Changed the description of “{label.name}” in “{label.judge}”")


@transaction.atomic
def delete_judge(*, actor: Actor, judge: Judge) -> None:
    """Delete a judge with its versions, labels and results. Taking one out of production is an admin's decision."""
    actor.require(Role.DEVELOPER, "delete an evaluator")
    releases.lock(judge)
    if judge.production_id:
        actor.require(Role.ADMIN, "delete an evaluator that is in production")
    if waiting := stacking.downstream(judge):
        raise Conflict(f"“{waiting[0].judge}” uses this evaluator's results. Change that first.")
    actor.record("judge.delete", f"Deleted “{judge}”")
    judge.delete()


def _insert(judge: Judge) -> None:
    judge.name = one_line(judge.name, drafts.MAX_NAME_LENGTH)
    try:
        judge.save(force_insert=True)
    except IntegrityError:
        raise Conflict(f"An evaluator named “{judge}” already exists.", field="name") from None


def _store(actor: Actor, draft: Version, number: Number, note: str) -> None:
    if draft.implementation._state.adding:
        draft.implementation.save(force_insert=True)
    before = draft.judge.versions.order_by("pk").values_list("outputs", flat=True).last() or []
    described = {output["name"]: output["description"] for output in before}
    draft.outputs = [output | {"id": str(_label_id(draft.judge, output, described))} for output in draft.outputs]
    draft.major, draft.minor = number
    draft.author, draft.note = actor.name, note
    draft.save(force_insert=True)


def _label_id(judge: Judge, output: dict, described: dict[str, str]) -> UUID:
    """A name that the judge has used before is the same label, so people's labels and old results still line up."""
    description = {"description": output["description"]}
    # Only a description that this version rewords replaces the label's, which can also be edited by itself.
    reworded = description if output["description"] not in ("", described.get(output["name"])) else {}
    return judge.labels.update_or_create(name=output["name"], defaults=reworded, create_defaults=description)[0].pk
