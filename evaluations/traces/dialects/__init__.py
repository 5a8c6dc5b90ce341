"""What a span's attributes mean, whichever SDK wrote them.

A span may speak several dialects at once. For each fact, the first reader in `DIALECTS` that knows it is believed.
"""

from functools import lru_cache
from typing import Any

import msgspec

from evaluations.traces.dialects.base import KINDS, Content, Dialect, Document
from evaluations.traces.dialects.genai import GenAI
from evaluations.traces.dialects.judgment import Judgment
from evaluations.traces.dialects.langfuse import Langfuse
from evaluations.traces.dialects.messages import Message, ToolCall, conversation_text, last_text
from evaluations.traces.dialects.openinference import OpenInference
from evaluations.traces.dialects.openllmetry import OpenLLMetry
from evaluations.traces.dialects.vercel import Vercel
from evaluations.traces.values import Attributes, as_text, first

__all__ = ["KINDS", "Details", "Document", "Message", "Reading", "ToolCall", "details", "read"]

DIALECTS = (OpenInference(), Langfuse(), Judgment(), Vercel(), OpenLLMetry(), GenAI())
MAX_TOKENS = 2**31 - 1

_MARKERS = frozenset().union(*(dialect.markers for dialect in DIALECTS))
_MODEL_MARKERS = frozenset(key for key in _MARKERS if key.startswith(("llm.", "gen_ai.")))
_COUNTED = ("LLM", "EMBEDDING", "RERANKER", "GUARDRAIL", "EVALUATOR")


class Reading(msgspec.Struct, gc=False):
    kind: str
    input: str | None = None
    output: str | None = None
    model: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    session_id: str | None = None


class Details(msgspec.Struct):
    input_messages: list[Message]
    output_messages: list[Message]
    documents: list[Document]


def read(attributes: Attributes) -> Reading:
    """The facts that are stored in columns."""
    dialects = _spoken(_MARKERS.intersection(attributes))
    kind, sent, received = _contents(dialects, attributes)
    if isinstance(sent, list):
        sent = _input_text(sent, kind)
    if isinstance(received, list):
        received = _output_text(received, kind)
    reading = Reading(kind, sent, received)
    session = attributes.get("session.id")
    for dialect in dialects:
        if not session and dialect.session_keys:
            session = first(attributes, dialect.session_keys)
        if reading.model is None and (model := dialect.model(attributes)):
            reading.model = as_text(model)
        # Wrappers repeat the usage of the calls inside them, which would count each token twice.
        if kind in _COUNTED and reading.prompt_tokens is None and reading.completion_tokens is None:
            prompt, completion = dialect.tokens(attributes)
            reading.prompt_tokens, reading.completion_tokens = _count(prompt), _count(completion)
    if session:
        reading.session_id = as_text(session)
    return reading


def details(attributes: Attributes) -> Details:
    """The span laid out for people: empty lists where it holds no conversation or documents."""
    dialects = _spoken(_MARKERS.intersection(attributes))
    kind, sent, received = _contents(dialects, attributes)
    if isinstance(received, str) and (kind == "LLM" or isinstance(sent, list)):
        received = [Message("assistant", received)]
    if isinstance(sent, str) and isinstance(received, list):
        sent = [Message("user", sent)]
    return Details(
        sent if isinstance(sent, list) else [],
        received if isinstance(received, list) else [],
        next(filter(None, (dialect.documents(attributes) for dialect in dialects)), []),
    )


@lru_cache(1024)
def _spoken(markers: frozenset[str]) -> tuple[Dialect, ...]:
    return tuple(dialect for dialect in DIALECTS if markers & dialect.markers)


def _contents(dialects: tuple[Dialect, ...], attributes: Attributes) -> tuple[str, Content, Content]:
    """The span's kind, what went in and what came out."""
    for dialect in dialects:
        if kind := dialect.kind(attributes):
            break
    else:
        kind = "UNKNOWN" if _MODEL_MARKERS.isdisjoint(attributes) else "LLM"
    sent = received = None
    for dialect in dialects:
        if sent is None:
            sent = dialect.input(attributes, kind)
        if received is None:
            received = dialect.output(attributes, kind)
    return kind, sent, received


def _input_text(messages: list[Message], kind: str) -> str | None:
    """A model is given the whole conversation. An agent or chain is asked the last thing in it."""
    if not messages:
        return None
    return conversation_text(messages) if kind == "LLM" else last_text(messages, "user")


def _output_text(messages: list[Message], kind: str) -> str | None:
    """An agent's or chain's output often repeats the conversation: its answer is the last reply."""
    if not messages:
        return None
    return "\n\n".join(filter(None, map(str, messages))) if kind == "LLM" else last_text(messages, "assistant")


def _count(value: Any) -> int | None:
    if value is None or isinstance(value, bool):
        return None
    try:
        count = int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return count if 0 <= count <= MAX_TOKENS else None
