"""A filtered list with its results, as CSV or JSON Lines, a batch at a time."""

import csv
from collections.abc import Iterable, Iterator
from datetime import datetime
from io import StringIO
from typing import Any

import msgspec
from django.db.models import Field, Func, QuerySet, Value
from django.db.models.lookups import LessThan

from evaluations.scoring import selection, shown, units
from judges.filters.syntax import VERDICT_PREFIXES
from judges.models import Version
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role

FORMATS = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}
BATCH = {"span": 500, "trace": 100, "session": 20}
COLUMNS = {
    "span": units.SPAN_KEYS,
    "trace": ("trace_id", "start_time", "end_time", "span_count", "environment", "tags", "input", "output"),
    "session": ("session_id", "start_time", "end_time", "trace_count", "environment", "input", "output"),
}
RESULT_PARTS = ("label", "score", "passed", "explanation", "status", "reason", "version")

Record = dict[str, Any]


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
    batches = (_records(actor.project, scope, ids, versions) for ids in _pages(found, BATCH[scope]))
    if format == "jsonl":
        return map(msgspec.json.Encoder().encode_lines, batches)
    # A span shows its trace's and its session's results too.
    judges = {f"{VERDICT_PREFIXES[v.scope]}.{v.judge.name}": None for v in versions if scope in ("span", v.scope)}
    return _csv(batches, COLUMNS[scope], [f"{judge}.{part}" for judge in judges for part in RESULT_PARTS], scope)


def _pages(found: QuerySet, size: int) -> Iterator[list[int]]:
    ordered = rest = found.order_by(*selection.NEWEST_FIRST).values_list("start_time", "id")
    # Finding the next few of a rare verdict can cost as much as finding them all.
    while page := list(rest[: size * 100]):
        for first in range(0, len(page), size):
            yield [pk for _, pk in page[first : first + size]]
        rest = ordered.filter(LessThan(_row("start_time", "id"), _row(*map(Value, page[-1]))))


def _row(*values: Any) -> Func:
    return Func(*values, function="ROW", output_field=Field())


def _records(project: Project, scope: str, ids: list[int], versions: list[Version]) -> list[Record]:
    if scope == "span":
        spans = units.spans(project, ids)
        return [spans[pk] for pk in ids if pk in spans]
    groups, results = units.groups(project, scope, ids, with_results=True), shown.results(versions, ids)
    rows = selection.MODELS[scope].objects.filter(id__any=ids).order_by(*selection.NEWEST_FIRST)
    return [
        {column: getattr(row, column) for column in COLUMNS[scope][:-2]}
        | {key: groups.get(row.pk, {}).get(key) for key in ("input", "output", "spans")}
        | {"attributes": shown.as_attributes(results[row.pk].items())}
        for row in rows
    ]


def _csv(batches: Iterable[list[Record]], columns: tuple[str, ...], results: list[str], scope: str) -> Iterator[bytes]:
    # The mark tells Excel that the text is UTF-8.
    yield b"\xef\xbb\xbf" + _lines([[*columns, *results, *(["attributes"] if scope == "span" else [])]])
    for batch in batches:
        yield _lines(
            [
                *(record[column] for column in columns),
                *(record["attributes"].pop(key, None) for key in results),
                *([record["attributes"]] if scope == "span" else []),
            ]
            for record in batch
        )


def _lines(rows: Iterable[list[Any]]) -> bytes:
    text = StringIO()
    # With all text quoted, a spreadsheet that splits at semicolons cannot find a formula inside a cell.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip()[:1] in tuple("=+-@＝＋－＠") or value[:1] in ("\t", "\r") else value
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list | bool) else value
