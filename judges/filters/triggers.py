"""The API's span triggers, translated into the filter language's tree."""

from typing import Any

from judges.filters.syntax import MAX_DEPTH, Attribute, Column, Group, Node, Test
from judgeweb.errors import Invalid

_OPERATORS = {"contains": "contains", "equals": "=", "exists": "exists"}


def translate(triggers: Any) -> list[Node]:
    """Conditions that must all hold. In a trace or session, each may be met by a different span."""
    node = _node(triggers, depth=0)
    if node is None:
        return []
    return list(node.nodes) if isinstance(node, Group) and not node.any else [node]


def _node(trigger: Any, depth: int) -> Node | None:
    if depth > MAX_DEPTH:
        raise _invalid(f"Groups can be nested at most {MAX_DEPTH} deep.")
    match trigger:
        case None | {} if not trigger:
            return None
        case list():
            return _node({"kind": "and", "conditions": trigger}, depth + 1)
        case {"kind": "and" | "or" as kind, "conditions": list(conditions)}:
            nodes = tuple(node for condition in conditions if (node := _node(condition, depth + 1)))
            return Group(kind == "or", nodes) if nodes else None
        case {"field": "span_name", "operator": str(operator)} if operator in _OPERATORS:
            return _test(Column("name"), _OPERATORS[operator], trigger.get("value"))
        case {"field": "span_attribute", "key": str(key), "operator": str(operator)} if operator in _OPERATORS:
            return _test(Attribute(key), _OPERATORS[operator], trigger.get("value"))
    raise _invalid(
        'Send {"kind": "and" or "or", "conditions": […]}, where a condition is {"field": "span_name" or '
        '"span_attribute", "key": the attribute, "operator": "contains", "equals" or "exists", "value": text}.'
    )


def _test(field: Column | Attribute, operator: str, value: Any) -> Test:
    if operator == "exists":
        return Test(field, operator)
    if not isinstance(value, str):
        raise _invalid("A condition with contains or equals needs a text value.")
    return Test(field, operator, (value,))


def _invalid(message: str) -> Invalid:
    return Invalid(message, field="online_span_triggers")
