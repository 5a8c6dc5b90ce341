"""A judge, its immutable versions, and the record of which one was in production."""

from functools import cached_property
from typing import NamedTuple, Self
from uuid import uuid4

import msgspec
import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now
from django.urls import reverse

from judges.filters import syntax, triggers
from judges.runtime import fields
from judges.runtime.types import Output, Spec
from judgeweb.accounts.models import Project
from judgeweb.errors import NotFound


class JudgeType(models.TextChoices):
    DETERMINISTIC = "deterministic", "Template"
    CUSTOM = "custom", "Code"
    PROMPT = "prompt", "LLM judge"


class ScoreType(models.TextChoices):
    BINARY = "binary"
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"


class Scope(models.TextChoices):
    SPAN = "span"
    TRACE = "trace"
    SESSION = "session"


class Cadence(models.TextChoices):
    CONTINUOUS = "continuous", "Continuous"
    ON_DEMAND = "on_demand", "On demand"


class Number(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @classmethod
    def parse(cls, text: str) -> Self:
        major, _, minor = text.partition(".")
        if not (major.isdecimal() and minor.isdecimal() and len(text) < 22):
            raise NotFound(f"“{text}” is not a version number such as 0.1.")
        return cls(int(major), int(minor))


class Judge(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="judges")
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    judge_type = models.TextField(choices=JudgeType)
    score_type = models.TextField(choices=ScoreType)
    production = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    promoted_at = models.DateTimeField(null=True)
    lineage = ArrayField(
        models.IntegerField(),
        default=list,
        help_text="Ids of the versions that have been in production, most recent first: whose results a unit shows.",
    )
    shadow = models.ForeignKey("Version", models.SET_NULL, null=True, related_name="+")
    paused = models.BooleanField(default=False)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="judge_name_in_project")]
        triggers = [pgtrigger.ReadOnly(name="types_never_change", fields=["judge_type", "score_type"])]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("overview:judge", args=[self.project.slug, self.pk])

    def latest(self) -> "Version":
        """The version saved last, whatever its number."""
        return self.versions.select_related("implementation").latest("pk")

    def current(self) -> "Version":
        """The production version, or the latest if there is none."""
        return self.production or self.latest()

    def version(self, number: Number) -> "Version":
        found = self.versions.select_related("implementation").filter(major=number.major, minor=number.minor).first()
        if found is None:
            raise NotFound(f"“{self}” has no version {number}.")
        return found


class Label(models.Model):
    """One possible output. Its id stays the same across versions; whether it passes is for each version to say."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="labels")
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "name"], name="label_name_in_judge")]


class Implementation(models.Model):
    """The checks, code or prompt. Versions that differ only in their settings share one."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="implementations")
    config = models.JSONField()

    class Meta:
        triggers = [pgtrigger.Protect(name="immutable", operation=pgtrigger.Update)]


class Version(models.Model):
    """A complete snapshot. Unsaved, it is the draft that the editor tests and that `save_version` stores."""

    id = models.AutoField(primary_key=True)
    uid = models.UUIDField(default=uuid4, unique=True)
    judge = models.ForeignKey(Judge, models.CASCADE, related_name="versions")
    major = models.PositiveIntegerField(default=0)
    minor = models.PositiveIntegerField(default=0)
    author = models.TextField()
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())

    implementation = models.ForeignKey(Implementation, models.CASCADE, related_name="versions")
    outputs = models.JSONField(default=list, help_text="The labels, each as {id, name, description, passes}.")
    threshold = models.FloatField(default=0.5)
    higher_is_better = models.BooleanField(default=True)

    scope = models.TextField(choices=Scope, default=Scope.SPAN)
    filter = models.TextField(blank=True, help_text="Spans that qualify. A trace or session does if one of its does.")
    triggers = models.JSONField(null=True, blank=True, help_text="The API's span triggers, as they were sent.")
    span_filter = models.TextField(blank=True, help_text="Which spans of a trace or session the judge sees.")

    cadence = models.TextField(choices=Cadence, default=Cadence.ON_DEMAND)
    sampling_rate = models.FloatField(default=100)
    environments = ArrayField(models.TextField(), null=True, blank=True, help_text="None or empty means all.")
    session_count_enabled = models.BooleanField(null=True, blank=True)
    session_min_traces = models.FloatField(null=True, blank=True)
    session_idle_enabled = models.BooleanField(null=True, blank=True)
    session_max_wait_minutes = models.FloatField(null=True, blank=True)

    action_groups = models.JSONField(default=list, blank=True, help_text="As in the API, with secrets encrypted.")

    copied_from: "Version | None" = None
    """Known only while it is a draft."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "major", "minor"], name="version_number_in_judge")]
        triggers = [pgtrigger.Protect(name="immutable", operation=pgtrigger.Update)]

    def __str__(self) -> str:
        return str(self.number)

    @property
    def number(self) -> Number:
        return Number(self.major, self.minor)

    @property
    def config(self) -> dict:
        return self.implementation.config

    @property
    def is_production(self) -> bool:
        return self.pk is not None and self.judge.production_id == self.pk

    @property
    def conditions(self) -> list[syntax.Node]:
        """What a unit must meet to qualify: the filter and the triggers."""
        return [node for node in (syntax.parse(self.filter), *triggers.translate(self.triggers)) if node]

    @property
    def upstream(self) -> set[str]:
        """The names of the judges whose results this version needs first."""
        return self.filters_on | self.reads_results_of

    @cached_property
    def reads_results_of(self) -> set[str]:
        """The judges that its checks, code or prompt name in a field. A comment can add one that does not exist."""
        return {name for name, _ in fields.results_named(self.config)} - {self.judge.name}

    @property
    def filters_on(self) -> set[str]:
        """The judges that its filters name."""
        return {verdict.judge for verdict in self._verdicts if not verdict.version}

    def scopes_asked_of(self, judge: str) -> set[str]:
        """The scopes at which its filters and fields look for that judge's results."""
        named = [*((verdict.judge, verdict.scope) for verdict in self._verdicts), *fields.results_named(self.config)]
        return {scope for name, scope in named if name == judge}

    @property
    def _verdicts(self) -> list[syntax.Verdict]:
        return syntax.verdicts(*self.conditions, syntax.parse(self.span_filter))

    @cached_property
    def spec(self) -> Spec:
        return Spec(
            judge_type=self.judge.judge_type,
            score_type=self.judge.score_type,
            config=self.config,
            outputs=msgspec.convert(self.outputs, tuple[Output, ...]),
            threshold=self.threshold,
            higher_is_better=self.higher_is_better,
            project=self.judge.project_id,
        )


class Promotion(models.Model):
    """One move of production."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="promotions")
    before = models.ForeignKey(Version, models.CASCADE, null=True, related_name="+")
    after = models.ForeignKey(Version, models.CASCADE, related_name="+")
    is_rollback = models.BooleanField(default=False)
    actor = models.TextField()
    reason = models.TextField(blank=True)
    evidence = models.JSONField(default=dict)
    overridden = ArrayField(models.TextField(), default=list, help_text="The objections that an admin set aside.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        triggers = [pgtrigger.Protect(name="immutable", operation=pgtrigger.Update)]
