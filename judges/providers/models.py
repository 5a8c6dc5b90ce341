"""A project's model providers, what it has spent with them, and the replies that it has paid for."""

from django.db import models
from django.db.models.functions import Now

from judges.models import Implementation
from judges.runtime.prompts import LEVELS
from judgeweb.accounts.models import Project

EMBEDDING = "embedding"
PURPOSES = (*LEVELS, EMBEDDING)

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 256
DEFAULT_DAILY_CAP = 50.0
DEFAULT_MAX_TOKENS = 4096


class Kind(models.TextChoices):
    OPENAI = "openai", "OpenAI-compatible"
    ANTHROPIC = "anthropic", "Anthropic"


DEFAULT_URLS: dict[str, str] = {Kind.OPENAI: "https://api.openai.com/v1", Kind.ANTHROPIC: "https://api.anthropic.com"}


class Provider(models.Model):
    """Versions refer to a provider by its name, which therefore never changes."""

    id = models.AutoField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="providers")
    name = models.CharField(max_length=100)
    kind = models.TextField(choices=Kind)
    base_url = models.TextField()
    encrypted_key = models.TextField(blank=True)
    may_be_private = models.BooleanField(default=False, help_text="The operator chose this very address.")
    is_default = models.BooleanField(default=False)
    concurrency = models.PositiveIntegerField(default=DEFAULT_CONCURRENCY)
    prices = models.JSONField(default=dict, help_text="{input, output} in US dollars a million tokens, by model.")
    created_at = models.DateTimeField(db_default=Now())
    model_names = models.JSONField(default=dict, help_text="The model for each reasoning level, and for embedding.")

    class Meta:
        ordering = ["-is_default", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="provider_name_in_project"),
            models.UniqueConstraint(fields=["project"], condition=models.Q(is_default=True), name="one_default"),
        ]

    def __str__(self) -> str:
        return self.name

    def model_for(self, purpose: str) -> str | None:
        """A level with no model of its own takes the nearest one below it, or else above."""
        at = PURPOSES.index(purpose)
        choices = [purpose] if purpose == EMBEDDING else [*reversed(LEVELS[: at + 1]), *LEVELS[at + 1 :]]
        return next(filter(None, map(self.model_names.get, choices)), None)


class Pin(models.Model):
    """The model of an implementation that was saved before the project had one. It is set once."""

    pk = models.CompositePrimaryKey("implementation", "purpose")
    implementation = models.ForeignKey(Implementation, models.CASCADE, db_index=False, related_name="pins")
    purpose = models.TextField()
    provider = models.TextField()
    model = models.TextField()


class Budget(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="budget")
    daily_cap = models.FloatField(null=True, help_text="US dollars. None is no cap.")


class Spending(models.Model):
    """Running totals. Always sum them: concurrent calls add to different shards, so as not to wait for each other."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="spending")
    day = models.DateField(help_text="In UTC.")
    job = models.UUIDField(null=True, db_index=True)
    provider = models.TextField()
    model = models.TextField()
    shard = models.SmallIntegerField()
    calls = models.BigIntegerField()
    unpriced_calls = models.BigIntegerField()
    prompt_tokens = models.BigIntegerField()
    completion_tokens = models.BigIntegerField()
    cost = models.FloatField(help_text="US dollars, with unpriced calls at the assumed price.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "day", "job", "provider", "model", "shard"], nulls_distinct=False, name="one_total"
            )
        ]


class Hold(models.Model):
    """The most that a call in flight can cost. It counts against the caps for as long as its request is locked."""

    request_lock = models.BigIntegerField(primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="+")
    job = models.UUIDField(null=True)
    cost = models.FloatField()


class CachedReply(models.Model):
    key = models.BinaryField(primary_key=True, help_text="A hash of the project, the address and the whole request.")
    project = models.ForeignKey(Project, models.CASCADE, related_name="cached_replies")
    reply = models.BinaryField()
    created_at = models.DateTimeField(db_default=Now(), db_index=True)
