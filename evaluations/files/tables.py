"""A span or a dataset example from a row of any table."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from typing import Any
from uuid import UUID

import msgspec

from evaluations.datasets.rows import Row as Example
from evaluations.files.reading import column_key
from evaluations.files.times import Clock
from evaluations.traces.records import SpanRecord, from_attributes
from evaluations.traces.values import as_text
from judgeweb.storable import clean

ATTRIBUTES = {"input": "input.value", "output": "output.value", "reference": "expected_output", "session": "session.id"}
# Judgment's names for two of the parts, which code that reads a dataset may rely on.
SDK_NAMES = ("actual_output", "expected_output")

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_WHOLE = re.compile(r"0|-?[1-9][0-9]*")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,8})\.[0-9]{1,17}([eE][+-][0-9]{1,2})?")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_LIKE_A_NUMBER = re.compile(r"[-−$€£¥]{0,2}(?!0\d)\d+([.,．'’\s]\d{3})*([.,．]\d+)?\s?[%€]?")
MAX_NOTES = 10


@dataclass
class Table:
    mapping: dict[str, str]
    clock: Clock
    keep_labels: bool
    """With no evaluator to give them to, labels stay on the span as an attribute."""
    notes: dict[str, str]
    """Filled with remarks on what went in but may not be meant so, by column."""
    decimal_comma: bool = False
    texts: Collection[Any] = ()
    seen: Counter[bytes] = field(default_factory=Counter)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    def span(self, row: dict[str, Any]) -> tuple[SpanRecord, Any]:
        """The span, and the person's label if it has one. Raises ValueError."""
        parts, others = self._split(row)
        if "input" not in parts and "output" not in parts:
            raise ValueError("it has neither an input nor an output")
        label = parts.pop("label", None)
        if "output" not in parts and _ends_with_reply(parts["input"]):
            parts["input"], parts["output"] = parts["input"][:-1], parts["input"][-1]
        ids = self._ids(parts, others)
        self.now += timedelta(microseconds=1)
        attributes = others | {key: _text(parts[part]) for part, key in ATTRIBUTES.items() if part in parts}
        if model := next((value for name, value in others.items() if column_key(name) in ("model", "modelname")), None):
            attributes.setdefault("llm.model_name", model)
        if self.keep_labels and label is not None:
            attributes["label"] = self._typed(label)
        elif self.decimal_comma and isinstance(score := self._typed(label), float):
            label = score
        attributes.setdefault("openinference.span.kind", "LLM")
        start = parts.get("time", self.now)
        return from_attributes(attributes, name="row", trace_id=ids[:32], span_id=ids[32:], start_time=start), label

    def example(self, row: dict[str, Any]) -> Example:
        parts, others = self._split(row)
        if not parts and not others:
            raise ValueError("it is empty")
        if self.mapping.keys() >= {"input", "output"} and parts.keys().isdisjoint(("input", "output", "reference")):
            self.notes[""] = "Some examples have neither an input nor an output. Is there a row of units or remarks?"
        if "time" in parts:
            parts["time"] = parts["time"].isoformat()
        data = others | {name if (name := self.mapping[part]) in SDK_NAMES else part: parts[part] for part in parts}
        return Example(data, key=str(UUID(self._ids(parts, others)[:32], version=4)))

    def _split(self, row: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The values that play a part, and those of the other columns. A blank cell is an absent value."""
        row = clean(row)
        by_key = {column_key(name): name for name in row}
        names = {part: name if name in row else by_key.get(column_key(name), "") for part, name in self.mapping.items()}
        row = {name: value for name, value in row.items() if value is not None and str(value).strip()}
        parts = {part: row[name] for part, name in names.items() if name in row}
        if "output" not in parts and _TOTAL.fullmatch(str(parts.get("input", "")).strip()):
            raise ValueError("it is a row of totals")
        for part in parts.keys() & {"session", "label"}:
            parts[part] = as_text(parts[part]).strip()
        if "time" in parts:
            parts["time"] = self.clock.read(parts["time"])
        others = {name: self._typed(value) for name, value in row.items() if name not in names.values()}
        for name, value in others.items():
            if isinstance(value, str) and len(value) <= 24 and name not in self.notes:
                self._remark(name, value.strip())
        return parts, others

    def _remark(self, column: str, text: str) -> None:
        if _LIKE_A_NUMBER.fullmatch(text) and len(self.notes) < MAX_NOTES:
            self.notes[column] = (
                f"In the column “{column:.60}”, values such as “{text}” stay text. "
                f"A number is written as {'1250,5' if self.decimal_comma else '1250.5'}, with no grouping or unit."
            )

    def _typed(self, value: Any) -> Any:
        """A cell that is plainly a number or a truth value, as one. `007` may be a code, and stays text."""
        if not isinstance(value, str) or len(text := value.strip()) > 24:
            return value
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        if _WHOLE.fullmatch(text):
            return int(text)
        if _GROUPED.fullmatch(text) and (self.decimal_comma or value in self.texts):
            return value  # 1.250 may be a little over one, or over a thousand.
        if self.decimal_comma:
            text = text.replace(",", ".")
        return float(text) if _DECIMAL.fullmatch(text) else value

    def _ids(self, parts: dict[str, Any], others: dict[str, Any]) -> str:
        """Hex digits that depend on the row's content alone, so that it is recognised in any later file."""
        content = (parts, {column_key(name): value for name, value in others.items()})
        digest = blake2b(msgspec.json.encode(content, order="sorted"), digest_size=16).digest()
        self.seen[digest] += 1
        return blake2b(digest + self.seen[digest].to_bytes(8), digest_size=24).hexdigest()


def _text(value: Any) -> str:
    return value if isinstance(value, str) else as_text(value)


def _ends_with_reply(value: Any) -> bool:
    last = value[-1] if isinstance(value, list) and len(value) > 1 else None
    return isinstance(last, dict) and last.get("role") == "assistant"
