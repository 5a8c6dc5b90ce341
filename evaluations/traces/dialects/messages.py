"""Chat messages, from the JSON shapes that providers and frameworks give them, and back to readable text."""

from typing import Any

import msgspec

from evaluations.traces.values import as_text, first, parsed


class ToolCall(msgspec.Struct, gc=False):
    name: str
    arguments: str


class Message(msgspec.Struct, gc=False):
    role: str
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()

    def __str__(self) -> str:
        if not self.tool_calls:
            return self.text
        calls = [f"{call.name}({call.arguments})" for call in self.tool_calls]
        return "\n".join([self.text, *calls] if self.text else calls)


ROLES = {
    **{role: role for role in ("system", "developer", "user", "assistant", "tool")},
    **{"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"},
}
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool-result", "tool_result", "function_call_output")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_BODY = ("content", "parts", "tool_calls")


def role_name(role: Any, default: str) -> str:
    return ROLES.get(role, role) if role and isinstance(role, str) else default


def tool_call(call: dict[str, Any]) -> ToolCall:
    if isinstance(call.get("function"), dict):
        call = call["function"]
    return ToolCall(as_text(first(call, ("name", "toolName"))), as_text(first(call, ("arguments", "input", "args"))))


def read_messages(value: Any) -> list[Message] | None:
    """The messages in a message, a list of them, or a request or response body. None if it is none of those."""
    if isinstance(value, dict):
        return _message(value) or _body(value)
    if not isinstance(value, list) or not value:
        return None
    if len(value) == 1 and isinstance(value[0], list) and all(isinstance(item, dict) for item in value[0]):
        value = value[0]  # LangChain's batch of one conversation
    messages = []
    for item in value:
        if (found := _message(item)) is None:
            return None
        messages += found
    return messages


def read_parts(role: str, content: Any) -> list[Message]:
    """One message's content. A tool's result becomes a message of its own, whichever role carried it."""
    if not isinstance(content, list):
        return [Message(role, _part_text(content))]
    messages: list[Message] = []
    texts: list[str] = []
    calls: list[ToolCall] = []
    for part in content:
        kind = part.get("type") if isinstance(part, dict) else None
        if kind in _CALLS:
            calls.append(tool_call(part))
        elif kind in _RESULTS:
            if texts or calls:
                messages.append(Message(role, "\n".join(texts), tuple(calls)))
                texts, calls = [], []
            messages.append(Message("tool", _result_text(first(part, ("response", "result", "output", "content")))))
        elif kind not in _THOUGHTS:
            texts.append(_part_text(part))
    if texts or calls or not messages:
        messages.append(Message(role, "\n".join(texts), tuple(calls)))
    return messages


def _part_text(part: Any) -> str:
    if isinstance(part, dict):
        if isinstance(text := first(part, ("text", "content")), str) and part.get("type") != "blob":
            return text
        if isinstance(kind := part.get("type"), str):
            return f"[{kind}]"
    return part if isinstance(part, str) else as_text(part)


def _result_text(result: Any) -> str:
    if isinstance(result, dict) and result.keys() == {"type", "value"}:
        result = result["value"]
    return as_text(result)


def _message(item: Any) -> list[Message] | None:
    if isinstance(item, list) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return None
    if item.get("type") in _CALLS + _RESULTS + _THOUGHTS:
        return [message for message in read_parts("assistant", [item]) if str(message)]
    if "role" not in item and isinstance(inner := first(item, ("kwargs", "data")), dict):
        item = {"type": item.get("type"), **inner}  # LangChain's two serialisations
    role = first(item, ("role", "type"))
    if not isinstance(role, str) or role.lower() not in ROLES or item.keys().isdisjoint(_BODY):
        return None
    role, content = ROLES[role.lower()], first(item, ("content", "parts", "refusal"))
    if role == "tool" and isinstance(content, dict):
        content = as_text(content)
    messages = read_parts(role, content)
    if isinstance(calls := item.get("tool_calls"), list) and not messages[-1].tool_calls:
        messages[-1].tool_calls = tuple(tool_call(call) for call in calls if isinstance(call, dict))
    return messages


def _body(body: dict[str, Any]) -> list[Message] | None:
    if isinstance(choices := body.get("choices"), list) and "model" in body:
        return _replies(choices)
    if isinstance(batches := body.get("generations"), list) and all(isinstance(batch, list) for batch in batches):
        return _replies([generation for batch in batches for generation in batch])
    turns = body.get("output") if body.get("object") == "response" else first(body, ("messages", "contents"))
    if not isinstance(turns, list) or (messages := read_messages(turns)) is None:
        return None
    return system_prompt(body.get("system")) + messages


def _replies(choices: list[Any]) -> list[Message]:
    return [
        message
        for choice in choices
        if isinstance(choice, dict)
        for message in _message(choice.get("message")) or read_parts("assistant", choice.get("text"))
    ]


def system_prompt(value: Any) -> list[Message]:
    if not value:
        return []
    parts = parsed(value)
    return read_parts("system", parts if isinstance(parts, list) else value)


def conversation_text(messages: list[Message]) -> str:
    if len(messages) == 1 and messages[0].role == "user":
        return str(messages[0])
    return "\n\n".join([f"{message.role}: {message if message.tool_calls else message.text}" for message in messages])


def last_text(messages: list[Message], role: str) -> str:
    """What this role said last, or else the whole conversation."""
    for message in reversed(messages):
        if message.role == role:
            return str(message)
    return conversation_text(messages)
