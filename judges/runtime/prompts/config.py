"""Checking an LLM judge's config."""

from typing import Any

from judges.runtime import verdicts
from judges.runtime.prompts import rendering

LEVELS = ("lite", "normal", "high")
MAX_PROMPT_CHARS = 100_000
MAX_TOKENS = 200_000

_DEFAULTS = {"description": None, "reasoning_level": "lite", "min_score": 0, "max_score": 1}


def validate(config: dict[str, Any]) -> dict[str, Any]:
    """The config with its defaults, and without its empty options. Raises ValueError."""
    config = _DEFAULTS | {key: value for key, value in config.items() if value not in (None, "", {})}
    prompt = config.get("prompt")
    if not isinstance(prompt, str) or not prompt.strip():
        raise ValueError("The prompt is empty.")
    if len(prompt) > MAX_PROMPT_CHARS:
        raise ValueError(f"A prompt can have at most {MAX_PROMPT_CHARS:,} characters.")
    if verdicts.clean(prompt, MAX_PROMPT_CHARS) != prompt:
        raise ValueError("The prompt holds a NUL character or half of an emoji, which cannot be stored.")
    if config["reasoning_level"] not in LEVELS:
        raise ValueError("The reasoning level must be lite, normal or high.")
    if not (_is_number(config["min_score"]) and _is_number(config["max_score"])):
        raise ValueError("The lowest and the highest score must be numbers.")
    if not (_is_number(temperature := config.get("temperature", 0)) and 0 <= temperature <= 2):
        raise ValueError("The temperature must be from 0 to 2.")
    if not (type(max_tokens := config.get("max_tokens", 1)) is int and 1 <= max_tokens <= MAX_TOKENS):
        raise ValueError(f"The output limit (max_tokens) must be a whole number from 1 to {MAX_TOKENS:,}.")
    if not all(isinstance(name := config.get(key, ""), str) and name.isprintable() for key in ("provider", "model")):
        raise ValueError("The provider and the model are each named by one line of text.")
    if not isinstance(config.get("mapping", {}), dict):
        raise ValueError("The mapping must give a field for each variable.")
    for path in filter(None, config.get("mapping", {}).values()):
        rendering.check_path(path)
    return config


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300
