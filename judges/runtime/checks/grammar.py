"""Checks an expression and puts it in its one normal form."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from judges.runtime import fields
from judges.runtime.verdicts import clean

MAX_DEPTH = 10
MAX_CHECKS = 100
MAX_KEYWORDS = 10_000
MAX_PATTERN_CHARS = 10_000
MAX_SCHEMA_DEPTH = 64
MAX_CHARS = 1_000_000

OPERATORS = {"lt": "<", "lte": "<=", "eq": "==", "gte": ">=", "gt": ">"}
GROUPS = ("all", "any", "not")

Check = dict[str, Any]

# A typed list: quoted phrases, or else whatever lies between separators.
_LIST_ITEM = re.compile(r""" *(?:["“]([^"“”\n]*)["”](?=\s*(?:[,;\t\n]|$))|([^,;\t\r\n，；、]+))""")


class BadCheck(ValueError):
    """Carries the offending key, so that a form can show the message beside its input."""

    def __init__(self, message: str, key: str = "", place: str = "") -> None:
        self.message, self.key = message, key
        where = ".".join(filter(None, [place, key]))
        super().__init__(f"{where}: {message}" if where else message)


def validate(expression: Any) -> Check:
    """The normal form of an expression. Raises ValueError that names the place and the cause."""
    numbers = count(1)

    def visit(node: Any, place: str, depth: int) -> Check:
        if not isinstance(node, dict) or not ("check" in node or (len(node) == 1 and next(iter(node)) in GROUPS)):
            raise BadCheck("Give a check, or one of all, any and not.", place=place)
        if depth > MAX_DEPTH:
            raise BadCheck(f"Conditions can be nested at most {MAX_DEPTH} deep.", place=place)
        if "check" in node:
            if next(numbers) > MAX_CHECKS:
                raise BadCheck(f"A condition can have at most {MAX_CHECKS} checks.")
            try:
                return _check(node)
            except BadCheck as error:
                raise BadCheck(error.message, error.key, place) from None
        [(group, inner)] = node.items()
        place = f"{place}.{group}".lstrip(".")
        if group == "not":
            return {"not": visit(inner, place, depth + 1)}
        if not isinstance(inner, list) or not inner:
            raise BadCheck("Give a list of at least one check.", place=place)
        return {group: [visit(item, f"{place}[{at}]", depth + 1) for at, item in enumerate(inner)]}

    return visit(expression, "", 1)


def _check(node: Check) -> Check:
    kind = node["check"]
    if not isinstance(kind, str) or kind not in KINDS:
        raise BadCheck(f"Unknown check. Use one of {', '.join(KINDS)}.", "check")
    normal = {"check": kind, "field": _field(node, "field"), **KINDS[kind](node)}
    for key, value in node.items():
        if key not in normal and value not in (None, "", False):
            raise BadCheck(f"{kind} does not take this. It takes {', '.join(list(normal)[1:])}.", str(key))
    return normal


def _field(node: Check, key: str) -> str:
    path = node.get(key, "output")
    path = path.strip() if isinstance(path, str) else path
    try:
        fields.check(path)
    except ValueError as error:
        raise BadCheck(str(error), key) from None
    return path


def _options(node: Check, **defaults: bool) -> Check:
    options = {key: default if node.get(key) is None else node[key] for key, default in defaults.items()}
    for key, value in options.items():
        if not isinstance(value, bool):
            raise BadCheck("Must be true or false.", key)
    return options


def _text(value: Any, key: str, limit: int = MAX_CHARS) -> str:
    if isinstance(value, int | float):
        return json.dumps(value)
    if not isinstance(value, str):
        raise BadCheck("Must be text.", key)
    if len(value) > limit:
        raise BadCheck(f"Can have at most {limit:,} characters.", key)
    return clean(value, limit)


def _keywords(node: Check) -> Check:
    given = node.get("keywords") or []
    if isinstance(given, str):
        typed = fields.parsed(_text(given, "keywords").lstrip("\ufeff"))
        given = typed if not isinstance(typed, str) else ["".join(item) for item in _LIST_ITEM.findall(typed)]
    if not isinstance(given, list):
        raise BadCheck("Must be a list of keywords.", "keywords")
    if len(given) > MAX_KEYWORDS:
        raise BadCheck(f"There can be at most {MAX_KEYWORDS:,} keywords.", "keywords")
    keywords = list(dict.fromkeys(filter(None, (_text(item, "keywords", 1000).strip() for item in given))))
    if not keywords:
        raise BadCheck("Give at least one keyword.", "keywords")
    return {"keywords": keywords, **_options(node, case_sensitive=False, whole_word=False)}


def _exact_match(node: Check) -> Check:
    options = _options(node, case_sensitive=True)
    if node.get("other_field"):
        if node.get("value") not in (None, ""):
            raise BadCheck("Give a value or another field, not both.", "value")
        return {"other_field": _field(node, "other_field"), **options}
    if node.get("value") is None:
        raise BadCheck("Give a value or another field to compare with.", "value")
    return {"value": _text(node["value"], "value"), **options}


def _regex(node: Check) -> Check:
    pattern = _text(node.get("pattern") or "", "pattern", MAX_PATTERN_CHARS)
    if not pattern:
        raise BadCheck("Give a regular expression.", "pattern")
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadCheck(f"Not a valid regular expression: {error}.", "pattern") from None
    return {"pattern": pattern, **_options(node, case_sensitive=True, whole_word=False)}


def _json_schema(node: Check) -> Check:
    import jsonschema_rs

    schema = node.get("schema")
    try:
        schema = json.loads(schema.lstrip("\ufeff")) if isinstance(schema, str) else schema
        text = json.dumps(schema, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise BadCheck(f"Not valid JSON: {error}.", "schema") from None
    if not isinstance(schema, dict | bool):
        raise BadCheck("Give a JSON schema.", "schema")
    if _is_deeper(schema, MAX_SCHEMA_DEPTH):
        raise BadCheck(f"A schema can be nested at most {MAX_SCHEMA_DEPTH} deep.", "schema")
    try:
        jsonschema_rs.validator_for(json.loads(_text(text, "schema")), offline=True)
    except BadCheck:
        raise
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        cause = str(error).partition("\n")[0]
        raise BadCheck(f"Not a usable JSON schema (a $ref is never fetched): {cause}", "schema") from None
    # PostgreSQL cannot store NUL in JSON, but it can store the escape as text.
    return {"schema": text if "\\u0000" in text else schema}


def _is_deeper(value: Any, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth < 0 or any(_is_deeper(item, depth - 1) for item in inner)


def _threshold(node: Check) -> Check:
    names = {symbol: name for name, symbol in OPERATORS.items()} | {"=": "eq"}
    operator = str(node.get("operator")).strip().lower()
    operator = names.get(operator, operator)
    if operator not in OPERATORS:
        raise BadCheck(f"Use one of {', '.join(OPERATORS)}.", "operator")
    value = node.get("value")
    for number in (int, float):
        if isinstance(value, str):
            with suppress(ValueError):
                value = number(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not -math.inf < value < math.inf:
        raise BadCheck("Must be a number, such as 1500 or 0.75.", "value")
    return {"operator": operator, "value": value}


KINDS: dict[str, Callable[[Check], Check]] = {
    "contains_any": _keywords,
    "contains_all": _keywords,
    "exact_match": _exact_match,
    "regex": _regex,
    "json_parsable": lambda node: {},
    "json_schema": _json_schema,
    "threshold": _threshold,
    "exists": lambda node: {},
}
