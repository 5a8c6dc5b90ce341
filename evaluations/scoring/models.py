"""What the judges said, and running totals of it."""

import pgtrigger
from django.db import models
from django.db.models.functions import Now

from judges.models import Version


class Status(models.TextChoices):
    SCORED = "scored"
    SKIPPED = "skipped"
    FAILED = "failed"


def _tallying(name: str, operation: pgtrigger.Operation, sign: str, **rows: str) -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name=name,
        when=pgtrigger.After,
        operation=operation,
        level=pgtrigger.Statement,
        referencing=pgtrigger.Referencing(**rows),
        func=f"""
            INSERT INTO scoring_tally (version_id, hour, status, label, passed, count, score_count, score_sum, last_at)
            SELECT version_id, date_bin('1 hour', unit_time, TIMESTAMPTZ '2000-01-01 00:00Z'), status, label, passed,
                   {sign}count(*), {sign}count(score), {sign}coalesce(sum(score), 0), max(created_at)
            FROM changed WHERE unit_time IS NOT NULL GROUP BY 1, 2, 3, 4, 5;
            RETURN NULL;
        """,
    )


class Result(models.Model):
    """A version's outcome on a unit. Never updated: a fresher one takes its place."""

    pk = models.CompositePrimaryKey("version", "unit_id")
    unit_id = models.BigIntegerField()
    unit_time = models.DateTimeField(null=True, help_text="When the unit started. None for a dataset example.")
    created_at = models.DateTimeField(db_default=Now())
    score = models.FloatField(null=True)
    version = models.ForeignKey(Version, models.CASCADE, db_constraint=False, db_index=False, related_name="results")
    revision = models.IntegerField(default=0, help_text="The unit's, when it was judged.")
    passed = models.BooleanField(null=True)
    status = models.TextField(choices=Status)
    label = models.TextField(blank=True, db_collation="C", help_text="Empty for a skip or a failure, and only then.")
    explanation = models.TextField(blank=True, help_text="For a skip or a failure, the reason.")
    metadata = models.JSONField(null=True)

    class Meta:
        # The label leads, or PostgreSQL might take this index to look up a unit in a version that it believes empty.
        indexes = [models.Index(fields=["label", "version", "unit_id"], name="result_by_label")]
        triggers = [
            _tallying("count_in", pgtrigger.Insert, "+", new="changed"),
            _tallying("count_out", pgtrigger.Delete, "-", old="changed"),
        ]


class Tally(models.Model):
    """Results counted by their unit's hour, so that no chart or rate reads the results themselves.

    Triggers only append rows, so writers never wait for each other. Always sum them; a sweep merges them.
    """

    version = models.ForeignKey(Version, models.DO_NOTHING, db_constraint=False, related_name="tallies")
    hour = models.DateTimeField()
    status = models.TextField(choices=Status)
    label = models.TextField(blank=True)
    passed = models.BooleanField(null=True)
    count = models.BigIntegerField()
    score_count = models.BigIntegerField()
    score_sum = models.FloatField()
    last_at = models.DateTimeField(help_text="When the latest of these results was stored.")
    merged = models.BooleanField(db_default=False)

    class Meta:
        indexes = [models.Index(fields=["version", "hour"], condition=models.Q(merged=False), name="tally_unmerged")]
