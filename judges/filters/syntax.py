"""The filter language, from text to a tree: `kind = 'LLM' AND eval.tone.label IN ('rude', 'curt')`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cache, lru_cache
from math import isfinite
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from judges.runtime.fields import ALIASES
from judgeweb.errors import Invalid

MAX_LENGTH = 20_000
MAX_DEPTH = 32

COLUMNS: dict[str, type] = {
    "name": str,
    "kind": str,
    "input": str,
    "output": str,
    "status": str,
    "status_message": str,
    "model": str,
    "environment": str,
    "latency_ms": float,
    "prompt_tokens": float,
    "completion_tokens": float,
    "start_time": datetime,
    "end_time": datetime,
    "session_id": str,
    "trace_id": str,
    "span_id": str,
    "parent_id": str,
    "tags": str,
}
VERDICT_PARTS: dict[str, type] = {"label": str, "score": float, "passed": bool, "status": str, "explanation": str}
VERDICT_PREFIXES = {"span": "eval", "trace": "trace_eval", "session": "session_eval"}
_SCOPES = {prefix: scope for scope, prefix in VERDICT_PREFIXES.items()}

_GRAMMAR = r"""
?any: all (_OR all)*
?all: term (_AND term)*
?term: _NOT term -> negation
     | "(" any ")"
     | FIELD OPERATOR value -> comparison
     | FIELD [NOT] (CONTAINS | LIKE) value -> worded
     | FIELD [NOT] IN "(" value ("," value)* ")" -> worded
     | FIELD _IS [NOT] NULL -> worded
?value: STRING | NUMBER | BOOLEAN

FIELD: /(?:[\w-]+|"(?:[^"]|"")*")(?:[.@](?:[\w-]+|"(?:[^"]|"")*"))*/
OPERATOR: "==" | "=" | "!=" | "<>" | "<=" | ">=" | "<" | ">"
STRING: /'(?:[^']|'')*'|"(?:[^"]|"")*"|[‘’][^‘’]*[‘’]|[“”][^“”]*[“”]/
NUMBER: /[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?/
BOOLEAN: /(?:true|false)\b/i
_OR: /or\b/i
_AND: /and\b/i
_NOT.2: /not\b/i
NOT: /not\b/i
_IS: /is\b/i
IN: /in\b/i
NULL: /null\b/i
LIKE: /like\b/i
CONTAINS: /contains\b/i
%ignore /\s+/
"""
_EXPECTED = [
    ("FIELD", "a field, such as kind or attributes.user.id"),
    ("STRING", "a value: text in single quotes, a number, true or false"),
    ("OPERATOR", "an operator: =, !=, <, <=, >, >=, IN, CONTAINS, LIKE or IS NULL"),
    ("NULL", "NULL"),
    ("CONTAINS", "IN, CONTAINS or LIKE"),
    ("LPAR", "a list in brackets, such as ('a', 'b')"),
]


class FilterError(Invalid):
    """`column` counts the filter's characters from 1."""

    def __init__(self, problem: str, column: int) -> None:
        super().__init__(f"{problem} (column {column})", field="filter")
        self.problem = problem
        self.column = column


@dataclass(frozen=True)
class Column:
    name: str


@dataclass(frozen=True)
class Attribute:
    key: str


@dataclass(frozen=True)
class Verdict:
    """Part of a judge's result: the one that the unit shows, or with `version` (`eval.tone@0.2.label`) that one's."""

    scope: str
    judge: str
    version: str
    part: str


@dataclass(frozen=True)
class Test:
    """`operator` is one of = < <= > >= contains like exists. With =, any of the values may match."""

    field: Column | Attribute | Verdict
    operator: str
    values: tuple[Any, ...] = ()
    negated: bool = False
    column: int = 1


@dataclass(frozen=True)
class Not:
    node: "Node"


@dataclass(frozen=True)
class Group:
    any: bool
    nodes: tuple["Node", ...]


Node = Test | Not | Group


@lru_cache(maxsize=512)
def parse(text: str) -> Node | None:
    """The tree of a filter, or None for an empty one."""
    if len(text) > MAX_LENGTH:
        raise FilterError(f"A filter can be at most {MAX_LENGTH:,} characters long", MAX_LENGTH + 1)
    if unstorable := re.search("[\0\ud800-\udfff]", text):
        raise FilterError("This character cannot occur in a span", unstorable.start() + 1)
    if not text.strip():
        return None
    try:
        return _node(_parser().parse(text), depth=0)
    except UnexpectedInput as error:
        raise _explain(error, text) from None


def tests(*nodes: Node | None) -> Iterator[Test]:
    """Every comparison in these filters."""
    for node in nodes:
        match node:
            case Test():
                yield node
            case Not():
                yield from tests(node.node)
            case Group():
                yield from tests(*node.nodes)


def verdicts(*nodes: Node | None) -> list[Verdict]:
    """Every result that these filters name."""
    return [test.field for test in tests(*nodes) if isinstance(test.field, Verdict)]


def literal(text: str) -> str:
    """Text as a value in a filter."""
    return "'" + text.replace("'", "''") + "'"


def quoted(name: str) -> str:
    """A judge's name or an attribute's key as part of a field."""
    return name if re.fullmatch(r"[\w-]+(\.[\w-]+)*", name) else '"' + name.replace('"', '""') + '"'


def verdict_field(scope: str, judge: str, part: str, version: object = None) -> str:
    return f"{VERDICT_PREFIXES[scope]}.{quoted(judge)}{f'@{version}' if version else ''}.{part}"


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="any", parser="lalr")


