"""LLM judges: a prompt for each unit, and a verdict from each reply.

The config is `{prompt, description, mapping, reasoning_level, provider, model, temperature, max_tokens, min_score,
max_score}`. Only `prompt` is required.
"""

from collections.abc import Sequence
from typing import Any

from judges.runtime import fields, verdicts
from judges.runtime.prompts import replies
from judges.runtime.prompts.config import LEVELS, validate
from judges.runtime.prompts.rendering import TooLong, answer_schema, preview, reads, variables
from judges.runtime.types import (
    NO_PROVIDER,
    Halt,
    Interrupted,
    ModelError,
    Models,
    Outcome,
    Question,
    Reply,
    Spec,
    Unit,
)

__all__ = ["LEVELS", "TooLong", "preview", "reads", "score", "validate", "variables"]


def score(spec: Spec, units: Sequence[Unit], models: Models | None) -> list[Outcome]:
    if models is None:
        raise Halt(NO_PROVIDER)
    try:
        config = validate(spec.config)
    except ValueError as error:
        raise Halt(str(error)) from error
    settings = (config["reasoning_level"], answer_schema(spec), config.get("temperature"), config.get("max_tokens"))
    outcomes: list[Any] = [None] * len(units)
    questions = {}
    for index, unit in enumerate(units):
        try:
            questions[index] = Question(preview(spec, unit), None, *settings)
        except fields.Missing as missing:
            outcomes[index] = verdicts.skipped(str(missing))
        except TooLong as error:
            outcomes[index] = verdicts.failed(str(error))

    def record(answers: Sequence[Reply | ModelError | None]) -> list[Outcome]:
        for (index, question), answer in zip(questions.items(), answers, strict=True):
            outcomes[index] = answer and _outcome(spec, question, answer)
        return outcomes

    try:
        return record(models.ask_all([*questions.values()], lambda reply: _read(spec, reply).status == "scored"))
    except Interrupted as stop:
        raise Interrupted(stop.halt, record(stop.done)) from None


def _outcome(spec: Spec, question: Question, answer: Reply | ModelError) -> Outcome:
    if isinstance(answer, ModelError):
        return verdicts.failed(str(answer), {"prompt": question.prompt})
    outcome = _read(spec, answer)
    kept = {
        "prompt": question.prompt,
        "reply": answer.text,
        "model": answer.model,
        "prompt_tokens": answer.prompt_tokens,
        "completion_tokens": answer.completion_tokens,
        "cost": answer.cost,
    }
    remarks = {"cached": answer.cached, "notes": answer.notes}
    outcome.metadata = verdicts.clean_metadata(kept | {key: value for key, value in remarks.items() if value})
    return outcome


def _read(spec: Spec, reply: Reply) -> Outcome:
    if reply.ending == "cut_off":
        return verdicts.failed(
            f"The reply was cut off after {reply.completion_tokens:,} tokens. "
            "Raise this evaluator's output limit (max_tokens), or choose a model with a larger context."
        )
    if reply.ending == "refused":
        return verdicts.failed(f"The model declined to answer. {reply.text}".strip())
    try:
        return replies.read(spec, reply.text)
    except replies.Unreadable as error:
        return verdicts.failed(str(error))
