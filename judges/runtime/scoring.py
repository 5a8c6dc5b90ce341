"""The one path from a version and some units to their outcomes."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import TypeVar

import msgspec

from judges.runtime import checks, code, prompts, sandbox
from judges.runtime.analysis import reading
from judges.runtime.sandbox.batch import Batch
from judges.runtime.sandbox.program import Program
from judges.runtime.types import Halt, Models, Outcome, Spec, Unit

T = TypeVar("T")

REMEMBERED_SPECS = 64


def score(spec: Spec, units: Sequence[Unit], *, models: Models | None = None, debug: bool = False) -> list[Outcome]:
    """One outcome for each unit, in order. With `debug`, each has its printed output and traceback in `logs`.

    Raises Halt when no unit can be scored. Safe to call from many threads.
    """
    if not units:
        return []
    if spec.judge_type == "prompt":
        return prompts.score(spec, units, models)
    program = _program(spec)
    if reason := sandbox.unavailable():
        if spec.judge_type != "deterministic":
            raise Halt(reason)
        program = msgspec.structs.replace(program, confined=False)
    return Batch(spec, program, units, models, debug).score()


def _per_spec(function: Callable[[Spec], T]) -> Callable[[Spec], T]:
    """A cache by digest, since a spec holds a dict and cannot be hashed."""
    known: dict[str, T] = {}

    @wraps(function)
    def cached(spec: Spec) -> T:
        try:
            return known[spec.digest]
        except KeyError:
            if len(known) >= REMEMBERED_SPECS:
                known.clear()
            value = known[spec.digest] = function(spec)
            return value

    return cached


@_per_spec
def reads(spec: Spec) -> frozenset[str] | None:
    """The span keys and `attributes.<key>` entries that can affect a verdict. None means everything.

    A dataset example's own columns are not listed: always send them.
    """
    if spec.judge_type == "prompt":
        return prompts.reads(spec)
    try:
        return reading.reads(_program(spec))
    except Halt:
        return None


@_per_spec
def _program(spec: Spec) -> Program:
    try:
        if spec.judge_type == "deterministic":
            source = checks.as_code(spec.config.get("expression"), spec.outputs)
            return Program("template.py", {"template.py": source.encode()})
        threshold = spec.threshold if spec.score_type == "numeric" else None
        return msgspec.structs.replace(code.program(spec.config), threshold=threshold)
    except ValueError as error:
        raise Halt(str(error)) from error
