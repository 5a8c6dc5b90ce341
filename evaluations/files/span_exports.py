"""Spans from a row of Phoenix's, Arize's or our own export."""

import ast
import re
from collections.abc import Collection
from typing import Any

import msgspec

from evaluations.files import cells
from evaluations.files.reading import column_key
from evaluations.files.times import Clock
from evaluations.traces import dialects
from evaluations.traces.records import MAX_SESSION_ID, Origin, SpanRecord, build
from evaluations.traces.values import Attributes, as_text, first, parsed
from judgeweb.storable import clean, clean_text, loads

# Pandas gathers these numbered attributes into lists, and writes those to CSV as Python would print them.
_GATHERED = re.compile(
    r"attributes|events|attributes\.(llm\.(input_messages|output_messages|tools|token_count)|retrieval\.documents"
    r"|embedding\.embeddings|reranker\.(in|out)put_documents|metadata)"
)
_COUNTS = re.compile(r"\d+(\.0)?")
_ID = re.compile("[0-9a-f]{16}|[0-9a-f]{32}")
_KNOWN_NAMES = """
    id context context.span_id context.trace_id span_id trace_id parent_id parent_span_id name kind span_kind start_time
    end_time latency_ms status status_code status_message events attributes session_id environment model prompt_tokens
    completion_tokens input output
"""
_KNOWN_COLUMNS = frozenset(map(column_key, _KNOWN_NAMES.split()))
_ONLY_OURS = frozenset({"finished", "attributes", "resource", "events", "links"})
_OUR_COLUMNS = _KNOWN_COLUMNS | _ONLY_OURS
_FALLBACKS = {
    "input": "input.value",
    "output": "output.value",
    "session_id": "session.id",
    "model": "llm.model_name",
    "prompt_tokens": "llm.token_count.prompt",
    "completion_tokens": "llm.token_count.completion",
}
_STATUSES = {
    **dict.fromkeys(("", "unset", "0"), "UNSET"),
    **dict.fromkeys(("ok", "success", "1"), "OK"),
    **dict.fromkeys(("error", "failed", "2"), "ERROR"),
}
MAX_PRINTED = 4 * 2**20


def is_span_export(columns: Collection[str]) -> bool:
    keys = set(map(column_key, columns))
    ids = "contextspanid" in keys or {"spanid", "traceid"} <= keys or {"context", "spankind"} <= keys
    return (ids or "spans" in keys) and "starttime" in keys


def read_spans(row: dict[str, Any], clock: Clock) -> list[SpanRecord]:
    """Raises ValueError. The row of an exported trace or session holds several."""
    members = row["spans"] if isinstance(row.get("spans"), list) else [row]
    return [_span(member, clock) for member in members if isinstance(member, dict)]


def _span(row: dict[str, Any], clock: Clock) -> SpanRecord:
    keyed = {column_key(name): value for name, value in row.items()}
    if keyed.keys() >= _ONLY_OURS:
        added = {name: value for name, value in row.items() if column_key(name) not in _OUR_COLUMNS}
        return _our_span(keyed, added, clock)
    return _their_span(clean(row), clock)


def _our_span(row: dict[str, Any], added: dict[str, Any], clock: Clock) -> SpanRecord:
    """Our export holds all that was stored, so nothing is reshaped. `added` has CSV's results and people's columns."""
    unmarked = cells.unmarked if isinstance(row["attributes"], str) else str

    def text(key: str) -> str:
        return "" if row.get(key) is None else unmarked(clean_text(str(row[key])))

    added = {name: unmarked(v) if isinstance(v, str) else v for name, v in added.items() if v not in (None, "")}
    place = _place(row, clock)
    if text("finished").strip().lower() == "false":
        place["end_time"] = None
    span = build(
        **place,
        name=text("name"),
        status_message=text("statusmessage"),
        attributes=clean(_document(row, "attributes", dict) | added),
        origin=Origin(_document(row, "resource", dict)),
        events=[_event(event) for event in _document(row, "events", list) if isinstance(event, dict)],
        links=_links(_document(row, "links", list)),
    )
    # A span that named no session has its trace's, though the span that named it may not be in the file.
    inherited = None if span.session_id else text("sessionid")[:MAX_SESSION_ID]
    return msgspec.structs.replace(span, session_id=inherited) if inherited else span


def _document(row: dict[str, Any], key: str, kind: type) -> Any:
    value = row[key]
    value = (parsed(value.strip()) if isinstance(value, str) else value) or kind()
    if not isinstance(value, kind):
        raise ValueError(f"its cell of {key} is not whole JSON; a spreadsheet cuts a cell at 32,767 characters")
    return value


