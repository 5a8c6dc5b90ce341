"""Field paths, such as `output`, `attributes.user.id` or `output.items.-1.name`. Also used inside the sandbox."""

import json
import re
from collections.abc import Iterator
from typing import Any

SPAN_KEYS = (
    "trace_id",
    "span_id",
    "parent_id",
    "name",
    "kind",
    "start_time",
    "end_time",
    "latency_ms",
    "status",
    "session_id",
    "environment",
    "model",
    "prompt_tokens",
    "completion_tokens",
    "input",
    "output",
)
IN_ATTRIBUTES = ("metadata", "eval", "trace_eval", "session_eval")
CONTAINERS = ("attributes", "example", "turns", "spans")
ALIASES = {"span_kind": "kind", "status_code": "status", "context.trace_id": "trace_id", "context.span_id": "span_id"}
MAX_PATH_LENGTH = 500
RESULT_PARTS = ("label", "score", "passed", "explanation", "status", "reason", "version")

_is_index = re.compile(r"-?[0-9]{1,9}").fullmatch
_RESULT_FIELD = rf"eval\.(?<![a-z]eval\.)(?=(.{{1,100}}?)\.(?:{'|'.join(RESULT_PARTS)})\b)"


class Missing(KeyError):
    """The unit lacks a field, so it is skipped."""

    PREFIX = "No value for "

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.PREFIX}{self.path}."


def check(path: str) -> None:
    """Raise ValueError unless some unit could have this field."""
    if not isinstance(path, str) or not path:
        raise ValueError("Name a field, such as output.")
    if len(path) > MAX_PATH_LENGTH:
        raise ValueError(f"A field name can have at most {MAX_PATH_LENGTH} characters.")
    head, dot, rest = ALIASES.get(path, path).partition(".")
    if head not in SPAN_KEYS + IN_ATTRIBUTES + CONTAINERS:
        raise ValueError(f"Unknown field “{path}”. For an attribute, write attributes.{path}.")
    if not path.isprintable() or (dot and not rest) or (head.endswith("eval") and not rest):
        raise ValueError(f"“{path}” is not a complete field name.")
    if rest and head in SPAN_KEYS and head not in ("input", "output"):
        raise ValueError(f"Unknown field “{path}”: {head} has no parts.")


def resolve(unit: dict[str, Any], path: str) -> Any:
    """The value at a path. Zero, false and empty text are values; null is not."""
    value = unit.get(path)
    if value is None:
        parts = ALIASES.get(path, path).split(".")
        if parts[0] in IN_ATTRIBUTES:
            parts.insert(0, "attributes")
        value = _walk(unit.get(parts[0]), parts[1:])
        if value is None:
            raise Missing(path)
    return value


def reads(path: str) -> frozenset[str] | None:
    """What must be fetched to resolve a path, in the terms of `scoring.reads`."""
    parts = ALIASES.get(path, path).split(".")
    if parts[0] in SPAN_KEYS:
        return frozenset(parts[:1])
    if parts[0] in IN_ATTRIBUTES:
        parts.insert(0, "attributes")
    if parts[0] != "attributes":
        return None
    if len(parts) == 1 or any(part.startswith("-") for part in parts):
        return frozenset({"attributes"})
    return frozenset(".".join(parts[:end]) for end in range(2, len(parts) + 1))


def results_named(config: Any) -> Iterator[tuple[str, str]]:
    """The judge and the scope of each `eval.tone.label`, `trace_eval.tone.score` and the like, in a config's texts."""
    if isinstance(config, str):
        for found in re.finditer(_RESULT_FIELD, config):
            scopes = (scope for scope in ("trace", "session") if config.endswith(f"{scope}_", 0, found.start()))
            yield found[1], next(scopes, "span")
    elif isinstance(config, dict | list):
        for part in config.values() if isinstance(config, dict) else config:
            yield from results_named(part)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def parsed(value: Any) -> Any:
    """The object or list that a text holds as JSON, or else the value itself."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.loads(value, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            pass
    return value


def _walk(value: Any, parts: list[str]) -> Any:
    if not parts:
        return value
    value = parsed(value)
    if isinstance(value, dict):
        return _lookup(value, parts)
    if isinstance(value, list) and _is_index(parts[0]) and -len(value) <= int(parts[0]) < len(value):
        return _walk(value[int(parts[0])], parts[1:])
    return None


def _lookup(flat: dict[str, Any], parts: list[str]) -> Any:
    """Keys may hold dots, so the longest key that leads somewhere wins."""
    for end in range(len(parts), 0, -1):
        found = _walk(flat.get(".".join(parts[:end])), parts[end:])
        if found is not None:
            return found
    for at, part in enumerate(parts):
        if at and part.startswith("-") and _is_index(part):
            prefix = ".".join(parts[:at]) + "."
            heads = (key[len(prefix) :].partition(".")[0] for key in flat if key.startswith(prefix))
            indexes = sorted({int(head) for head in heads if head.isdecimal() and _is_index(head)})
            if 0 < -int(part) <= len(indexes):
                return _lookup(flat, [*parts[:at], str(indexes[int(part)]), *parts[at + 1 :]])
            break
    return None
