"""Example runs ("experiments" in the API), and scores that were given outside Judgeweb."""

from uuid import uuid4

from django.db import models
from django.db.models.functions import Now
from django.urls import reverse

from evaluations.datasets.models import Dataset, Example
from evaluations.runs.models import Run
from evaluations.scoring.models import Status
from judges.models import ScoreType
from judgeweb.accounts.models import Project


class Source(models.TextChoices):
    HOSTED = "hosted", "Scored here"
    LOCAL = "local", "Scored by the SDK"
    LEGACY = "legacy", "Scored by the legacy SDK"


class Experiment(models.Model):
    """Several judges on one list of examples, which is in the order of their ids."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments")
    key = models.TextField(help_text="Its id in the API, which the SDK makes up.")
    name = models.TextField()
    source = models.TextField(choices=Source)
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="experiments")
    examples = models.ManyToManyField(Example, related_name="experiments")
    size = models.IntegerField(default=0)
    runs = models.ManyToManyField(Run, related_name="experiments")
    scorers = models.JSONField(default=list, help_text="The names in its local scores, in order.")
    started_by = models.TextField()
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="experiment_key_in_project")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("experiments:detail", args=[self.project.slug, self.pk])


class ReportedScore(models.Model):
    """A verdict that a client sent us. It has a result's fields, and no version behind it."""

    name = models.TextField()
    score_type = models.TextField(choices=ScoreType)
    status = models.TextField(choices=Status, default=Status.SCORED)
    label = models.TextField(blank=True)
    score = models.FloatField(null=True)
    passed = models.BooleanField(null=True)
    explanation = models.TextField(blank=True)
    metadata = models.JSONField(null=True)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        abstract = True


class LocalScore(ReportedScore):
    experiment = models.ForeignKey(Experiment, models.CASCADE, db_index=False, related_name="scores")
    unit_id = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["experiment", "name", "unit_id"], name="local_score_by_example")]


class OutsideScore(ReportedScore):
    """It names its trace or session by the client's id, because it may arrive first."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="outside_scores")
    scope = models.TextField()
    target = models.TextField()
    key = models.TextField(null=True, help_text="The client's, so that sending it again stores nothing more.")
    sent_by = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="outside_score_key_in_project")]
        indexes = [models.Index(fields=["project", "target"], name="outside_score_by_target")]
