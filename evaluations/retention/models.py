from django.db import models

from judgeweb.accounts.models import Project
from judgeweb.work import Work


class Cleanup(Work):
    """The next pass over a project that has a retention, or that has been deleted."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="cleanup")
