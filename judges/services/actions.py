"""A version's action groups: their shape, and the secrets in them."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import chain
from typing import Annotated, Any, Literal

import msgspec
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from msgspec import Meta, Struct
from urllib3.util import parse_url

from judges.models import Version
from judgeweb import crypto
from judgeweb.errors import Invalid

MASK = "********"
"""Stands for a stored secret. Sent back, it keeps that secret."""

SIGNS = {"lt": "<", "lte": "≤", "eq": "=", "gte": "≥", "gt": ">"}
SECRET_KEYS = {"webhook": "secret", "slack": "webhook_url"}
_SEALED = "sealed:"


Text = Annotated[str, Meta(min_length=1, max_length=4000)]
Id = Annotated[str, Meta(min_length=1, max_length=200)]
Seconds = Annotated[int, Meta(ge=0, le=366 * 24 * 3600)]


class When(Struct, tag_field="kind"):
    pass


class WhenAny(When, tag="any"):
    def __str__(self) -> str:
        return "any verdict"


class WhenBinary(When, tag="binary"):
    value: bool

    def __str__(self) -> str:
        return f"the verdict {str(self.value).lower()}"


class WhenCategorical(When, tag="categorical"):
    values: Annotated[list[Text], Meta(min_length=1)]

    def __str__(self) -> str:
        return f"the label {' or '.join(self.values)}"


class WhenNumeric(When, tag="numeric"):
    operator: Literal["lt", "lte", "eq", "gte", "gt"]
    value: float

    def __str__(self) -> str:
        return f"a score {SIGNS[self.operator]} {self.value:.15g}"


class WebhookConfig(Struct):
    url: Text
    secret: Text

    def __post_init__(self) -> None:
        check_url(self.url)


class EmailConfig(Struct):
    email_address: Text

    def __post_init__(self) -> None:
        try:
            validate_email(self.email_address)
        except ValidationError:
            raise ValueError(f"“{self.email_address}” is not an email address") from None


class SlackConfig(Struct, omit_defaults=True):
    webhook_url: Text | None = None
    team_id: str | None = None
    channel_id: str | None = None
    message: str | None = None
    custom_attribute_keys: list[str] | None = None

    def __post_init__(self) -> None:
        if self.webhook_url and self.webhook_url != MASK and not self.webhook_url.startswith(_SEALED):
            check_url(self.webhook_url)


class DatasetConfig(Struct):
    dataset_id: Text


class RunConfig(Struct):
    judge_ids: Annotated[list[Text], Meta(min_length=1, max_length=100)]


class Action(Struct, tag_field="type"):
    id: Id
    enabled: bool


class Webhook(Action, tag="webhook"):
    config: WebhookConfig


class Email(Action, tag="email"):
    config: EmailConfig


class Slack(Action, tag="slack"):
    config: SlackConfig


class AddToDataset(Action, tag="dataset"):
    config: DatasetConfig


class RunJudges(Action, tag="run_behavior"):
    config: RunConfig


class Frequency(Struct):
    count: Annotated[int, Meta(ge=1, le=1_000_000)]
    window_seconds: Annotated[int, Meta(ge=1, le=366 * 24 * 3600)]


class ActionGroup(Struct):
    id: Id
    name: str
    enabled: bool
    environment_names: list[str]
    when: WhenAny | WhenBinary | WhenCategorical | WhenNumeric
    frequency: Frequency
    cooldown_seconds: Seconds
    actions: Annotated[list[Webhook | Email | Slack | AddToDataset | RunJudges], Meta(max_length=50)]


def parse(groups: Any) -> list[ActionGroup]:
    try:
        return msgspec.convert(groups, Annotated[list[ActionGroup], Meta(max_length=50)])
    except msgspec.ValidationError as error:
        raise Invalid(str(error).replace("`$", "`action_groups"), field="actionConfig") from None


def sealed(draft: Version) -> list[dict]:
    """Its groups, checked, as they are stored, with their secrets encrypted."""
    stored = msgspec.to_builtins(parse(draft.action_groups))
    for ids in ([group["id"] for group in stored], *([action["id"] for action in g["actions"]] for g in stored)):
        if len(set(ids)) < len(ids):
            raise Invalid("Two action groups, or two actions in a group, have the same id.", field="actionConfig")
    for place, config, key in _secrets(stored):
        if config[key] == MASK:
            config[key] = _stored_secret(draft, place)
        elif not config[key].startswith(_SEALED):
            config[key] = _SEALED + crypto.encrypt(config[key])
    return stored


def masked(groups: list[dict], *, hosts_only: bool = False) -> list[dict]:
    """Stored groups as they may be shown. Viewers get `hosts_only`: a path is often all that guards a receiver."""
    groups = deepcopy(groups)
    for _, config, key in _secrets(groups):
        config[key] = MASK
        if hosts_only and "url" in config:
            config["url"] = parse_url(config["url"]).host
    return groups


def reveal(secret: str) -> str:
    return crypto.decrypt(secret.removeprefix(_SEALED))


def check_url(url: str) -> None:
    parts = parse_url(url)
    if parts.scheme not in ("http", "https") or not parts.host:
        raise ValueError("The address must start with https:// or http://")


def _secrets(groups: list[dict]) -> Iterator[tuple[tuple[str, str, str], dict, str]]:
    for group in groups:
        for action in group["actions"]:
            key = SECRET_KEYS.get(action["type"], "")
            if action["config"].get(key):
                yield (group["id"], action["id"], key), action["config"], key


def _stored_secret(draft: Version, wanted: tuple[str, str, str]) -> str:
    """That of the version being edited, where the mask was read. A later one may have another that nobody approved."""
    saved = draft.judge.versions.order_by("-pk").values_list("action_groups", flat=True)
    for groups in chain([draft.copied_from.action_groups] if draft.copied_from else [], saved):
        for place, config, key in _secrets(groups):
            if place == wanted:
                return config[key]
    raise Invalid(f"The action “{wanted[1]}” has no stored secret to keep. Enter one.", field="actionConfig")
