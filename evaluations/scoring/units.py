"""Stored spans, traces, sessions and examples as the plain data that judges and the API get."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain
from typing import Any

import msgspec
from django.db.models import BinaryField, F, Func, QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce

from evaluations.datasets.models import Example
from evaluations.scoring import selection, shown
from evaluations.scoring.compiler import SUPPLIED_ATTRIBUTES
from evaluations.scoring.fetching import fetch
from evaluations.traces.models import Span, Trace
from evaluations.traces.records import SpanRecord
from judges.filters.syntax import parse
from judges.models import Version
from judges.runtime.fields import SPAN_KEYS
from judges.runtime.scoring import reads
from judges.runtime.types import Unit
from judgeweb.accounts.models import Project

_MAX_PICKED_ATTRIBUTES = 50
_NAMES_A_RESULT = re.compile(rb"(?<![a-z])eval\.")
_decode = msgspec.json.Decoder().decode


def spans(project: Project, ids: Collection[int], *, with_results: bool = True) -> dict[int, Unit]:
    """Whole spans by id, as the API gives them."""
    loaded = _spans(Span.objects.filter(id__any=ids), None)
    if with_results:
        _add_results(project, loaded)
    return loaded


def from_record(record: SpanRecord) -> Unit:
    """A span that is not stored, as it would be loaded if it were."""
    span = {key: getattr(record, key) for key in SPAN_KEYS}
    times = {key: span[key].isoformat(timespec="microseconds") for key in ("start_time", "end_time")}
    return with_attributes(span | times, record.attributes)


def with_attributes(span: Unit, attributes: dict[str, Any]) -> Unit:
    """The span's fields with these attributes, and with those that it has whatever its dialect."""
    supplied = {key: span[column] for key, column in SUPPLIED_ATTRIBUTES.items() if span[column] is not None}
    return span | {"attributes": supplied | attributes}


def load(version: Version, scope: str, ids: Collection[int]) -> dict[int, Unit]:
    """Units by id, with as much as this version reads. Left out: those that are gone, or have no span that it sees."""
    if scope == Example.scope:
        return {example.pk: example.as_unit() for example in Example.objects.filter(id__any=ids)}
    project = version.judge.project
    # Results are costly to add to every span, and a judge can only read one by its name.
    with_results = bool(_NAMES_A_RESULT.search(msgspec.json.encode(version.config)))
    if scope != Span.scope:
        return groups(project, scope, ids, span_filter=version.span_filter, with_results=with_results)
    loaded = _spans(Span.objects.filter(id__any=ids), None if with_results else reads(version.spec))
    if with_results:
        _add_results(project, loaded)
    return loaded


def groups(
    project: Project, scope: str, ids: Collection[int], *, span_filter: str = "", with_results: bool = False
) -> dict[int, Unit]:
    """Whole traces or sessions by id."""
    owners = trace_owners(scope, ids)
    seen = selection.matching(Span.objects.filter(in_trace__any=owners, finished=True), project, [parse(span_filter)])
    loaded = _spans(seen, None, also="in_trace")
    if with_results:
        _add_results(project, loaded)
    traces: dict[int, dict[int, list[Unit]]] = defaultdict(lambda: defaultdict(list))
    # Of spans that start together the longer comes first, as a parent does.
    for span in sorted(loaded.values(), key=lambda span: (span["start_time"], -span["latency_ms"])):
        trace = span.pop("in_trace")
        traces[owners[trace]][trace].append(span)
    return {pk: group(list(spans_by_trace.values())) for pk, spans_by_trace in traces.items()}


def trace_owners(scope: str, ids: Collection[int]) -> dict[int, int]:
    """For each trace of these traces or sessions, the one that it belongs to."""
    owner = "pk" if scope == Trace.scope else "in_session"
    return dict(Trace.objects.filter(**{f"{owner}__any": ids}).values_list("pk", owner))


