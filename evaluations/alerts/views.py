from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluations.alerts import services
from evaluations.alerts.firing import deliveries_of
from evaluations.alerts.models import Delivery, Firing, State, Webhook
from judges.models import Version
from judges.services import actions
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Project, Role
from judgeweb.pages import one_page, refusals_on

PAGE_SIZE = 50


class WebhookForm(forms.Form):
    url = forms.CharField(label="Address", max_length=4000, help_text="Gets a signed POST for each move of production.")
    authorization = forms.CharField(
        label="Authorization header",
        required=False,
        max_length=4000,
        help_text="Optional, for a receiver that wants one, such as “Bearer …”. Stored encrypted.",
    )


@page(Role.VIEWER)
def alerts(request: PageRequest) -> HttpResponse:
    found = request.project.firings.defer("data").prefetch_related(Prefetch("deliveries", to_attr="sent"))
    firings, next_cursor = one_page(found, request.GET.get("cursor"), PAGE_SIZE)
    context = {
        "firings": firings,
        "next_cursor": next_cursor,
        "rules": list(_rules(request.project)),
        "judges": request.project.judges.all(),
        "webhooks": Webhook.objects.filter(project=request.project),
    }
    return render(request, "alerts/list.html", context)


@page(Role.VIEWER)
def firing(request: PageRequest, uid: UUID) -> HttpResponse:
    found = get_object_or_404(Firing, project=request.project, uid=uid)
    deliveries = list(found.deliveries.all())
    context = {
        "firing": found,
        "deliveries": deliveries,
        "pending": any(delivery.state == State.PENDING for delivery in deliveries),
        "sending": any(not delivery.detail for delivery in deliveries),
        "units": [unit | {"status": "scored"} for unit in found.data.get("units", ())],
    }
    return render(request, "alerts/firing.html#deliveries" if request.htmx else "alerts/firing.html", context)


@page(Role.DEVELOPER)
@require_POST
def send_test(request: PageRequest, version_id: int) -> HttpResponse:
    version = get_object_or_404(Version, judge__project=request.project, pk=version_id)
    sent = services.send_test(actor=request.actor, version=version, group_id=request.POST.get("group", ""))
    return redirect("alerts:firing", request.project.slug, sent.uid)


@page(Role.DEVELOPER)
@require_POST
def retry(request: PageRequest, delivery_id: int) -> HttpResponse:
    delivery = get_object_or_404(Delivery, firing__project=request.project, pk=delivery_id)
    services.retry(actor=request.actor, delivery=delivery)
    return redirect("alerts:firing", request.project.slug, delivery.firing.uid)


@page(Role.ADMIN)
def add_webhook(request: PageRequest) -> HttpResponse:
    form = WebhookForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            webhook, secret = services.add_webhook(actor=request.actor, **form.cleaned_data)
            return render(request, "alerts/webhook.html", {"webhook": webhook, "secret": secret})
    return render(request, "alerts/webhook.html", {"form": form})


@page(Role.ADMIN)
@require_POST
def remove_webhook(request: PageRequest, webhook_id: int) -> HttpResponse:
    webhook = get_object_or_404(Webhook, project=request.project, pk=webhook_id)
    services.remove_webhook(actor=request.actor, webhook=webhook)
    messages.success(request, f"Removed the webhook to {webhook.host}.")
    return redirect("alerts:list", request.project.slug)


@page(Role.ADMIN)
@require_POST
def send_webhook_test(request: PageRequest, webhook_id: int) -> HttpResponse:
    webhook = get_object_or_404(Webhook, project=request.project, pk=webhook_id)
    sent = services.send_webhook_test(actor=request.actor, webhook=webhook)
    return redirect("alerts:firing", request.project.slug, sent.uid)


def _rules(project: Project) -> Iterator[dict[str, Any]]:
    """The action groups that can fire: those of production versions."""
    versions = Version.objects.filter(pk__in=project.judges.values("production")).exclude(action_groups=[])
    for version in versions.select_related("judge").order_by("judge__name"):
        for group in actions.parse(version.action_groups):
            deliveries = deliveries_of(group)
            yield {
                "version": version,
                "group": group,
                "condition": str(group.when),
                "deliveries": deliveries,
                "testable": any(delivery.type in services.MESSAGES for delivery in deliveries),
            }
