"""Dispatch: turning what ingest has stored into each version's work."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cache
from typing import Any

import msgspec
from django.db import transaction
from django.db.models.fields.json import KeyTransform

from evaluations.live import queues, routing
from evaluations.live.lineup import Lineup, current
from evaluations.live.models import SentExample
from evaluations.relatives import pairs, related
from evaluations.traces.models import Span
from judges.filters import syntax
from judges.models import Version
from judgeweb.sql import run
from judgeweb.storable import clean

SPANS_AT_ONCE = 5_000
ARRIVALS_AT_ONCE = 500
REQUEST_KEY = "judgment.pending_trace_eval"

_BOOKKEEPING = {"example_id", "created_at", "trace_id", "span_id"}


class _Named(msgspec.Struct):
    name: str


class _Request(msgspec.Struct):
    """One call of the SDK's `async_evaluate`."""

    judges: list[_Named]
    examples: list[dict[str, Any]] = []


@transaction.atomic
def step(project_id: int) -> bool:
    """Take a batch of the project's arrivals, and of its waits that are over. True if it left some."""
    routing.lock(project_id)
    taken, times = _take(project_id)
    backlog = sum(map(len, taken.values())) >= SPANS_AT_ONCE or len(times) >= ARRIVALS_AT_ONCE
    lineup = current(project_id) if taken else None
    if lineup and lineup.versions:
        if new := set(taken.pop("", ())):
            _offer(lineup, new, min(times))
        for field, span_ids in taken.items():
            _offer_again(lineup, field, set(span_ids) - new, min(times))
    if due := routing.due_waits(project_id, max(times) if backlog else None):
        routing.settle(lineup or current(project_id), due)
    return backlog or len(due) == routing.SETTLE_AT_ONCE


def _take(project_id: int) -> tuple[dict[str, list[int]], list[datetime]]:
    """Span ids by the field that they gained, the new ones under "", and the time of each arrival."""
    statement = """
        WITH oldest AS (
            SELECT id, cardinality(span_ids) AS size FROM traces_arrival WHERE project_id = %s ORDER BY id LIMIT %s
        ), counted AS (SELECT id, sum(size) OVER (ORDER BY id) - size AS before FROM oldest)
        DELETE FROM traces_arrival WHERE id = ANY(ARRAY(SELECT id FROM counted WHERE before < %s))
        RETURNING gained, span_ids, created_at
    """
    arrivals = run(statement, project_id, ARRIVALS_AT_ONCE, SPANS_AT_ONCE)
    taken: dict[str, list[int]] = defaultdict(list)
    for gained, span_ids, _ in arrivals:
        taken[gained] += span_ids
    return taken, [moment for _, _, moment in arrivals]


def _offer(lineup: Lineup, span_ids: set[int], since: datetime) -> None:
    units = cache(lambda scope: related("span", span_ids, scope))
    requests = _requests(span_ids)
    for version in lineup.versions.values():
        continuous, examples = lineup.is_continuous(version), requests.get(version.judge.name, {})
        if not continuous and not examples:
            continue
        if version.judge.paused:
            queues.count(version, since, missed=len(span_ids if continuous else examples))
            continue
        asked = _keep_examples(version, examples) if examples else set()
        traces = units("trace") if version.scope == "session" else ()
        routing.offer(
            version, units(version.scope) if continuous else asked, since, traces=traces, asked=not continuous
        )


def _offer_again(lineup: Lineup, field: str, span_ids: set[int], since: datetime) -> None:
    """A tag, or the session that a late root brings, can make a filter match what it passed over."""
    for version in lineup.versions.values():
        filters_on_it = any(test.field == syntax.Column(field) for test in syntax.tests(*version.conditions))
        if span_ids and filters_on_it and lineup.is_continuous(version) and not version.judge.paused:
            routing.offer(version, related("span", span_ids, version.scope), since)


def _requests(span_ids: Collection[int]) -> dict[str, dict[int, dict[str, Any]]]:
    """By judge name, the spans that ask to be judged by it, each with the fields that it sends along."""
    spans = Span.objects.filter(id__any=span_ids, attributes__has_key=REQUEST_KEY).order_by("end_time")
    requests: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    for pk, value in spans.values_list("id", KeyTransform(REQUEST_KEY, "attributes")):
        for name, example in _read(value):
            requests[name][pk] = example
    return requests


def _read(value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """An attribute that is not what the SDK writes asks for nothing."""
    try:
        parsed = msgspec.json.decode(value) if isinstance(value, str) else value
        requests = msgspec.convert(clean(parsed), list[_Request])
    except (ValueError, RecursionError):
        return
    for request in requests:
        sent = request.examples[-1] if request.examples else {}
        example = {key: field for key, field in sent.items() if key not in _BOOKKEEPING and field is not None}
        yield from ((judge.name, example) for judge in request.judges)


def _keep_examples(version: Version, by_span: dict[int, dict[str, Any]]) -> set[int]:
    """Returns the units that the spans ask about. A unit gets one verdict, so its last example is the one."""
    owners = dict(pairs("span", by_span, version.scope))
    by_unit = {owners[pk]: example for pk, example in by_span.items() if pk in owners}
    SentExample.objects.bulk_create(
        [SentExample(judge=version.judge, unit_id=pk, data=example) for pk, example in by_unit.items() if example],
        update_conflicts=True,
        unique_fields=["judge", "unit_id"],
        update_fields=["data"],
    )
    return set(by_unit)
