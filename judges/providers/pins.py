"""Which model a version uses. It is settled once, so that a change of defaults never reaches a saved version."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from judges.models import Implementation, JudgeType, Version
from judges.providers.models import EMBEDDING, PURPOSES, Pin, Provider
from judges.runtime import code
from judges.runtime.types import NO_PROVIDER, Halt
from judgeweb.accounts.models import Project

Config = dict[str, Any]


class Route(NamedTuple):
    provider: Provider
    model: str


class Choice(NamedTuple):
    provider: str
    model: str


def pinned(draft: Version, config: Config) -> Config:
    """The config to store, with the models that it would use now. Raises ValueError for an unknown provider."""
    providers = list(draft.judge.project.providers.all())
    judge_type = draft.judge.judge_type
    try:
        routes = {use: _choose(judge_type, config, use, providers) for use in _purposes(judge_type, config)}
    except Halt as halt:
        raise ValueError(str(halt)) from None
    chosen = {use: {"provider": found.provider.name, "model": found.model} for use, found in routes.items() if found}
    if not chosen:
        return config
    return config | (chosen.popitem()[1] if judge_type == JudgeType.PROMPT else {"models": chosen})


def unpinned_if_changed(config: Config, before: Config) -> Config:
    """Code that has changed takes the project's models afresh. It has no other way to leave a model or a provider."""
    return config if config == before else {key: value for key, value in config.items() if key != "models"}


def route(project: Project, purpose: str, version: Version | None = None) -> Route:
    """Where a version's calls go, or the project's own. Raises Halt if there is nowhere."""
    providers = list(project.providers.all())
    if version is None:
        found = _default(providers, purpose)
    elif version.implementation._state.adding or _recorded(version.judge.judge_type, version.config, purpose):
        found = _choose(version.judge.judge_type, version.config, purpose, providers)
    else:
        found = _settle(version.implementation, version.judge.judge_type, purpose, providers)
    if found:
        return found
    if providers:
        missing = "an embedding model" if purpose == EMBEDDING else "a chat model"
        raise Halt(f"No provider of this project has {missing}. An admin can name one in Settings, under Providers.")
    raise Halt(NO_PROVIDER)


def main_route(version: Version) -> Route:
    """That of an LLM judge's reasoning level, or of code's plain `llm()`."""
    return route(version.judge.project, _level(version), version)


def choice(version: Version) -> Choice | None:
    """The provider and model of an LLM judge's version, if they are settled. The provider may have been removed."""
    level = _level(version)
    if recorded := _recorded(version.judge.judge_type, version.config, level):
        return recorded
    pins = Pin.objects.filter(implementation=version.implementation_id, purpose=level)
    return next((Choice(pin.provider, pin.model) for pin in pins), None)


def settle_waiting(project: Project) -> None:
    """Pin whatever was saved before the project had a model for it."""
    providers = list(project.providers.all())
    waiting = Implementation.objects.filter(judge__project=project).select_related("judge")
    waiting = waiting.exclude(judge__judge_type=JudgeType.DETERMINISTIC).exclude(config__has_key="provider")
    for implementation in waiting.iterator(100):
        judge_type, config = implementation.judge.judge_type, implementation.config
        for purpose in _purposes(judge_type, config):
            if not _recorded(judge_type, config, purpose) and not implementation.pins.filter(purpose=purpose).exists():
                _settle(implementation, judge_type, purpose, providers)


def _level(version: Version) -> str:
    return version.config.get("reasoning_level") or "lite"


def _purposes(judge_type: str, config: Config) -> Sequence[str]:
    if judge_type == JudgeType.PROMPT:
        return [config["reasoning_level"]]
    return PURPOSES if code.calls_models(config) else []


def _wishes(judge_type: str, config: Config, purpose: str) -> Config:
    return config if judge_type == JudgeType.PROMPT else (config.get("models") or {}).get(purpose) or {}


def _recorded(judge_type: str, config: Config, purpose: str) -> Choice | None:
    wishes = _wishes(judge_type, config, purpose)
    return Choice(wishes["provider"], wishes["model"]) if wishes.get("provider") and wishes.get("model") else None


def _choose(judge_type: str, config: Config, purpose: str, providers: list[Provider]) -> Route | None:
    wishes = _wishes(judge_type, config, purpose)
    if name := wishes.get("provider"):
        provider = _named(providers, name)
        if not (model := wishes.get("model") or provider.model_for(purpose)):
            raise Halt(f"The provider “{provider}” has no model for this. Name one.")
        return Route(provider, model)
    found = _default(providers, purpose)
    return found and Route(found.provider, wishes.get("model") or found.model)


def _settle(implementation: Implementation, judge_type: str, purpose: str, providers: list[Provider]) -> Route | None:
    pin = implementation.pins.filter(purpose=purpose).first()
    if pin is None and (found := _choose(judge_type, implementation.config, purpose, providers)):
        names = {"provider": found.provider.name, "model": found.model}
        pin = implementation.pins.get_or_create(purpose=purpose, defaults=names)[0]
    return Route(_named(providers, pin.provider), pin.model) if pin else None


def _default(providers: list[Provider], purpose: str) -> Route | None:
    return next((Route(each, model) for each in providers if (model := each.model_for(purpose))), None)


def _named(providers: list[Provider], name: str) -> Provider:
    for provider in providers:
        if provider.name == name:
            return provider
    raise Halt(f"This project has no provider named “{name}”. Add it in Settings, or save a version that uses another.")
