"""Ingest's statements. Each takes a whole batch as one JSON value, which costs far less than a parameter for each cell."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import msgspec
from django.db import connection
from django.db.backends.utils import CursorWrapper

from evaluations.traces.models import UNIT_IDS, Span
from evaluations.traces.records import SpanRecord
from evaluations.traces.values import MAX_DEPTH, clean

# The JSON columns are written as bytes that are already in jsonb's wire format.
SPAN_COLUMNS = {
    "id": "int8",
    "project_id": "int4",
    "in_trace_id": "int8",
    "revision": "int4",
    "sample": "float8",
    "session_id": "text",
    "trace_id": "text",
    "span_id": "text",
    "parent_id": "text",
    "name": "text",
    "kind": "text",
    "start_time": "timestamptz",
    "end_time": "timestamptz",
    "latency_ms": "float8",
    "finished": "bool",
    "status": "text",
    "status_message": "text",
    "environment": "text",
    "model": "text",
    "prompt_tokens": "int8",
    "completion_tokens": "int8",
    "input": "text",
    "output": "text",
    "attributes": "bytea",
    "extra": "bytea",
}
_plain_columns = attrgetter(*list(SPAN_COLUMNS)[6:-2])


def create_or_lock_traces(project: int, summaries: Sequence[object]) -> dict[str, int]:
    """Returns the ids of those that were created. `WHERE false` locks the others and leaves them as they are."""
    statement = """
        INSERT INTO traces_trace (project_id, trace_id, sample, start_time, end_time, environment, span_count, root_ended)
        SELECT %s, trace_id, sample, start_time, end_time, environment, span_count, root_ended
        FROM json_populate_recordset(NULL::traces_trace, %s)
        ON CONFLICT (project_id, trace_id) DO UPDATE SET span_count = 0 WHERE false
        RETURNING trace_id, id
    """
    return dict(_run(statement, project, _json(summaries)))


def extend_traces(project: int, summaries: Sequence[object]) -> None:
    # Until its first span, a trace that was only tagged has made-up times.
    statement = """
        UPDATE traces_trace AS old SET
            start_time = CASE old.span_count WHEN 0 THEN new.start_time ELSE least(old.start_time, new.start_time) END,
            end_time = CASE old.span_count WHEN 0 THEN new.end_time ELSE greatest(old.end_time, new.end_time) END,
            environment = coalesce(old.environment, new.environment),
            span_count = old.span_count + new.span_count,
            root_ended = old.root_ended OR new.root_ended,
            revision = old.revision + 1,
            changed_at = statement_timestamp()
        FROM json_populate_recordset(NULL::traces_trace, %s) AS new
        WHERE old.id = (SELECT id FROM traces_trace WHERE project_id = %s AND trace_id = new.trace_id)
    """
    if summaries:
        _run(statement, _json(summaries), project)


def extend_sessions(project: int, changes: Sequence[object]) -> dict[str, int]:
    statement = """
        INSERT INTO traces_session AS old (project_id, session_id, sample, start_time, end_time, environment, trace_count)
        SELECT %s, session_id, sample, start_time, end_time, environment, trace_count
        FROM json_populate_recordset(NULL::traces_session, %s)
        ON CONFLICT (project_id, session_id) DO UPDATE SET
            start_time = least(old.start_time, excluded.start_time),
            end_time = greatest(old.end_time, excluded.end_time),
            environment = coalesce(old.environment, excluded.environment),
            trace_count = old.trace_count + excluded.trace_count,
            revision = old.revision + 1,
            changed_at = statement_timestamp()
        RETURNING session_id, id
    """
    return dict(_run(statement, project, _json(changes)))


def move_traces(traces_and_sessions: Sequence[tuple[int, int]]) -> None:
    statement = """
        UPDATE traces_trace SET in_session_id = (%s::jsonb ->> id::text)::bigint WHERE id = ANY(%s::bigint[])
    """
    if moves := dict(traces_and_sessions):
        _run(statement, _json(moves), list(moves))


def hand_down_sessions(traces_and_sessions: Sequence[tuple[int, str | None]]) -> None:
    statement = """
        UPDATE traces_span SET session_id = %s::jsonb ->> in_trace_id::text
        WHERE in_trace_id = ANY(%s::bigint[]) AND session_id IS NULL
    """
    sessions = dict(traces_and_sessions)
    _run(statement, _json(sessions), list(sessions))


def stored_spans(traces_and_span_ids: Sequence[tuple[int, str]]) -> Iterable[Span]:
    # The LIMIT keeps this a look-up by index for each pair, whatever the planner believes about a young table.
    statement = """
        SELECT span.* FROM json_array_elements(%s) AS pair, LATERAL (
            SELECT * FROM traces_span WHERE in_trace_id = (pair ->> 0)::bigint AND span_id = pair ->> 1 LIMIT 1
        ) AS span
    """
    return Span.objects.raw(statement, [_json(traces_and_span_ids)])


def delete_spans(ids: list[int]) -> None:
    """Make room for new copies under the same ids. The ORM would also delete what refers to them."""
    _run("DELETE FROM traces_span WHERE id = ANY(%s::bigint[])", ids)


def take_ids(count: int) -> list[int]:
    return _run("SELECT ARRAY(SELECT nextval(%s) FROM generate_series(1, %s))", UNIT_IDS, count)[0][0]


@contextmanager
def copy_spans(cursor: CursorWrapper) -> Iterator[Callable[..., None]]:
    """Gives a function that writes a record, given the values of the columns that come before `trace_id`."""
    statement = f"COPY traces_span ({', '.join(SPAN_COLUMNS)}) FROM STDIN (FORMAT BINARY)"
    with connection.wrap_database_errors, cursor.copy(statement) as copy:
        copy.set_types(list(SPAN_COLUMNS.values()))

        def write(span: SpanRecord, *placement: object) -> None:
            extra = span.extra and _jsonb(span.extra)
            copy.write_row((*placement, *_plain_columns(span), _jsonb(span.attributes), extra))

        yield write


def _jsonb(value: dict[str, Any]) -> bytes:
    encoded = msgspec.json.encode(value)
    if b"\\u0000" in encoded:
        encoded = msgspec.json.encode(clean(value, limit=2 * MAX_DEPTH))
    return b"\x01" + encoded


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _run(statement: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []
