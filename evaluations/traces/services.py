from django.db import transaction
from django.utils import timezone

from evaluations.keeping import keep_project
from evaluations.traces.ingest import announce
from evaluations.traces.models import Span, Trace, sample_of
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role
from judgeweb.errors import Invalid

MAX_TAGS = 100


@transaction.atomic
def tag_trace(*, actor: Actor, trace_id: str, tags: list[str]) -> Trace:
    """Add tags to a trace, whose spans may be yet to come. Its results stand."""
    actor.require(Role.INGEST, "tag a trace")
    keep_project(actor.project)
    now = timezone.now()
    trace, _ = Trace.objects.select_for_update().get_or_create(
        project=actor.project,
        trace_id=trace_id,
        defaults={"start_time": now, "end_time": now, "sample": sample_of(trace_id), "tags": []},
    )
    if not set(tags) <= set(trace.tags):
        spans = Span.objects.filter(in_trace=trace, finished=True).values_list("pk", flat=True)
        announce(actor.project, list(spans), gained="tags")
    trace.tags = list(dict.fromkeys([*trace.tags, *tags]))
    if len(trace.tags) > MAX_TAGS:
        raise Invalid(f"A trace can have at most {MAX_TAGS} tags.", field="tags")
    trace.save(update_fields=["tags"])
    return trace
