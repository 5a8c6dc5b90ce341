"""The pages for example runs, and the outside scores in a unit's panel."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Prefetch, Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from evaluations.datasets import display
from evaluations.datasets.views import own_dataset, sdk_settings
from evaluations.experiments import services, summary
from evaluations.experiments.columns import columns
from evaluations.experiments.forms import RunForm
from evaluations.experiments.models import Experiment
from evaluations.runs.models import Run
from evaluations.scoring import selection
from judges.scoring import calls_models
from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.models import Role
from judgeweb.pages import one_page, posted

MAX_OUTSIDE_SCORES = 100


@page(Role.VIEWER)
@require_safe
def experiments(request: PageRequest, dataset_id: UUID | None = None) -> HttpResponse:
    dataset = own_dataset(request, dataset_id) if dataset_id else None
    runs = Run.objects.select_related("version__judge").order_by("version__judge__name", "version")
    found = (dataset or request.project).experiments.prefetch_related(Prefetch("runs", runs))
    rows, next_cursor = one_page(found, request.GET.get("cursor"), display.PAGE_SIZE)
    context = {"dataset": dataset, "experiments": rows, "next_cursor": next_cursor}
    return render(request, "experiments/list.html", context | sdk_settings())


@page(Role.DEVELOPER)
def new(request: PageRequest, dataset_id: UUID) -> HttpResponse:
    dataset = own_dataset(request, dataset_id)
    form = RunForm(request.project, posted(request))
    if form.is_valid():
        versions = list(form.cleaned_data["versions"])
        return redirect(services.run_on_dataset(actor=request.actor, dataset=dataset, versions=versions))
    choices = [(version, calls_models(version)) for version in form.offered]
    return render(request, "experiments/new.html", {"dataset": dataset, "form": form, "choices": choices})


@page(Role.VIEWER)
@require_safe
def detail(request: PageRequest, experiment_id: int) -> HttpResponse:
    experiment, show = _experiment(request, experiment_id), request.GET.get("show", "")
    every = columns(experiment)
    matching = summary.filtered(experiment.examples.defer("copied"), every, show)
    examples, next_cursor = one_page(matching, request.GET.get("cursor"), display.PAGE_SIZE, "pk")
    headings, texts = display.table(examples)
    found = [column.of([example.pk for example in examples]) for column in every]
    context = {
        "experiment": experiment,
        "summaries": [summary.summarise(experiment, column) for column in every],
        "is_active": any(column.is_active for column in every),
        "filters": [("", "All"), *((name, label) for name, (label, _) in summary.FILTERS.items())],
        "show": show,
        "headings": headings,
        "rows": [
            (each, text, [(column, cells.get(each.pk)) for column, cells in zip(every, found, strict=True)])
            for each, text in zip(examples, texts, strict=True)
        ],
        "next_cursor": next_cursor,
    }
    return render(request, "experiments/detail.html" + ("#results" if request.htmx else ""), context)


@page(Role.VIEWER)
@require_safe
def example(request: PageRequest, experiment_id: int, example_id: int) -> HttpResponse:
    experiment = _experiment(request, experiment_id)
    found = get_object_or_404(experiment.examples, pk=example_id)
    results = [(column, column.of([found.pk]).get(found.pk)) for column in columns(experiment)]
    verdicts = [(column, result, _details(result)) for column, result in results if result or column.is_active]
    return render(request, "experiments/detail.html#panel", {"verdicts": verdicts} | display.whole(found))


@page(Role.DEVELOPER)
@require_POST
def delete(request: PageRequest, experiment_id: int) -> HttpResponse:
    experiment = _experiment(request, experiment_id)
    services.delete_experiment(actor=request.actor, experiment=experiment)
    messages.success(request, f"Deleted “{experiment}”.")
    return redirect("experiments:list", request.project.slug)


@page(Role.VIEWER)
@require_safe
def outside(request: PageRequest, scope: str, unit_id: int) -> HttpResponse:
    """A unit shows the outside scores of its trace and of its session."""
    if scope not in selection.MODELS:
        raise Http404
    names = {
        "span": ("trace_id", "in_trace__in_session__session_id"),
        "trace": ("trace_id", "in_session__session_id"),
        "session": ("session_id", "session_id"),
    }[scope]
    trace_id, session_id = get_object_or_404(selection.units(request.project, scope).values_list(*names), pk=unit_id)
    about = Q(scope="session", target=session_id) | (Q() if scope == "session" else Q(scope="trace", target=trace_id))
    scores = request.project.outside_scores.filter(about).order_by("-created_at")[:MAX_OUTSIDE_SCORES]
    return render(request, "experiments/outside.html", {"scores": scores, "scope": scope})


def _experiment(request: PageRequest, experiment_id: int) -> Experiment:
    return get_object_or_404(request.project.experiments.select_related("dataset"), pk=experiment_id)


def _details(result: Any) -> str:
    return display.readable(result.metadata)[0] if result and result.metadata else ""
