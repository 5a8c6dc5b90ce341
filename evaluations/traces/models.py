"""Spans, and the traces and sessions that they make up."""

from hashlib import blake2b
from typing import ClassVar

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now

from judgeweb.accounts.models import Project

UNIT_IDS = "unit_ids"


def sample_of(key: str) -> float:
    """Where a trace or session id falls between 0 and 100. Hashed, so reruns and other judges see the same sample."""
    return int.from_bytes(blake2b(key.encode(), digest_size=4).digest()) / 2**32 * 100


class Unit(models.Model):
    """What gets one verdict. Every kind draws its ids from one sequence, so an id alone names a unit.

    Ingest is the hot path, so these tables have no foreign keys in the database and only the indexes they name.
    """

    scope: ClassVar[str]

    id = models.BigIntegerField(primary_key=True, db_default=models.Func(models.Value(UNIT_IDS), function="nextval"))
    project = models.ForeignKey(Project, models.CASCADE, db_constraint=False, db_index=False, related_name="+")
    revision = models.IntegerField(db_default=0, help_text="Goes up when the unit changes, which outdates its results.")
    changed_at = models.DateTimeField(db_default=Now(), help_text="By our clock, unlike the start and end times.")

    class Meta:
        abstract = True


class TracedUnit(Unit):
    start_time = models.DateTimeField()
    end_time = models.DateTimeField()
    sample = models.FloatField(help_text="`sample_of` the trace id; for a session, of the session id.")
    environment = models.TextField(null=True)

    class Meta:
        abstract = True


class Session(TracedUnit):
    scope = "session"

    session_id = models.TextField()
    trace_count = models.IntegerField(db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "session_id"], name="session_id_in_project")]
        indexes = [models.Index(fields=["project", "start_time", "id"], name="session_by_time")]


class Trace(TracedUnit):
    """Tags can come before any span: such a trace has a `span_count` of 0, and is neither listed nor judged."""

    scope = "trace"

    trace_id = models.TextField()
    in_session = models.ForeignKey(Session, models.DO_NOTHING, null=True, db_constraint=False, related_name="traces")
    span_count = models.IntegerField(db_default=0)
    root_ended = models.BooleanField(db_default=False, help_text="A finished span with no parent has arrived.")
    tags = ArrayField(models.TextField(), db_default=[])

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "trace_id"], name="trace_id_in_project")]
        indexes = [models.Index(fields=["project", "start_time", "id"], name="trace_by_time")]


class Span(TracedUnit):
    scope = "span"

    in_trace = models.ForeignKey(Trace, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="spans")
    latency_ms = models.FloatField()
    prompt_tokens = models.BigIntegerField(null=True)
    completion_tokens = models.BigIntegerField(null=True)
    finished = models.BooleanField(db_default=True, help_text="False for the copy that some SDKs send at the start.")
    trace_id = models.TextField()
    span_id = models.TextField()
    parent_id = models.TextField(null=True)
    name = models.TextField()
    kind = models.TextField()
    status = models.TextField(help_text="OK, ERROR or UNSET.")
    status_message = models.TextField(db_default="")
    session_id = models.TextField(null=True)
    model = models.TextField(null=True)
    input = models.TextField(null=True)
    output = models.TextField(null=True)
    attributes = models.JSONField(help_text="Flat, as sent.")
    extra = models.JSONField(null=True, help_text="The resource, events and links, where there are any.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["in_trace", "span_id"], name="span_id_in_trace")]
        indexes = [
            # The included columns let the commonest counts and run plans skip the wide rows.
            models.Index(
                fields=["project", "start_time", "id"], include=["kind", "sample", "finished"], name="span_by_time"
            )
        ]


class Arrival(models.Model):
    """Spans that live scoring has yet to look at. Written with them, so a late commit cannot be passed over."""

    project = models.ForeignKey(Project, models.CASCADE, db_constraint=False, db_index=False, related_name="+")
    span_ids = ArrayField(models.BigIntegerField())
    gained = models.TextField(db_default="", help_text="For spans that came earlier, the field that is new on them.")
    created_at = models.DateTimeField(db_default=Now())
