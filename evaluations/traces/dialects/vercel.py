"""The Vercel AI SDK up to version 6. Version 7 follows the GenAI conventions."""

from evaluations.traces.dialects.base import Content, Dialect, content, unquoted
from evaluations.traces.dialects.messages import Message, read_messages, read_parts, system_prompt, tool_call
from evaluations.traces.values import Attributes, as_text, first, parsed

STEPS = {"doGenerate": "LLM", "doStream": "LLM", "doEmbed": "EMBEDDING", "doRerank": "RERANKER", "toolCall": "TOOL"}


class Vercel(Dialect):
    markers = frozenset({"ai.operationId"})
    model_keys = ("ai.response.model", "ai.model.id")
    prompt_token_keys = ("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens")
    completion_token_keys = ("ai.usage.outputTokens", "ai.usage.completionTokens")
    session_keys = tuple(
        f"ai.telemetry.metadata.{name}" for name in ("sessionId", "session_id", "conversationId", "threadId")
    )

    def kind(self, attributes: Attributes) -> str | None:
        return STEPS.get(str(attributes["ai.operationId"]).rpartition(".")[2], "CHAIN")

    def input(self, attributes: Attributes, kind: str) -> Content:
        call = parsed(attributes.get("ai.prompt"))
        if isinstance(call, dict) and (prompt := first(call, ("messages", "prompt"))) is not None:
            return system_prompt(call.get("system")) + (read_messages(prompt) or read_parts("user", prompt))
        keys = ("ai.prompt.messages", "ai.toolCall.args", "ai.toolCall.input", "ai.prompt", "ai.value", "ai.values")
        return content(unquoted(first(attributes, keys)), kind)

    def output(self, attributes: Attributes, kind: str) -> Content:
        if (result := first(attributes, ("ai.toolCall.result", "ai.toolCall.output"))) is not None:
            return as_text(unquoted(result))
        text = first(attributes, ("ai.response.text", "ai.response.object"))
        calls = parsed(attributes.get("ai.response.toolCalls"))
        calls = tuple(tool_call(call) for call in calls if isinstance(call, dict)) if isinstance(calls, list) else ()
        return None if text is None and not calls else [Message("assistant", as_text(text), calls)]
