"""Examples before they are stored: from a request, a file or stored units, and checked against a schema."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

import msgspec

from evaluations.datasets.models import Dataset
from evaluations.scoring import selection, units
from evaluations.traces.models import Span, Trace
from judges.runtime.types import Unit
from judgeweb.accounts.models import Project
from judgeweb.errors import Invalid
from judgeweb.sql import json_text, run

T = TypeVar("T")

_INSERT = """
    INSERT INTO datasets_example (project_id, dataset_id, key, digest, data, copied)
    SELECT %s, %s, item->>0, (item->>1)::uuid, item->2, nullif(item->3, 'null')
    FROM jsonb_array_elements(%s::jsonb) WITH ORDINALITY AS items (item, position)
    ORDER BY position
    ON CONFLICT DO NOTHING
    RETURNING id
"""


class Row(NamedTuple):
    data: dict[str, Any]
    key: str = ""
    copied: Unit | None = None


class Inserted(NamedTuple):
    keys: list[str]
    """Of every row, also those that the dataset already had."""
    ids: list[int]
    """Of the new examples, in the rows' order."""


def insert(project: Project, dataset: Dataset | None, rows: Iterable[Row]) -> Inserted:
    """Equal rows with no key that come together are all kept, since a file may mean its repeats."""
    inserted, seen = Inserted([], []), Counter[bytes]()
    dataset_id = dataset.pk if dataset else None
    for batch in batches(rows, 500):
        items = []
        for row in batch:
            content = blake2b(msgspec.json.encode(row, order="sorted"), digest_size=16).digest()
            seen[content] += not row.key
            digest = str(UUID(int=(int.from_bytes(content) + seen[content]) % 2**128, version=4))
            items.append((row.key or digest, digest, row.data, row.copied))
        new = run(_INSERT, project.pk, dataset_id, json_text(items))
        inserted.keys.extend(item[0] for item in items)
        inserted.ids.extend(sorted(pk for (pk,) in new))
    return inserted


def of_units(dataset: Dataset, scope: str, ids: Collection[int]) -> Iterator[Row]:
    """Whole copies, so that an example outlives its spans. Units that are gone or unfinished are left out."""
    column = trace_column(dataset.schema)
    for batch in batches(ids, 500 if scope == Span.scope else 50):
        own = selection.units(dataset.project, scope).filter(id__any=batch)
        if scope == Span.scope:
            loaded = units.spans(dataset.project, _ids(own.filter(finished=True)), with_results=False)
        else:
            loaded = units.groups(dataset.project, scope, _ids(own))
        for unit in filter(None, map(loaded.get, batch)):
            data = {"input": unit["input"], "actual_output": unit["output"]}
            yield Row(data | ({column: unit["trace_id"]} if column else {}), copied=unit)


def checked(dataset: Dataset, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows, with a copy of the trace that each names. Raises `Invalid` at the first that breaks the schema."""
    if dataset.schema is None:
        yield from rows
        return
    schema, column = validator(dataset.schema), trace_column(dataset.schema)
    for batch in batches(enumerate(rows), 50):
        for at, row in batch:
            if error := next(iter(schema.iter_errors(row.data)), None):
                raise Invalid(error.message[:300], field=".".join(map(str, ["examples", at, *error.instance_path])))
        named = {at: row.data[column].lower() for at, row in batch if column and row.data.get(column)}
        traces = _traces(dataset.project, named.values()) if named else {}
        for at, row in batch:
            if at in named and named[at] not in traces:
                raise Invalid(f"This project has no trace {named[at][:100]}.", field=f"examples.{at}.{column}")
            yield row._replace(copied=traces[named[at]]) if at in named else row


def validator(schema: dict[str, Any]) -> Any:
    """Every declared column is required, unless the schema has its own `required`."""
    import jsonschema_rs

    columns = schema.get("properties")
    if schema.get("type") != "object" or not isinstance(columns, dict):
        raise Invalid('Send {"type": "object", "properties": {column: {"type": …}}}.', field="schema")
    if trace := trace_column(schema):
        columns = columns | {trace: {"type": "string"}}
    try:
        return jsonschema_rs.validator_for({"required": [*columns]} | schema | {"properties": columns}, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise Invalid(f"Not a usable JSON schema: {str(error).splitlines()[0]}", field="schema") from None


def trace_column(schema: dict[str, Any] | None) -> str | None:
    columns = (schema or {}).get("properties", {})
    names = [name for name, column in columns.items() if isinstance(column, dict) and column.get("type") == "trace"]
    if len(names) > 1:
        raise Invalid("A dataset can have at most one trace column.", field="schema")
    return names[0] if names else None


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _traces(project: Project, trace_ids: Collection[str]) -> dict[str, Unit]:
    found = _ids(Trace.objects.filter(project=project, trace_id__in=trace_ids))
    return {unit["trace_id"]: unit for unit in units.groups(project, Trace.scope, found).values()}


def _ids(found: Any) -> list[int]:
    return list(found.values_list("pk", flat=True))
