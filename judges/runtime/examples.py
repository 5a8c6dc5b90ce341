"""A unit in the terms of Judgment's SDKs: an example's fields, and a trace's spans. Also used inside the sandbox."""

import re
from collections.abc import Callable
from typing import Any

from . import fields

Unit = dict[str, Any]

_DOCUMENT = re.compile(r"retrieval\.documents\.([0-9]{1,9})\.document\.content")
_TOOL_CALL = re.compile(r"llm\.output_messages\.[0-9]+\.message\.tool_calls\.([0-9]{1,9})\.tool_call\.function\.name")
_TOOL_NAMES = ("tool.name", "gen_ai.tool.name", "ai.toolCall.name", "traceloop.entity.name")


def value(unit: Unit, name: str) -> Any:
    """A dataset example's own column, or else what the span offers for it. None if it has nothing."""
    columns = unit.get("example")
    if columns and columns.get(name) is not None:
        return columns[name]
    return READERS[name](unit) if name in READERS else None


def properties(unit: Unit) -> dict[str, Any]:
    derived = {name: read(unit) for name, read in READERS.items() if name != "output"}
    return {
        name: item
        for source in (derived, unit.get("example") or {})
        for name, item in source.items()
        if item is not None
    }


def trace_spans(unit: Unit) -> list[dict[str, Any]]:
    """Root first."""
    spans = unit.get("spans") or ([unit] if unit.get("span_id") else [])
    return [_trace_span(span) for span in sorted(spans, key=lambda span: span.get("span_id") != unit.get("span_id"))]


def tool_name(span: Unit) -> str | None:
    """Several dialects give a tool's span another name than the tool's."""
    if span.get("kind") != "TOOL":
        return None
    return next(filter(None, map((span.get("attributes") or {}).get, _TOOL_NAMES)), span.get("name"))


def _trace_span(span: Unit) -> dict[str, Any]:
    attributes = {key: fields.as_text(item) for key, item in (span.get("attributes") or {}).items()}
    for key in ("input", "output"):
        if span.get(key) is not None:
            attributes.setdefault(f"judgment.{key}", fields.as_text(span[key]))
    return {
        "trace_id": span.get("trace_id"),
        "span_id": span.get("span_id"),
        "parent_span_id": span.get("parent_id") or None,
        "timestamp": span.get("start_time"),
        "duration": str(round((span.get("latency_ms") or 0) * 1e6)),
        "span_name": span.get("name"),
        "span_kind": attributes.get("judgment.span_kind") or (span.get("kind") or "span").lower(),
        "span_attributes": attributes,
        "status_code": {"OK": 1, "ERROR": 2}.get(str(span.get("status")).upper(), 0),
        "status_message": attributes.get("exception.message"),
        "service_name": attributes.get("service.name"),
        "resource_attributes": {},
        "events": [],
        "links": None,
        "trace_state": None,
        "organization_id": None,
        "project_id": None,
    }


def _numbered(unit: Unit, pattern: re.Pattern[str]) -> list[Any]:
    found = []
    for span in unit.get("spans") or [unit]:
        matches = filter(None, map(pattern.fullmatch, span.get("attributes") or ()))
        found += [span["attributes"][match[0]] for match in sorted(matches, key=lambda match: int(match[1]))]
    return found


def _retrieved(unit: Unit) -> list[Any] | None:
    """OpenInference's documents, or else what the retrievers gave."""
    if documents := _numbered(unit, _DOCUMENT):
        return documents
    for span in unit.get("spans") or [unit]:
        if span.get("kind") == "RETRIEVER" and span.get("output"):
            found = fields.parsed(span["output"])
            documents += map(fields.as_text, found) if isinstance(found, list) else [span["output"]]
    return documents or None


def _tools_called(unit: Unit) -> list[str] | None:
    """The tools that ran, or else those that a model asked for."""
    names = list(filter(None, map(tool_name, unit.get("spans") or [unit])))
    return (names or _numbered(unit, _TOOL_CALL)) if "example" not in unit or unit.get("span_id") else None


def _first(*paths: str) -> Callable[[Unit], Any]:
    def read(unit: Unit) -> Any:
        for path in paths:
            try:
                return fields.resolve(unit, path)
            except fields.Missing:
                continue
        return None

    return read


_references = _first("example.reference", "attributes.expected_output", "attributes.reference")
_metadata = _first("metadata")

READERS: dict[str, Callable[[Unit], Any]] = {
    "input": lambda unit: unit.get("input"),
    "output": lambda unit: unit.get("output"),
    "actual_output": lambda unit: unit.get("output"),
    "expected_output": _references,
    "retrieval_context": _retrieved,
    "tools_called": _tools_called,
    "additional_metadata": lambda unit: fields.parsed(_metadata(unit)),
    "name": lambda unit: unit.get("name"),
    "example_id": lambda unit: unit.get("span_id"),
    "trace_id": lambda unit: unit.get("trace_id"),
    "created_at": lambda unit: unit.get("start_time"),
}
