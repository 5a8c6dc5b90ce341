"""Who is acting, in which project, and with which role."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django_htmx.middleware import HtmxDetails

from judgeweb.accounts.models import AuditEntry, Membership, Project, Role, User, digest
from judgeweb.errors import Forbidden

_INCLUDES: dict[str, set[str]] = {
    Role.ADMIN: {Role.ADMIN, Role.DEVELOPER, Role.VIEWER, Role.INGEST},
    Role.DEVELOPER: {Role.DEVELOPER, Role.VIEWER, Role.INGEST},
    Role.VIEWER: {Role.VIEWER},
    Role.INGEST: {Role.INGEST},
}


@dataclass(frozen=True)
class Actor:
    """A person, an API key or a command, acting in one project."""

    project: Project
    role: str
    name: str
    user: User | None = None

    @classmethod
    def for_key(cls, token: str) -> "Actor | None":
        # Every API request asks this, and the ORM would take several times longer to build it than it takes to run.
        statement = """
            SELECT project.*, key.role, key.name AS key_name FROM accounts_apikey AS key
            JOIN accounts_project AS project ON project.id = project_id WHERE digest = %s AND revoked_at IS NULL
        """
        projects: Any = Project.objects.raw(statement, [digest(token)])
        return next((cls(project, project.role, f"API key “{project.key_name}”") for project in projects), None)

    @classmethod
    def for_command(cls, project: Project, name: str = "Command line") -> "Actor":
        return cls(project, Role.ADMIN, name)

    @property
    def is_admin(self) -> bool:
        return self.has(Role.ADMIN)

    @property
    def is_developer(self) -> bool:
        return self.has(Role.DEVELOPER)

    def has(self, role: str) -> bool:
        return role in _INCLUDES[self.role]

    def require(self, role: str, to: str = "do this") -> None:
        if not self.has(role):
            raise Forbidden(f"It takes the {role} role to {to}; yours is {self.role}.")

    def record(self, action: str, summary: str) -> None:
        AuditEntry.objects.create(project=self.project, actor=self.name, action=action, summary=summary)


class PageRequest(HttpRequest):
    """A request that `page` has let through."""

    user: User
    actor: Actor
    project: Project
    htmx: HtmxDetails


View = Callable[..., HttpResponseBase]


def page(role: str) -> Callable[[View], View]:
    """Open a page to the project's members with this role. To outsiders the project does not exist."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: PageRequest, project: str, **kwargs: Any) -> HttpResponseBase:
            request.actor = _member(request.user, project)
            request.project = request.actor.project
            request.actor.require(role)
            return view(request, **kwargs)

        guarded.role = role  # type: ignore[attr-defined]
        return login_required(guarded)

    return decorate


def _member(user: User, slug: str) -> Actor:
    if user.is_operator:
        return Actor(get_object_or_404(Project, slug=slug), Role.ADMIN, str(user), user)
    membership = get_object_or_404(Membership.objects.select_related("project"), user=user, project__slug=slug)
    return Actor(membership.project, membership.role, str(user), user)


def context(request: HttpRequest) -> dict[str, Any]:
    """Give every template of a project's page its actor, its project and the projects to switch to."""
    actor = getattr(request, "actor", None)
    if actor is None or actor.user is None:
        return {}
    return {"actor": actor, "project": actor.project, "projects": actor.user.projects()}
