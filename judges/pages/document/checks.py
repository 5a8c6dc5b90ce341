"""A template's expression, to and from its form."""

import json
from contextlib import suppress
from typing import Any

from judges.pages.document.shape import Check
from judges.runtime.checks import grammar
from judgeweb.errors import Invalid

_INPUTS = {
    "contains_any": ("keywords", "case_sensitive", "whole_word"),
    "contains_all": ("keywords", "case_sensitive", "whole_word"),
    "exact_match": ("case_sensitive",),
    "regex": ("pattern", "case_sensitive", "whole_word"),
    "json_schema": ("schema",),
    "threshold": ("operator", "value"),
}


def show(expression: dict[str, Any]) -> Check:
    if "not" in expression:
        check = show(expression["not"])
        check.negated = not check.negated
        return check
    if "check" not in expression:
        [(kind, items)] = expression.items()
        return Check(kind, items=[show(item) for item in items])
    inputs = {key: _typed(key, value) for key, value in expression.items() if key != "check"}
    return Check(expression["check"], against="other_field" if "other_field" in inputs else "value", **inputs)


def stored(check: Check) -> dict[str, Any]:
    try:
        return {"expression": grammar.validate(_expression(check, "checks"))}
    except grammar.BadCheck as error:
        raise Invalid(error.message, field="checks") from None


def split(text: str) -> list[str]:
    """A typed list, read as a template reads its keywords."""
    return grammar.validate({"check": "contains_any", "keywords": text})["keywords"]


def join(items: list[str]) -> str:
    """The plainest text that `split` reads as these items."""
    for text in ("\n".join(items), "\n".join(f'"{item}"' for item in items)):
        with suppress(ValueError):
            if split(text) == items:
                return text
    return json.dumps(items, ensure_ascii=False, indent=0) if items else ""


def _typed(key: str, value: Any) -> Any:
    if isinstance(value, str) or key in ("case_sensitive", "whole_word"):
        return value
    return join(value) if key == "keywords" else json.dumps(value, ensure_ascii=False, indent=2)


def _expression(check: Check, path: str) -> dict[str, Any]:
    """Each check is validated by itself, so that an error can name its input."""
    if check.kind in ("all", "any"):
        if not check.items:
            raise Invalid("Add a check to this group.", field=f"{path}.kind")
        items = [_expression(item, f"{path}.items.{at}") for at, item in enumerate(check.items)]
        expression = {check.kind: items}
    else:
        keys = [*_INPUTS.get(check.kind, ()), "field", *([check.against] if check.kind == "exact_match" else [])]
        try:
            expression = grammar.validate({"check": check.kind} | {key: getattr(check, key) for key in keys})
        except grammar.BadCheck as error:
            raise Invalid(error.message, field=f"{path}.{error.key}") from None
    return {"not": expression} if check.negated else expression