def _explain(error: UnexpectedInput, text: str) -> FilterError:
    at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    position = len(text.rstrip()) if at_end else error.pos_in_stream or 0
    expected = getattr(error, "expected", None) or getattr(error, "allowed", ())
    wanted = next((words for name, words in _EXPECTED if name in expected), None)
    if text[position : position + 1] in ("'", '"') and text[position:].count(text[position]) == 1:
        return FilterError("This quote is never closed", position + 1)
    unclosed = text.count("(", 0, position) > text.count(")", 0, position)
    return FilterError(f"Expected {wanted or ('a closing bracket' if unclosed else 'AND or OR')}", position + 1)


def _node(tree: Tree, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise FilterError(f"A filter can be nested at most {MAX_DEPTH} deep", 1)
    children: list[Any] = tree.children
    if tree.data == "negation":
        return Not(_node(children[0], depth + 1))
    if tree.data in ("any", "all"):
        return Group(tree.data == "any", tuple(_node(child, depth + 1) for child in children))
    if tree.data == "comparison":
        name, symbol, *values = children
        negated = symbol in ("!=", "<>")
        operator = "=" if negated or symbol == "==" else str(symbol)
    else:
        name, no, word, *values = children
        operator = {"IN": "=", "NULL": "exists"}.get(word.type, word.lower())
        negated = (no is None) if operator == "exists" else (no is not None)
    field, kind = _field(name)
    if operator in ("contains", "like"):
        if kind not in (str, None):
            raise FilterError(f"{operator.upper()} is for text, and {name} is not text", name.start_pos + 1)
        kind = str
    return Test(field, operator, tuple(_value(token, kind) for token in values), negated, name.start_pos + 1)


def _field(token: Token) -> tuple[Column | Attribute | Verdict, type | None]:
    column = (token.start_pos or 0) + 1
    name = ALIASES.get(token.lower(), token.lower())
    if name in COLUMNS:
        return Column(name), COLUMNS[name]
    path = str(token)[11:] if name.startswith("attributes.") else str(token)
    prefix, _, rest = path.partition(".")
    if prefix.lower() in _SCOPES:
        found = re.fullmatch(r"(.+?)(?:@([0-9]+\.[0-9]+))?\.(\w+)", rest, re.DOTALL)
        if not found or found[3].lower() not in VERDICT_PARTS:
            raise FilterError(f"Write {prefix}.<evaluator>. and then one of {', '.join(VERDICT_PARTS)}", column)
        part = found[3].lower()
        return Verdict(_SCOPES[prefix.lower()], _unquote(found[1]), found[2] or "", part), VERDICT_PARTS[part]
    if name.startswith("metadata."):
        return Attribute(f"metadata.{_unquote(rest)}"), None
    if name.startswith("attributes."):
        return Attribute(_unquote(path)), None
    close = get_close_matches(name, COLUMNS, n=1, cutoff=0.75)
    hint = f"Did you mean {close[0]}?" if close else f"For an attribute, write attributes.{token}"
    raise FilterError(f"There is no field “{token}”. {hint}", column)


def _unquote(path: str) -> str:
    return re.sub(r'"((?:[^"]|"")*)"', lambda part: part[1].replace('""', '"'), path)


def _value(token: Token, kind: type | None) -> Any:
    """A literal as the field's type. An attribute has no type, so there the spelling decides."""
    text = token[1:-1].replace(token[0] * 2, token[0]) if token.type == "STRING" else str(token)
    kind = kind or {"STRING": str, "NUMBER": float, "BOOLEAN": bool}[token.type]
    try:
        if kind is float:
            if not isfinite(float(text)):
                raise ValueError(text)
            return int(text) if text.lstrip("+-").isdecimal() else float(text)
        if kind is datetime:
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
        return {"true": True, "false": False}[text.lower()] if kind is bool else text
    except (ValueError, KeyError, OverflowError):
        wanted = {float: "a number", bool: "true or false", datetime: "a time such as '2027-01-31 14:00'"}[kind]
        raise FilterError(f"Expected {wanted}", (token.start_pos or 0) + 1) from None
