"""The interface that every dialect's reader has."""

from typing import Any

import msgspec

from evaluations.traces.dialects.messages import Message, read_messages
from evaluations.traces.values import Attributes, as_text, first, parsed

KINDS = ("LLM", "TOOL", "AGENT", "CHAIN", "RETRIEVER", "EMBEDDING", "RERANKER", "GUARDRAIL", "EVALUATOR", "PROMPT")

Content = list[Message] | str | None
"""What went into a span or came out of it: a conversation, plain text, or nothing."""


class Document(msgspec.Struct):
    id: str
    content: str
    score: float | None = None


class Dialect:
    """Where one family of SDKs puts things. A method answers None for what the span does not say."""

    markers: frozenset[str]
    """A span with any of these keys speaks the dialect."""
    model_keys: tuple[str, ...] = ()
    prompt_token_keys: tuple[str, ...] = ()
    completion_token_keys: tuple[str, ...] = ()
    session_keys: tuple[str, ...] = ()

    def kind(self, attributes: Attributes) -> str | None:
        raise NotImplementedError

    def input(self, attributes: Attributes, kind: str) -> Content:
        raise NotImplementedError

    def output(self, attributes: Attributes, kind: str) -> Content:
        raise NotImplementedError

    def model(self, attributes: Attributes) -> Any:
        return first(attributes, self.model_keys)

    def tokens(self, attributes: Attributes) -> tuple[Any, Any]:
        return first(attributes, self.prompt_token_keys), first(attributes, self.completion_token_keys)

    def documents(self, attributes: Attributes) -> list[Document]:
        return []


def known_kind(name: Any) -> str | None:
    return kind if isinstance(name, str) and (kind := name.upper()) in KINDS else None


def content(value: Any, kind: str) -> Content:
    """A value that may hold messages. A tool's or retriever's data is never taken for a conversation."""
    if value is None:
        return None
    if isinstance(value, str) and value[:1] not in "{[":
        return value
    if kind in ("LLM", "AGENT", "CHAIN") and (messages := read_messages(parsed(value))) is not None:
        return messages
    return as_text(value)


def unquoted(value: Any) -> Any:
    """For SDKs that write every value as JSON: the text inside a JSON string."""
    return parsed(value, opening='"')


def call_arguments(value: Any, kind: str) -> Any:
    """A decorated function's `{args, kwargs}`: a tool's named arguments, or the one argument of anything else."""
    call = parsed(value)
    if not isinstance(call, dict) or call.keys() != {"args", "kwargs"}:
        return unquoted(value)
    args, kwargs = call["args"], call["kwargs"]
    if not args:
        return sole_argument(kwargs, kind)
    return args[0] if isinstance(args, list) and len(args) == 1 and not kwargs else value


def sole_argument(value: Any, kind: str) -> Any:
    arguments = parsed(value)
    if kind != "TOOL" and isinstance(arguments, dict) and len(arguments) == 1:
        [only] = arguments.values()
        if isinstance(only, str):
            return only
    return value


def document(id_: Any, text: Any, score: Any) -> Document:
    return Document(as_text(id_), as_text(text), score if type(score) in (int, float) else None)


def read_documents(value: Any) -> list[Document]:
    """A retriever's output, where that is a list of texts or of objects that hold one."""
    items = parsed(value)
    return [
        document(item.get("id"), first(item, ("content", "page_content", "text")) or item, item.get("score"))
        if isinstance(item, dict)
        else document(None, item, None)
        for item in (items if isinstance(items, list) else [])
    ]
