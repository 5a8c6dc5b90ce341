"""What a unit says, laid out for `browse/unit.html`. Long texts and lists are cut short until the reader asks."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from django.shortcuts import get_object_or_404

from evaluations.browse import rows
from evaluations.scoring import selection
from evaluations.traces import dialects
from evaluations.traces.models import Span
from evaluations.traces.values import as_text
from judgeweb.accounts.models import Project

TEXT_LENGTH = 4000
LIST_LENGTH = 50
# Indenting can multiply the size of nested JSON.
MAX_INDENTED = 20_000

T = TypeVar("T")


@dataclass
class Text:
    text: str
    cut: bool
    is_json: bool

    @property
    def pieces(self) -> list[str]:
        """Split at line ends where it has any. A browser freezes on megabytes unless it can skip what is off screen."""
        return re.findall(r".{1,8000}(?:\n|\Z)|.{1,8000}", self.text, re.DOTALL)


@dataclass
class Block:
    """A message, a document, or a plain input or output."""

    role: str
    body: Text | None
    calls: list[tuple[str, Text | None]] = field(default_factory=list)
    score: float | None = None


@dataclass
class Section:
    title: str
    blocks: list[Block]
    trace: rows.Row | None = None


@dataclass
class Shortener:
    whole: bool = False
    length: int = TEXT_LENGTH
    shortened: bool = False

    def text(self, value: Any) -> Text | None:
        if value is None or value == "":
            return None
        text, is_json = as_text(value), False
        if text.startswith(("{", "[")) and len(text) <= MAX_INDENTED:
            with suppress(msgspec.DecodeError, RecursionError):
                text, is_json = msgspec.json.format(text), True
        cut = not self.whole and len(text) > self.length
        self.shortened |= cut
        return Text(text[: self.length] if cut else text, cut, is_json)

    def some(self, items: list[T], length: int = LIST_LENGTH, *, last: bool = False) -> list[T]:
        if self.whole or len(items) <= length:
            return items
        self.shortened = True
        return items[-length:] if last else items[:length]

    def pairs(self, values: dict[str, Any], length: int = LIST_LENGTH) -> list[tuple[str, Text | None]]:
        return [(key, self.text(values[key])) for key in self.some(sorted(values), length)]


@dataclass
class Display:
    scope: str
    pk: int
    sections: list[Section]
    shortened: bool


def display(project: Project, scope: str, unit_id: int, *, whole: bool = False) -> Display:
    return display_of(get_object_or_404(selection.units(project, scope), pk=unit_id), whole=whole)


def display_of(unit: Any, *, whole: bool = False) -> Display:
    short = Shortener(whole)
    sections = _span(unit, short) if isinstance(unit, Span) else _turns(unit, short)
    sections = [section for section in sections if section.blocks or section.trace]
    return Display(unit.scope, unit.pk, sections, short.shortened)


def _span(span: Span, short: Shortener) -> list[Section]:
    details = dialects.details(span.attributes)
    documents = [
        Block(document.id or "Document", short.text(document.content), score=document.score)
        for document in short.some(details.documents)
    ]
    return [
        Section("Input", _messages(details.input_messages, short) or _plain("", span.input, short)),
        Section("Documents", documents),
        Section(
            "Output", _messages(details.output_messages, short) or _plain("", not documents and span.output, short)
        ),
    ]


def _turns(unit: Any, short: Shortener) -> list[Section]:
    ids = [unit.pk]
    if unit.scope == "session":
        ids = short.some(list(unit.traces.order_by("start_time", "pk").values_list("pk", flat=True)))
    # One character more than is shown tells that there is more.
    found = rows.traces(ids, None if short.whole else short.length + 1)
    turns = [found[pk] for pk in ids if pk in found]
    return [
        Section(
            f"Turn {number}" if unit.scope == "session" else "",
            _plain("user", turn.input, short) + _plain("assistant", turn.output, short),
            trace=turn if unit.scope == "session" else None,
        )
        for number, turn in enumerate(turns, 1)
    ]


def _messages(messages: list[dialects.Message], short: Shortener) -> list[Block]:
    return [
        Block(
            message.role,
            short.text(message.text),
            [(call.name, short.text(call.arguments)) for call in short.some(list(message.tool_calls))],
        )
        for message in short.some(messages, last=True)
    ]


def _plain(role: str, text: Any, short: Shortener) -> list[Block]:
    return [Block(role, short.text(text))] if text else []
