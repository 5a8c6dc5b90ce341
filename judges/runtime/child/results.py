"""Rows for the parent: (index, status, label, score, passed, explanation, metadata as JSON, logs)."""

import json
import os
from typing import Any

from .. import limits
from ..fields import Missing
from .span import EvaluationResult
from .turn import Skip, TooMuchOutput, Turn

Row = tuple[Any, ...]

SCORED, SKIPPED, FAILED = range(3)
_INFINITY = float("inf")


class Refusal(Exception):
    """A fault in the evaluator that we describe ourselves."""

    def __init__(self, message: str, where: Any = None) -> None:
        super().__init__(message)
        self.code = getattr(where, "__code__", None)


def scored(index: int, result: Any) -> Row:
    if result.__class__ is not EvaluationResult:
        result = _as_result(result)
    label, score, passed, explanation = result.label, result.score, result.passed, result.explanation
    if label is not None and label.__class__ is not bool:
        label = (label if label.__class__ is str else str(getattr(label, "value", label)))[: 2 * limits.LABEL_CHARS]
    if score is not None:
        if isinstance(score, str):
            raise Refusal(f"The score must be a number, not {score[:100]!r}. Write label=… for a label.")
        score = float(score)
        if not -_INFINITY < score < _INFINITY:
            raise Refusal(f"The score is {score}, which is not a finite number.")
    # These are all true to Python, whatever they would have said.
    if passed and passed is not True and (isinstance(passed, str) or callable(passed) or hasattr(passed, "__await__")):
        raise Refusal(f"Whether it passed must be True or False, not {passed!r:.100}.")
    return (
        index,
        SCORED,
        label,
        score,
        None if passed is None else bool(passed),
        "" if explanation is None else str(explanation)[: limits.EXPLANATION_CHARS + 1],
        _metadata(result.metadata) if result.metadata else "",
    )


def unscored(turn: Turn, error: BaseException, files: dict[str, str], debug: bool) -> Row:
    if isinstance(error, Missing | Skip):
        return (turn.index, SKIPPED, None, None, None, str(error)[: limits.EXPLANATION_CHARS] or "Skipped.", "")
    fault = describe(error, files)
    if debug and not isinstance(error, Refusal):
        turn.logs += _traceback(error, files)
    if turn.lacking and "NoneType" in fault["message"]:
        return (turn.index, SKIPPED, None, None, None, str(Missing(turn.lacking)), "")
    message = fault.pop("message")
    return (turn.index, FAILED, None, None, None, message, json.dumps(fault) if fault else "")


def describe(error: BaseException, files: dict[str, str]) -> dict[str, Any]:
    """An error's message, with the last place in the user's own files that it passed through."""
    place = None
    step = error.__traceback__
    while step:
        if step.tb_frame.f_code.co_filename in files:
            place = step.tb_frame.f_code.co_filename, step.tb_lineno
        step = step.tb_next
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, SyntaxError) and error.filename in files:
        place, message = (error.filename, error.lineno or 1), f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, Refusal | TooMuchOutput):
        message = str(error)
        if (code := getattr(error, "code", None)) and code.co_filename in files:
            place = code.co_filename, code.co_firstlineno
    elif isinstance(error, SystemExit):
        message = "The evaluator exited instead of returning a result."
    elif isinstance(error, ModuleNotFoundError):
        message += ". If it is a package, add it to the evaluator's requirements."
    elif isinstance(error, PermissionError):
        message += ". Evaluators cannot use the network, other processes, or files other than their own."
    fault: dict[str, Any] = {"message": message[: limits.EXPLANATION_CHARS]}
    if place:
        fault.update(file=files[place[0]], line=place[1])
    return fault


def _traceback(error: BaseException, files: dict[str, str]) -> str:
    import traceback

    lines = ["Traceback (most recent call last):\n"]
    for frame in traceback.extract_tb(error.__traceback__, limit=-50):
        if frame.filename in files:
            lines.append(f'  File "{files[frame.filename]}", line {frame.lineno}, in {frame.name}\n    {frame.line}\n')
    return "".join(lines + traceback.format_exception_only(error))[: limits.LOG_CHARS]


def _as_result(value: Any) -> EvaluationResult:
    if isinstance(value, EvaluationResult):
        return value
    if hasattr(value, "as_result"):
        return value.as_result()
    if type(value).__module__ == "numpy":
        value = value.item()
    if isinstance(value, bool | str):
        return EvaluationResult(label=value)
    if isinstance(value, int | float):
        return EvaluationResult(score=value)
    if isinstance(value, tuple) and len(value) == 2:
        result = _as_result(value[0])
        result.explanation = value[1]
        return result
    if isinstance(value, dict) and "value" in value:
        result = _as_result((value["value"], value.get("reason")))
        result.metadata = {key: value[key] for key in ("metrics", "citations") if value.get(key)}
        return result
    if isinstance(value, dict):
        if unknown := [key for key in value if key not in EvaluationResult.__slots__]:
            raise Refusal(f"A result has no key {unknown[0]!r:.100}. Use {', '.join(EvaluationResult.__slots__)}.")
        return EvaluationResult(**value)
    kind = "nothing" if value is None else f"a {type(value).__name__}"
    raise Refusal(f"The evaluator returned {kind}. Return an EvaluationResult.")


def _metadata(metadata: Any) -> str:
    text = json.dumps(dict(metadata), ensure_ascii=False, default=_plain)
    if len(text) > limits.METADATA_CHARS:
        raise Refusal(f"The result's metadata is over the limit of {limits.METADATA_CHARS:,} characters.")
    return text


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def leave_for_lack_of_memory() -> None:
    """Whatever took the memory may still hold it, so the next unit gets a new process."""
    os._exit(limits.OUT_OF_MEMORY_STATUS)
