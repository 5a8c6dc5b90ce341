"""People's labels, and what stands between a version and production."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Now

from judges.models import Judge, Scope, Version


class Source(models.TextChoices):
    """How a unit came to be labelled. Only a random sample describes all traffic."""

    SAMPLE = "sample", "Random sample"
    CHANGED = "changed", "Changed verdicts"
    FAILURES = "failures", "Failing verdicts"
    SECOND = "second", "Second opinion"
    PANEL = "panel", "Span panel"
    API = "api", "API or import"


class Review(models.Model):
    """One person's label on one unit. It belongs to the judge, so it tests every version."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="reviews", db_index=False)
    scope = models.TextField(choices=Scope)
    unit_id = models.BigIntegerField(db_index=True)
    reviewer = models.TextField()
    label = models.TextField(blank=True, help_text="Empty when a numeric judge's unit was given a score.")
    score = models.FloatField(null=True)
    note = models.TextField(blank=True)
    source = models.TextField(choices=Source)
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "unit_id", "reviewer"], name="one_label_per_person")]


def _percentage() -> "models.FloatField[float | None, float | None]":
    return models.FloatField(null=True, blank=True, validators=[MinValueValidator(0), MaxValueValidator(100)])


class Gates(models.Model):
    """What a version must show before it is promoted."""

    judge = models.OneToOneField(Judge, models.CASCADE, primary_key=True, related_name="gates")
    min_agreement = _percentage()
    no_regressions = models.BooleanField(default=False)
    max_error_rate = _percentage()
    max_changed = _percentage()

    @property
    def rules(self) -> dict[str, str]:
        """The gates that are set, in words, by field."""
        wording = {
            "min_agreement": "At least {:g}% agreement with people",
            "no_regressions": "No labelled case that production gets right goes wrong",
            "max_error_rate": "At most {:g}% of units give an error",
            "max_changed": "At most {:g}% of verdicts change",
        }
        values = {name: getattr(self, name) for name in wording}
        return {name: wording[name].format(v) for name, v in values.items() if v is not None and v is not False}


class PromotionRequest(models.Model):
    """A developer's wish that an admin promote this version. A judge has at most one."""

    judge = models.OneToOneField(Judge, models.CASCADE, primary_key=True, related_name="promotion_request")
    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    requested_by = models.TextField()
    note = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now=True)
