"""OpenInference, as Phoenix's and Arize's instrumentors write it."""

from typing import Any

from evaluations.traces.dialects.base import Content, Dialect, Document, content, document, known_kind, unquoted
from evaluations.traces.dialects.messages import Message, ToolCall, role_name
from evaluations.traces.values import Attributes, as_text, first, indexed, parsed

JSON = "application/json"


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
        if kind == "LLM" and (messages := _messages(attributes, "llm.input_messages.", "user")):
            return messages
        if (value := attributes.get("input.value")) is None:
            texts = [as_text(item.get("embedding.text")) for item in indexed(attributes, "embedding.embeddings.")]
            return "\n\n".join(texts) or as_text(attributes.get("reranker.query")) or None
        if attributes.get("input.mime_type") == JSON:
            value = _completion(value, "prompt", {"formatted", "kwargs"}) if kind == "LLM" else unquoted(value)
        return content(value, kind)

    def output(self, attributes: Attributes, kind: str) -> Content:
        if kind == "LLM" and (messages := _messages(attributes, "llm.output_messages.", "assistant")):
            return messages
        if (value := attributes.get("output.value")) is None:
            return "\n\n".join(item.content for item in self.documents(attributes)) or None
        if attributes.get("output.mime_type") == JSON:
            value = _completion(value, "text", {"raw", "additional_kwargs"}) if kind == "LLM" else unquoted(value)
        return content(value, kind)

    def model(self, attributes: Attributes) -> Any:
        name = first(attributes, self.model_keys)
        if name is None and "llm.invocation_parameters" in attributes:
            parameters = parsed(attributes["llm.invocation_parameters"])
            return first(parameters, ("model", "model_name")) if isinstance(parameters, dict) else None
        return name

    def documents(self, attributes: Attributes) -> list[Document]:
        found = indexed(attributes, "retrieval.documents.") or indexed(attributes, "reranker.output_documents.")
        return [document(*map(item.get, ("document.id", "document.content", "document.score"))) for item in found]


def _completion(value: Any, key: str, beside: set[str]) -> Any:
    """The text in LlamaIndex's record of a plain completion call, or of its reply."""
    body = parsed(value, opening='{"')
    return body[key] if isinstance(body, dict) and key in body and beside & body.keys() else unquoted(value)


def _messages(attributes: Attributes, prefix: str, default_role: str) -> list[Message]:
    messages = []
    for fields in indexed(attributes, prefix):
        role, text = role_name(fields.get("message.role"), default_role), fields.get("message.content")
        plain = len(fields) == 2 and "message.role" in fields and isinstance(text, str)
        messages.append(Message(role, fields["message.content"]) if plain else _message(role, text, fields))
    return messages


def _message(role: str, text: Any, fields: Attributes) -> Message:
    texts = (
        [text if isinstance(text, str) else as_text(text)] if text else map(_part, indexed(fields, "message.contents."))
    )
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
