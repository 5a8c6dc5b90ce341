"""The names that people give things."""

from collections.abc import Container
from itertools import count

from judgeweb.errors import Invalid

MAX_NAME = 100


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME or any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in name):
        raise Invalid(f"A name needs 1 to {MAX_NAME} characters of plain text.", field="name")
    return name


def one_line(name: str, limit: int, field: str = "name") -> str:
    """For a name that code refers to, so the spaces inside it are kept as they are."""
    if not (name := name.strip()) or len(name) > limit or not name.isprintable():
        raise Invalid(f"A name is one line of 1 to {limit} characters.", field=field)
    return name


def first_free(stem: str, taken: Container[str]) -> str:
    """`stem`, or else `stem-2`, `stem-3` and so on."""
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem}-{number}") not in taken)
