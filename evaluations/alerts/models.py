"""Verdicts that met an action group's condition, the firings that they caused, and each firing's deliveries."""

from urllib.parse import urlsplit
from uuid import uuid4

from django.db import models
from django.db.models.functions import Now

from judges.models import Judge
from judgeweb.accounts.models import Project
from judgeweb.work import Work


class Event(models.TextChoices):
    FIRED = "alert.fired", "Alert"
    PROMOTED = "judge.promoted", "Promotion"
    ROLLED_BACK = "judge.rolled_back", "Rollback"
    TEST = "test", "Test"


class Firing(models.Model):
    """One event. It keeps all that it said, and so outlives its judge and its units."""

    uid = models.UUIDField(default=uuid4, unique=True, help_text="The event id that receivers see.")
    project = models.ForeignKey(Project, models.CASCADE, db_constraint=False, db_index=False, related_name="firings")
    judge = models.ForeignKey(Judge, models.SET_NULL, null=True, db_constraint=False, db_index=False, related_name="+")
    group_id = models.TextField(blank=True)
    event = models.TextField(choices=Event)
    summary = models.TextField()
    data = models.JSONField()
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["project", "id"], name="firing_in_project"),
            models.Index(fields=["judge", "group_id", "created_at"], name="firing_of_group"),
        ]


class Hit(models.Model):
    """A unit that met a group's condition. There is one for good, so a fresh verdict cannot raise the alert again."""

    judge = models.ForeignKey(Judge, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    group_id = models.TextField()
    unit_id = models.BigIntegerField()
    at = models.DateTimeField(help_text="When the unit arrived, so that a backlog is not mistaken for a burst.")
    firing = models.ForeignKey(
        Firing, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="hits"
    )
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "group_id", "unit_id"], name="hit_once")]
        indexes = [
            models.Index(fields=["judge", "group_id", "at"], condition=models.Q(firing=None), name="hit_unfired"),
            models.Index(fields=["firing"], condition=models.Q(firing__isnull=False), name="hit_of_firing"),
        ]


class State(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class ActionType(models.TextChoices):
    WEBHOOK = "webhook"
    EMAIL = "email"
    SLACK = "slack"
    DATASET = "dataset", "Add to dataset"
    RUN_JUDGES = "run_behavior", "Run evaluators"


class Delivery(Work):
    """One action of a firing. Unlike other work it stays when it is done, as the record."""

    firing = models.ForeignKey(Firing, models.CASCADE, related_name="deliveries")
    type = models.TextField(choices=ActionType)
    config = models.JSONField(help_text="The action's, with secrets encrypted.")
    state = models.TextField(choices=State, default=State.PENDING)
    detail = models.TextField(blank=True, help_text="How the latest attempt ended.")

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["due_at"], condition=models.Q(state=State.PENDING), name="delivery_pending")]

    @property
    def target(self) -> str:
        """Where it goes, as viewers may see it. A URL's path can hold a token."""
        return urlsplit(self.config.get("url", "")).hostname or self.config.get("email_address", "")

    @property
    def detail_for_viewers(self) -> str:
        """Without the receiver's own words, since an error page often repeats the address."""
        return " ".join(self.detail.split()[:2]) if self.detail.startswith("HTTP ") else self.detail


class Webhook(models.Model):
    """Hears of every promotion and rollback in a project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks")
    url = models.TextField()
    secret = models.TextField(help_text="Encrypted.")
    authorization = models.TextField(blank=True, help_text="The header's value, encrypted.")

    class Meta:
        ordering = ["pk"]

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    def as_delivery(self) -> Delivery:
        config = {"url": self.url, "secret": self.secret, "authorization": self.authorization}
        return Delivery(type=ActionType.WEBHOOK, config=config)
