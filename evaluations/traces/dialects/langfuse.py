"""The Langfuse SDKs."""

from typing import Any

from evaluations.traces.dialects.base import (
    Content,
    Dialect,
    Document,
    call_arguments,
    content,
    known_kind,
    read_documents,
    unquoted,
)
from evaluations.traces.values import Attributes, first, parsed

INPUT = ("langfuse.observation.input", "langfuse.trace.input")
OUTPUT = ("langfuse.observation.output", "langfuse.trace.output")


class Langfuse(Dialect):
    markers = frozenset({"langfuse.observation.type", "langfuse.session.id", *INPUT, *OUTPUT})
    model_keys = ("langfuse.observation.model.name",)
    session_keys = ("langfuse.session.id",)

    def kind(self, attributes: Attributes) -> str | None:
        name = attributes.get("langfuse.observation.type")
        if name is None:
            return None
        return "LLM" if name == "generation" else known_kind(name) or "CHAIN"

    def input(self, attributes: Attributes, kind: str) -> Content:
        return content(call_arguments(first(attributes, INPUT), kind), kind)

    def output(self, attributes: Attributes, kind: str) -> Content:
        return content(unquoted(first(attributes, OUTPUT)), kind)

    def tokens(self, attributes: Attributes) -> tuple[Any, Any]:
        usage = parsed(attributes.get("langfuse.observation.usage_details"))
        if not isinstance(usage, dict):
            return None, None
        return (
            first(usage, ("prompt_tokens", "input_tokens", "input")),
            first(usage, ("completion_tokens", "output_tokens", "output")),
        )

    def documents(self, attributes: Attributes) -> list[Document]:
        return read_documents(first(attributes, OUTPUT)) if self.kind(attributes) == "RETRIEVER" else []
