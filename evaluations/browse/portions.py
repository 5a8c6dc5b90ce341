"""Whole spans, for the API and for exports, in portions whose size does not depend on how large the spans are."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evaluations.scoring import shown
from evaluations.scoring.fetching import fetch_sql
from judges.models import Version
from judges.runtime.fields import SPAN_KEYS
from judgeweb.sql import id_array

MAX_BYTES = 16 * 2**20
AT_ONCE = 1000
FIELDS = (*SPAN_KEYS, "status_message", "finished")

_TIME = """to_char({0} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"+00:00"') AS {0}"""
_SIZE = " + ".join(
    f"coalesce(octet_length(span.{column}), 0)"
    for column in ("attributes", "extra", "input", "output", "name", "status_message", "model", "environment")
)
# Stored JSON is compressed, so only reading it tells its size. OFFSET 0 keeps it from being read twice.
_SPAN = f"""
    SELECT id, in_trace_id, (SELECT in_session_id FROM traces_trace WHERE id = in_trace_id),
        convert_to(attributes::text, 'UTF8') AS attributes, convert_to(extra::text, 'UTF8') AS extra,
        {", ".join(_TIME.format(field) if field.endswith("_time") else field for field in FIELDS)}
    FROM traces_span WHERE id = (%(ids)s::bigint[])[place + 1] OFFSET 0
"""
# Recursion takes one span at a time, which lets it stop at the one that fills the portion.
_PORTION = f"""
    WITH RECURSIVE portion AS (
        SELECT 1 AS place, {_SIZE} AS size, span.* FROM (SELECT 0 AS place) AS start LEFT JOIN LATERAL ({_SPAN}) AS span
        ON true
        UNION ALL
        SELECT place + 1, size + {_SIZE}, span.* FROM portion LEFT JOIN LATERAL ({_SPAN}) AS span ON true
        WHERE place < %(count)s AND size < %(bytes)s
    )
    SELECT * FROM portion
"""


class Stored(NamedTuple):
    pk: int
    trace: int
    session: int | None
    attributes: bytes
    """JSON, as `extra` is: an export has no need to parse either."""
    extra: bytes | None
    fields: dict[str, Any]
    results: dict[str, Any]
    """The `eval.*` attributes: its own, its trace's and its session's."""


def portions(ids: list[int], versions: list[Version]) -> Iterator[list[Stored]]:
    """The spans that still exist, in order. `versions` come from `shown.lineage`."""
    done = 0
    while done < len(ids):
        spans, taken = portion(ids[done : done + AT_ONCE], versions)
        done += taken
        yield spans


def portion(ids: list[int], versions: list[Version]) -> tuple[list[Stored], int]:
    """The first spans, up to the one that reaches `MAX_BYTES`, and how many of the ids that has dealt with."""
    rows = fetch_sql(_PORTION, {"ids": id_array(ids), "count": len(ids), "bytes": MAX_BYTES})
    spans = [Stored(*row[2:7], dict(zip(FIELDS, row[7:], strict=True)), {}) for row in rows if row[2]]  # type: ignore[call-arg]
    found = shown.results(versions, {pk for span in spans for pk in span[:3] if pk})
    results = {pk: shown.as_attributes(by_judge.items()) for pk, by_judge in found.items()}
    for span in spans if results else ():
        for pk in span[:3]:
            span.results.update(results.get(pk or 0, ()))
    return spans, len(rows)
