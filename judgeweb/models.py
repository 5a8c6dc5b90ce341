from django.db import models
from django.db.models.functions import Now


class Heartbeat(models.Model):
    """One worker process, and when it last proved that it was working."""

    worker = models.TextField(primary_key=True)
    seen_at = models.DateTimeField(db_default=Now())
