"""Live work. A unit goes from an `Arrival`, perhaps through a `Wait`, into a `Job`, and leaves that with a result.

Dispatch is a hot path, and must not hold up the deletion of a judge, so no foreign key here is in the database.
"""

from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now

from judges.models import Judge, Version
from judgeweb.accounts.models import Project
from judgeweb.work import Work


def _loose_key(model: type[models.Model]) -> Any:
    return models.ForeignKey(model, models.CASCADE, db_constraint=False, db_index=False, related_name="+")


class Wait(models.Model):
    """A unit that is not ready for a version: its trace or session is still going, or its filter needs a result."""

    pk = models.CompositePrimaryKey("version", "unit_id")
    version = _loose_key(Version)
    unit_id = models.BigIntegerField()
    project = _loose_key(Project)
    ready_at = models.DateTimeField(null=True, help_text="None for a session that only more traces can make ready.")
    due_at = models.DateTimeField(null=True, db_index=True, help_text="The next look. After `ready_at` while held up.")
    new_traces = ArrayField(models.BigIntegerField(), help_text="A session's, since its last verdict.")
    alerts = models.BooleanField()
    created_at = models.DateTimeField(db_default=Now())


class Job(Work):
    """Units that a version has chosen, and is yet to score."""

    version = _loose_key(Version)
    unit_ids = ArrayField(models.BigIntegerField(), help_text="In order.")
    lowest_id = models.BigIntegerField()
    highest_id = models.BigIntegerField()
    size = models.IntegerField()
    ready_at = models.DateTimeField(help_text="Lag is measured from here.")
    alerts = models.BooleanField(help_text="Whether the verdicts may fire actions.")
    urgent = models.BooleanField(help_text="Someone is watching. These have a queue of their own.")

    class Meta:
        indexes = [models.Index(fields=["version", "urgent", "id"], name="job_queue")]


class SentExample(models.Model):
    """The fields that an application sent for a judge to see, when it asked for a unit to be judged."""

    pk = models.CompositePrimaryKey("judge", "unit_id")
    judge = _loose_key(Judge)
    unit_id = models.BigIntegerField()
    data = models.JSONField()
    created_at = models.DateTimeField(db_default=Now(), db_index=True)


class Stall(models.Model):
    """Why a version cannot go on. Its work is kept, and tried again at `retry_at`."""

    pk = models.CompositePrimaryKey("version", "in_filter")
    version = _loose_key(Version)
    in_filter = models.BooleanField(help_text="It cannot choose units, rather than not score them.")
    reason = models.TextField()
    since = models.DateTimeField(db_default=Now())
    retry_at = models.DateTimeField()


class Count(models.Model):
    """What live scoring did, by the hour. Rows are only added, so writers never wait. Always sum them."""

    version = _loose_key(Version)
    hour = models.DateTimeField()
    merged = models.BooleanField(default=False)

    missed = models.BigIntegerField(default=0, help_text="Spans that arrived while the judge was paused.")
    seen = models.BigIntegerField(default=0)
    matched = models.BigIntegerField(default=0)
    sampled = models.BigIntegerField(default=0)
    scored = models.BigIntegerField(default=0)
    skipped = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)
    lag_sum = models.FloatField(default=0, help_text="Seconds, over the scored, skipped and failed.")

    TOTALS = ("missed", "seen", "matched", "sampled", "scored", "skipped", "failed", "lag_sum")

    class Meta:
        indexes = [
            models.Index(fields=["version", "hour"], name="count_by_hour"),
            models.Index(fields=["id"], condition=models.Q(merged=False), name="count_unmerged"),
        ]
