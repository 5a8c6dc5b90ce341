"""Historical runs, and the chunks of them that are still to do."""

from datetime import timedelta
from uuid import uuid4

from django.db import models
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from evaluations.scoring.models import Status
from judges.models import Version
from judgeweb.accounts.models import Project
from judgeweb.sql import IdsField
from judgeweb.work import Work


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    FAILED = "failed"


ACTIVE = (State.QUEUED, State.RUNNING)


class Run(models.Model):
    """One version over a fixed set of units. Its counts include the results that the version already had."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    version = models.ForeignKey(Version, models.CASCADE, related_name="runs")
    started_by = models.TextField()
    created_at = models.DateTimeField(db_default=Now())

    scope = models.TextField(help_text="The version's, or `example`.")
    title = models.TextField(blank=True, help_text="What the units are, when they were not chosen by the fields below.")
    filter = models.TextField(blank=True)
    start = models.DateTimeField(null=True)
    end = models.DateTimeField(null=True)
    sampling_rate = models.FloatField(default=100)
    limit = models.BigIntegerField(null=True)
    after = models.ManyToManyField("self", symmetrical=False, help_text="Runs whose results the filter needs.")
    planned = models.BooleanField(default=False, help_text="Its units are chosen.")

    state = models.TextField(choices=State, default=State.QUEUED)
    error = models.TextField(blank=True, help_text="Why it stopped.")
    total = models.BigIntegerField(default=0)
    scored = models.BigIntegerField(default=0)
    skipped = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)
    reused = models.BigIntegerField(default=0)
    labels = models.JSONField(default=dict)

    calls_models = models.BooleanField(default=False)
    tokens = models.BigIntegerField(default=0)
    cost = models.FloatField(null=True, default=0, help_text="US dollars. None if a model's price was unknown.")
    cost_cap = models.FloatField(null=True)
    step_size = models.IntegerField(default=50, help_text="How many units take about a second.")
    resumed_at = models.DateTimeField(default=timezone.now)
    done_when_resumed = models.BigIntegerField(default=0)
    progressed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["progressed_at"], condition=models.Q(state__in=ACTIVE), name="run_active")]

    def get_absolute_url(self) -> str:
        return reverse("runs:detail", args=[self.project.slug, self.pk])

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE

    @property
    def done(self) -> int:
        return self.scored + self.skipped + self.failed

    @property
    def can_resume(self) -> bool:
        return self.state in (State.CANCELLED, State.FAILED) and (self.done < self.total or not self.planned)

    @property
    def cap_reached(self) -> bool:
        return self.cost_cap is not None and (self.cost or 0) >= self.cost_cap

    @property
    def elapsed(self) -> timedelta:
        return (timezone.now() if self.is_active else self.progressed_at) - self.resumed_at

    @property
    def rate(self) -> float:
        """Units a second, since it last started or resumed."""
        return (self.done - self.done_when_resumed) / max(self.elapsed.total_seconds(), 0.001)

    @property
    def time_left(self) -> timedelta | None:
        return timedelta(seconds=(self.total - self.done) / self.rate) if self.is_active and self.rate > 0 else None


class Chunk(Work):
    run = models.ForeignKey(Run, models.CASCADE, related_name="chunks")
    unit_ids = IdsField(models.BigIntegerField())
    is_retry = models.BooleanField(db_default=False)

    @property
    def redo(self) -> list[str]:
        return [Status.FAILED] if self.is_retry else []


class Failures(models.Model):
    """Units of a run whose result is a failure, kept for a retry."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="failures")
    unit_ids = IdsField(models.BigIntegerField())
