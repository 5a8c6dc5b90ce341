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
    """An accented letter can be spelt in two ways; make them the same. Turkish İ folds to an i with a second dot."""
    return unicodedata.normalize("NFC", text if case_sensitive else text.casefold().replace("i\u0307", "i"))


@cache
def as_word(pattern: str, flags: int = 0) -> re.Pattern:
    """The pattern, where no letter of the same word touches it."""
    # Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean: a word can end with no space after it.
    unspaced = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f]"
    # \w lacks accents and the vowel signs of Hebrew, Arabic and India's scripts.
    letter = rf"(?!{unspaced})[\w\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff]"
    # Inline flags are allowed only at the very start, and a verbose pattern may end in a comment.
    body = re.sub(r"^(\(\?[aimsux]+\))+", "", pattern) + ("\n" if flags & re.VERBOSE else "")
    return re.compile(rf"(?:(?<!{letter})|(?={unspaced}))(?:{body})(?:(?!{letter})|(?<={unspaced}))", flags)


@cache
def prepare(keywords: tuple, case_sensitive: bool) -> list:
    return [(keyword, normalize(keyword, case_sensitive).replace("’", "'")) for keyword in keywords]


def find_keywords(text: str, keywords: tuple, case_sensitive: bool, whole_word: bool) -> list:
    # Models often write the apostrophe that keyboards lack.
    text = normalize(text, case_sensitive).replace("’", "'")
    return [
        keyword
        for keyword, needle in prepare(keywords, case_sensitive)
        if needle in text and (not whole_word or as_word(re.escape(needle)).search(text, text.find(needle)))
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


def regex(field: str, text: str, pattern: re.Pattern, whole_word: bool) -> tuple:
    match = pattern.search(text)
    if match and whole_word:
        match = as_word(pattern.pattern, pattern.flags).search(text, match.start())
    if match:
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
