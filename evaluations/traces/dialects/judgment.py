"""Judgment's `judgeval` SDKs."""

from typing import Any

from evaluations.traces.dialects.base import Content, Dialect, content, known_kind, sole_argument
from evaluations.traces.values import Attributes

# The SDK counts cached prompt tokens apart from the rest; every other dialect includes them.
PROMPT_TOKENS = tuple(f"judgment.usage.{part}_input_tokens" for part in ("non_cached", "cache_read", "cache_creation"))


class Judgment(Dialect):
    markers = frozenset(
        {"judgment.span_kind", "judgment.input", "judgment.output", "judgment.session_id", "judgment.llm.model"}
    )
    model_keys = ("judgment.llm.model",)
    session_keys = ("judgment.session_id",)

    def kind(self, attributes: Attributes) -> str | None:
        name = attributes.get("judgment.span_kind")
        if kind := known_kind(name):
            return kind
        if "judgment.llm.model" in attributes:
            return "LLM"
        return None if name is None else "CHAIN"

    def input(self, attributes: Attributes, kind: str) -> Content:
        return content(sole_argument(attributes.get("judgment.input"), kind), kind)

    def output(self, attributes: Attributes, kind: str) -> Content:
        return content(attributes.get("judgment.output"), kind)

    def tokens(self, attributes: Attributes) -> tuple[Any, Any]:
        counts = [count for key in PROMPT_TOKENS if isinstance(count := attributes.get(key), int)]
        return sum(counts) if counts else None, attributes.get("judgment.usage.output_tokens")
