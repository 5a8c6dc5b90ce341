"""A prompt judge's config, as lookup shows it and as a request changes it."""

from typing import Any

from judges.models import Version
from judges.providers import pins
from judges.services.configs import Config

_KEYS = ("prompt", "description", "reasoning_level", "min_score", "max_score", "temperature", "max_tokens")


def definition(version: Version) -> dict[str, Any]:
    """The provider and model are empty until the project has a provider."""
    provider, model = pins.choice(version) or ("", version.config.get("model", ""))
    names = {"provider": provider, "model": model, "mapping": version.config.get("mapping", {})}
    return {key: version.config.get(key) for key in _KEYS} | names


def changed(before: Version, given: Config) -> Config:
    shown = definition(before)
    changes = {key: value for key, value in given.items() if value != shown[key]}
    # One provider's model is no choice for another.
    return before.config | ({"model": None} if "provider" in changes else {}) | changes


def midpoint(config: Config) -> float:
    """The threshold of a numeric judge that names none."""
    return config.get("min_score", 0) / 2 + config.get("max_score", 1) / 2
