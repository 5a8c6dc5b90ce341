"""OpenTelemetry's GenAI conventions, as its own instrumentors, OpenLLMetry, pydantic-ai and Vercel AI 7 write them."""

from evaluations.traces.dialects.base import Content, Dialect, Document, content, read_documents, unquoted
from evaluations.traces.dialects.messages import read_messages, system_prompt
from evaluations.traces.values import Attributes, as_text, first, parsed

OPERATIONS = {
    "chat": "LLM",
    "text_completion": "LLM",
    "generate_content": "LLM",
    "embeddings": "EMBEDDING",
    "retrieval": "RETRIEVER",
    "rerank": "RERANKER",
    "execute_tool": "TOOL",
    "invoke_agent": "AGENT",
    "create_agent": "AGENT",
    "invoke_workflow": "CHAIN",
    "agent_step": "CHAIN",
}


class GenAI(Dialect):
    markers = frozenset(
        {
            "gen_ai.operation.name",
            "gen_ai.request.model",
            "gen_ai.response.model",
            "gen_ai.input.messages",
            "gen_ai.output.messages",
            "gen_ai.usage.input_tokens",
            "gen_ai.usage.output_tokens",
            "gen_ai.prompt",
            "gen_ai.completion",
            "gen_ai.tool.name",
            "pydantic_ai.all_messages",
        }
    )
    model_keys = ("gen_ai.response.model", "gen_ai.request.model", "model_name")
    prompt_token_keys = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
    completion_token_keys = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
    session_keys = ("ai.settings.context.sessionId", "ai.settings.context.session_id", "gen_ai.conversation.id")

    def kind(self, attributes: Attributes) -> str | None:
        if kind := OPERATIONS.get(str(attributes.get("gen_ai.operation.name"))):
            return kind
        if "pydantic_ai.all_messages" in attributes:
            return "AGENT"
        return "TOOL" if "gen_ai.tool.name" in attributes else None

    def input(self, attributes: Attributes, kind: str) -> Content:
        if history := read_messages(parsed(attributes.get("pydantic_ai.all_messages"))):
            # The list goes on with what the agent did: its input ends with the last thing that the user said.
            asked = [index for index, message in enumerate(history) if message.role == "user"]
            found: Content = history[: asked[-1] + 1] if asked else None
        else:
            keys = (
                "gen_ai.input.messages",
                "gen_ai.prompt",
                "gen_ai.tool.call.arguments",
                "gen_ai.retrieval.query.text",
            )
            found = content(first(attributes, keys), kind)
        if isinstance(found, list) and not any(message.role == "system" for message in found):
            return system_prompt(attributes.get("gen_ai.system_instructions")) + found
        return found

    def output(self, attributes: Attributes, kind: str) -> Content:
        if (result := first(attributes, ("final_result", "gen_ai.tool.call.result"))) is not None:
            return as_text(unquoted(result))
        if (value := first(attributes, ("gen_ai.output.messages", "gen_ai.completion"))) is None:
            return "\n\n".join(item.content for item in self.documents(attributes)) or None
        return None if value == "[]" else content(value, kind)

    def documents(self, attributes: Attributes) -> list[Document]:
        return read_documents(attributes.get("gen_ai.retrieval.documents"))
