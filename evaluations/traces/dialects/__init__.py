"""What a span's attributes mean, whichever SDK wrote them.

A span may speak several dialects at once. For each fact, the first reader in `DIALECTS` that knows it is believed.
"""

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
from evaluations.traces.values import Attributes, as_text, clean, clean_text, first

__all__ = ["KINDS", "Details", "Document", "Message", "Reading", "ToolCall", "details", "read"]

DIALECTS = (OpenInference(), Langfuse(), Judgment(), Vercel(), OpenLLMetry(), GenAI())
MAX_TOKENS = 2**31 - 1

_MARKERS = frozenset().union(*(dialect.markers for dialect in DIALECTS))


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
    dialects = _spoken(attributes)
    kind = _kind(dialects, attributes)
    sent, received = _contents(dialects, attributes, kind)
    session = attributes.get("session.id")
    model = prompt = completion = None
    for dialect in dialects:
        session = first(attributes, dialect.session_keys) if session in (None, "") else session
        model = model or dialect.model(attributes, kind)
        # Wrappers repeat the usage of the calls inside them, which would count each token twice.
        if prompt is None and completion is None and kind not in ("AGENT", "CHAIN"):
            prompt, completion = dialect.tokens(attributes)
    return Reading(
        kind,
        _input_text(sent, kind),
        _output_text(received, kind),
        _name(model),
        _count(prompt),
        _count(completion),
        _name(session),
    )


def details(attributes: Attributes) -> Details:
    """The span laid out for people: empty lists where it holds no conversation or documents."""
    dialects = _spoken(attributes)
    kind = _kind(dialects, attributes)
    sent, received = _contents(dialects, attributes, kind)
    if isinstance(received, str) and (kind == "LLM" or isinstance(sent, list)):
        received = [Message("assistant", received)]
    if isinstance(sent, str) and isinstance(received, list):
        sent = [Message("user", sent)]
    found = Details(
        sent if isinstance(sent, list) else [],
        received if isinstance(received, list) else [],
        next(filter(None, (dialect.documents(attributes) for dialect in dialects)), []),
    )
    # Text parsed out of nested JSON was not cleaned on its way in.
    return msgspec.convert(clean(msgspec.to_builtins(found)), Details)


def _spoken(attributes: Attributes) -> list[Dialect]:
    markers = _MARKERS.intersection(attributes)
    return [dialect for dialect in DIALECTS if not markers.isdisjoint(dialect.markers)]


def _kind(dialects: list[Dialect], attributes: Attributes) -> str:
    for dialect in dialects:
        if kind := dialect.kind(attributes):
            return kind
    if any(key.startswith(("llm.", "gen_ai.")) for key in _MARKERS.intersection(attributes)):
        return "LLM"
    return "UNKNOWN"


def _contents(dialects: list[Dialect], attributes: Attributes, kind: str) -> tuple[Content, Content]:
    sent = received = None
    for dialect in dialects:
        if sent is None:
            sent = dialect.input(attributes, kind)
        if received is None:
            received = dialect.output(attributes, kind)
    return sent, received


def _input_text(content: Content, kind: str) -> str | None:
    """A model is given the whole conversation. An agent or chain is asked the last thing in it."""
    if isinstance(content, list):
        if not content:
            return None
        content = conversation_text(content) if kind == "LLM" else last_text(content, "user")
    return content and clean_text(content)


def _output_text(content: Content, kind: str) -> str | None:
    """An agent's or chain's output often repeats the conversation: its answer is the last reply."""
    if isinstance(content, list):
        if not content:
            return None
        content = "\n\n".join(filter(None, map(str, content))) if kind == "LLM" else last_text(content, "assistant")
    return content and clean_text(content)


def _name(value: Any) -> str | None:
    return None if value is None else clean_text(as_text(value)) or None


def _count(value: Any) -> int | None:
    if value is None or isinstance(value, bool):
        return None
    try:
        count = int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return count if 0 <= count <= MAX_TOKENS else None
