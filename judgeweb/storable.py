"""JSON as clients write it, made fit for PostgreSQL."""

import json
import math
import re
from typing import Any

import msgspec

MAX_DEPTH = 32
MAX_CONTAINERS = 6_000_000
"""Objects and arrays. Written in two bytes, each takes some 70 in memory."""

_TEXT = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"a value is nested deeper than the limit of {MAX_DEPTH} levels")


class TooMany(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it has more objects and arrays than the limit of {MAX_CONTAINERS:,}")


def clean_text(text: str) -> str:
    """Put visible substitutes in place of NUL and of half a surrogate pair, which PostgreSQL refuses."""
    if "\0" in text:
        text = text.replace("\0", "␀")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def clean(value: Any, limit: int = MAX_DEPTH) -> Any:
    """A copy of JSON-like data with every string cleaned, and NaN and the infinities as text."""
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, float):
        return number(value)
    if not isinstance(value, (dict, list, tuple)):
        return value
    if limit < 0:
        raise TooDeep
    if isinstance(value, dict):
        # Most keys and values are plain ASCII, and a call for each would take most of the time.
        return {
            key if type(key) is str and key.isascii() and "\0" not in key else clean_text(str(key)): (
                item if type(item) is str and item.isascii() and "\0" not in item else clean(item, limit - 1)
            )
            for key, item in value.items()
        }
    return [clean(item, limit - 1) for item in value]


def number(value: float) -> float | str:
    return value if math.isfinite(value) else json.dumps(value)


def loads(text: str | bytes) -> Any:
    """Parse JSON as SDKs write it. Raises ValueError."""
    check_containers(text)
    try:
        try:
            return msgspec.json.decode(text)
        except (msgspec.DecodeError, UnicodeError):
            # The slower parser also takes a bare NaN and half a surrogate pair.
            return json.loads(text)
    except RecursionError:
        raise TooDeep from None


def check_containers(text: str | bytes) -> None:
    """The first count is quick, and too high by the brackets inside strings."""
    if len(text) <= 2 * MAX_CONTAINERS:
        return
    text = text.encode(errors="replace") if isinstance(text, str) else text

    def too_many(data: bytes) -> bool:
        return data.count(b"}") + data.count(b"]") > MAX_CONTAINERS

    if too_many(text) and too_many(_TEXT.sub(b"", text)):
        raise TooMany
