"""What may come next in a half-typed filter, from the language and from the project's own spans and evaluators."""

import re
from collections.abc import Iterator
from typing import Any

from django.core.cache import cache
from django.db.models import Func, QuerySet, TextField, Value
from django.db.models.functions import Substr

from evaluations.scoring import selection
from evaluations.scoring.compiler import SUPPLIED_ATTRIBUTES
from evaluations.scoring.models import Status
from evaluations.traces.models import Span
from judges.filters import syntax
from judges.models import Label
from judgeweb.accounts.models import Project
from judgeweb.sql import time_limit

RECENT_SPANS = 500
MAX_NAMES = 2000
MAX_OPTIONS = 40
MAX_VALUE_LENGTH = 80
CACHE_SECONDS = 20

Option = tuple[str, str]
"""The text to insert, and a hint."""

_TOKEN = re.compile(r"""'(?:[^']|'')*'?|[(),]|[=!<>]+|(?:[^\s(),=!<>'"]|"[^"]*"?)+""")
_TYPE_NAMES = {str: "text", float: "number", bool: "true or false"}
_LISTED_COLUMNS = {"name", "kind", "status", "model", "environment", "session_id"}
_OPERATORS = [
    ("=", "equals"),
    ("!=", "differs from"),
    ("CONTAINS", "has this text, in any case"),
    ("IN (", "is one of"),
    *((symbol, "") for symbol in (">", ">=", "<", "<=")),
    ("LIKE", "fits a pattern with % and _"),
    ("NOT CONTAINS", ""),
    ("IS NULL", "is missing"),
    ("IS NOT NULL", "is present"),
]


def complete(project: Project, scope: str, before: str) -> list[dict[str, str]]:
    """Options for the text before the caret. Each `replaces` the word being typed."""
    tokens = _TOKEN.findall(before[: syntax.MAX_LENGTH])
    typed = tokens.pop() if tokens and before.endswith(tokens[-1]) and tokens[-1][0] not in "(),=!<>" else ""
    wanted, field = _expectation(tokens)
    options = {
        "field": lambda: _fields(project, scope),
        "operator": lambda: _OPERATORS,
        "value": lambda: _values(project, field),
        "joiner": lambda: [("AND", ""), ("OR", "")],
    }.get(wanted, list)()
    needle = typed.casefold().strip("'")
    fitting = [(text, hint) for text, hint in options if needle in text.casefold()]
    if any(text == typed for text, _ in fitting):
        return []
    fitting.sort(key=lambda option: not option[0].casefold().lstrip("'").startswith(needle))
    return [{"text": text, "hint": hint, "replaces": typed} for text, hint in fitting[:MAX_OPTIONS]]


def attribute_names(project: Project) -> list[str]:
    """The attributes of the latest spans. Numbered ones, as of a conversation's messages, come last."""
    key = f"attribute-names:{project.pk}"
    names = cache.get(key)
    if not names:
        keys = Func("attributes", function="jsonb_object_keys", output_field=TextField())
        with time_limit(2):
            found = set(_recent(project).annotate(key=keys).values_list("key", flat=True).distinct()[:MAX_NAMES])
        names = found and sorted(
            found | {*SUPPLIED_ATTRIBUTES}, key=lambda name: (bool(re.search(r"\.\d", name)), name)
        )
        cache.set(key, names, CACHE_SECONDS)
    return list(names)


def _expectation(tokens: list[str]) -> tuple[str, str]:
    """What kind of thing follows these tokens, and the field that it is about."""
    wanted, field, in_list = "field", "", False
    for token in tokens:
        word = token.upper()
        if wanted == "field" and word not in ("(", "NOT"):
            wanted, field = "operator", token
        elif wanted == "operator" and word != "NOT":
            wanted, in_list = {"IN": "bracket", "IS": "null"}.get(word, "value"), word == "IN"
        elif (wanted, word) in (("bracket", "("), ("comma", ",")):
            wanted = "value"
        elif wanted == "value":
            wanted = "comma" if in_list else "joiner"
        elif (wanted, word) in (("comma", ")"), ("null", "NULL")):
            wanted = "joiner"
        elif wanted == "joiner" and word in ("AND", "OR"):
            wanted = "field"
    return wanted, field


def _fields(project: Project, scope: str) -> Iterator[Option]:
    released = project.judges.exclude(production=None).values_list("name", "production__scope")
    judges = sorted(released, key=lambda judge: judge[1] != scope)
    yield from ((syntax.verdict_field(judged, name, "label"), "evaluator") for name, judged in judges)
    yield from ((name, _TYPE_NAMES.get(kind, "time")) for name, kind in syntax.COLUMNS.items())
    yield from ((f"attributes.{syntax.quoted(name)}", "attribute") for name in attribute_names(project))
    for part, kind in syntax.VERDICT_PARTS.items():
        if part != "label":
            yield from ((syntax.verdict_field(judged, name, part), _TYPE_NAMES[kind]) for name, judged in judges)


def _values(project: Project, name: str) -> list[Option]:
    try:
        test = syntax.parse(f"{name} IS NULL")
    except syntax.FilterError:
        return []
    assert isinstance(test, syntax.Test)
    values: Any = []
    match test.field:
        case syntax.Verdict(part="passed"):
            return [("true", ""), ("false", "")]
        case syntax.Verdict(part="status"):
            values = Status.values
        case syntax.Verdict(part="label", judge=judge):
            labels = Label.objects.filter(judge__project=project, judge__name=judge)
            values = labels.order_by("name").values_list("name", flat=True)
        case syntax.Column(column) if column in _LISTED_COLUMNS:
            values = _recent_values(project, column)
        case syntax.Attribute(key):
            sent = Func("attributes", Value(key), function="jsonb_object_field_text", output_field=TextField())
            values = _recent_values(project, sent)
    return [(syntax.literal(value), "") for value in values]


def _recent_values(project: Project, field: Any) -> list[str]:
    values = _recent(project).values_list(Substr(field, 1, MAX_VALUE_LENGTH + 1), flat=True).distinct()
    with time_limit(2):
        return sorted(value for value in values if value and len(value) <= MAX_VALUE_LENGTH and "\n" not in value)


def _recent(project: Project) -> QuerySet:
    return Span.objects.filter(pk__in=selection.units(project).order_by(*selection.NEWEST_FIRST)[:RECENT_SPANS])
