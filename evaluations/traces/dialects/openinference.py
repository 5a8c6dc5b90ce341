"""OpenInference, as Phoenix's and Arize's instrumentors write it."""

from typing import Any

from evaluations.traces.dialects.base import Content, Dialect, Document, content, document, known_kind, unquoted
from evaluations.traces.dialects.messages import Message, ToolCall, role_name
from evaluations.traces.values import Attributes, as_text, first, indexed, parsed


class OpenInference(Dialect):
    markers = frozenset(
        {
            "openinference.span.kind",
            "input.value",
            "output.value",
            "llm.model_name",
            "llm.token_count.prompt",
            "llm.token_count.completion",
            "llm.input_messages.0.message.role",
            "llm.input_messages.0.message.content",
            "llm.output_messages.0.message.content",
        }
    )
    model_keys = ("llm.model_name", "embedding.model_name", "reranker.model_name")
    prompt_token_keys = ("llm.token_count.prompt",)
    completion_token_keys = ("llm.token_count.completion",)

    def kind(self, attributes: Attributes) -> str | None:
        return known_kind(attributes.get("openinference.span.kind"))

    def input(self, attributes: Attributes, kind: str) -> Content:
        if kind == "LLM" and (messages := indexed(attributes, "llm.input_messages.")):
            return [_message(fields, "user") for fields in messages]
        if (value := _value(attributes, "input")) is None:
            texts = [as_text(item.get("embedding.text")) for item in indexed(attributes, "embedding.embeddings.")]
            return "\n\n".join(texts) or as_text(attributes.get("reranker.query")) or None
        return content(value, kind)

    def output(self, attributes: Attributes, kind: str) -> Content:
        if kind == "LLM" and (messages := indexed(attributes, "llm.output_messages.")):
            return [_message(fields, "assistant") for fields in messages]
        if (value := _value(attributes, "output")) is None:
            return "\n\n".join(item.content for item in self.documents(attributes)) or None
        return content(value, kind)

    def model(self, attributes: Attributes, kind: str) -> Any:
        name = first(attributes, self.model_keys)
        if name is None and isinstance(parameters := parsed(attributes.get("llm.invocation_parameters")), dict):
            return first(parameters, ("model", "model_name"))
        return name

    def documents(self, attributes: Attributes) -> list[Document]:
        found = indexed(attributes, "retrieval.documents.") or indexed(attributes, "reranker.output_documents.")
        return [document(*map(item.get, ("document.id", "document.content", "document.score"))) for item in found]


def _value(attributes: Attributes, side: str) -> Any:
    value = attributes.get(f"{side}.value")
    return unquoted(value) if attributes.get(f"{side}.mime_type") == "application/json" else value


def _message(fields: Attributes, default_role: str) -> Message:
    role, text = role_name(fields.get("message.role"), default_role), fields.get("message.content")
    if isinstance(text, str) and len(fields) <= 2:
        return Message(role, text)
    texts = [as_text(text)] if text else map(_part, indexed(fields, "message.contents."))
    calls = [
        ToolCall(as_text(call.get("tool_call.function.name")), as_text(call.get("tool_call.function.arguments")))
        for call in indexed(fields, "message.tool_calls.")
    ]
    if name := fields.get("message.function_call_name"):
        calls.append(ToolCall(as_text(name), as_text(fields.get("message.function_call_arguments_json"))))
    return Message(role, "\n".join(filter(None, texts)), tuple(calls))


def _part(part: Attributes) -> str:
    kind = part.get("message_content.type", "text")
    if kind in ("reasoning", "tool_use"):
        return ""
    return as_text(part.get("message_content.text")) if kind == "text" else f"[{kind}]"
