"""An expression as one readable line."""

from typing import Any

from judges.runtime.checks.grammar import Check, validate

SIGNS = {"lt": "<", "lte": "≤", "eq": "=", "gte": "≥", "gt": ">"}
SHOWN_KEYWORDS = 5


def describe(expression: Any) -> str:
    return _phrase(validate(expression))


def _phrase(node: Check, nested: bool = False) -> str:
    if "not" in node:
        return f"not ({_phrase(node['not'])})"
    if "check" not in node:
        [(group, items)] = node.items()
        text = (" and " if group == "all" else " or ").join(_phrase(item, nested=True) for item in items)
        return f"({text})" if nested and len(items) > 1 else text
    notes = ["whole words"] if node.get("whole_word") else []
    if "keywords" in node and node["case_sensitive"]:
        notes.append("matching case")
    elif "keywords" not in node and node.get("case_sensitive") is False:
        notes.append("ignoring case")
    return f"{node['field']} {_predicate(node)}" + (f" ({', '.join(notes)})" if notes else "")


def _predicate(node: Check) -> str:
    match node["check"]:
        case "contains_any" | "contains_all" as kind:
            keywords = node["keywords"]
            shown = ", ".join(f"“{_short(keyword)}”" for keyword in keywords[:SHOWN_KEYWORDS])
            more = f" and {len(keywords) - SHOWN_KEYWORDS:,} more" if len(keywords) > SHOWN_KEYWORDS else ""
            return (
                f"contains {kind.removeprefix('contains_')} of {shown}{more}" if keywords[1:] else f"contains {shown}"
            )
        case "exact_match":
            return f"equals {node['other_field']}" if "other_field" in node else f"equals “{_short(node['value'])}”"
        case "regex":
            return f"matches /{_short(node['pattern'])}/"
        case "threshold":
            return f"{SIGNS[node['operator']]} {node['value']}"
    return {"json_parsable": "is valid JSON", "json_schema": "fits the JSON schema", "exists": "exists"}[node["check"]]


def _short(text: str) -> str:
    text = " ".join(text.splitlines())
    return text if len(text) <= 60 else text[:59] + "…"
