"""Turns what a check, code or a model said into an outcome that is safe to store."""

import json
import math
import re
from typing import Any

from judges.runtime import limits
from judges.runtime.types import Outcome, Spec

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def scored(
    spec: Spec,
    label: str | bool | None = None,
    score: float | None = None,
    passed: bool | None = None,
    explanation: str = "",
    metadata: dict[str, Any] | None = None,
) -> Outcome:
    """A verdict from a label, a yes or no, a score, or several of them. It is a failure if they make no verdict."""
    if score is not None and not abs(score) <= limits.SCORE:
        return failed(f"The score is {score}. It must be a finite number, at most {limits.SCORE:g} in size.")
    if isinstance(label, bool):
        score = float(label) if score is None else score
        label, passes = _yes_or_no(spec, label)
    elif label and (label := label.strip()):
        label, passes = _named(spec, label, score)
    elif score is not None:
        label, passes = _measured(spec, score, passed)
    elif passed is not None:
        return scored(spec, None, float(passed), passed, explanation, metadata)
    else:
        return failed("The result has neither a label nor a score.")
    return Outcome(
        "scored",
        label,
        score,
        passes if passed is None else passed,
        clean(explanation) if explanation else "",
        clean_metadata(metadata) if metadata else None,
    )


def skipped(reason: str) -> Outcome:
    return Outcome("skipped", explanation=clean(reason))


def failed(error: str, metadata: dict[str, Any] | None = None) -> Outcome:
    return Outcome("failed", explanation=clean(error), metadata=clean_metadata(metadata) if metadata else None)


def meets_threshold(spec: Spec, score: float) -> bool:
    return score >= spec.threshold if spec.higher_is_better else score <= spec.threshold


def clean(text: str, limit: int = limits.EXPLANATION_CHARS) -> str:
    """Text that PostgreSQL accepts, cut to a limit."""
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    return text if text.isascii() and "\x00" not in text else _UNSTORABLE.sub("\ufffd", text)


def clean_metadata(value: Any, depth: int = 0) -> Any:
    """A copy that jsonb accepts."""
    if isinstance(value, str):
        return clean(value, len(value))
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if depth >= limits.METADATA_DEPTH:
        return "…"
    if isinstance(value, dict):
        return {clean(str(key)): clean_metadata(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [clean_metadata(item, depth + 1) for item in value]
    return clean(str(value))


def _yes_or_no(spec: Spec, yes: bool) -> tuple[str, bool | None]:
    if spec.score_type == "categorical" or len(spec.outputs) != 2:
        return _named(spec, "true" if yes else "false", float(yes))
    output = spec.outputs[not yes]
    return output.name, output.passes


def _named(spec: Spec, label: str, score: float | None) -> tuple[str, bool | None]:
    for output in spec.outputs:
        if output.name == label:
            return label, output.passes
    for output in spec.outputs:
        if output.name.casefold() == label.casefold():
            return output.name, output.passes
    return clean(label, limits.LABEL_CHARS), None if score is None else meets_threshold(spec, score)


def _measured(spec: Spec, score: float, passed: bool | None) -> tuple[str, bool | None]:
    meets = meets_threshold(spec, score) if passed is None else passed
    if spec.score_type == "categorical" or len(spec.outputs) != 2:
        return _named(spec, "pass" if meets else "fail", None)[0], meets
    if spec.score_type == "binary":
        # Yes may be the failing answer, as in "is it toxic?".
        return _yes_or_no(spec, score >= 0.5 if passed is None else passed == (spec.outputs[0].passes is not False))
    return spec.outputs[not meets].name, meets
