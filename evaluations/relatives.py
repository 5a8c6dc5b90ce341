"""From units of one scope to those that hold them, or that they hold."""

from collections.abc import Collection

from evaluations.traces.models import Span, Trace

FROM_SPAN = {"span": "id", "trace": "in_trace", "session": "in_trace__in_session"}
FROM_TRACE = {"trace": "id", "session": "in_session"}


def pairs(scope: str, ids: Collection[int], other_scope: str) -> list[tuple[int, int]]:
    """Each of these units with each related unit of the other scope. Unfinished spans are left out."""
    if scope == other_scope:
        return [(pk, pk) for pk in ids]
    with_spans = "span" in (scope, other_scope)
    found, paths = (Span.objects.filter(finished=True), FROM_SPAN) if with_spans else (Trace.objects, FROM_TRACE)
    rows = found.filter(**{f"{paths[scope]}__any": ids}).values_list(paths[scope], paths[other_scope])
    return [row for row in rows if row[1] is not None]


def related(scope: str, ids: Collection[int], other_scope: str) -> set[int]:
    return {other for _, other in pairs(scope, ids, other_scope)}
