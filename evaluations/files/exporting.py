"""A filtered list with its results, as CSV or JSON Lines, a portion at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Any

import msgspec
from django.db.models import QuerySet

from evaluations.browse.portions import FIELDS, Stored, portions
from evaluations.files import cells
from evaluations.scoring import selection, shown, units
from evaluations.scoring.fetching import fetch
from evaluations.traces.models import Span
from judges.filters.syntax import VERDICT_PREFIXES
from judges.models import Version
from judges.runtime.fields import RESULT_PARTS
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Role

FORMATS = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}
BATCH = {"span": 1000, "trace": 200, "session": 50}
COLUMNS = {
    "span": FIELDS,
    "trace": ("trace_id", "start_time", "end_time", "span_count", "environment", "tags", "input", "output"),
    "session": ("session_id", "start_time", "end_time", "trace_count", "environment", "input", "output"),
}

Record = dict[str, Any]


class Extra(msgspec.Struct, gc=False):
    resource: msgspec.Raw = msgspec.Raw(b"{}")
    events: msgspec.Raw = msgspec.Raw(b"[]")
    links: msgspec.Raw = msgspec.Raw(b"[]")


_encoder, _read_extra = msgspec.json.Encoder(), msgspec.json.Decoder(Extra).decode


def export_units(
    *,
    actor: Actor,
    format: str,
    scope: str = "span",
    filter: str = "",
    start: datetime | None = None,
    end: datetime | None = None,
) -> Iterator[bytes]:
    """Newest first. A bad filter is refused here, before the first byte."""
    actor.require(Role.VIEWER, "export")
    found = selection.units(actor.project, scope, filter, start=start, end=end)
    versions = shown.lineage(actor.project)
    pages = _pages(found, BATCH[scope])
    # A span shows its trace's and its session's results too.
    judges = {f"{VERDICT_PREFIXES[v.scope]}.{v.judge.name}": None for v in versions if scope in ("span", v.scope)}
    results = [f"{judge}.{part}" for judge in judges for part in RESULT_PARTS]
    if scope == "span":
        spans = (portion for ids in pages for portion in portions(ids, versions))
        if format == "jsonl":
            return (_encoder.encode_lines(map(_span_record, portion)) for portion in spans)
        rows = (b"".join([_span_line(span, results) for span in portion]) for portion in spans)
        return _csv([*FIELDS, *results, "attributes", *Extra.__struct_fields__], rows)
    groups = (group for ids in pages for group in _groups(scope, ids, versions))
    if format == "jsonl":
        return (_encoder.encode_lines([group | {"spans": [*map(_span_record, group["spans"])]}]) for group in groups)
    rows = (cells.line([*map(group.get, COLUMNS[scope]), *map(group["attributes"].get, results)]) for group in groups)
    return _csv([*COLUMNS[scope], *results], rows)


def _pages(found: QuerySet, size: int) -> Iterator[list[int]]:
    """The ids are found once, and wait in a cursor. Only generators wrap this, so closing the export closes that."""
    ids = found.order_by(*selection.NEWEST_FIRST).values_list("pk", flat=True).iterator(size)
    while page := list(islice(ids, size)):
        yield page


def _span_record(span: Stored) -> Record:
    attributes = span.attributes
    if span.results:
        results = _encoder.encode(span.results)
        attributes = results if attributes == b"{}" else b"%b,%b" % (attributes[:-1], results[1:])
    extra = msgspec.structs.asdict(_read_extra(span.extra or b"{}"))
    return {**span.fields, "attributes": msgspec.Raw(attributes), **extra}


def _span_line(span: Stored, results: list[str]) -> bytes:
    documents = msgspec.Raw(span.attributes), *msgspec.structs.astuple(_read_extra(span.extra or b"{}"))
    return cells.line([*span.fields.values(), *map(span.results.get, results), *documents])


def _groups(scope: str, ids: list[int], versions: list[Version]) -> Iterator[Record]:
    """Traces or sessions, one at a time, each with its stored `spans`."""
    columns = COLUMNS[scope][:-2]
    rows = selection.MODELS[scope].objects.filter(id__any=ids).values_list("pk", *columns)
    records = {pk: dict(zip(columns, values, strict=True)) for pk, *values in fetch(rows)}
    results = shown.results(versions, ids)
    members = chain.from_iterable(portions(_member_ids(scope, ids), versions))
    for pk, found in groupby(members, attrgetter(scope)):
        if (record := records.get(pk)) is None:
            continue
        spans, traces = list(found), defaultdict(list)
        for span in spans:
            if span.fields["finished"]:
                traces[span.trace].append(span.fields)
        whole = units.group([*traces.values()]) if traces else {}
        times = {key: record[key].isoformat(timespec="microseconds") for key in ("start_time", "end_time")}
        texts = {key: whole.get(key) for key in ("input", "output")}
        yield record | times | texts | {"spans": spans, "attributes": shown.as_attributes(results[pk].items())}


def _member_ids(scope: str, ids: list[int]) -> list[int]:
    """Group by group, and oldest first in each. Of spans that start together the longer leads, as a parent does."""
    owners, places = units.trace_owners(scope, ids), {pk: place for place, pk in enumerate(ids)}
    spans = fetch(Span.objects.filter(in_trace__any=owners).values_list("in_trace", "start_time", "latency_ms", "pk"))
    return [row[-1] for row in sorted(spans, key=lambda row: (places[owners[row[0]]], row[1], -row[2], row[3]))]


def _csv(header: list[str], rows: Iterable[bytes]) -> Iterator[bytes]:
    # The mark tells Excel that the text is UTF-8.
    yield b"\xef\xbb\xbf" + cells.line(header)
    yield from rows
