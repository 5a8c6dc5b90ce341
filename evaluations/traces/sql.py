"""Ingest's statements. Each takes a whole batch as one JSON value, which costs far less than a parameter for each cell.

`LATERAL (… LIMIT 1)` keeps a join a look-up by index, whatever the planner believes about a table that is growing fast.
"""

from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter

import msgspec
from django.db import connection
from psycopg.adapt import PyFormat

from evaluations.traces.models import UNIT_IDS, Span
from evaluations.traces.records import SpanRecord
from judgeweb.sql import id_array, run

JSONB = b"\x01"
"""This version byte and JSON text are jsonb's wire format, so the JSON columns are written as bytes."""

SPAN_COLUMNS = {
    "project_id": "int4",
    "in_trace_id": "int8",
    "sample": "float8",
    "id": "int8",
    "revision": "int4",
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


def expected_session_ids(project: int, sessions: Collection[str]) -> dict[str, int]:
    """The id that each session has, or will get unless another delivery creates it first. Locks nothing."""
    statement = """
        SELECT name, coalesce((SELECT id FROM traces_session WHERE project_id = %s AND session_id = name), nextval(%s))
        FROM json_array_elements_text(%s) AS name
    """
    return dict(run(statement, project, UNIT_IDS, _json(sessions))) if sessions else {}


def create_or_lock_traces(project: int, summaries: Sequence[object]) -> dict[str, int]:
    """Returns the ids of those that were created. `WHERE false` locks the others and leaves them as they are."""
    statement = """
        INSERT INTO traces_trace
            (project_id, trace_id, sample, start_time, end_time, environment, span_count, root_ended, in_session_id)
        SELECT %s, trace_id, sample, start_time, end_time, environment, span_count, root_ended, in_session_id
        FROM json_populate_recordset(NULL::traces_trace, %s)
        ON CONFLICT (project_id, trace_id) DO UPDATE SET span_count = 0 WHERE false
        RETURNING trace_id, id
    """
    return dict(run(statement, project, _json(summaries)))


def stored_traces(project: int, trace_ids: Collection[str]) -> list[tuple[str, int, str | None]]:
    """The trace id, primary key and session id of each."""
    statement = """
        SELECT trace_id, id, (SELECT session_id FROM traces_session WHERE id = in_session_id)
        FROM json_array_elements_text(%s) AS name,
            LATERAL (SELECT * FROM traces_trace WHERE project_id = %s AND trace_id = name LIMIT 1) AS trace
    """
    return run(statement, _json(list(trace_ids)), project)


def extend_traces(summaries: dict[int, object]) -> None:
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
        FROM json_each(%s) AS entry, json_populate_record(NULL::traces_trace, entry.value) AS new
        WHERE old.id = entry.key::bigint AND old.id = ANY(%s::bigint[])
    """
    if summaries:
        run(statement, _json(summaries), id_array(summaries))


def extend_sessions(project: int, changes: Sequence[object]) -> dict[str, int]:
    statement = """
        INSERT INTO traces_session AS old
            (id, project_id, session_id, sample, start_time, end_time, environment, trace_count)
        SELECT coalesce(id, nextval(%s)), %s, session_id, sample, start_time, end_time, environment, trace_count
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
    return dict(run(statement, UNIT_IDS, project, _json(changes)))


def move_traces(moves: dict[int, int]) -> None:
    statement = """
        UPDATE traces_trace SET in_session_id = (%s::jsonb ->> id::text)::bigint WHERE id = ANY(%s::bigint[])
    """
    if moves:
        run(statement, _json(moves), id_array(moves))


def hand_down_sessions(sessions: dict[int, str | None]) -> list[int]:
    """Returns the ids of the finished spans that got one."""
    statement = """
        UPDATE traces_span SET session_id = %s::jsonb ->> in_trace_id::text
        WHERE in_trace_id = ANY(%s::bigint[]) AND session_id IS NULL RETURNING id, finished
    """
    return [pk for pk, finished in run(statement, _json(sessions), id_array(sessions)) if finished]


def stored_spans(traces_and_span_ids: Sequence[tuple[int, str]]) -> Iterable[Span]:
    statement = """
        SELECT span.* FROM json_array_elements(%s) AS pair, LATERAL (
            SELECT * FROM traces_span WHERE in_trace_id = (pair ->> 0)::bigint AND span_id = pair ->> 1 LIMIT 1
        ) AS span
    """
    return Span.objects.raw(statement, [_json(traces_and_span_ids)])


def delete_spans(ids: list[int]) -> None:
    """Make room for new copies under the same ids. The ORM would also delete what refers to them."""
    run("DELETE FROM traces_span WHERE id = ANY(%s::bigint[])", id_array(ids))


def announce(project: int, span_ids: list[int], gained: str = "") -> bool:
    """Returns whether the project has a judge. If not, nothing waits for these, and the next sweep can take them."""
    statement = """
        INSERT INTO traces_arrival (project_id, span_ids, gained) VALUES (%s, %s, %s)
        RETURNING EXISTS (SELECT FROM judges_judge WHERE project_id = traces_arrival.project_id)
    """
    return run(statement, project, id_array(span_ids), gained)[0][0]


def take_ids(count: int) -> list[int]:
    return run("SELECT ARRAY(SELECT nextval(%s) FROM generate_series(1, %s))", UNIT_IDS, count)[0][0]


def copy_spans(rows: list[tuple[SpanRecord, tuple]]) -> None:
    """Each record comes with its values for the columns before `trace_id`."""
    statement = f"COPY traces_span ({', '.join(SPAN_COLUMNS)}) FROM STDIN (FORMAT BINARY)"
    with connection.wrap_database_errors, connection.cursor() as cursor:
        # By default `bytea` goes through a dumper that is written in Python.
        cursor.adapters.register_dumper(None, cursor.adapters.get_dumper(bytes, PyFormat.BINARY))
        with cursor.copy(statement) as copy:
            copy.set_types(list(SPAN_COLUMNS.values()))
            for span, placement in rows:
                documents = (JSONB + span.attributes_json, span.extra_json and JSONB + span.extra_json)
                copy.write_row(placement + _plain_columns(span) + documents)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