def _their_span(row: dict[str, Any], clock: Clock) -> SpanRecord:
    row = {name: _gathered(name, value) for name, value in row.items() if value not in (None, "", "NaN", "NaT")}
    if isinstance(row.get("context"), dict):
        row |= row.pop("context")
    own = {key: value for name, value in row.items() if (key := column_key(name)) in _KNOWN_COLUMNS}
    events = own.get("events")
    return build(
        **_place(own, clock),
        name=as_text(own.get("name")),
        status_message=as_text(own.get("statusmessage")),
        attributes=_attributes(row, own),
        origin=Origin({"deployment.environment.name": own["environment"]} if "environment" in own else {}),
        events=[_event(event) for event in events if isinstance(event, dict)] if isinstance(events, list) else None,
    )


def _place(row: dict[str, Any], clock: Clock) -> dict[str, Any]:
    """The ids, times and status."""
    if not row.get("starttime"):
        raise ValueError("it has no start time")
    parent, start = first(row, ("parentid", "parentspanid")), clock.read(row["starttime"])
    return {
        "trace_id": _id(first(row, ("contexttraceid", "traceid")), "trace id"),
        "span_id": _id(first(row, ("contextspanid", "spanid")), "span id"),
        "parent_id": _id(parent, "parent id") if as_text(parent).strip() else None,
        "start_time": start,
        "end_time": clock.read(row["endtime"]) if row.get("endtime") else start,
        "status": _status(first(row, ("statuscode", "status"))),
    }


def _status(value: Any) -> str:
    """As a word, as OTLP's number, or as an SDK prints it: `STATUS_CODE_ERROR`, `StatusCode.ERROR`."""
    if isinstance(value, dict):
        value = first(value, ("code", "status_code"))
    if status := _STATUSES.get(column_key(as_text(value)[:40]).removeprefix("statuscode")):
        return status
    raise ValueError(f"its status, “{as_text(value):.40}”, is not OK, ERROR or UNSET")


def _attributes(row: dict[str, Any], own: dict[str, Any]) -> Attributes:
    attributes: Attributes = {}
    if isinstance(own.get("attributes"), dict):
        _flatten(attributes, "", own["attributes"])
    for name, value in row.items():
        if column_key(name) not in _KNOWN_COLUMNS:
            _flatten(attributes, name.removeprefix("attributes."), value)
    # Pandas turns a column of whole numbers with gaps into decimals, and CSV turns them into text.
    for key in [key for key in attributes if key.startswith("llm.token_count.")]:
        if _COUNTS.fullmatch(count := str(attributes[key])):
            attributes[key] = int(count.removesuffix(".0"))
    reading = dialects.read(attributes)
    kind = as_text(first(own, ("spankind", "kind"))).upper()
    if kind in dialects.KINDS and kind != reading.kind:
        attributes.setdefault("openinference.span.kind", kind)
    for fact, key in _FALLBACKS.items():
        if getattr(reading, fact) is None and column_key(fact) in own:
            attributes.setdefault(key, own[column_key(fact)])
    return attributes


def _flatten(attributes: Attributes, key: str, value: Any) -> None:
    if key == "metadata" and isinstance(value, dict):
        attributes[key] = as_text(value)
    elif value and isinstance(value, dict):
        for name, item in value.items():
            _flatten(attributes, f"{key}.{name}" if key else name, item)
    elif value and isinstance(value, list) and all(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            _flatten(attributes, f"{key}.{index}", item)
    elif value is not None:
        attributes[key] = value


def _gathered(name: str, value: Any) -> Any:
    if not (isinstance(value, str) and value[0] in "[{" and _GATHERED.fullmatch(name)):
        return value
    if (found := parsed(value)) is not value or len(value) > MAX_PRINTED:
        return found
    try:
        return clean(loads(as_text(ast.literal_eval(value))))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value


def _event(event: dict[str, Any]) -> dict[str, Any]:
    attributes = event.get("attributes")
    return {
        "name": as_text(event.get("name")),
        "time": as_text(first(event, ("time", "timestamp"))),
        "attributes": attributes if isinstance(attributes, dict) else {},
    }


def _links(links: list[Any]) -> list[dict[str, Any]]:
    return [
        {key: as_text(link.get(key)) for key in ("trace_id", "span_id")}
        | {"attributes": link["attributes"] if isinstance(link.get("attributes"), dict) else {}}
        for link in links
        if isinstance(link, dict)
    ]


def _id(value: Any, what: str) -> str:
    """Arize also has UUIDs for ids."""
    text = as_text(value).strip().lower().removeprefix("0x").replace("-", "")
    if not _ID.fullmatch(text):
        raise ValueError(f"its {what}, “{text:.40}”, is not 16 or 32 hex digits" if text else f"it has no {what}")
    return text
