"""Adapters for the shapes of scorer that Judgment's SDKs have had."""

from collections.abc import Callable
from typing import Any

from .. import examples, fields
from .judgeval import BaseResponse, CustomExample, Example, Trace, TraceCustomScorer
from .results import Refusal
from .shapes import Adapter, is_async
from .span import EvaluationResult
from .turn import Skip

Unit = dict[str, Any]


def adapt(target: Any, make: Callable[..., Any], threshold: float | None) -> Adapter:
    if not isinstance(target, type):
        return Adapter("function", lambda unit: target(_as_dict(unit)), target)
    if hasattr(target, "score_example") or hasattr(target, "a_score_example"):
        return _scorer(target, make, threshold)
    if issubclass(target, TraceCustomScorer):
        return Adapter("trace_scorer", lambda unit: make().score(_trace(unit)), target.score, **_response(target))  # type: ignore[attr-defined]
    return Adapter("judge", lambda unit: make().score(Example(unit)), target.score, **_response(target))  # type: ignore[attr-defined]


class _Fields(dict):
    def __missing__(self, name: str) -> Any:
        raise fields.Missing(name)


def _as_dict(unit: Unit) -> _Fields:
    spans = examples.trace_spans(unit)
    return _Fields(examples.properties(unit), **({"trace": {"spans": spans}} if spans else {}))


def _trace(unit: Unit) -> Trace:
    if spans := examples.trace_spans(unit):
        return Trace(spans)
    raise fields.Missing("trace")


def _response(cls: Any) -> dict[str, Any]:
    """What `Judge[R]`, or else the return annotation, says about the result."""
    written = [argument for base in getattr(cls, "__orig_bases__", ()) for argument in getattr(base, "__args__", ())]
    for response in (*written, getattr(cls.score, "__annotations__", {}).get("return")):
        if isinstance(response, type) and issubclass(response, BaseResponse):
            categories = [(str(each.value), str(each.description)) for each in getattr(response, "categories", ())]
            return {"score_type": response.score_type, "categories": categories}
    return {}


def _scorer(cls: Any, make: Callable[[], Any], threshold: float | None) -> Adapter:
    sample = make()
    prefers_async = getattr(sample, "async_mode", True) or not hasattr(cls, "score_example")
    name = "a_score_example" if prefers_async and hasattr(cls, "a_score_example") else "score_example"
    example = CustomExample if getattr(sample, "custom_example", False) else Example

    def prepared() -> Any:
        scorer = make()
        if threshold is not None:
            vars(scorer)["threshold"] = threshold
        return scorer

    def call(unit: Unit) -> EvaluationResult:
        scorer = prepared()
        return _read(scorer, getattr(scorer, name)(example(unit)))

    async def call_async(unit: Unit) -> EvaluationResult:
        scorer = prepared()
        return _read(scorer, await getattr(scorer, name)(example(unit)))

    title = getattr(sample, "__name__", None)
    return Adapter(
        "judgeval_scorer",
        call_async if is_async(getattr(cls, name)) else call,
        getattr(cls, name),
        name=str((title() if callable(title) else title) or sample.score_type),
        score_type="numeric",
        threshold=1.0 if sample.strict_mode else float(sample.threshold),
    )


def _read(scorer: Any, returned: Any) -> EvaluationResult:
    if scorer.error is not None:
        # The documented way to write a scorer catches every exception, even the one that means a skip.
        if fields.Missing.PREFIX in str(scorer.error):
            raise Skip(scorer.error)
        raise Refusal(str(scorer.error) or "The scorer reported an error.")
    if scorer.score is None:
        if not isinstance(returned, int | float):
            raise Refusal("The scorer did not set self.score.")
        scorer.score = returned
    passed = scorer._success_check()
    if scorer.strict_mode:
        passed = scorer.score >= 1 and (passed is None or passed)
    metadata = dict(scorer.additional_metadata) if scorer.additional_metadata else {}
    if scorer.score_breakdown:
        metadata["score_breakdown"] = scorer.score_breakdown
    if scorer.verbose_logs and scorer.verbose_mode:
        metadata["verbose_logs"] = str(scorer.verbose_logs)[:10_000]
    return EvaluationResult(scorer.score, None, scorer.reason, metadata, passed)