def _spans(found: QuerySet, keys: frozenset[str] | None, also: str | None = None) -> dict[int, Unit]:
    picked = sorted(key.removeprefix("attributes.") for key in keys or () if key.startswith("attributes."))
    whole = keys is None or "attributes" in keys or len(picked) > _MAX_PICKED_ATTRIBUTES
    wanted = {*SPAN_KEYS} if keys is None else keys | {*SUPPLIED_ATTRIBUTES.values()} if whole else keys
    columns = [key for key in SPAN_KEYS if key in wanted] + ([also] if also else [])
    times = [key for key in columns if key.endswith("_time")]
    attributes = Cast("attributes", TextField()) if whole else _picked(picked)
    as_bytes = Func(attributes, function="textsend", output_field=BinaryField())
    rows = fetch(found.annotate(json=as_bytes).values_list(*columns, "json", "pk"))
    # A pass for each step: this is a run's hottest code, and most judges need few of them.
    loaded = {row[-1]: {"attributes": _decode(row[-2])} for row in rows}
    for position, key in enumerate(columns):
        for span, row in zip(loaded.values(), rows, strict=True):
            span[key] = row[position]
    for key in times:
        for span in loaded.values():
            span[key] = span[key].isoformat(timespec="microseconds")
    for key, column in SUPPLIED_ATTRIBUTES.items() if whole else ():
        for span in loaded.values():
            if span[column] is not None:
                span["attributes"].setdefault(key, span[column])
    for key in () if whole else picked:
        for span in loaded.values():
            if span["attributes"][key] is None:
                del span["attributes"][key]
    return loaded


def _picked(keys: list[str]) -> Func:
    """JSON text of just these attributes, null where a span lacks one."""

    def at(key: str) -> Func:
        sent = Func(F("attributes"), Value(key), function="jsonb_object_field", output_field=TextField())
        if key in SUPPLIED_ATTRIBUTES:
            return Coalesce(sent, Func(SUPPLIED_ATTRIBUTES[key], function="to_jsonb"), output_field=TextField())
        return sent

    pairs = chain.from_iterable((Value(key), at(key)) for key in keys)
    return Func(*pairs, template="json_build_object(%(expressions)s)::text", output_field=TextField())


def _add_results(project: Project, loaded: dict[int, Unit]) -> None:
    """A span shows its own results, and its trace's and session's."""
    versions = shown.lineage(project)
    owners: Iterable[tuple] = [(pk,) for pk in loaded]
    if any(version.scope != Span.scope for version in versions):
        owners = Span.objects.filter(id__any=loaded).values_list("pk", "in_trace", "in_trace__in_session")
    results = shown.results(versions, {pk for ids in owners for pk in ids if pk})
    for ids in owners:
        for pk in ids:
            if pk in results:
                loaded[ids[0]]["attributes"] |= shown.as_attributes(results[pk].items())


def group(traces: list[list[Unit]]) -> Unit:
    """A trace or session, from the spans of each of its traces."""
    roots, turns = zip(*map(_turn, traces), strict=True)
    members = sorted(chain.from_iterable(traces), key=lambda span: span["start_time"])
    return roots[0] | {"input": turns[0]["input"], "output": turns[-1]["output"], "spans": members, "turns": [*turns]}


def _turn(spans: list[Unit]) -> tuple[Unit, dict[str, Any]]:
    """A trace's root, and what went in and came out. Where the root does not say, the outermost spans that do."""
    ids = {span["span_id"] for span in spans}
    tops = [span for span in spans if not span["parent_id"]] or [span for span in spans if span["parent_id"] not in ids]

    def first(key: str, candidates: Iterable[Unit]) -> str | None:
        return next((span[key] for span in candidates if span[key] is not None), None)

    def last_ended(candidates: list[Unit]) -> list[Unit]:
        return sorted(candidates, key=lambda span: span["end_time"], reverse=True)

    turn = {"input": first("input", tops + spans), "output": first("output", last_ended(tops) + last_ended(spans))}
    return (tops or spans)[0], turn
