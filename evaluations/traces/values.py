"""Attribute values and the JSON inside them, as people can read them."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from judgeweb.storable import MAX_DEPTH, clean, clean_text, loads

Attributes = dict[str, Any]

_UNSTORABLE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_ESCAPES = re.compile(r"\\(?:\\|u(?!00[0-7])[0-9a-fA-F]{4}(?:\\u[dD][c-fC-F][0-9a-fA-F]{2})?)")


def parsed(value: Any, opening: str = "{[") -> Any:
    """The object or array that a string holds as JSON, cleaned; anything else as it is."""
    if isinstance(value, str) and value and value[0] in opening:
        try:
            return clean(loads(value), limit=4 * MAX_DEPTH) if _UNSTORABLE.search(value) else loads(value)
        except ValueError:
            pass
    return value


def as_text(value: Any) -> str:
    """Text for any value. In JSON text, `\\u79cb` becomes the letter itself, so that a search for it succeeds."""
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)
    if value[:1] in "{[" and "\\u" in value and parsed(value) is not value:
        return _ESCAPES.sub(_unescape, value)
    return value


def _unescape(match: re.Match[str]) -> str:
    return match[0] if match[0] == "\\\\" else clean_text(json.loads(f'"{match[0]}"'))


def first(attributes: Attributes, keys: Iterable[str]) -> Any:
    """The value of the first of these keys that has one."""
    for key in keys:
        if (value := attributes.get(key)) is not None:
            return value
    return None


def indexed(attributes: Attributes, prefix: str) -> list[Attributes]:
    """The list that keys like `<prefix>0.role` spell out, in order and without its gaps."""
    keys = tuple(attributes)
    # The spans of one application come in a few shapes. Only small ones are remembered.
    layout = (_known_layout if len("".join(keys)) < 8000 else _layout)(keys, prefix)
    return [{rest: attributes[key] for rest, key in item} for item in layout]


def _layout(keys: tuple[str, ...], prefix: str) -> list[list[tuple[str, str]]]:
    items: dict[int, list[tuple[str, str]]] = {}
    for key in keys:
        if key.startswith(prefix):
            index, _, rest = key.removeprefix(prefix).partition(".")
            if index.isdecimal() and len(index) < 19:
                items.setdefault(int(index), []).append((rest, key))
    return [items[index] for index in sorted(items)]


_known_layout = lru_cache(512)(_layout)
