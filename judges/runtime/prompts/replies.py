"""Reading a model's reply. What could mean two things is an error, never a guess."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from judges.runtime import verdicts
from judges.runtime.prompts.rendering import score_range
from judges.runtime.types import Outcome, Spec

MAX_REPLY_CHARS = 200_000

_LABEL_KEYS = ("label", "verdict", "answer", "choice", "category", "result", "score")
_SCORE_KEYS = ("score", "rating", "value")
_EXPLANATION_KEYS = ("explanation", "reason", "reasoning", "rationale")
_YES_OR_NO = {"true": 0, "yes": 0, "1": 0, "false": 1, "no": 1, "0": 1}
_DECORATION = " \t\r\n\"'`*_#.!“”"

_THINKING = re.compile(r"\A.*</(?:think|thinking|reasoning)>", re.DOTALL | re.IGNORECASE)
_DOUBT = re.compile(
    r"\b(?:not|no|non|never|neither|hardly|cannot|unable|whether|if|unclear|unsure|far from|less than|anything but"
    r"|(?:would|could|might|may) be)\b|n['’]t\b",
    re.IGNORECASE,
)
_CLAUSE_END = r"[\"'*`”]{0,3}(?: ?(?:[.,;:!(–—-]|\r?\n|\Z)| (?:because|since|as|and|for|due|given)\b)"
_NUMBER = r"([-+]?(?:\d{1,20}(?:[.,]\d{1,20})?|\.\d{1,20}))(?: ?(?:/|\(?out of|of) ?(\d{1,20}(?:\.\d{1,20})?))?"
_ANNOUNCEMENT = re.compile(r"\b(?:label|verdict|score|rating)\*{0,2} ?:[ *\"']{0,5}\w", re.IGNORECASE)


class Unreadable(ValueError):
    pass


def read(spec: Spec, reply: str) -> Outcome:
    if len(reply) > MAX_REPLY_CHARS:
        raise Unreadable(f"The reply has more than {MAX_REPLY_CHARS:,} characters.")
    if not (text := without_thinking(reply)):
        raise Unreadable("The model gave no answer.")
    numeric = spec.score_type == "numeric"
    keys, convert, in_prose = (_SCORE_KEYS, _score, _score_in) if numeric else (_LABEL_KEYS, _label, _label_in)
    answers, prose = split(text)
    found: dict[Any, str] = {}
    for answer in answers:
        if (value := _first(answer, keys)) is not None:
            found[convert(spec, value)] = str(_first(answer, _EXPLANATION_KEYS) or "").strip()
    # An object may be a quotation from the unit, so a verdict announced beside it has to agree.
    if not found or _ANNOUNCEMENT.search(prose):
        found.setdefault(in_prose(spec, prose if found else text), "")
    if len(found) > 1:
        raise Unreadable("The reply gives more than one verdict.")
    verdict, explanation = found.popitem()
    if numeric:
        return verdicts.scored(spec, score=verdict, explanation=explanation or text)
    if spec.score_type == "binary":
        verdict = verdict == spec.outputs[0].name
    return verdicts.scored(spec, verdict, explanation=explanation or text)


def without_thinking(reply: str) -> str:
    text = reply.strip()
    if text.startswith(("{", "```")):
        return text
    text = _THINKING.sub("", text).strip()
    return "" if text.lower().startswith("<think") else text


def split(text: str) -> tuple[list[dict[str, Any]], str]:
    """The outermost JSON objects in a text, such as one in a Markdown fence, and the prose around them."""
    objects, prose, end = [], [], 0
    for brace in islice(re.finditer(r'\{\s{0,99}"', text), 200):
        if brace.start() >= end:
            with suppress(ValueError, RecursionError):
                value, after = json.JSONDecoder(strict=False, object_pairs_hook=_object).raw_decode(text, brace.start())
                objects.append(value)
                prose.append(text[end : brace.start()])
                end = after
    return objects, "\n".join([*prose, text[end:]])


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if any(key in _LABEL_KEYS and value is not found[key] and value != found[key] for key, value in pairs):
        raise ValueError("One key has two values.")
    return found


def _first(answer: dict[str, Any], keys: tuple[str, ...]) -> Any:
    given = {key.lower(): value for key, value in answer.items() if value is not None}
    return next((given[key] for key in keys if key in given), None)


def _label(spec: Spec, value: Any) -> str:
    said = str(value).casefold()
    for tidy in (str.strip, lambda text: text.strip(_DECORATION).replace("_", " ").replace("-", " ")):
        if len(same := [out.name for out in spec.outputs if tidy(out.name.casefold()) == tidy(said)]) == 1:
            return same[0]
    # Yes and no only say which label is meant when the labels themselves are a yes and a no.
    meanings = {_YES_OR_NO.get(output.name.casefold()): output.name for output in spec.outputs}
    if meanings.keys() == {0, 1} and (meaning := _YES_OR_NO.get(said.strip(_DECORATION))) is not None:
        return meanings[meaning]
    raise Unreadable(f"The model answered “{str(value)[:100]}”, which is not one of the labels.")


def _label_in(spec: Spec, text: str) -> str:
    """From prose: a label that is announced as one, or else the only one that is named."""
    names = sorted((output.name for output in spec.outputs), key=len, reverse=True)
    label = rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?!\w|-\w)"
    keyed = rf"\b(?:label|verdict|answer)[\"'*]{{0,3}} ?[:=][\s\"'*`]{{0,9}}{label}(?! (?:or|and) | ?[/|?])"
    leading = rf"^[ \"'*`#-]{{0,9}}{label}[\"'*`]{{0,3}} ?(?:[.:!–—-](?:\s|$)|\r?$)"
    if re.search(rf"{label}\*{{0,2}} ?(?:\?|[:=-][ *]{{0,3}}(?:no|false)[.,*]{{0,3}}\r?$)", text, re.I | re.M):
        raise Unreadable("The reply questions or denies a label, rather than giving one.")
    for pattern in (keyed, leading):
        if announced := {_label(spec, name) for name in re.findall(pattern, text, re.IGNORECASE | re.MULTILINE)}:
            if len(announced) > 1 or len(_named_alone(spec, label, text)) > 1:
                raise Unreadable("The reply gives more than one verdict.")
            return announced.pop()
    mentions = list(re.finditer(label, text, re.IGNORECASE))
    named = {_label(spec, mention[1]) for mention in mentions}
    if len(named) > 1:
        raise Unreadable(f"The reply names more than one label: {', '.join(sorted(named))}.")
    if not named and len(text) < 10:
        return _label(spec, text)
    # In "it is safe to say", the label is only a word.
    concluded = re.search(label + _CLAUSE_END, text, re.IGNORECASE)
    if not concluded or "{" in text or any(_is_doubted(text, mention.start()) for mention in mentions):
        raise Unreadable("The reply does not clearly give one of the labels.")
    return named.pop()


def _named_alone(spec: Spec, label: str, text: str) -> set[str]:
    """The labels that make up a sentence by themselves."""
    sentences = (sentence.strip(_DECORATION) for sentence in re.split(r"[.!\n]\s", text))
    return {_label(spec, sentence) for sentence in sentences if re.fullmatch(label, sentence, re.IGNORECASE)}


def _is_doubted(text: str, at: int) -> bool:
    return bool(_DOUBT.search(re.split(r"[.!?\n]", text[max(0, at - 300) : at])[-1]))


def _score(spec: Spec, value: Any) -> float:
    low, high = score_range(spec)
    if isinstance(value, str) and (match := re.fullmatch(_NUMBER, value.strip().rstrip("."))):
        if match[2] and float(match[2]) != high:
            raise Unreadable(f"The model scored out of {match[2]}, and the scale ends at {high:g}.")
        if high >= 1000 and re.search(r",\d{3}$", match[1]):
            raise Unreadable(f"The comma in the model's score, “{match[1]}”, can be read in two ways.")
        value = float(match[1].replace(",", "."))
    if type(value) not in (int, float):
        raise Unreadable(f"The model's score, “{str(value)[:100]}”, is not a number.")
    if not low <= value <= high:
        raise Unreadable(f"The model's score, {str(value)[:100]}, is not between {low:g} and {high:g}.")
    return float(value)


def _score_in(spec: Spec, text: str) -> float:
    whole = r"(?![\w%]|[.,/]\d| ?[-–] ?\d| (?:or|to) \d| (?:would|could|might|means|needs|requires)\b)"
    keyed = rf"\b(?:score|rating)[\"'*]{{0,3}} ?(?:[:=]|is\b|of\b)[\s\"'*`]{{0,9}}(?>({_NUMBER})){whole}"
    leading = rf"\A[\"'*`]{{0,3}}({_NUMBER})[\"'*`]{{0,3}}(?:(?<!\A1)\.[ \r]{{0,9}}\n|\.?\Z|[ \r]{{0,9}}\n| ?[:–—-] \D)"
    matches = re.findall(keyed, text, re.IGNORECASE) or re.findall(leading, text)
    scores = {_score(spec, match[0]) for match in matches}
    if len(scores) != 1:
        raise Unreadable("The reply gives more than one score." if scores else "The reply gives no score.")
    return scores.pop()
