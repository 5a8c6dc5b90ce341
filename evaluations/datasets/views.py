"""The pages for datasets, and the dialogs that add to them."""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.forms import Form
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST, require_safe

from evaluations.browse.forms import ListForm
from evaluations.datasets import display, forms, services
from evaluations.datasets.models import Dataset
from evaluations.scoring import selection
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.accounts.services.projects import ORGANIZATION_ID
from judgeweb.errors import Invalid
from judgeweb.pages import one_page, refusals_on
from judgeweb.sql import time_limit

SEARCH_SECONDS = 10


def own_dataset(request: PageRequest, dataset_id: UUID) -> Dataset:
    return get_object_or_404(request.project.datasets, pk=dataset_id)


@page(Role.VIEWER)
@require_safe
def datasets(request: PageRequest) -> HttpResponse:
    found = list(request.project.datasets.filter(name__gt=request.GET.get("cursor", "").replace("\0", ""))[:101])
    context = {"datasets": found[:100], "next_cursor": found[99].name if len(found) > 100 else None}
    return render(request, "datasets/list.html", context | sdk_settings())


def sdk_settings() -> dict[str, Any]:
    return {"address": settings.PUBLIC_URL, "organization_id": ORGANIZATION_ID}


@page(Role.DEVELOPER)
def new(request: PageRequest) -> HttpResponse:
    form = forms.NameForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            return redirect(services.create_dataset(actor=request.actor, name=form.cleaned_data["name"]))
    return _dialog(request, form, "New dataset", "Create dataset")


@page(Role.VIEWER)
@require_safe
def detail(request: PageRequest, dataset_id: UUID) -> HttpResponse:
    dataset = own_dataset(request, dataset_id)
    examples, next_cursor = one_page(
        dataset.examples.defer("copied"), request.GET.get("cursor"), display.PAGE_SIZE, "pk"
    )
    headings, cells = display.table(examples)
    rows = list(zip(examples, cells, strict=True))
    context = {"dataset": dataset, "headings": headings, "rows": rows, "next_cursor": next_cursor}
    return render(request, "datasets/detail.html", context)


@page(Role.VIEWER)
@require_safe
def example(request: PageRequest, dataset_id: UUID, example_id: int) -> HttpResponse:
    dataset = own_dataset(request, dataset_id)
    found = get_object_or_404(dataset.examples, pk=example_id)
    return render(request, "datasets/detail.html#panel", {"dataset": dataset} | display.whole(found))


@page(Role.DEVELOPER)
def new_example(request: PageRequest, dataset_id: UUID) -> HttpResponse:
    dataset, form = own_dataset(request, dataset_id), forms.ExampleForm(request.POST or None)
    if form.is_valid():
        try:
            added = services.add_rows(actor=request.actor, dataset=dataset, rows=[form.columns()])
        except Invalid as error:
            form.add_error(None, f"This does not fit the dataset's schema: {error.message}")
        else:
            _report(request, dataset, added, "example")
            return redirect(dataset)
    return _dialog(request, form, "Add an example", "Add example")


@page(Role.DEVELOPER)
@require_POST
def remove_example(request: PageRequest, dataset_id: UUID, example_id: int) -> HttpResponse:
    dataset = own_dataset(request, dataset_id)
    services.remove_example(actor=request.actor, dataset=dataset, example_id=example_id)
    messages.success(request, "Removed the example.")
    return redirect(dataset)


@page(Role.DEVELOPER)
@require_POST
def delete(request: PageRequest, dataset_id: UUID) -> HttpResponse:
    dataset = own_dataset(request, dataset_id)
    services.delete_dataset(actor=request.actor, dataset=dataset)
    messages.success(request, f"Deleted “{dataset}”.")
    return redirect("datasets:list", request.project.slug)


@page(Role.DEVELOPER)
def add(request: PageRequest, scope: str, unit_id: int) -> HttpResponse:
    if scope not in selection.MODELS or not selection.units(request.project, scope).filter(pk=unit_id).exists():
        raise Http404
    form = forms.ChoiceForm(request.project, request.POST or None)
    if form.is_valid() and _add_units(request, form, scope, [unit_id]):
        return HttpResponse()
    return _dialog(request, form, f"Add this {scope} to a dataset", "Add", scope=scope)


@page(Role.DEVELOPER)
def add_matching(request: PageRequest) -> HttpResponse:
    shown = ListForm(request.GET).valid_selection()
    scope, form = shown["scope"], forms.MatchingForm(request.project, request.POST or None)
    found = selection.units(request.project, **shown).order_by(*selection.NEWEST_FIRST)
    if form.is_valid():
        with time_limit(SEARCH_SECONDS):
            ids = list(found.values_list("pk", flat=True)[: form.cleaned_data["limit"]])
        if dataset := _add_units(request, form, scope, ids):
            return redirect(dataset)
    title = f"Add matching {scope}s to a dataset"
    return _dialog(request, form, title, "Add", scope=scope, filter=shown["filter"])


def _add_units(request: PageRequest, form: Form, scope: str, ids: list[int]) -> Dataset | None:
    with refusals_on(form), transaction.atomic():
        dataset = services.ensure_dataset(actor=request.actor, name=form.cleaned_data["chosen"])
        added = services.add_units(actor=request.actor, dataset=dataset, scope=scope, ids=ids)
        if not added.ids:
            raise Invalid(f"There is no finished {scope} to add.")
        _report(request, dataset, added, scope)
        return dataset
    return None


def _report(request: PageRequest, dataset: Dataset, added: services.Added, noun: str) -> None:
    had = len(added.ids) - added.added
    if added.added:
        besides = f" It had {had:,} already." if had else ""
        messages.success(request, f"Added {added.added:,} {noun}{pluralize(added.added)} to “{dataset}”.{besides}")
    else:
        messages.info(request, f"“{dataset}” already has {pluralize(had, 'this,these')} {noun}{pluralize(had)}.")


def _dialog(request: PageRequest, form: Form, title: str, action: str, **context: Any) -> HttpResponse:
    return render(request, "datasets/dialog.html", {"form": form, "title": title, "action": action, **context})
