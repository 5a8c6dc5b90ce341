"""What is particular to OpenLLMetry: its decorators' spans, and the numbered messages of its older versions."""

from evaluations.traces.dialects.base import Content, Dialect, call_arguments, content, unquoted
from evaluations.traces.dialects.messages import Message, read_parts, role_name, tool_call
from evaluations.traces.values import Attributes, first, indexed, parsed

KINDS = {
    "chat": "LLM",
    "completion": "LLM",
    "embedding": "EMBEDDING",
    "rerank": "RERANKER",
    "workflow": "CHAIN",
    "task": "CHAIN",
    "agent": "AGENT",
    "tool": "TOOL",
}


class OpenLLMetry(Dialect):
    session_keys = ("traceloop.association.properties.session_id", "traceloop.association.properties.thread_id")
    markers = frozenset(
        {
            "llm.request.type",
            "traceloop.span.kind",
            "gen_ai.prompt.0.content",
            "gen_ai.completion.0.content",
            *session_keys,
        }
    )

    def kind(self, attributes: Attributes) -> str | None:
        return KINDS.get(str(first(attributes, ("llm.request.type", "traceloop.span.kind"))))

    def input(self, attributes: Attributes, kind: str) -> Content:
        messages = _messages(attributes, "gen_ai.prompt.", "user")
        return messages or content(call_arguments(attributes.get("traceloop.entity.input"), kind), kind)

    def output(self, attributes: Attributes, kind: str) -> Content:
        messages = _messages(attributes, "gen_ai.completion.", "assistant")
        return messages or content(unquoted(attributes.get("traceloop.entity.output")), kind)


def _messages(attributes: Attributes, prefix: str, default_role: str) -> list[Message]:
    messages = []
    for fields in indexed(attributes, prefix):
        text = fields.get("content")
        # A request's content blocks arrive as JSON text. A reply that looks like them is the model's own words.
        parts = parsed(text) if default_role == "user" and str(text).startswith('[{"type"') else text
        messages += read_parts(role_name(fields.get("role"), default_role), parts)
        messages[-1].tool_calls += tuple(map(tool_call, indexed(fields, "tool_calls.")))
    return messages
