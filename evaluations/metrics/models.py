from django.db import models

from judgeweb.accounts.models import Project


class Intake(models.Model):
    """What ingest has done. Rows are only added, so writers never wait. Always sum them; a sweep merges them."""

    project = models.ForeignKey(Project, models.CASCADE, db_constraint=False, db_index=False, related_name="+")
    new = models.BigIntegerField(default=0)
    replaced = models.BigIntegerField(default=0)
    unchanged = models.BigIntegerField(default=0)
    rejected = models.BigIntegerField(default=0)
    refused = models.BigIntegerField(default=0, help_text="Whole requests. The others count spans.")
    merged = models.BooleanField(default=False)

    SPANS = ("new", "replaced", "unchanged", "rejected")
    TOTALS = (*SPANS, "refused")
