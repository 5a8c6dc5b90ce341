"""When a trace or session is ready to be judged. All of it goes by our clock, never the sender's."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from evaluations.live.models import Wait
from evaluations.traces.models import Session, Trace
from judges.models import Version

QUIET = timedelta(seconds=2)
WITHOUT_ROOT = timedelta(minutes=2)
NEVER_QUIET = timedelta(hours=1)
"""How much longer than its usual wait a unit that keeps growing can put off its verdict."""

DEFAULT_SESSION_TRACES = 5
DEFAULT_IDLE_MINUTES = 5


class Timing(NamedTuple):
    ready_at: datetime | None
    new_traces: list[int]


class SessionRule(NamedTuple):
    """A session is judged after this many new traces, or after this long without a span. One at least is set."""

    traces: int | None
    idle: timedelta | None


def session_rule(version: Version) -> SessionRule:
    traces = ceil(version.session_min_traces or DEFAULT_SESSION_TRACES) if version.session_count_enabled else None
    minutes = min(version.session_max_wait_minutes or DEFAULT_IDLE_MINUTES, 366 * 24 * 60)
    return SessionRule(traces, None if traces and version.session_idle_enabled is False else timedelta(minutes=minutes))


def longest_wait(version: Version) -> timedelta:
    idle = session_rule(version).idle if version.scope == Session.scope else None
    return NEVER_QUIET + (idle or timedelta())


def of_traces(ids: Collection[int]) -> dict[int, datetime]:
    traces = Trace.objects.filter(id__any=ids).values_list("id", "changed_at", "root_ended")
    return {pk: changed_at + (QUIET if root_ended else WITHOUT_ROOT) for pk, changed_at, root_ended in traces}


def of_sessions(version: Version, ids: Collection[int], arrived: Collection[int]) -> dict[int, Timing]:
    """`arrived` are the traces that have just had spans."""
    rule = session_rule(version)
    traces: dict[int, set[int]] = defaultdict(set)
    if rule.traces:
        waits = Wait.objects.filter(version=version, unit_id__any=ids).values_list("unit_id", "new_traces")
        traces.update((session, set(new_traces)) for session, new_traces in waits)
        for session, trace in Trace.objects.filter(id__any=arrived).values_list("in_session", "id"):
            traces[session].add(trace)
    enough = set().union(*(found for found in traces.values() if rule.traces and len(found) >= rule.traces))
    trace_ready = of_traces(enough) if enough else {}
    timings = {}
    for pk, changed_at in Session.objects.filter(id__any=ids).values_list("id", "changed_at"):
        moments = [changed_at + rule.idle] if rule.idle else []
        if rule.traces:
            # A trace counts once it is complete itself.
            complete = sorted(trace_ready[trace] for trace in traces[pk] if trace in trace_ready)
            moments += complete[rule.traces - 1 : rule.traces]
        timings[pk] = Timing(min(moments, default=None), sorted(traces[pk]))
    return timings
