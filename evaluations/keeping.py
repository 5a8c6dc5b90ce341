"""How writers and deletion keep out of each other's way, since no foreign key guards units and results.

A writer holds a project's lock shared until its commit, and deletion holds it alone. These are advisory locks, which
write nothing and are granted in turn, so a stream of writers cannot starve a deletion.
"""

from collections.abc import Collection

from django.db.models import Model

from judgeweb.accounts.models import Project
from judgeweb.errors import NotFound
from judgeweb.sql import lock

PROJECT, UNITS = "project", "units"


def keep_project(project: Project) -> None:
    """Hold off the project's deletion until this transaction ends."""
    lock(PROJECT, project.pk, shared=True)
    if not Project.objects.filter(pk=project.pk).exists():
        raise NotFound("This project has been deleted.")


def keep_units(project_id: int, model: type[Model], ids: Collection[int]) -> set[int]:
    """Those of the units that still exist. None of them is deleted until this transaction ends."""
    lock(UNITS, project_id, shared=True)
    found = model._default_manager.filter(id__any=ids)
    return set(ids) if found.count() == len(ids) else set(found.values_list("pk", flat=True))
