"""Writing CSV whose text stays text in a spreadsheet, and taking that protection off again."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec

# Marks that the text already has count too, so that taking one off always gives the text back.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@＝＋－＠])")


def line(values: Iterable[Any]) -> bytes:
    """Several times quicker than the csv module, which looks at each character in turn."""
    cells = [
        b'""' if value is None else _short(value) if type(value) is str and len(value) < 40 else _cell(value)
        for value in values
    ]
    return b",".join(cells) + b"\r\n"


def unmarked(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def _cell(value: Any) -> bytes:
    if isinstance(value, str):
        text = (f"'{value}" if _FORMULA.match(value) else value).encode()
    elif type(value) in (int, float):
        return repr(value).encode()
    else:
        text = msgspec.json.encode(value)
    # With all text quoted, a spreadsheet that splits at semicolons cannot find a formula inside a cell.
    return b'"%b"' % text.replace(b'"', b'""')


# Labels, statuses and kinds are the same few words on every line.
_short = lru_cache(1024)(_cell)
