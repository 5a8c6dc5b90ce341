"""Which field each argument of a keyword-style `evaluate` receives."""

from typing import Any

from .. import fields

SPAN_NAMES = ("span", "trace", "session", "unit")
SYNONYMS = {"actual_output": "output", "metadata": "metadata", "attributes": "attributes", "turns": "turns"}


def candidates(name: str, mapping: dict[str, str]) -> list[str]:
    """The fields to try, in order."""
    if mapping.get(name):
        return [mapping[name]]
    if name in fields.SPAN_KEYS or name in SYNONYMS:
        return [SYNONYMS.get(name, name)]
    return [f"example.{name}", f"attributes.{name}"]


def value(unit: dict[str, Any], name: str, paths: list[str]) -> Any:
    if len(paths) == 1:
        return fields.resolve(unit, paths[0])
    if name == "dataset_row":
        attributes = {f"attributes.{key}": item for key, item in (unit.get("attributes") or {}).items()}
        return {key: unit.get(key) for key in fields.SPAN_KEYS} | attributes | (unit.get("example") or {})
    for path in paths:
        try:
            return fields.resolve(unit, path)
        except fields.Missing:
            continue
    raise fields.Missing(f"the argument {name}, which is not mapped to a field")
