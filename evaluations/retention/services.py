"""Setting a project's retention, and deleting a trace or a project on request."""

import logging
from uuid import uuid4

from django.db import transaction
from django.db.models import BooleanField, ExpressionWrapper, F, Func, JSONField, Value
from django.db.models.functions import Now

from evaluations import keeping
from evaluations.alerts.models import Delivery, Firing
from evaluations.retention.erasing import erase
from evaluations.retention.models import Cleanup
from evaluations.runs.models import ACTIVE, State
from evaluations.traces.models import Trace
from judgeweb import sql
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Invalid, NotFound
from judgeweb.work import ring

MAX_DAYS = 3650

log = logging.getLogger(__name__)


@transaction.atomic
def set_retention(*, actor: Actor, days: int | None) -> None:
    """None keeps everything."""
    actor.require(Role.ADMIN, "set the retention")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise Invalid(f"The retention is from 1 to {MAX_DAYS:,} days.", field="days")
    project = actor.project
    if not Project.objects.filter(pk=project.pk).update(retention_days=days):
        raise NotFound("This project has been deleted.")
    project.retention_days = days
    if days:
        _clean_now(project)
        actor.record("project.retention", f"Set the retention to {days:,} day{'s' * (days != 1)}")
    else:
        Cleanup.objects.filter(project=project).delete()
        actor.record("project.retention", "Turned the retention off")


@transaction.atomic
def delete_trace(*, actor: Actor, trace_id: str) -> None:
    """Delete a trace, labelled or not, and whatever can quote it. Copies in datasets stay."""
    actor.require(Role.ADMIN, "delete a trace")
    project = actor.project
    trace = Trace.objects.filter(project=project, trace_id=trace_id.strip().lower()).select_for_update().first()
    if trace is None:
        raise NotFound("This project has no trace with that id.")
    gone = erase(project, Trace.objects.filter(pk=trace.pk))
    _unquote_in_alerts(project, {*gone, trace.in_session_id or trace.pk})
    # A reply's key is a hash, so there is no telling which replies were about this trace.
    project.cached_replies.all().delete()
    actor.record("trace.delete", f"Deleted the trace {trace.trace_id}")


@transaction.atomic
def delete_project(*, actor: Actor, confirmation: str) -> None:
    """Close the project and free its name at once. A worker then deletes what it holds."""
    actor.require(Role.ADMIN, "delete a project")
    project = actor.project
    if confirmation.split() != project.name.split():
        raise Invalid(f"Type the project’s name, “{project.name}”, to delete it.", field="confirmation")
    sql.lock(keeping.PROJECT, project.pk)
    unused = f"deleted-{uuid4()}"
    Project.objects.filter(pk=project.pk).update(deleted=True, name=unused, slug=unused)
    for access in (project.keys, project.memberships, project.invitations):
        access.all().delete()
    project.runs.filter(state__in=ACTIVE).update(state=State.CANCELLED)
    project.judges.update(paused=True)
    Delivery.objects.filter(firing__project=project, state="pending").delete()
    _clean_now(project)
    # The audit log goes with the project.
    log.info("%r deleted the project %r", actor.name, project.name)


def _clean_now(project: Project) -> None:
    """Dropping the claim keeps a pass that is under way from putting off this one."""
    Cleanup.objects.update_or_create(project=project, defaults={"due_at": Now(), "claim": None})
    ring("evaluations.retention.tasks.clean")


def _unquote_in_alerts(project: Project, ids: set[int]) -> None:
    known = Value({"ids": sorted(ids)}, JSONField())
    quotes = Func(F("data"), Value("$.units[*] ? (@.id == $ids[*])"), known, function="jsonb_path_exists")
    firings = Firing.objects.filter(project=project).alias(quotes=ExpressionWrapper(quotes, BooleanField()))
    for firing in firings.filter(quotes=True).select_for_update():
        firing.data["units"] = [unit for unit in firing.data["units"] if unit["id"] not in ids]
        firing.save(update_fields=["data"])
