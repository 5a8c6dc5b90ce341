from django.db import transaction
from django.utils.text import slugify

from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role, User
from judgeweb.errors import Conflict, Forbidden
from judgeweb.names import MAX_NAME, clean_name, first_free
from judgeweb.sql import lock

ORGANIZATION_ID = "00000000-0000-4000-8000-000000000001"
"""A server is one organization. Judgment's clients insist on having an id for it."""


def can_create_projects(user: User) -> bool:
    """A project's admin runs code and invites strangers, which is not for everyone who was once let in to look."""
    return user.is_operator or user.memberships.filter(role=Role.ADMIN).exists()


@transaction.atomic
def create_project(*, name: str, user: User | None = None, by: str = "Command line") -> Project:
    """Make a project with `user` as its admin. Without a user, `by` says who made it."""
    if user and not can_create_projects(user):
        raise Forbidden("Only an admin of some project can create another.")
    name = _free_name(name)
    project = Project.objects.create(name=name, slug=_free_slug(name))
    if user:
        project.memberships.create(user=user, role=Role.ADMIN)
    Actor.for_command(project, str(user or by)).record("project.create", f"Created the project “{name}”")
    return project


def find_project(name_or_id: str) -> Project | None:
    return Project.objects.filter(name__iexact=name_or_id).first() or Project.objects.filter(slug=name_or_id).first()


@transaction.atomic
def ensure_project(*, name: str) -> Project:
    """For commands: the project with this name or id, made if there is none."""
    name = clean_name(name)
    lock("project_names")
    return find_project(name) or create_project(name=name)


@transaction.atomic
def rename_project(*, actor: Actor, name: str) -> None:
    """The id stays, so that links and exporters keep working."""
    actor.require(Role.ADMIN, "rename a project")
    project, former = actor.project, actor.project.name
    project.name = _free_name(name, own=project)
    if project.name != former:
        project.save(update_fields=["name"])
        actor.record("project.rename", f"Renamed the project from “{former}” to “{project.name}”")


def _free_name(name: str, own: Project | None = None) -> str:
    name = clean_name(name)
    lock("project_names")
    if Project.objects.filter(name__iexact=name).first() not in (None, own):
        raise Conflict(f"There is already a project called “{name}”.", field="name")
    return name


def _free_slug(name: str) -> str:
    stem = slugify(name)[:MAX_NAME] or "project"
    # These two are routes of their own under /v1/projects/.
    taken = {"resolve", "summaries", *Project.objects.filter(slug__startswith=stem).values_list("slug", flat=True)}
    return first_free(stem, taken)
