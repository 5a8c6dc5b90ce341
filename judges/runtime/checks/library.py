"""The checks themselves. `as_code` copies the ones that a template uses into its source, for users to read and edit.

Each returns whether it matched, and why.
"""

import json
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

from judges.runtime.child.turn import Skip


def normalize(text: str, case_sensitive: bool) -> str:
    """An accented letter can be spelt in two ways; make them the same."""
    return unicodedata.normalize("NFC", text if case_sensitive else text.casefold())


@cache
def prepare(keywords: tuple, case_sensitive: bool, whole_word: bool) -> list:
    prepared = []
    for keyword in keywords:
        needle = normalize(keyword, case_sensitive)
        prepared.append((keyword, needle, rf"(?<!\w){re.escape(needle)}(?!\w)" if whole_word else None))
    return prepared


def find_keywords(text: str, keywords: tuple, case_sensitive: bool, whole_word: bool) -> list:
    text = normalize(text, case_sensitive)
    return [
        keyword
        for keyword, needle, word in prepare(keywords, case_sensitive, whole_word)
        if needle in text and (word is None or re.search(word, text))
    ]


def quote(*texts: str) -> str:
    return ", ".join(f"“{text[:80]}…”" if len(text) > 80 else f"“{text}”" for text in texts)


def contains_any(field: str, text: str, keywords: tuple, case_sensitive: bool, whole_word: bool) -> tuple:
    if found := find_keywords(text, keywords, case_sensitive, whole_word):
        return True, f"{field} contains {quote(*found)}."
    return False, f"{field} contains none of the keywords."


def contains_all(field: str, text: str, keywords: tuple, case_sensitive: bool, whole_word: bool) -> tuple:
    found = set(find_keywords(text, keywords, case_sensitive, whole_word))
    if absent := [keyword for keyword in keywords if keyword not in found]:
        return False, f"{field} lacks {quote(*absent)}."
    return True, f"{field} contains every keyword."


def exact_match(field: str, text: str, expected: str, case_sensitive: bool) -> tuple:
    if normalize(text, case_sensitive) == normalize(expected, case_sensitive):
        return True, f"{field} equals {quote(expected)}."
    return False, f"{field} is {quote(text)}, not {quote(expected)}."


def regex(field: str, text: str, pattern: re.Pattern) -> tuple:
    if match := pattern.search(text):
        return True, f"{field} matches at {quote(match.group())}."
    return False, f"{field} does not match the pattern."


def parse_json(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not allowed")

    # Python accepts NaN and Infinity, which JSON does not have.
    return json.loads(text, parse_constant=refuse)


def json_parsable(field: str, text: str) -> tuple:
    try:
        parse_json(text)
    except ValueError as error:
        return False, f"{field} is not valid JSON: {error}."
    return True, f"{field} is valid JSON."


def json_schema(field: str, text: str, schema: Any) -> tuple:
    try:
        value = parse_json(text)
    except ValueError as error:
        return False, f"{field} is not valid JSON: {error}."
    for problem in schema.iter_errors(value):
        place = ".".join(map(str, [field, *problem.instance_path]))
        return False, f"{place} does not fit the schema: {problem.message[:500]}."
    return True, f"{field} fits the schema."


def threshold(field: str, value: Any, sign: str, limit: float) -> tuple:
    text = str(value).strip()
    try:
        number = int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        number = math.nan
    if number != number:
        raise Skip(f"{field} is not a number.")
    compare = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">=": operator.ge, ">": operator.gt}[sign]
    matched = compare(number, limit)
    return matched, f"{field} is {value}, which is {'' if matched else 'not '}{sign} {limit}."


def exists(field: str, present: bool) -> tuple:
    return present, f"{field} is {'present' if present else 'absent'}."


def decide(deciding: bool, checks: tuple) -> tuple:
    """The first check to give the deciding answer settles it. A missing field matters only if none does."""
    reasons, missing = [], None
    for check in checks:
        try:
            matched, reason = check()
        except (KeyError, Skip) as error:
            missing = missing or error
            continue
        if matched == deciding:
            return deciding, reason
        reasons.append(reason)
    if missing:
        raise missing
    return not deciding, " ".join(reasons)


def any_of(*checks: Callable) -> tuple:
    return decide(True, checks)


def all_of(*checks: Callable) -> tuple:
    return decide(False, checks)


def negate(result: tuple) -> tuple:
    matched, reason = result
    return not matched, reason
