"""Drafts: versions that are not saved yet. The editor tests one, and `versions` stores it."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

import msgspec
from django.core.exceptions import ValidationError

from judges.filters import syntax
from judges.models import Implementation, Judge, JudgeType, ScoreType, Version
from judges.runtime.code import DEFAULT_OUTPUTS
from judges.runtime.types import Output
from judges.services import actions, configs, stacking
from judgeweb.accounts.models import Project
from judgeweb.errors import Invalid

MAX_LABELS = 100
MAX_NAME_LENGTH = 100

SETTINGS = (
    "threshold",
    "higher_is_better",
    "scope",
    "filter",
    "triggers",
    "span_filter",
    "cadence",
    "sampling_rate",
    "environments",
    "session_count_enabled",
    "session_min_traces",
    "session_idle_enabled",
    "session_max_wait_minutes",
    "action_groups",
)

_PLAIN_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "ok", "good", "correct", "valid", "safe"), True),
    **dict.fromkeys(("fail", "failed", "flagged", "bad", "incorrect", "invalid", "unsafe"), False),
}


def new_draft(
    *,
    project: Project,
    name: str,
    judge_type: str,
    score_type: str,
    config: dict[str, Any],
    outputs: Sequence[Output] = (),
    description: str = "",
    **settings: Any,
) -> Version:
    """The first version of a judge that is not saved either. `settings` are fields named in SETTINGS."""
    judge = Judge(project=project, name=name, description=description, judge_type=judge_type, score_type=score_type)
    return _draft(judge, Implementation(judge=judge, config=config), outputs, settings)


def draft_from(
    source: Version, *, config: dict[str, Any] | None = None, outputs: Sequence[Output] | None = None, **settings: Any
) -> Version:
    """A copy of `source` with just these changes. Unchanged code or checks stay the same implementation."""
    if config and config.get("reasoning_level") != source.config.get("reasoning_level"):
        # The model that was pinned for the old level is not a choice for the new one.
        config = {key: value for key, value in config.items() if (key, value) != ("model", source.config.get("model"))}
    unchanged = config is None or config == source.config
    implementation = source.implementation if unchanged else Implementation(judge=source.judge, config=config)
    kept = {name: getattr(source, name) for name in SETTINGS}
    draft = _draft(source.judge, implementation, source.spec.outputs if outputs is None else outputs, kept | settings)
    draft.copied_from = source
    return draft


def guess_passes(label: str) -> bool | None:
    """For a label that came without `passes`: what its name plainly says, if it does."""
    return _PLAIN_VERDICTS.get(label.strip().lower())


def check(draft: Version, *, load: bool = True) -> None:
    """Refuse a draft that could not run, and put its config and actions in their stored form.

    Code is really loaded. Without `load`, the caller has checked the config itself.
    """
    _check_outputs(draft)
    _check_settings(draft)
    stacking.check(draft)
    draft.action_groups = actions.sealed(draft)
    _check_awaited_labels(draft)
    if load and draft.implementation._state.adding:
        draft.implementation.config = configs.checked(draft)
        vars(draft).pop("spec", None)
    _check_scale(draft)


def _draft(judge: Judge, implementation: Implementation, outputs: Sequence[Output], settings: dict) -> Version:
    outputs = outputs or DEFAULT_OUTPUTS.get(judge.score_type, ())
    return Version(judge=judge, implementation=implementation, outputs=msgspec.to_builtins(list(outputs)), **settings)


def _check_outputs(draft: Version) -> None:
    names = [output["name"] for output in draft.outputs]
    if not all(name.strip() and len(name) <= MAX_NAME_LENGTH for name in names):
        raise Invalid(f"A label's name has 1 to {MAX_NAME_LENGTH} characters.", field="outputs")
    if len({name.casefold() for name in names}) < len(names):
        raise Invalid("Two labels have the same name.", field="outputs")
    if draft.judge.judge_type == JudgeType.DETERMINISTIC:
        if draft.judge.score_type == ScoreType.NUMERIC:
            raise Invalid("A template gives one of two labels, not a number.", field="scoreType")
        if len(names) != 2:
            raise Invalid("A template has exactly two labels: for a match, then for a miss.", field="outputs")
    elif draft.judge.score_type != ScoreType.CATEGORICAL and len(names) != 2:
        raise Invalid(f"A {draft.judge.score_type} evaluator has exactly two labels.", field="outputs")
    elif draft.judge.judge_type == JudgeType.PROMPT and len(names) < 2:
        raise Invalid("The model needs at least two labels to choose from.", field="outputs")
    if len(names) > MAX_LABELS:
        raise Invalid(f"An evaluator can have at most {MAX_LABELS} labels.", field="outputs")


def _check_awaited_labels(draft: Version) -> None:
    """A misspelt label would never fire its rule. Code may give labels that it has not declared."""
    if draft.judge.judge_type == JudgeType.CUSTOM:
        return
    awaited = {label for group in draft.action_groups if group["enabled"] for label in group["when"].get("values", ())}
    names = [output["name"] for output in draft.outputs]
    if unknown := [label for label in sorted(awaited) if label.casefold() not in map(str.casefold, names)]:
        message = f"An action waits for “{unknown[0]}”, which is not one of the labels: {', '.join(names)}."
        raise Invalid(message, field="actionConfig")


def _check_scale(draft: Version) -> None:
    """A threshold off an LLM judge's scale would pass every unit, or none. Only a numeric one uses its scale."""
    if draft.judge.judge_type == JudgeType.PROMPT and draft.judge.score_type == ScoreType.NUMERIC:
        low, high = draft.config["min_score"], draft.config["max_score"]
        if low >= high:
            raise Invalid("The highest score must be above the lowest.", field="config")
        if not low <= draft.threshold <= high:
            raise Invalid(f"The threshold must be on the scale, from {low:g} to {high:g}.", field="threshold")


def _check_settings(draft: Version) -> None:
    try:
        draft.clean_fields(exclude={field.name for field in Version._meta.fields} - set(SETTINGS))
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Invalid(messages[0], field=field) from None
    if not 0 <= draft.sampling_rate <= 100:
        raise Invalid("Sampling is a percentage from 0 to 100.", field="sampling_rate")
    if not isfinite(draft.threshold):
        raise Invalid("The threshold must be a number.", field="threshold")
    try:
        syntax.parse(draft.span_filter)
    except syntax.FilterError as error:
        error.field = "span_filter"
        raise
