"""Adding, changing and testing a project's providers, and setting its daily cap."""

from math import isfinite
from time import monotonic
from typing import NamedTuple
from urllib.parse import urlsplit

from django.db import transaction

from judges.providers import ledger, pins
from judges.providers.models import (
    DEFAULT_CONCURRENCY,
    DEFAULT_URLS,
    EMBEDDING,
    MAX_CONCURRENCY,
    PURPOSES,
    Budget,
    Kind,
    Provider,
)
from judges.runtime.types import Halt, ModelError, Question
from judgeweb import crypto, outbound
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project, Role
from judgeweb.errors import Conflict, Invalid
from judgeweb.names import one_line
from judgeweb.work import release_connection

MAX_PRICES = 100

Prices = dict[str, dict[str, float]]


class Trial(NamedTuple):
    model: str
    seconds: float
    error: str = ""


def prepare(
    *,
    actor: Actor,
    provider: Provider | None = None,
    name: str = "",
    kind: str = Kind.OPENAI,
    base_url: str | None = None,
    api_key: str | None = None,
    models: dict[str, str],
    concurrency: int = DEFAULT_CONCURRENCY,
    prices: Prices | None = None,
) -> Provider:
    """A new provider, or a changed one, checked and not yet saved. With no `api_key`, a provider keeps its key."""
    actor.require(Role.ADMIN, "change a provider")
    provider = provider or Provider(project=actor.project, name=one_line(name, 100, "name"), kind=kind)
    address = _address(provider.kind, base_url)
    if address != provider.base_url:
        if provider.encrypted_key and not api_key:
            raise Invalid("Enter the key again: a stored key is never sent to a new address.", field="api_key")
        provider.base_url, provider.may_be_private = address, False
    if not provider.may_be_private:
        provider.may_be_private = _is_operators_private_address(actor, address)
    if key := (api_key or "").strip():
        if not (key.isascii() and key.isprintable() and len(key) <= 8000):
            raise Invalid("An API key is one line of plain ASCII. Copy it again.", field="api_key")
        provider.encrypted_key = crypto.encrypt(key)
    elif not provider.encrypted_key and address == DEFAULT_URLS[provider.kind]:
        raise Invalid("This provider needs an API key.", field="api_key")
    provider.model_names = {use: one_line(models[use], 200, "models") for use in PURPOSES if models.get(use)}
    if not provider.model_names:
        raise Invalid("Name at least one model.", field="models")
    if provider.kind == Kind.ANTHROPIC and EMBEDDING in provider.model_names:
        raise Invalid("Anthropic has no embedding models. Add an OpenAI-compatible provider for those.", field="models")
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise Invalid(f"Calls at once must be from 1 to {MAX_CONCURRENCY}.", field="concurrency")
    provider.concurrency = concurrency
    if prices is not None:
        provider.prices = _checked_prices(prices)
    return provider


@transaction.atomic
def save_provider(*, actor: Actor, provider: Provider) -> Provider:
    """Store what `prepare` gave. A project's first provider is its default."""
    others = _others(actor, provider)
    if any(other.name.casefold() == provider.name.casefold() for other in others):
        raise Conflict(f"A provider named “{provider}” already exists.", field="name")
    action, verb = ("provider.change", "Changed") if provider.pk else ("provider.add", "Added")
    provider.is_default = not any(other.is_default for other in others)
    provider.save()
    pins.settle_waiting(actor.project)
    actor.record(action, f"{verb} the provider “{provider}” at {provider.base_url}")
    return provider


@transaction.atomic
def make_default(*, actor: Actor, provider: Provider) -> None:
    _others(actor, provider)
    actor.project.providers.update(is_default=False)
    actor.project.providers.filter(pk=provider.pk).update(is_default=True)
    actor.record("provider.default", f"Made “{provider}” the default provider")


@transaction.atomic
def delete_provider(*, actor: Actor, provider: Provider) -> None:
    others = _others(actor, provider)
    provider.delete()
    if others:
        actor.project.providers.filter(pk=others[0].pk).update(is_default=True)
    actor.record("provider.delete", f"Removed the provider “{provider}”")


