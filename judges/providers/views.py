from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from judges.providers import ledger, prices, services
from judges.providers.forms import CapForm, PriceForm, ProviderForm
from judges.providers.models import EMBEDDING, PURPOSES, Provider
from judges.providers.pins import Route
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.pages import posted, refusals_on

USAGE_DAYS = 30


@page(Role.VIEWER)
def providers(request: PageRequest) -> HttpResponse:
    standing = ledger.standing(request.project)
    form = CapForm(posted(request), initial={"daily_cap": standing.daily_cap})
    if request.method == "POST":
        request.actor.require(Role.ADMIN, "change the daily cap")
    if form.is_valid():
        services.set_daily_cap(actor=request.actor, cap=form.cleaned_data["daily_cap"])
        return _done(request, "The daily cap is saved.")
    usage = list(ledger.by_model(request.project, ledger.today() - timedelta(days=USAGE_DAYS - 1)))
    listed = [(provider, _models(provider, usage)) for provider in request.project.providers.all()]
    unpriced = sorted({row["name"] for _, rows in listed for row in rows if row["rates"] is None})
    context = {"providers": listed, "usage": usage, "unpriced": unpriced, "standing": standing, "form": form}
    return render(request, "providers/list.html", context | {"days": USAGE_DAYS, "assumed": prices.ASSUMED})


@page(Role.ADMIN)
def edit(request: PageRequest, provider_id: int | None = None) -> HttpResponse:
    provider = _provider(request, provider_id) if provider_id else None
    form, trials = ProviderForm(posted(request), provider, request.GET.get("preset", "")), None
    if form.is_valid():
        with refusals_on(form):
            provider = services.prepare(actor=request.actor, provider=provider, **form.settings())
            if "test" not in request.POST:
                services.save_provider(actor=request.actor, provider=provider)
                return _done(request, f"“{provider}” is saved.")
            trials = services.try_connection(actor=request.actor, provider=provider)
    return render(request, "providers/edit.html", {"form": form, "trials": trials, "is_new": not provider_id})


@page(Role.ADMIN)
@require_POST
def test(request: PageRequest, provider_id: int) -> HttpResponse:
    trials = services.try_connection(actor=request.actor, provider=_provider(request, provider_id))
    return render(request, "providers/trials.html", {"trials": trials})


@page(Role.ADMIN)
def price(request: PageRequest, provider_id: int) -> HttpResponse:
    provider, model = _provider(request, provider_id), request.GET.get("model", "")
    form = PriceForm(posted(request), initial={"model": model, **provider.prices.get(model, {})})
    if form.is_valid():
        with refusals_on(form):
            model = form.cleaned_data["model"]
            services.set_price(actor=request.actor, provider=provider, model=model, price=form.price())
            return _done(request, f"The price of {model} is saved.")
    return render(request, "providers/price.html", {"form": form})


@page(Role.ADMIN)
@require_POST
def make_default(request: PageRequest, provider_id: int) -> HttpResponse:
    provider = _provider(request, provider_id)
    services.make_default(actor=request.actor, provider=provider)
    return _done(request, f"New versions will use “{provider}”. Saved ones keep their models.")


@page(Role.ADMIN)
@require_POST
def delete(request: PageRequest, provider_id: int) -> HttpResponse:
    provider = _provider(request, provider_id)
    services.delete_provider(actor=request.actor, provider=provider)
    return _done(request, f"“{provider}” is removed.")


def _provider(request: PageRequest, provider_id: int) -> Provider:
    return get_object_or_404(request.project.providers, pk=provider_id)


def _done(request: PageRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("providers:list", request.project.slug)


def _models(provider: Provider, usage: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Its defaults, and any other model that has been priced or called."""
    defaults = {purpose: model for purpose in PURPOSES if (model := provider.model_for(purpose))}
    called = (row["model"] for row in usage if row["provider"] == provider.name)
    return [
        {
            "name": name,
            "purposes": [purpose for purpose, model in defaults.items() if model == name],
            "rates": prices.per_million(Route(provider, name)),
            "embeds": defaults.get(EMBEDDING) == name,
        }
        for name in dict.fromkeys([*defaults.values(), *provider.prices, *called])
    ]
