"""Uploads. They live in the database, because the web server and the workers may share no disk."""

from django.db import models
from django.db.models.functions import Now
from django.urls import reverse

from judgeweb.accounts.models import Project
from judgeweb.work import Work


class State(models.TextChoices):
    WAITING = "waiting", "Not imported yet"
    IMPORTING = "importing"
    DONE = "done", "Imported"
    STOPPED = "stopped"


class Upload(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    name = models.TextField()
    size = models.BigIntegerField()
    actor = models.TextField(help_text="Who uploaded it, and then who started its import.")
    role = models.TextField()
    state = models.TextField(choices=State, default=State.WAITING)
    options = models.JSONField(default=dict)
    report = models.JSONField(default=dict)
    position = models.BigIntegerField(default=0, help_text="Bytes read so far.")
    error = models.TextField(blank=True, help_text="Why it stopped.")
    created_at = models.DateTimeField(db_default=Now())
    started_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("files:upload", args=[self.project.slug, self.pk])


class Piece(models.Model):
    """Part of an upload's content, kept until it is imported."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="pieces", db_index=False)
    number = models.IntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "number"], name="piece_number_in_upload")]


class PendingImport(Work):
    upload = models.OneToOneField(Upload, models.CASCADE, related_name="pending")