@transaction.atomic
def set_price(*, actor: Actor, provider: Provider, model: str, price: dict[str, float] | None) -> None:
    """With no price, the model's list price applies again."""
    _others(actor, provider)
    provider.refresh_from_db()
    kept = {name: old for name, old in provider.prices.items() if name != model}
    provider.prices = _checked_prices(kept | ({model: price} if price else {}))
    provider.save(update_fields=["prices"])
    actor.record("provider.price", f"Changed the price of {model} at “{provider}”")


@transaction.atomic
def set_daily_cap(*, actor: Actor, cap: float | None) -> None:
    actor.require(Role.ADMIN, "change the daily cap")
    if cap is not None and not (isfinite(cap) and cap >= 0):
        raise Invalid("The cap is an amount in US dollars, from 0 up.", field="daily_cap")
    Budget.objects.update_or_create(project=actor.project, defaults={"daily_cap": cap})
    actor.record("provider.cap", "Removed the daily cap" if cap is None else f"Set the daily cap to ${cap:,.2f}")


def try_connection(*, actor: Actor, provider: Provider) -> list[Trial]:
    """One small request to each of the provider's models, with no retry and no cache. It need not be saved."""
    from judges.providers import failures, protocols

    actor.require(Role.ADMIN, "test a provider")
    trials = []
    for model, purpose in {model: purpose for purpose, model in provider.model_names.items()}.items():
        release_connection()
        route, began = pins.Route(provider, model), monotonic()
        try:
            client, began = protocols.client_for(route), monotonic()
            question = Question("Reply with the word OK.", max_tokens=64)
            reply = client.embed(route, ["OK"]) if purpose == EMBEDDING else client.ask(route, question)
        except (Halt, ModelError, failures.Transient) as error:
            trials.append(Trial(model, monotonic() - began, str(error)))
        else:
            trials.append(Trial(model, monotonic() - began))
            ledger.record(route, reply)
    return trials


def _others(actor: Actor, provider: Provider) -> list[Provider]:
    """Locks the project, so that it always has exactly one default."""
    actor.require(Role.ADMIN, "change a provider")
    Project.objects.select_for_update(no_key=True).get(pk=actor.project.pk)
    return list(actor.project.providers.exclude(pk=provider.pk or 0))


def _address(kind: str, url: str | None) -> str:
    """The base that the SDK expects, from that or from the address of the endpoint itself."""
    url = (url or "").strip() or DEFAULT_URLS[kind]
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or len(url) > 2000 or not (url.isascii() and url.isprintable()) or {" ", "\\"} & set(url):
        raise Invalid("Give a full address, such as http://localhost:11434/v1.", field="base_url")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise Invalid("An address cannot hold a password or a query. The key has its own field.", field="base_url")
    path = parts.path.rstrip("/")
    if kind == Kind.ANTHROPIC:
        path = path.removesuffix("/messages").removesuffix("/v1")
    else:
        path = (path or "/v1").removesuffix("/chat/completions")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def _is_operators_private_address(actor: Actor, address: str) -> bool:
    """Anyone else is refused such an address here, for a clear message, and again on every connection."""
    parts = urlsplit(address)
    try:
        outbound.allowed_address(parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80))
    except outbound.PrivateAddress as error:
        if actor.user and actor.user.is_operator:
            return True
        raise Invalid(f"{error.message} They can also add this provider themselves.", field="base_url") from None
    except (OSError, UnicodeError):
        pass
    return False


def _checked_prices(prices: Prices) -> Prices:
    if len(prices) > MAX_PRICES:
        raise Invalid(f"A provider can have at most {MAX_PRICES} prices.", field="prices")
    if not all(0 <= price[side] <= 1e6 for price in prices.values() for side in ("input", "output")):
        raise Invalid("A price is in US dollars for a million tokens, from 0 to 1,000,000.", field="prices")
    return {one_line(model, 200, "prices"): dict(price) for model, price in prices.items()}
