"""Examples as pages show them."""

import json
from typing import Any

from evaluations.browse.rows import last_question
from evaluations.datasets.models import COLUMN_NAMES, Example
from judges.runtime.fields import as_text

PAGE_SIZE = 50
PREVIEW_LENGTH = 300


def table(examples: list[Example]) -> tuple[list[str], list[list[str]]]:
    """Headings and cells: the main fields that these examples have, or else their first columns."""
    rows = [example.main_fields() for example in examples]
    names = [name for name in COLUMN_NAMES if any(row[name] is not None for row in rows)]
    headings = [name.replace("_", " ").capitalize() for name in names]
    if not names:
        rows = [example.data for example in examples]
        headings = names = sorted({name for row in rows for name in row})[:3] or ["Example"]
    return headings, [[_preview(row.get(name)) for name in names] for row in rows]


def whole(example: Example) -> dict[str, Any]:
    """For `datasets/example.html`: each column's name, text and whether that is JSON, with the main fields first."""
    order = [name for names in COLUMN_NAMES.values() for name in names]
    names = sorted(example.data, key=lambda name: order.index(name.lower()) if name.lower() in order else len(order))
    parts = [(name, *readable(example.data[name])) for name in names if example.data[name] is not None]
    return {"example": example, "parts": parts}


def readable(value: Any) -> tuple[str, bool]:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, indent=2), True
    return as_text(value), False


def _preview(value: Any) -> str:
    """A conversation, as messages or as text, goes by its last question."""
    if isinstance(value, list):
        asked = [each.get("content") for each in value if isinstance(each, dict) and each.get("role") == "user"]
        value = asked[-1] if asked else value
    text = "" if value is None else as_text(value)
    return last_question(text) or text[:PREVIEW_LENGTH]
